//! A work-group keeps slices of both factors in local memory, and a work-item its results in registers.

use serde::Serialize;
use stencl_manifest::{Access, Axis, Shape};

use super::writer::{Template, Writer};
use crate::Error;
use crate::ir::{Contraction, Graph};
use crate::opencl::{literal, storage_type, values};
use crate::schedule::{Settings, Sides, WorkGroup};

pub(super) const CONTRACT: Template = Template {
    role: "contract",
    words: "at first_quad i item j k left_pitch left_slice next_left next_right of_left of_right \
            pitch quad right_slice row side sum top unrolls",
};
/// The elements in a load, from global and from local memory.
pub(super) const QUAD: u32 = 4;
/// What NVIDIA gives a work-group.
const LOCAL_BYTES: usize = 48 << 10;
const MOST_RESULTS: u32 = 256;

#[derive(Debug, Serialize)]
pub(super) struct Form {
    /// Columns, rows, and the depth of a slice.
    tile: [u32; 3],
    work_group: [u32; 2],
    items: u32,
    /// The columns and rows of one work-item.
    block: [u32; 2],
    /// The quads in a slice of each factor, and those that a work-item fetches.
    quads: [u32; 2],
    fetches: [u32; 2],
}

impl Form {
    pub(super) fn new(
        graph: &Graph,
        contraction: &Contraction,
        keys: &Settings,
        is_gpu: bool,
    ) -> Result<Self, Error> {
        let [left, right] = contraction.factors.map(|factor| graph[factor].ty.bytes());
        let (tile, work_group) = match is_gpu {
            true if left.max(right).max(contraction.start.ty().bytes()) > 4 => {
                ([64, 64, 8], [16, 8])
            }
            true => ([128, 80, 16], [32, 4]),
            false => ([64, 32, 16], [4, 8]),
        };
        let tile @ [columns, rows, depth] = Sides::or(&keys.tile, "tile", tile)?;
        let work_group @ [across, down] = keys.work_group.map_or(work_group, |size| size.0);
        let (block, items) = ([columns / across, rows / down], across * down);
        let local = 2 * depth as usize * (left * (rows + QUAD) as usize + right * columns as usize);
        let why = if columns % (QUAD * across) + rows % (QUAD * down) + depth % QUAD != 0 {
            format!(
                "needs sides that are multiples of {}, {} and {QUAD}",
                QUAD * across,
                QUAD * down
            )
        } else if block[0] * block[1] > MOST_RESULTS {
            format!("leaves each work-item over {MOST_RESULTS} results")
        } else if local > LOCAL_BYTES {
            format!("takes {local} bytes of local memory, and {LOCAL_BYTES} are there")
        } else {
            let quads = [rows, columns].map(|side| side * depth / QUAD);
            return Ok(Self {
                tile,
                work_group,
                items,
                block,
                quads,
                fetches: quads.map(|all| all.div_ceil(items)),
            });
        };
        Err(Error::setting(format!(
            "with `work_group={across}x{down}`, `tile={columns}x{rows}x{depth}` {why}"
        )))
    }

    pub(super) fn settings(&self) -> Settings {
        Settings {
            tile: Some(Sides(self.tile.into())),
            work_group: Some(WorkGroup(self.work_group)),
            ..Settings::default()
        }
    }

    pub(super) fn write(
        &self,
        Contraction { factors, start, fold }: &Contraction,
        writer: &mut Writer<'_, '_>,
    ) {
        let (graph, mut draft) = (writer.site.graph, writer.draft(CONTRACT));
        let stage = &graph[writer.site.stage];
        let [left, right] = factors.map(|factor| draft.vectors(factor, QUAD, Access::Read));
        let product = draft.vectors(stage.results[0], QUAD, Access::Write);
        let inputs = ["sum[i][j]", "of_left[i]", "of_right[j]"].map(String::from);
        let fold = draft.block(fold, &inputs, &inputs[..1]);
        draft.sides(stage.extent, &["width", "height"]);
        draft.side(graph[factors[0]].extent, Axis::X, "depth");
        let types =
            [graph[factors[0]].ty, graph[factors[1]].ty, start.ty()].map(|ty| storage_type(ty, 1));
        let shape = Shape::Grid { tile: [self.tile[0], self.tile[1]], work_group: self.work_group };
        let start = literal(*start);
        writer.add(
            CONTRACT,
            draft,
            self,
            values!(left, right, product, fold, types, start),
            (shape, stage.extent),
        );
    }
}
