//! One stage of a graph, and the questions that the rest of the compiler asks of it.

use std::panic::Location;

use super::Sharing;
use crate::ir::{
    Axis, Body, Border, Borders, Engine, Extent, Fetch, Gives, ImageId, Kind, Op, Order, Pattern,
    Reach, Resampling, ScalarType,
};
use crate::keys::Settings;

/// One stage's window on one layer of an image. A 3D window is several of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// The image read.
    pub image: ImageId,
    /// The stage's rules for it; `CLAMP` for a bare pixel.
    pub border: Borders,
    /// The extent of the taps.
    pub reach: Reach,
    /// The layer that is read, relative to the pixel's. The border holds for layers too.
    pub layer: i32,
}

impl Input {
    /// Whether only the pixel being computed is read, so that no border applies.
    pub fn is_pixel(&self) -> bool {
        self.reach.is_point() && self.layer == 0
    }

    /// Whether it looks along `axis`, so that the border of that matters.
    pub fn looks_along(&self, axis: Axis) -> bool {
        [self.reach.across() > 0, self.reach.along() > 0, self.layer != 0][axis as usize]
    }

    /// Whether it can read the far side of the frame along `axis`.
    pub fn wraps(&self, axis: Axis) -> bool {
        self.looks_along(axis) && self.border.along(axis) == Border::Wrap
    }

    /// The extent of the pixels that a tap can read once the border has moved it.
    pub fn footprint(&self) -> Reach {
        self.border.footprint(self.reach)
    }
}

/// A body applied at every pixel.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    /// Unique among stages.
    pub name: String,
    /// The name in `STAGE.KEY`, which the copies of a time step share.
    pub family: String,
    /// Whether a pass has split it off a later stage, whose family it has.
    pub is_inner: bool,
    /// What becomes of the body's values.
    pub pattern: Pattern,
    /// The pixels that it goes over: the size of its inputs or, if it resamples, of its result.
    /// A stage on a table has no window, and does not resample or compact.
    pub extent: Extent,
    /// The windows that taps refer to. Each is read, and no two are alike; there may be none.
    pub inputs: Vec<Input>,
    /// The run-time tables that entries refer to. Each is read, and is here once.
    pub tables: Vec<ImageId>,
    /// The computation.
    pub body: Body,
    /// How an FPGA computes it with less.
    pub sharing: Sharing,
    /// For [`Pattern::Engine`], what it computes.
    pub engine: Option<Box<Engine>>,
    /// One image for each result of the body. Each is read, carried or an output.
    pub results: Vec<ImageId>,
    /// The schedule keys in the stencil's own attribute.
    pub declared: Settings,
    /// In a graph that watches for overflow, the places that may have one.
    pub overflows: Places,
}

/// Places in the user's code. If a stage has any, its last result numbers the first that overflows
/// at each pixel, from 1.
pub type Places = Vec<&'static Location<'static>>;

/// The overflows that a graph watches for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watched {
    /// Those of the plain `+`, `-` and `*` on integers, where Rust's own checks would panic.
    Integers,
    /// Those, and each fixed-point number that passes an end of its format.
    All,
}

impl Stage {
    /// The properties of its pattern, or of its engine.
    pub fn kind(&self) -> Kind {
        self.engine
            .as_ref()
            .map_or_else(|| self.pattern.kind(), |engine| engine.kind().properties())
    }

    /// Whether its results are the values of its body.
    pub fn is_map(&self) -> bool {
        self.pattern.is_map()
    }

    /// Whether all of these stages' windows that look along `axis` wrap there.
    pub fn all_wrap(stages: &[&Self], axis: Axis) -> bool {
        let mut inputs = stages.iter().flat_map(|stage| &stage.inputs);
        inputs.all(|input| input.wraps(axis) || !input.looks_along(axis))
    }

    /// Whether its results are those, as a scan's are too.
    pub fn computes(&self) -> bool {
        self.is_map() || self.scan().is_some()
    }

    /// The order in which it goes over its pixels, if it is a scan.
    pub fn scan(&self) -> Option<Order> {
        if let Gives::Scanned(order) = self.kind().gives { Some(order) } else { None }
    }

    /// Whether `input` is a scan's window on its own results.
    pub fn feeds_back(&self, input: &Input) -> bool {
        self.results.contains(&input.image)
    }

    /// Where a scan reads its own results, in columns, rows and layers from the pixel.
    pub fn recurrence(&self) -> impl Iterator<Item = [i32; 3]> {
        let taps = self.body.taps().map(|tap| (tap, &self.inputs[tap.input]));
        taps.filter(|(_, input)| self.feeds_back(input))
            .map(|(tap, input)| [tap.dx, tap.dy, input.layer])
    }

    /// The images that a fetch takes its pixels from, in the order of its results.
    pub fn fetched(&self) -> Vec<ImageId> {
        match self.fetch() {
            Some(how) if how.reach.is_some() => {
                self.sources().skip(how.axes()).step_by(2).collect()
            }
            Some(_) => self.tables.clone(),
            None => Vec::new(),
        }
    }

    /// What it reads around each place, if it fetches.
    pub fn fetch(&self) -> Option<Fetch> {
        if let Gives::Fetched(fetch) = self.kind().gives { Some(fetch) } else { None }
    }

    /// Whether it gives a table that sums up all its pixels, as a reduction does.
    pub fn is_summary(&self) -> bool {
        self.kind().gives == Gives::Summary
    }

    /// Whether it gives a list of some of its pixels.
    pub fn is_list(&self) -> bool {
        self.kind().gives == Gives::List
    }

    /// Whether it takes in pixels one by one, and gives no image.
    pub fn is_sink(&self) -> bool {
        self.is_summary() || self.is_list()
    }

    /// How it changes the size of its source, if that is what it does.
    pub fn resampling(&self) -> Option<Resampling> {
        if let Gives::Resampled(how) = self.kind().gives { Some(how) } else { None }
    }

    /// Whether its body has a loop of several iterations that is marked `#[unroll]`.
    pub fn has_marked_loop(&self) -> bool {
        self.body.marked_iterations().len() > 1
    }

    /// Its body, and those of its engine.
    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        let others = self.engine.iter().flat_map(|engine| engine.kind().bodies());
        [&self.body].into_iter().chain(others.map(|(_, body)| body))
    }

    /// Whether it computes with floats.
    pub fn has_floats(&self) -> bool {
        self.bodies().any(|body| body.has_type(ScalarType::is_float))
    }

    /// For a stage that does not compute, the image behind each result of the body.
    pub fn sources(&self) -> impl Iterator<Item = ImageId> {
        self.body.results().iter().map(|&result| match self.body[result].op {
            Op::Tap(tap) => self.inputs[tap.input].image,
            _ => unreachable!("only a map computes"),
        })
    }

    /// Whether it goes over a table's entries, and not over an image's pixels.
    pub fn is_on_table(&self) -> bool {
        self.extent.fixed().is_some()
    }
}
