//! The arrays of registers in a march, and what comes into them from global memory.

use serde::Serialize;

use super::kernel::MarchKernel;
use crate::ir::{Border, Reach};
use crate::ndrange::emit::place::{Place, at};
use crate::ndrange::emit::vectors::Access;
use crate::ndrange::plan::{GPU_ACCESS_BYTES, Link, Ring};
use crate::ndrange::source::Helper;
use crate::opencl::{Names, literal, offset, storage_type};

/// The array that holds a ring.
#[derive(Serialize)]
pub(super) struct Planes {
    pub(super) name: String,
    ty: String,
    depth: u32,
    /// The columns and rows of a plane, and those before the work-item's own.
    size: [u32; 2],
    pub(super) first: [u32; 2],
    constant: Option<String>,
    /// The tests that all hold at the steps that load a plane.
    tests: Vec<String>,
    /// Where that comes from: in the first round, if that differs, and otherwise.
    loads: Vec<Load>,
    margins: Option<Margins>,
}

/// How a patch comes from global memory.
#[derive(Serialize)]
struct Load {
    source: String,
    line: String,
    /// The first column of the vectors, and each of them. There are none among other channels.
    start: String,
    accesses: Vec<Access>,
    /// The position in the line of column `i`, if not all are loaded as vectors.
    column: Option<String>,
    /// The type of the one vector, if it has 16 bytes that no other work-item reads.
    once: Option<String>,
    /// The line of the next plane, if that is called into the cache.
    ahead: Option<String>,
}

/// How the pixels around a patch come from there, where work-items share nothing.
#[derive(Serialize)]
struct Margins {
    slot: i32,
    first_step: i32,
    /// The address of the plane's row `j`, and the position in that of column `i`.
    line: String,
    column: String,
    /// The tests that a constant stands for that column, and for that row.
    outside: [Option<String>; 2],
    /// The same row as whole patches, in the array `pixels`. There are none among other channels.
    patches: Vec<Patch>,
    length: u32,
    /// The position there of the work-item's own.
    own: u32,
    mends: Vec<Mend>,
}

#[derive(Serialize)]
struct Patch {
    start: String,
    accesses: Vec<Access>,
    is_own: bool,
}

/// A pixel of a margin that is outside the frame if `test` holds, and the one that then stands for it.
#[derive(Serialize)]
struct Mend {
    test: String,
    index: i64,
    stand_in: Option<i64>,
}

/// A plane that a stage reads, and what stands for it if it is beyond the frame.
#[derive(Serialize)]
pub(super) struct End {
    ring: usize,
    slot: i32,
    test: String,
    /// The offset of the plane that does, if there is a choice.
    stand_in: Option<String>,
    /// Each offset that it can have, with its slot. There is none for a constant.
    choices: Vec<[i32; 2]>,
}

impl Planes {
    pub(super) fn new(kernel: &MarchKernel<'_>, ring: &Ring, names: &mut Names<'_>) -> Self {
        let (info, march) = (&kernel.context.graph[ring.image], kernel.march);
        let [place, port] = kernel.places_of(ring.image).map(|it| it.filter(|_| ring.is_loaded));
        let tests = [
            (ring.first_step() > march.chain.first_step())
                .then(|| format!("t >= {}", ring.first_step())),
            (ring.early > 0).then(|| format!("t < finished - {}", ring.early)),
            (march.chain.is_shared && ring.span.halo.is_point()).then(|| "owns_patch".to_owned()),
        ];
        let fetched = place.zip(ring.exchanged).filter(|_| !march.chain.is_shared);
        Self {
            name: names.fresh(&format!("{}_planes", info.name)),
            ty: storage_type(info.ty, 1),
            depth: ring.depth(),
            size: [march.patch[0] + ring.margins.across(), march.patch[1] + ring.margins.along()],
            first: [ring.margins.left, ring.margins.up],
            constant: ring.rules.into_iter().find_map(Border::constant).map(literal),
            tests: tests.into_iter().flatten().collect(),
            loads: port.into_iter().chain(place).map(|it| Load::new(kernel, ring, it)).collect(),
            margins: fetched.map(|(place, plane)| Margins::new(kernel, ring, place, plane)),
        }
    }
}

/// The first column of a patch that is so many columns beyond the work-item's, or of one that is safe to load.
fn patch_start(kernel: &MarchKernel<'_>, ring: &Ring, distance: i64) -> String {
    match ring.rules[0] {
        Border::Wrap => kernel.inside(Border::Wrap, at("x0", distance), 0).to_string(),
        _ => format!("min(max({}, 0), pitch - {})", offset("x0", distance), kernel.march.patch[0]),
    }
}

