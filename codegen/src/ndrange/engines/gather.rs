//! A work-item keeps the sums of a run of pixels in registers, through a batch of views.

use serde::Serialize;
use stencl_manifest::{Access, Batch, Parameter, Shape};

use super::draft::{elements, numbered, result_types};
use super::writer::{STRIDING, Template, Writer};
use crate::Error;
use crate::interpret::engines::ROUNDER;
use crate::ir::{Axis, Extent, Gather, Graph, Port, ScalarType, tile_grid};
use crate::ndrange::rewrites::Reciprocals;
use crate::ndrange::source::Helper;
use crate::opencl::values;
use crate::planning::scratch;
use crate::schedule::{Sampler, Settings, WorkGroup};

pub(super) const VIEWS: Template = Template { role: "views", words: "view word" };
pub(super) const GATHER: Template = Template {
    role: "gather",
    words: "at base column column_at columns corner divisor farthest first fixed i is_exact \
            is_inside left nearest part pitch quick_reciprocal reciprocal row row_at rows sampling \
            source_pitch top view word x y z",
};
/// The pixels of a run that are located and sampled together.
const MOST_AT_ONCE: u32 = 4;
/// The sums of a GPU's work-item in a volume. What a view gives for a whole run is worked out once.
const GPU_SUMS: u32 = 8;
/// A longer run would not stay in registers.
const LONGEST_RUN: u32 = 32;

#[derive(Debug, Serialize)]
pub(super) struct Form {
    work_group: [u32; 2],
    /// Along the layers of a volume, and down the rows of a flat frame.
    run: u32,
    part: u32,
    batch: u32,
    uses_image: bool,
}

impl Form {
    pub(super) fn new(
        graph: &Graph,
        (gather, is_volume): (&Gather, bool),
        keys: &Settings,
        is_gpu: bool,
    ) -> Result<Self, Error> {
        let sums = gather.term.results().len() as u32;
        let (work_group, run) = match (is_gpu, is_volume) {
            (true, true) => ([8, 16], (GPU_SUMS / sums.next_power_of_two()).max(MOST_AT_ONCE)),
            (true, false) => ([8, 32], MOST_AT_ONCE),
            (false, _) => ([64, 1], MOST_AT_ONCE),
        };
        let run = keys.rows.unwrap_or(run);
        let form = Self {
            work_group: keys.work_group.map_or(work_group, |size| size.0),
            run,
            part: (2..=MOST_AT_ONCE).rfind(|part| run.is_multiple_of(*part)).unwrap_or(1),
            batch: keys.batch.unwrap_or(16),
            uses_image: keys.sampler == Some(Sampler::Image),
        };
        // Only an upload fills a row's padding with the zeros that lie beyond an image.
        let is_plain =
            |port: &Port| port.images == gather.source && graph.inputs().contains(&port.images[0]);
        let suits = matches!(gather.source[..], [only] if graph[only].ty == ScalarType::F32)
            && graph.port_images().iter().any(is_plain);
        if form.uses_image && !suits {
            return Err(Error::setting(
                "`sampler=image` needs a source that is an input port of one `f32` channel",
            ));
        }
        if form.run > LONGEST_RUN {
            return Err(Error::setting(format!("a gather's `rows` is at most {LONGEST_RUN}")));
        }
        Ok(form)
    }

    pub(super) fn settings(&self) -> Settings {
        Settings {
            work_group: Some(WorkGroup(self.work_group)),
            rows: Some(self.run),
            batch: Some(self.batch),
            sampler: Some(if self.uses_image { Sampler::Image } else { Sampler::Buffer }),
            ..Settings::default()
        }
    }

