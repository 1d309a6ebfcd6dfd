//! How each dialect declares, reads and writes a FIFO.

use serde::Serialize;
use stencl_manifest::Target;

use super::Source;
use super::helpers::Packing;
use crate::opencl::comment;
use crate::stream::{Fifo, Node, Pass};

/// A channel or a pipe at file scope.
#[derive(Serialize)]
pub(super) struct Channel {
    pub comment: Option<String>,
    pub ty: String,
    pub name: String,
    pub depth: u32,
}

/// A FIFO of the plan, as a source spells it.
pub(super) struct Link {
    pub packing: Packing,
    form: Form,
}

/// A [`Link`] for a template.
#[derive(Serialize)]
pub(super) struct Ends {
    read: String,
    write: String,
    array: Option<String>,
    cursor: Option<String>,
}

enum Form {
    Channel(String),
    /// Pipes carry native types, so a struct takes one for each field. Each has its field's suffix.
    Pipes(Vec<(String, String)>),
    /// An array that a dataflow region turns into a FIFO. Either end counts its own way through it.
    Array {
        name: String,
        cursor: String,
    },
}

impl Source<'_> {
    /// Declares one compute unit's FIFOs, in the order of their handles.
    pub(super) fn links(&mut self, pass: &Pass) -> Vec<Link> {
        pass.fifos.iter().map(|fifo| self.link(pass, fifo)).collect()
    }

    fn link(&mut self, pass: &Pass, fifo: &Fifo) -> Link {
        let plan = self.plan;
        let packing = Packing::new(plan.carried(fifo.image), fifo.lanes);
        let image = &plan.graph[fifo.image].name;
        let hint = match fifo.to {
            Node::Kernel(to) if fifo.joins_kernels() => {
                format!("{image}_to_{}", pass.kernels[to].name)
            }
            Node::List(_) => format!("{image}_kept"),
            _ => format!("{image}_words"),
        };
        let mut note = Some(comment(&describe(&plan.edge(pass, fifo), fifo)));
        let form = match plan.options.target {
            Target::Vitis => {
                let name = self.names.fresh(&hint);
                Form::Array { cursor: self.names.fresh(&format!("{name}_at")), name }
            }
            Target::Sdaccel => {
                let fields =
                    packing.parts().into_iter().map(|(field, _, p)| (format!(".{field}"), p));
                let whole = packing.parts().is_empty().then(|| (String::new(), packing));
                let pipe = |(field, part): (String, Packing)| {
                    let name = self.pipe_name(image);
                    self.declare(note.take(), part, &name, fifo.depth);
                    (name, field)
                };
                Form::Pipes(fields.chain(whole).map(pipe).collect())
            }
            _ => {
                let name = self.names.fresh(&hint);
                self.declare(note, packing, &name, fifo.depth);
                Form::Channel(name)
            }
        };
        Link { packing, form }
    }

    /// A FIFO of one native vector, which is in no pass of the plan.
    pub(super) fn named_link(
        &mut self,
        hint: &str,
        note: &str,
        packing: Packing,
        depth: u32,
    ) -> Link {
        let target = self.plan.options.target;
        let name =
            if target == Target::Sdaccel { self.pipe_name(hint) } else { self.names.fresh(hint) };
        if target != Target::Vitis {
            self.declare(Some(note.to_owned()), packing, &name, depth);
        }
        let form = match target {
            Target::Vitis => Form::Array { cursor: self.names.fresh(&format!("{name}_at")), name },
            Target::Sdaccel => Form::Pipes(vec![(name, String::new())]),
            _ => Form::Channel(name),
        };
        Link { packing, form }
    }

    fn declare(&mut self, comment: Option<String>, packing: Packing, name: &str, depth: u32) {
        self.channels.push(Channel { comment, ty: packing.c_type(), name: name.to_owned(), depth });
    }

    /// A pipe's name has only lower-case letters and digits, so it cannot take a suffix.
    fn pipe_name(&mut self, image: &str) -> String {
        let letters: String = image.chars().filter(char::is_ascii_alphabetic).collect();
        let numbered = |number| self.names.fresh(&format!("p{number}{letters}"));
        let mut candidates = (self.channels.len()..).map(numbered);
        candidates.find(|name| !name.contains('_')).expect("a user has only so many names")
    }
}

fn describe(edge: &str, fifo: &Fifo) -> String {
    match (fifo.joins_kernels(), fifo.margin) {
        _ if matches!(fifo.to, Node::List(_)) => format!("{edge}: only the vectors with an entry."),
        (false, _) => format!("{edge}: two bursts take {}.", fifo.full_rate),
        (true, 0) => format!("{edge}: full rate takes {}.", fifo.full_rate),
        (true, margin) => {
            format!("{edge}: full rate takes {}, and {margin} more for latency.", fifo.full_rate)
        }
    }
}

impl Link {
    /// The statements that read an entry into `variable`.
    pub(super) fn read(&self, variable: &str) -> Vec<String> {
        match &self.form {
            Form::Channel(name) => vec![format!("{variable} = read_channel_intel({name});")],
            Form::Pipes(pipes) => pipe_calls("read_pipe_block", pipes, variable),
            Form::Array { name, cursor } => vec![format!("{variable} = {name}[{cursor}++];")],
        }
    }

    /// The statements that write `variable` as an entry.
    pub(super) fn write(&self, variable: &str) -> Vec<String> {
        match &self.form {
            Form::Channel(name) => vec![format!("write_channel_intel({name}, {variable});")],
            Form::Pipes(pipes) => pipe_calls("write_pipe_block", pipes, variable),
            Form::Array { name, cursor } => vec![format!("{name}[{cursor}++] = {variable};")],
        }
    }

    /// All that a template needs to move `variable` through it.
    pub(super) fn ends(&self, variable: &str) -> Ends {
        let [read, write] =
            [self.read(variable), self.write(variable)].map(|lines| lines.join("\n"));
        Ends { read, write, array: self.array().map(String::from), cursor: self.cursor() }
    }

    /// The identifiers that it takes.
    pub(super) fn names(&self) -> Vec<&str> {
        match &self.form {
            Form::Channel(name) => vec![name],
            Form::Pipes(pipes) => pipes.iter().map(|(name, _)| name.as_str()).collect(),
            Form::Array { name, cursor } => vec![name, cursor],
        }
    }

    /// The name of a dataflow array.
    pub(super) fn array(&self) -> Option<&str> {
        if let Form::Array { name, .. } = &self.form { Some(name) } else { None }
    }

    /// The variable that counts through a dataflow array.
    pub(super) fn cursor(&self) -> Option<String> {
        if let Form::Array { cursor, .. } = &self.form { Some(cursor.clone()) } else { None }
    }
}

fn pipe_calls(function: &str, pipes: &[(String, String)], variable: &str) -> Vec<String> {
    pipes.iter().map(|(pipe, field)| format!("{function}({pipe}, &{variable}{field});")).collect()
}
