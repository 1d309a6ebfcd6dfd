//! The shape of a search's kernel: a work-group keeps a tile of each source in local memory, and a
//! work-item takes a patch of pixels through all trials.

use super::shape::LOCAL_BYTES;
use crate::ir::{Border, Borders, Graph, ImageId, Reach, Read, Search, Trials};
use crate::ndrange::context::Context;
use crate::schedule::{Settings, WorkGroup};

/// The work-items in a row, which borrow their sums of columns from each other.
const WARP: u32 = 32;
/// The 32-bit registers for what a patch carries from trial to trial, and for its terms.
const GOOD_REGISTERS: u32 = 128;

#[derive(Clone, Debug)]
pub struct SearchKernel {
    pub search: Search,
    /// The columns and rows of a work-item.
    pub patch: [u32; 2],
    pub work_group: [u32; 2],
}

impl SearchKernel {
    /// The best shape that fits, with those of the user's keys that do.
    pub fn new(context: &Context<'_>, search: Search) -> Option<Self> {
        let graph = context.graph;
        let keys = context.schedule.requested_for(&graph[search.last()]);
        let widest = search.sources.iter().map(|&(image, _)| graph[image].ty.bytes()).max()?;
        // Patches that are an odd number of words apart are in different banks of local memory.
        let columns = keys.vector.unwrap_or([4, 6, 3][widest.min(3) - 1]);
        let mut kernel = Self { search, patch: [0; 2], work_group: [0; 2] };
        for (rows, down) in
            [(12, 4), (8, 4), (8, 2), (7, 2), (6, 2), (4, 4), (4, 2), (2, 2), (1, 1)]
        {
            kernel.patch = [columns, keys.rows.unwrap_or(rows)];
            kernel.work_group = keys.work_group.map_or([WARP, down], |size| size.0);
            let across = kernel.work_group[0];
            let is_possible = WARP.is_multiple_of(across)
                && kernel.apron().iter().sum::<u32>() < across
                && kernel.local_bytes(graph) <= LOCAL_BYTES.into();
            if is_possible
                && (rows == 1 || keys.rows.is_some() || kernel.registers() <= GOOD_REGISTERS)
            {
                return Some(kernel);
            }
        }
        None
    }

    /// How far beyond a pixel its terms are computed, once a border has moved them.
    pub fn footprint(&self) -> Reach {
        let window = self.search.window;
        let [across, down] = window.rules.unwrap_or([Border::Clamp; 2]);
        Borders([across, down, Border::Clamp]).footprint(window.reach)
    }

    /// The work-items at each end of a row of them that only serve the others.
    pub fn apron(&self) -> [u32; 2] {
        let Reach { left, right, .. } = self.footprint();
        [left, right].map(|side| side.div_ceil(self.patch[0]))
    }

    /// The columns and rows of all patches of a work-group.
    pub fn held(&self) -> [u32; 2] {
        [0, 1].map(|axis| self.patch[axis] * self.work_group[axis])
    }

    /// Those that it finishes.
    pub fn tile(&self) -> [u32; 2] {
        let [columns, rows] = self.held();
        [columns - self.apron().iter().sum::<u32>() * self.patch[0], rows]
    }

    /// How far beyond the patches the source at `position` is read, if it is.
    pub fn halo(&self, position: usize) -> Option<Reach> {
        let reach = |trials: &Trials| {
            let offsets = trials.reads.iter().filter_map(|read| match read {
                Read::Pixel(source, offsets) if *source == position => Some(offsets),
                _ => None,
            });
            offsets.flatten().map(|&[dx, dy]| Reach::to(dx, dy)).reduce(Reach::union)
        };
        let rows = Reach { left: 0, right: 0, ..self.footprint() };
        let of_terms = reach(&self.search.term).map(|reach| reach.then(rows));
        self.search.loops.iter().filter_map(reach).chain(of_terms).reduce(Reach::union)
    }

    /// The images and tables that it takes from global memory.
    pub fn reads(&self) -> Vec<ImageId> {
        let sources = self.search.sources.iter().map(|&(image, _)| image);
        sources.chain(self.search.tables.iter().copied()).collect()
    }

    /// The keys that give this shape.
    pub fn settings(&self) -> Settings {
        let ([vector, rows], work_group) = (self.patch.map(Some), Some(WorkGroup(self.work_group)));
        Settings { vector, rows, work_group, ..Settings::default() }
    }

    fn local_bytes(&self, graph: &Graph) -> u64 {
        let [columns, rows] = self.held().map(u64::from);
        let tiles = self.search.sources.iter().enumerate().filter_map(|(at, &(image, _))| {
            let halo = self.halo(at)?;
            let pixels = (columns + u64::from(halo.across())) * (rows + u64::from(halo.along()));
            Some((pixels * graph[image].ty.bytes() as u64).next_multiple_of(8))
        });
        tiles.sum::<u64>() + 4 * columns * u64::from(self.work_group[1])
    }

    fn registers(&self) -> u32 {
        let words = |trials: &Trials| trials.types().map(|ty| ty.bytes().div_ceil(4) as u32).sum();
        let carried: u32 = self.search.loops.iter().map(words).max().unwrap_or(0);
        self.patch[0] * (carried * self.patch[1] + self.search.window.reach.along())
    }
}