    pub(super) fn write(&self, gather: &Gather, writer: &mut Writer<'_, '_>) {
        let (site, words) = (writer.site, gather.prelude.body.results().len());
        let (graph, channels) = (site.graph, gather.source.len());
        let (stage, source) = (&graph[site.stage], graph[gather.source[0]].extent);
        let quads = words.div_ceil(4);
        if words > 0 {
            let for_each_view = Extent { layers: source.layers, ..Extent::table(1, 1) };
            writer.file.manifest.buffers.push(scratch(
                graph,
                site.stage,
                "prepared",
                for_each_view,
                4 * quads as u32,
            ));
            let mut draft = writer.draft(VIEWS);
            let prelude = draft.prelude(&gather.prelude, "view", &elements("word", words));
            draft.scratch("prepared", "uint", Access::Write);
            draft.side(source, Axis::Z, "source_layers");
            writer.add(VIEWS, draft, self, values!(prelude, quads), (STRIDING, Extent::FRAME));
        }

        let mut draft = writer.draft(GATHER);
        let planes =
            if self.uses_image { Vec::new() } else { draft.planes(&gather.source, Access::Read) };
        if self.uses_image {
            draft.parameters.push(
                Parameter::Texture,
                "__read_only image2d_array_t",
                "texture".to_owned(),
            );
        }
        if words > 0 {
            draft.scratch("prepared", "uint4", Access::Read);
        }
        let sums = draft.planes(&stage.results, Access::Update);
        let carried_types = result_types(&gather.locate).split_off(2);
        let [samples, carried] = [("sample", channels), ("carried", carried_types.len())]
            .map(|(stem, count)| numbered(stem, count, |at| format!("{at}[i]")));
        let totals = numbered("sum", sums.len(), |at| format!("{at}[part + i]"));
        // A word that all views share is read once, so that what follows from it leaves their loop.
        let prelude = &gather.prelude.body;
        let is_fixed = |&word: &_| prelude.yielding(&[word]).taps().next().is_none();
        let inputs = prelude.results().iter().enumerate().map(|(at, word)| {
            format!("{}[{}].s{}", if is_fixed(word) { "fixed" } else { "word" }, at / 4, at % 4)
        });
        let (inputs, has_fixed): (Vec<_>, _) =
            (inputs.collect(), prelude.results().iter().any(is_fixed));
        let targets = [vec!["column_at".to_owned(), "row_at".to_owned()], carried.clone()].concat();
        let locate = draft.block(&gather.locate, &inputs, &targets);
        // With `math=fast` a division has no branch anyway.
        let apart =
            Reciprocals::of(&gather.locate, words).filter(|_| !site.contracts && !self.uses_image);
        let reciprocals = apart.as_ref().map_or(0, |apart| apart.divisors.results().len());
        writer.file.helpers.need_if(reciprocals > 0, Helper::QuickReciprocal);
        let [divide, locate_quickly] = apart.map_or([String::new(), locate.clone()], |apart| {
            let divide = draft.block(&apart.divisors, &inputs, &elements("divisor", reciprocals));
            let inputs = [inputs, elements("reciprocal", reciprocals)].concat();
            [divide, draft.block(&apart.rest, &inputs, &targets)]
        });
        let add = gather.term.accumulating(channels + carried.len(), site.contracts);
        let add = draft.block(&add, &[samples, carried, totals.clone()].concat(), &totals);
        draft.sides(source, &["source_width", "source_height", "source_layers"]);
        draft.sides(stage.extent, &["width", "height", "layers"]);
        draft.parameters.size(Parameter::BatchStart, "first_view");

        let (is_volume, [across, down]) = (stage.extent.is_volume(), self.work_group);
        let tile = [across, if is_volume { down } else { down * self.run }];
        let grid = tile_grid(stage.extent, [1, 1, self.run]);
        let (filters, rounder) = (self.uses_image && site.contracts, ROUNDER);
        let values = values!(
            planes,
            sums,
            carried_types,
            locate,
            reciprocals,
            divide,
            locate_quickly,
            has_fixed,
            add,
            quads,
            channels,
            is_volume,
            filters,
            rounder
        );
        let pass = writer.add(
            GATHER,
            draft,
            self,
            values,
            (Shape::Grid { tile, work_group: self.work_group }, grid),
        );
        pass.batch = Some(Batch {
            buffer: site.placements[gather.source[0].index()].buffer.to_owned(),
            layers: self.batch,
        });
    }
}
