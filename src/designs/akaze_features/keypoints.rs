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

/// The keypoints, from the extrema of each level in row order. The rules are OpenCV's.
pub(super) fn select(levels: &[Vec<Extremum>]) -> Vec<Keypoint> {
    let thinned = |(level, extrema)| Survivors::new(Level::new(level), Vec::as_slice(extrema));
    let mut levels: Vec<_> = (0..).zip(levels).map(thinned).collect();
    for upper in 1..levels.len() {
        let (below, above) = levels.split_at_mut(upper);
        below[upper - 1].yield_to(&above[0]);
    }
    for upper in (1..levels.len()).rev() {
        let (below, above) = levels.split_at_mut(upper);
        above[0].yield_to(&below[upper - 1]);
    }
    levels.iter().flat_map(Survivors::keypoints).collect()
}

/// The extrema of one level, and which of them no other has displaced so far.
struct Survivors<'a> {
    level: Level,
    /// In row order.
    extrema: &'a [Extremum],
    is_kept: Vec<bool>,
}

impl<'a> Survivors<'a> {
    /// Each extremum in turn meets the first survivor near it, and the stronger stays.
    fn new(level: Level, extrema: &'a [Extremum]) -> Self {
        let mut own = Self { level, extrema, is_kept: vec![false; extrema.len()] };
        let mut search = Search::new(level.spacing());
        for (index, extremum) in extrema.iter().enumerate() {
            match search.first_near(extremum.at, &own) {
                Some(rival) if extrema[rival].response >= extremum.response => continue,
                Some(rival) => own.is_kept[rival] = false,
                None => {}
            }
            own.is_kept[index] = true;
        }
        own
    }

    /// Each survivor of a neighbouring level removes the first one near it here, if that is weaker.
    fn yield_to(&mut self, others: &Self) {
        let [from, to] = [others.level, self.level].map(Level::octave);
        let upper = Level::new(self.level.index().max(others.level.index()));
        let mut search = Search::new(upper.spacing() << (upper.octave() - to));
        for other in others.kept() {
            if let Some(rival) = search.first_near(other.at.map(|at| at << from >> to), self)
                && self.extrema[rival].response < other.response
            {
                self.is_kept[rival] = false;
            }
        }
    }

    fn kept(&self) -> impl Iterator<Item = &Extremum> {
        self.extrema.iter().zip(&self.is_kept).filter(|(_, is_kept)| **is_kept).map(|(own, _)| own)
    }

    fn keypoints(&self) -> impl Iterator<Item = Keypoint> {
        let size = 2.0 * self.level.radius();
        self.kept().filter_map(move |extremum| refined(extremum, self.level, size))
    }
}

/// Looks for survivors around one place after another. The places come in row order, or nearly, so
/// the position in each row of the neighbourhood moves little, and all searches take linear time.
struct Search {
    radius: i32,
    /// For each row of the last neighbourhood, its first extremum, or else the next one beyond.
    cursors: Vec<usize>,
}

impl Search {
    fn new(radius: i32) -> Self {
        Self { radius, cursors: vec![0; 2 * radius as usize] }
    }

    /// The first survivor in row order within the radius. As in OpenCV, that leaves out the
    /// circle's rightmost and lowest pixels.
    fn first_near(&mut self, [x, y]: [i32; 2], among: &Survivors) -> Option<usize> {
        let (radius, extrema) = (self.radius, among.extrema);
        (y - radius..).zip(&mut self.cursors).find_map(|(row, cursor)| {
            let is_before = |own: &Extremum, column| (own.at[1], own.at[0]) < (row, column);
            while *cursor > 0 && !is_before(&extrema[*cursor - 1], x - radius) {
                *cursor -= 1;
            }
            while extrema.get(*cursor).is_some_and(|own| is_before(own, x - radius)) {
                *cursor += 1;
            }
            let is_near =
                |at: usize| (extrema[at].at[0] - x).pow(2) + (row - y).pow(2) <= radius.pow(2);
            (*cursor..extrema.len())
                .take_while(|&at| is_before(&extrema[at], x + radius))
                .find(|&at| among.is_kept[at] && is_near(at))
        })
    }
}

/// The top of the parabola through the response, unless that is over a pixel away.
fn refined(extremum: &Extremum, level: Level, size: f32) -> Option<Keypoint> {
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
