//! A wavefront of flags on a GPU, with 32 rows in the bits of a word. Row `j` of a band is at column `t`
//! less `j` times the skew, so all its taps are in earlier words, and a step is a few shifts and some logic.

use serde::Serialize;
use stencl_manifest::{Buffer, Side};

use super::kernel::{Head, ScanKernel};
use crate::ir::{Extent, Graph, StageId, Tap, tile_grid};
use crate::ndrange::emit::bound::{Read, name_of};
use crate::ndrange::emit::place::term;
use crate::ndrange::plan::{Phase, back, longer};
use crate::ndrange::rewrites::Bitwise;
use crate::opencl::{Code, render};
use crate::planning::scratch;

const BITS: u32 = u32::BITS;
/// The bands whose words lie side by side, for the work-items of a warp.
const BLOCK: u32 = 32;

/// How the words lie in memory. A band's are cut into chunks, of which the first and the last are all
/// beyond the frame. A chunk lies where those of the other bands do that are due in the same turn.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Packing {
    skew: u32,
    chunk: u32,
    /// The turns by which a band follows the one before.
    lag: u32,
    /// The steps beside the frame's columns: the band's lean, and the two chunks.
    spare: u32,
    flags: u32,
    /// A word for each flag, and then one for each result.
    planes: u32,
}

#[derive(Serialize)]
struct Plan<'a> {
    head: &'a Head,
    phase: Phase,
    #[serde(flatten)]
    packing: Packing,
    idle: &'a [bool],
    reads: Vec<Read>,
    code: Option<Code>,
    /// The variable of each flag's words, and that of the next chunk's.
    inputs: Vec<[String; 2]>,
    results: Vec<Words>,
    /// The pixel of each result.
    stores: Vec<String>,
}

/// The variables of one result.
#[derive(Serialize)]
struct Words {
    own: String,
    /// The words of the band before, in registers and in local memory.
    above: String,
    offered: String,
    /// The words before a chunk's that are read back, and those outside the frame.
    age: i32,
    outside: Option<&'static str>,
}

impl Packing {
    pub(super) fn new(bitwise: &Bitwise, skew: u32, chunk: u32) -> Self {
        let (flags, results) = (bitwise.idle.len() as u32, bitwise.logic.results().len() as u32);
        let (lag, spare) = (BITS * skew / chunk + 1, (BITS - 1) * skew + 2 * chunk);
        Self { skew, chunk, lag, spare, flags, planes: flags + results }
    }

    pub(super) fn buffer(self, graph: &Graph, stage: StageId) -> Buffer {
        let extent = graph[stage].extent;
        let steps = Extent { columns: longer(extent.columns, self.spare), ..extent };
        let mut pieces = tile_grid(steps, [self.chunk, BITS * BLOCK, 1]);
        // A grid has a tile for every pixel of a side that is fixed.
        for (side, whole, by) in [
            (&mut pieces.columns, steps.columns, self.chunk),
            (&mut pieces.rows, steps.rows, BITS * BLOCK),
        ] {
            *side = whole.as_constant().map_or(*side, |length| Side::constant(length.div_ceil(by)));
        }
        scratch(graph, stage, "packed", pieces, self.chunk * self.planes * BLOCK)
    }
}

pub(super) fn write(
    kernel: &ScanKernel<'_>,
    bitwise: &Bitwise,
    packing: Packing,
    phase: Phase,
) -> String {
    let (graph, stage, mut names) = (kernel.context.graph, kernel.stage, kernel.scope.scope());
    let age = |tap| back(stage, tap)[0] + packing.skew as i32 * back(stage, tap)[1];
    let inputs = (0..packing.flags)
        .map(|at| ["", "_next"].map(|role| names.fresh(&format!("flags{at}{role}"))));
    let inputs: Vec<_> = inputs.collect();
    let results = stage.results.iter().map(|&image| {
        let taps = || stage.body.taps().filter(move |tap| stage.inputs[tap.input].image == image);
        let [own, above, offered] = ["words", "above", "offered"]
            .map(|role| names.fresh(&format!("{}_{role}", graph[image].name)));
        let border = taps().next().and_then(|tap| stage.inputs[tap.input].border.constant());
        let outside = border.map(|flag| if flag.raw() == 0 { "0u" } else { "~0u" });
        Words { own, above, offered, age: taps().map(age).max().unwrap_or(0), outside }
    });
    let results: Vec<_> = results.collect();

    let word = |tap: Tap| {
        let Some(input) = stage.inputs.get(tap.input) else {
            return format!("{}[i]", inputs[tap.input - stage.inputs.len()][0]);
        };
        let at = stage.results.iter().position(|&own| own == input.image).expect("it is read back");
        let Words { own, above, age: oldest, .. } = &results[at];
        let step = term("i").offset((oldest - age(tap)).into());
        match back(stage, tap)[1] as u32 {
            0 => format!("{own}[{step}]"),
            up => format!("(uint)(upsample({own}[{step}], {above}[{step}]) >> {})", BITS - up),
        }
    };
    let loaded = bitwise.flags.taps().filter(|_| phase == Phase::Pack);
    let reads: Vec<_> =
        loaded.map(|tap| kernel.read(tap, 1, kernel.pixel(tap, None), &mut names)).collect();
    let code = match phase {
        Phase::Pack => {
            Some(kernel.print(&bitwise.flags, 1, &|tap| name_of(&reads, tap).to_owned(), &names))
        }
        Phase::Sweep => Some(kernel.print(&bitwise.logic, 1, &word, &names)),
        Phase::Unpack => None,
    };
    let stores = kernel.results.iter().map(|place| place.element(&term("x"), &term("y"))).collect();
    let (head, idle) = (&kernel.head, &bitwise.idle[..]);
    let plan = Plan { head, phase, packing, idle, reads, code, inputs, results, stores };
    render(
        if phase == Phase::Sweep {
            "ndrange/scans/words.cl.tera"
        } else {
            "ndrange/scans/packing.cl.tera"
        },
        &plan,
    )
}
