//! From each level's extrema to keypoints: the strongest of each neighbourhood, refined.

use super::detector::Extremum;
use super::levels::Level;

#[derive(Clone, Copy, Debug)]
pub(super) struct Keypoint {
    /// In the picture's pixels.
    pub at: [f32; 2],
    /// The diameter.
    pub size: f32,
    pub response: f32,
    pub level: u32,
}

impl Keypoint {
    pub const FIELDS: [&str; 5] = ["x", "y", "size", "response", "level"];

    pub fn to_fields(self) -> [f32; 5] {
        [self.at[0], self.at[1], self.size, self.response, self.level as f32]
    }

    pub fn from_fields([x, y, size, response, level]: [f32; 5]) -> Self {
        Self { at: [x, y], size, response, level: level as u32 }
    }
}

/// An extremum that no other has displaced so far.
#[derive(Clone, Copy)]
struct Survivor<'a> {
    extremum: &'a Extremum,
    level: Level,
    at: [f32; 2],
}

/// The keypoints, from the extrema of each level in row order.
pub(super) fn select(levels: &[Vec<Extremum>]) -> Vec<Keypoint> {
    let bounds = [0, 1].map(|axis| {
        let end = |(level, extrema): (Level, &Vec<Extremum>)| {
            extrema.iter().map(|own| (own.at[axis] + 1) << level.octave()).max()
        };
        (0..).map(Level::new).zip(levels).filter_map(end).max().unwrap_or(0) as usize
    });
    let survivors = compete(levels, bounds);
    let is_outdone = outdone(&survivors, levels.len() as u32, bounds);
    let sizes: Vec<_> =
        (0..levels.len() as u32).map(|level| 2.0 * Level::new(level).radius()).collect();
    let kept = survivors.iter().zip(is_outdone).filter(|(_, is_outdone)| !is_outdone);
    kept.filter_map(|(own, _)| refined(own, sizes[own.level.index() as usize])).collect()
}

/// Each extremum meets the first survivor near it, of its level or the one below. The stronger stays.
fn compete(levels: &[Vec<Extremum>], bounds: [usize; 2]) -> Vec<Survivor<'_>> {
    let mut survivors: Vec<Survivor> = Vec::new();
    for (level, extrema) in (0..).map(Level::new).zip(levels) {
        let radius = level.radius();
        let mut grid = Grid::new(bounds, level, &survivors, level.index().checked_sub(1));
        for extremum in extrema {
            let new = Survivor {
                extremum,
                level,
                at: in_picture(extremum.at.map(|at| at as f32), level),
            };
            let corner = extremum.at.map(|at| (at << level.octave()) as f32);
            let is_near =
                |&index: &usize| distance_squared(survivors[index].at, corner) <= radius * radius;
            let index = match grid.around(corner, radius).filter(is_near).min() {
                None => {
                    survivors.push(new);
                    survivors.len() - 1
                }
                Some(index) if survivors[index].extremum.response < extremum.response => index,
                Some(_) => continue,
            };
            survivors[index] = new;
            grid.insert(new.at, index);
        }
    }
    survivors
}

/// For each survivor, whether a later and stronger one is near it, one level up.
fn outdone(survivors: &[Survivor], levels: u32, bounds: [usize; 2]) -> Vec<bool> {
    let mut is_outdone = vec![false; survivors.len()];
    for level in (0..levels - 1).map(Level::new) {
        let radius = level.radius();
        let above = Grid::new(bounds, level, survivors, Some(level.index() + 1));
        for (index, own) in survivors.iter().enumerate().filter(|(_, own)| own.level == level) {
            is_outdone[index] = above.around(own.at, radius).any(|later| {
                let other = &survivors[later];
                later > index
                    && other.extremum.response > own.extremum.response
                    && distance_squared(own.at, other.at) <= radius * radius
            });
        }
    }
    is_outdone
}

/// The top of the parabola through the response, unless that is over a pixel away.
fn refined(&Survivor { extremum, level, .. }: &Survivor, size: f32) -> Option<Keypoint> {
    let Extremum { at: [x, y], response, gradient, curvature } = *extremum;
    let ([gx, gy], [xx, yy, xy]) = (gradient.map(f64::from), curvature.map(f64::from));
    let [dx, dy] =
        [xy * gy - yy * gx, xy * gx - xx * gy].map(|own| (own / (xx * yy - xy * xy)) as f32);
    let at = in_picture([x as f32 + dx, y as f32 + dy], level);
    (dx.abs() <= 1.0 && dy.abs() <= 1.0).then_some(Keypoint {
        at,
        size,
        response,
        level: level.index(),
    })
}

fn in_picture(at: [f32; 2], level: Level) -> [f32; 2] {
    let scale = (1 << level.octave()) as f32;
    at.map(|at| at * scale + (scale - 1.0) / 2.0)
}

fn distance_squared([ax, ay]: [f32; 2], [bx, by]: [f32; 2]) -> f32 {
    (ax - bx).powi(2) + (ay - by).powi(2)
}

/// Survivors by where they are, or once were. Extrema are never neighbours, so a cell holds a
/// bounded number, and a search takes constant time.
struct Grid {
    /// A cell's side is 2 to this power.
    shift: u32,
    columns: usize,
    /// Each cell's last link.
    cells: Vec<Option<u32>>,
    /// A survivor, and the link before it in its cell.
    links: Vec<(u32, Option<u32>)>,
}

impl Grid {
    /// A grid over `bounds` for searches at `level`, with the survivors of the level `listed`.
    fn new(bounds: [usize; 2], level: Level, survivors: &[Survivor], listed: Option<u32>) -> Self {
        let shift = 4 + level.octave();
        let [columns, rows] = bounds.map(|side| (side >> shift) + 2);
        let mut grid =
            Self { shift, columns, cells: vec![None; columns * rows], links: Vec::new() };
        let own = survivors.iter().enumerate().filter(|(_, own)| Some(own.level.index()) == listed);
        own.for_each(|(index, survivor)| grid.insert(survivor.at, index));
        grid
    }

    fn insert(&mut self, at: [f32; 2], index: usize) {
        let [column, row] = self.cell(at);
        let before = self.cells[row * self.columns + column].replace(self.links.len() as u32);
        self.links.push((index as u32, before));
    }

    /// At least those within `radius`.
    fn around(&self, at: [f32; 2], radius: f32) -> impl Iterator<Item = usize> {
        let [[left, top], [right, bottom]] =
            [-radius, radius].map(|by| self.cell(at.map(|at| at + by)));
        let cells =
            (top..=bottom).flat_map(move |row| &self.cells[row * self.columns..][left..=right]);
        let link = |at: Option<u32>| at.map(|at| self.links[at as usize]);
        let chain =
            move |&last| std::iter::successors(link(last), move |&(_, before)| link(before));
        cells.flat_map(chain).map(|(index, _)| index as usize)
    }

    fn cell(&self, at: [f32; 2]) -> [usize; 2] {
        at.map(|at| at as usize >> self.shift)
    }
}
