//! Gathers, contractions and scatters as NDRange kernels.

mod contraction;
mod gather;
mod scatter;

use serde::Serialize;
use stencl_manifest::{Pass, Shape, Target};
use tera::Context as Values;

use super::buffers::Buffers;
use super::{Context, Output};
use crate::Error;
use crate::engine_source::{Draft, Site};
use crate::ir::{Engine, Extent, StageId};
use crate::opencl::{Preamble, comment, render};
use crate::schedule::{Math, Settings};

/// Enough work-groups to fill any device, for a kernel whose work-items stride through a list.
const STRIDING: Shape = Shape::Groups { count: 1024, items: 128 };

/// An engine, with every key decided.
#[derive(Debug)]
pub(super) struct Planned {
    pub stage: StageId,
    form: Form,
}

#[derive(Debug)]
enum Form {
    Gather(gather::Form),
    Contraction(contraction::Form),
    Scatter(scatter::Form),
}

/// Writes one engine's kernels.
struct Writer<'a, 'b> {
    site: &'a Site<'a>,
    output: &'a mut Output<'b>,
}

impl Planned {
    pub(super) fn new(
        context: &Context<'_>,
        stage: StageId,
        engine: &Engine,
    ) -> Result<Self, Error> {
        let (graph, is_gpu) = (context.graph, context.target == Target::Gpu);
        let keys = context.schedule.for_engine(graph, &graph[stage]);
        let form = match engine {
            Engine::Gather(own) => Form::Gather(gather::Form::new(graph, own, &keys, is_gpu)?),
            Engine::Contraction(own) => {
                Form::Contraction(contraction::Form::new(graph, own, &keys, is_gpu)?)
            }
            Engine::Scatter(own) => Form::Scatter(scatter::Form::new(own, &keys, is_gpu)?),
        };
        Ok(Self { stage, form })
    }

    pub(super) fn settings(&self) -> Settings {
        match &self.form {
            Form::Gather(form) => form.settings(),
            Form::Contraction(form) => form.settings(),
            Form::Scatter(form) => form.settings(),
        }
    }

    /// The pixels that it loads as one vector.
    pub(super) fn alignment(&self) -> u32 {
        if matches!(self.form, Form::Contraction(_)) { contraction::QUAD } else { 1 }
    }

    pub(super) fn write(
        &self,
        context: &Context<'_>,
        buffers: &Buffers<'_>,
        preamble: &Preamble,
        output: &mut Output<'_>,
    ) {
        let (graph, stage) = (context.graph, self.stage);
        let contracts = context.schedule.math(&graph[stage]) == Math::Fast;
        let site = Site {
            graph,
            stage,
            preamble,
            placements: graph.images().map(|(image, _)| buffers.placement(image)).collect(),
            lower: Clone::clone,
            contracts,
        };
        let writer = &mut Writer { site: &site, output };
        match (&self.form, graph[stage].engine.as_deref()) {
            (Form::Gather(form), Some(Engine::Gather(own))) => form.write(own, writer),
            (Form::Contraction(form), Some(Engine::Contraction(own))) => form.write(own, writer),
            (Form::Scatter(form), Some(Engine::Scatter(own))) => form.write(own, writer),
            _ => unreachable!("the form was made for the stage"),
        }
    }
}

impl<'a> Writer<'a, '_> {
    fn draft(&self, template: &str) -> Draft<'a> {
        self.site.draft(&[template, "engines.cl.tera"], &[])
    }

    /// Adds the kernel that `template` makes of `draft`, `form` and `values`, as a pass over `extent`.
    fn add(
        &mut self,
        template: &str,
        draft: Draft<'_>,
        form: &impl Serialize,
        mut values: Values,
        (shape, extent): (Shape, Extent),
    ) -> &mut Pass {
        let Site { graph, stage, .. } = *self.site;
        let role =
            template.trim_end_matches(".cl.tera").rsplit(['/', '_']).next().unwrap_or_default();
        let name = self.output.names.fresh(&format!("{}_{role}", graph.name()));
        values.insert("name", &name);
        values.insert("stage", &comment(&graph[stage].name));
        values.insert("parameters", &draft.parameters.declarations.join(", "));
        values.insert("alignment", &self.output.manifest.row_alignment);
        values.insert("form", form);
        self.output.add(
            render(template, &values.into_json()),
            [draft.parameters.launch(&name, shape)],
            extent,
        );
        self.output.manifest.passes.last_mut().expect("it was just added")
    }
}