impl Load {
    fn new(kernel: &MarchKernel<'_>, ring: &Ring, source: &Place) -> Self {
        // The other rules within a plane come with its margins.
        let within = |axis: usize| {
            let rule = if ring.rules[axis] == Border::Wrap { Border::Wrap } else { Border::Clamp };
            kernel.inside(rule, kernel.position(axis, 0), axis)
        };
        let line = |plane| {
            kernel.line(
                source,
                &|| within(1),
                kernel.inside(ring.rules[2], kernel.position(2, plane), 2),
            )
        };
        let (is_alone, wraps) = (source.channels == 1, ring.rules[0] == Border::Wrap);
        let (ty, columns) = (kernel.context.graph[ring.image].ty, kernel.march.patch[0]);
        // That leaves the cache to the margins.
        let is_once = is_alone
            && !kernel.march.chain.is_shared
            && ring.exchanged.is_none()
            && columns * ty.bytes() as u32 == GPU_ACCESS_BYTES;
        let prefetches = is_alone && ring.early == 0;
        kernel.helpers.need_if(prefetches, Helper::Prefetch);
        kernel.helpers.need_if(is_once, Helper::LoadOnce);
        Self {
            source: source.pointer.clone(),
            line: line(ring.newest()),
            ahead: prefetches.then(|| line(ring.newest() + 1)),
            once: is_once.then(|| storage_type(ty, columns)),
            start: if is_alone { patch_start(kernel, ring, 0) } else { String::new() },
            accesses: match is_alone {
                true => kernel.accesses(ring.image, "x", ring.margins.left),
                false => Vec::new(),
            },
            column: (!is_alone || wraps && kernel.march.patch[0] > 1)
                .then(|| source.column(&within(0))),
        }
    }
}

impl Margins {
    fn new(kernel: &MarchKernel<'_>, ring: &Ring, source: &Place, plane: i32) -> Self {
        let (Reach { left, right, up, .. }, [across, down, ahead]) = (ring.margins, ring.rules);
        let (x, y) = (kernel.position(0, -i64::from(left)), kernel.position(1, -i64::from(up)));
        let columns = kernel.march.patch[0];
        let reach = if across.folds() { ring.margins.symmetric() } else { ring.margins };
        let [before, after] = [reach.left, reach.right].map(|side| side.div_ceil(columns));
        let patches = (0..=before + after).filter(|_| source.channels == 1).map(|at| Patch {
            start: patch_start(
                kernel,
                ring,
                (i64::from(at) - i64::from(before)) * i64::from(columns),
            ),
            accesses: kernel.accesses(ring.image, "x", at * columns),
            is_own: at == before,
        });

        // The frame is whole patches, and wider than the margins: a ragged one is loaded pixel by pixel.
        let (own, wide) =
            (i64::from(before * columns), (left + right + 1).next_multiple_of(columns) * 2);
        let near = |side: u32| (0..side).step_by(columns as usize);
        let at_left = near(left).map(|x0| (x0, format!("x0 == {x0}")));
        let at_right = near(right)
            .map(|gap| (wide - gap - columns, format!("x0 + {} == width", gap + columns)));
        let mends =
            at_left.chain(at_right).filter(|_| across != Border::Wrap).flat_map(|(x0, test)| {
                let (x0, index) = (i64::from(x0), move |x: i64| x - i64::from(x0) + own);
                let row = x0 - i64::from(left)..x0 + i64::from(columns + right);
                row.filter(|x| !(0..wide.into()).contains(x)).map(move |x| Mend {
                    test: test.clone(),
                    index: index(x),
                    stand_in: across.resolve(x, wide).map(|inside| index(inside.into())),
                })
            });
        Self {
            slot: plane - ring.oldest,
            first_step: ring.first_margins - plane,
            line: kernel.line(
                source,
                &|| kernel.inside(down, y.clone(), 1),
                kernel.inside(ahead, kernel.position(2, plane), 2),
            ),
            column: source.column(&kernel.inside(across, x.clone(), 0)),
            outside: [kernel.outside(across, &x, 0), kernel.outside(down, &y, 1)],
            patches: patches.collect(),
            length: (before + 1 + after) * columns,
            own: before * columns,
            mends: mends.collect(),
        }
    }
}

impl End {
    /// That of the plane of the ring at `position` that `link` reads so far `ahead`.
    pub(super) fn new(
        kernel: &MarchKernel<'_>,
        link: &Link,
        (position, ahead): (usize, i32),
    ) -> Self {
        let (ring, (axis, side)) = (&kernel.march.chain.rings[position], kernel.variables(2));
        let slot = |offset: i32| link.span.ahead as i32 + offset - ring.oldest;
        let ([first, last], rule) = (ring.stand_ins(ahead), ring.rules[2]);
        let others = (first..=last).filter(|&offset| offset != ahead);
        let choices: Vec<_> = others.map(|offset| [offset, slot(offset)]).collect();
        let stand_in = (choices.len() > 1)
            .then(|| format!("{} - {axis}", kernel.helpers.index(rule, at(axis, ahead), side)));
        let test = match ahead {
            ..0 => format!("{axis} >= 0 && {axis} < {}", -ahead),
            _ => format!("{axis} < {side} && {} >= {side}", at(axis, ahead)),
        };
        Self { ring: position, slot: slot(ahead), test, stand_in, choices }
    }
}
