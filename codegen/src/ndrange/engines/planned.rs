//! Leads from each kind of engine to its form.

use stencl_manifest::Target;

use super::draft::Site;
use super::writer::Writer;
use super::{contraction, gather, scatter};
use crate::Error;
use crate::ir::{Engine, Placement, StageId};
use crate::ndrange::context::Context;
use crate::ndrange::source::SourceFile;
use crate::opencl::Preamble;
use crate::schedule::{Math, Settings};

/// An engine, with every key decided.
#[derive(Debug)]
pub struct Planned {
    pub stage: StageId,
    form: Form,
}

#[derive(Debug)]
enum Form {
    Gather(gather::Form),
    Contraction(contraction::Form),
    Scatter(scatter::Form),
}

impl Planned {
    pub fn new(context: &Context<'_>, stage: StageId, engine: &Engine) -> Result<Self, Error> {
        let (graph, is_gpu) = (context.graph, context.target == Target::Gpu);
        let keys = context.schedule.for_engine(graph, &graph[stage]);
        let form = match engine {
            Engine::Gather(engine) => Form::Gather(gather::Form::new(
                graph,
                (engine, graph[stage].extent.is_volume()),
                &keys,
                is_gpu,
            )?),
            Engine::Contraction(engine) => {
                Form::Contraction(contraction::Form::new(graph, engine, &keys, is_gpu)?)
            }
            Engine::Scatter(engine) => Form::Scatter(scatter::Form::new(engine, &keys, is_gpu)?),
        };
        Ok(Self { stage, form })
    }

    pub fn settings(&self) -> Settings {
        match &self.form {
            Form::Gather(form) => form.settings(),
            Form::Contraction(form) => form.settings(),
            Form::Scatter(form) => form.settings(),
        }
    }

    /// The pixels that it loads as one vector.
    pub fn alignment(&self) -> u32 {
        if matches!(self.form, Form::Contraction(_)) { contraction::QUAD } else { 1 }
    }

    /// `placements` says where each of the graph's images lies.
    pub fn write(
        &self,
        context: &Context<'_>,
        placements: Vec<Placement<'_>>,
        preamble: &Preamble,
        file: &mut SourceFile<'_>,
    ) {
        let (graph, stage) = (context.graph, self.stage);
        let contracts = context.schedule.math(&graph[stage]) == Math::Fast;
        let site = Site { graph, stage, preamble, placements, contracts };
        let writer = &mut Writer { site: &site, file };
        match (&self.form, graph[stage].engine.as_deref()) {
            (Form::Gather(form), Some(Engine::Gather(engine))) => form.write(engine, writer),
            (Form::Contraction(form), Some(Engine::Contraction(engine))) => {
                form.write(engine, writer)
            }
            (Form::Scatter(form), Some(Engine::Scatter(engine))) => form.write(engine, writer),
            _ => unreachable!("the form was made for the stage"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ndrange::engines::draft::names_without;

    /// The variables and the functions in a template's OpenCL, where a number stands for each tag.
    fn words(template: &str) -> Vec<String> {
        let without = |text: &str, [open, close]: [&str; 2], by: &str| {
            let pieces = text.split(open).enumerate().map(|(at, piece)| match at {
                0 => piece,
                _ => piece.split_once(close).map_or("", |(_, rest)| rest),
            });
            pieces.collect::<Vec<_>>().join(by)
        };
        let mut code = without(template, ["{{", "}}"], "0");
        let lines = ["//", "#", "__attribute__", "__asm__"].map(|start| [start, "\n"]);
        for skipped in [["{%", "%}"], ["{#", "#}"]].into_iter().chain(lines) {
            code = without(&code, skipped, " ");
        }
        let paths = code.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
        let words = paths.filter_map(|path| path.split('.').next());
        let is_name = |word: &&str| word.starts_with(char::is_lowercase) && !word.ends_with("_0");
        words.filter(is_name).map(String::from).collect()
    }

    #[test]
    fn no_name_of_a_users_can_be_one_of_a_templates() {
        use scatter::{CLEAR, DIVIDE, PLACE, SCATTER, SORT, UNFOLD};
        let others = [
            contraction::CONTRACT,
            gather::VIEWS,
            gather::GATHER,
            super::super::footprints::FOOTPRINTS,
        ];
        for template in [CLEAR, DIVIDE, PLACE, SCATTER, SORT, UNFOLD].into_iter().chain(others) {
            let files = [template.file(), "ndrange/engines/common.cl.tera".to_owned()];
            let read = |file: String| {
                let found = stencl_templates::ALL.iter().find(|(name, _)| *name == file);
                let words = words(found.expect("it is a template").1);
                assert!(!words.is_empty(), "{file} was not read");
                words
            };
            let mut free = files.map(read).concat();
            free.retain(|word| names_without(template.all_words()).fresh(word) == *word);
            assert_eq!(free, [""; 0], "{}", template.role);
        }
    }
}
