//! Where a march's tiles lie, and which of them need the general code. The usual code has the borders
//! too: a GPU is faster with one long loop than with two.

use serde::Serialize;

use super::kernel::MarchKernel;
use crate::ir::Reach;
use crate::ndrange::emit::signature::lacks_steps;
use crate::opencl::offset;

#[derive(Default, Serialize)]
pub(super) struct Tiles {
    sides: Vec<Side>,
    /// The tests, any of which says that the frame can end within a patch.
    ragged_tests: Vec<String>,
    /// Those that say that a tile has nothing to store, and that it needs the general code.
    idle_tests: Vec<String>,
    general_tests: Vec<String>,
}

/// An axis of a plane. Along it the work-group holds the pixels from `start` on, and stores some of them.
#[derive(Serialize)]
struct Side {
    axis: &'static str,
    start: String,
    first: String,
    end: String,
}

impl Tiles {
    /// Those of a kernel with these variables for the arguments.
    pub(super) fn new(kernel: &MarchKernel<'_>, arguments: &[String]) -> Self {
        let (march, span) = (kernel.march, kernel.march.chain.span());
        let interiors =
            march.chain.links.iter().filter_map(|link| kernel.context.interior(link.id));
        let (margin, steps) = interiors.fold((Reach::default(), 0), |(margin, steps), interior| {
            (margin.union(interior.margin.symmetric()), steps.max(interior.steps))
        });
        let (Reach { left, right, up, down }, mut tiles) = (march.apron(), Self::default());
        tiles.add_side(kernel, 0, [left, right], margin.left);
        if march.is_volume() {
            tiles.add_side(kernel, 1, [up, down], margin.up);
        }
        let (more, (axis, side)) =
            (if march.is_volume() { 0 } else { margin.up }, kernel.variables(2));
        let [first, end] = [span.behind, march.planes + span.ahead].map(|planes| planes + more);
        let is_near = [format!("{axis}0 < {first}"), format!("{axis}0 + {end} > {side}")];
        tiles
            .general_tests
            .extend(is_near.into_iter().filter(|_| more > 0 || kernel.has_costly_ends()));
        tiles.general_tests.extend(lacks_steps(kernel.context, arguments, steps));
        tiles
    }

    /// Unless the frame wraps, the tiles at its sides need no apron there, and store that part too.
    fn add_side(
        &mut self,
        kernel: &MarchKernel<'_>,
        at: usize,
        [before, after]: [u32; 2],
        margin: u32,
    ) {
        let (march, (axis, side)) = (kernel.march, kernel.variables(at));
        let (held, patch, wraps) = (march.held()[at], march.patch[at], march.chain.wraps(at));
        let (start, own) =
            (format!("(int)get_group_id({at}) * {}", march.tile()[at]), format!("{axis}1"));
        let (first, end) = (offset(&own, before), offset(&own, held - after));
        self.sides.push(Side {
            axis,
            start: offset(&start, if wraps { -i64::from(before) } else { 0 }),
            first: if wraps || before == 0 { first } else { format!("{own} == 0 ? 0 : {first}") },
            end: match wraps || after == 0 {
                true => format!("min({end}, {side})"),
                false => format!("{own} + {held} >= {side} ? {side} : {end}"),
            },
        });
        let is_idle = format!("({own} > 0 && {own} + {} >= {side})", before + after);
        self.idle_tests.extend((!wraps && before + after > 0).then_some(is_idle));

        let is_near = |margin| format!("{own} < {margin} || {own} + {} > {side}", held + margin);
        self.general_tests.extend((margin > 0).then(|| is_near(margin)));
        let fetched = march.chain.rings.iter().filter(|_| at == 0 && !march.chain.is_shared);
        let widest = fetched.map(|ring| ring.margins.symmetric().left).max().unwrap_or(0);
        let is_uneven = (patch > 1).then(|| format!("{side} % {patch} != 0"));
        let is_narrow = (widest > 0).then(|| format!("{side} <= {}", 2 * widest));
        self.general_tests.extend(is_uneven.iter().map(|test| match wraps {
            true => format!("({test} && ({}))", is_near(widest)),
            false => format!("({test} && {own} + {} > {side})", held + widest),
        }));
        self.general_tests.extend(is_narrow.clone());
        self.ragged_tests.extend(is_uneven.into_iter().chain(is_narrow));
    }
}
