//! The IR as text.

use std::fmt::{self, Display, Formatter};

use super::{Body, Border, Graph, ImageId, Op, Stage, Value};

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "pipeline {}", self.name())?;
        for &input in self.inputs() {
            writeln!(f, "input {}", self.typed(input))?;
        }
        for argument in self.arguments() {
            let default = argument.default.as_ref().map(|value| format!(" = {value}"));
            writeln!(
                f,
                "argument {}: {}{}",
                argument.name,
                argument.ty,
                default.unwrap_or_default()
            )?;
        }
        for &output in self.outputs() {
            writeln!(f, "output {}", self.typed(output))?;
        }
        self.stages().try_for_each(|(_, stage)| self.write_stage(f, stage))
    }
}

impl Graph {
    fn typed(&self, image: ImageId) -> String {
        format!("{}: {}", self[image].name, self[image].ty)
    }

    fn write_stage(&self, f: &mut Formatter<'_>, stage: &Stage) -> fmt::Result {
        let inputs = stage.inputs.iter().map(|input| match &self[input.image].name {
            name if input.reach.is_point() => name.clone(),
            name => format!("{name} {}", input.border),
        });
        let results = stage.results.iter().map(|&image| self.typed(image));
        writeln!(f, "\nstage {}({}) -> {}", stage.name, list(inputs), list(results))?;

        let body = &stage.body;
        for (index, table) in body.tables().iter().enumerate() {
            writeln!(f, "    table{index} = [{}]", list(&table.entries))?;
        }
        let operand = |value| self.operand(stage, value);
        for (value, node) in body.nodes().filter(|(_, node)| !node.op.is_leaf()) {
            let operands = list(node.op.operands().map(operand));
            write!(f, "    {}: {} = {} {operands}", operand(value), node.ty, mnemonic(node.op))?;
            match body.label(value) {
                Some(label) => writeln!(f, "  ; {}", label.name)?,
                None => writeln!(f)?,
            }
        }
        writeln!(f, "    yield {}", list(body.results().iter().copied().map(operand)))
    }

    /// A leaf in full, and any other value by its number.
    fn operand(&self, stage: &Stage, value: Value) -> String {
        let body: &Body = &stage.body;
        match body[value].op {
            Op::Const(constant) => constant.to_string(),
            Op::Argument(argument) => self[argument].name.clone(),
            Op::Tap(tap) => {
                format!("{}[{}, {}]", self[stage.inputs[tap.input].image].name, tap.dx, tap.dy)
            }
            _ => format!("%{}", value.index()),
        }
    }
}

impl Display for Border {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(value) => write!(f, "constant({value})"),
            _ => f.write_str(self.name()),
        }
    }
}

fn mnemonic(op: Op) -> String {
    match op {
        Op::Unary(op, _) => format!("{op:?}").to_lowercase(),
        Op::Binary(op, ..) => format!("{op:?}").to_lowercase(),
        Op::Compare(op, ..) => format!("{op:?}").to_lowercase(),
        Op::MulAdd(..) => "muladd".to_owned(),
        Op::Select(..) => "select".to_owned(),
        Op::Cast(_) => "cast".to_owned(),
        Op::Bitcast(_) => "bitcast".to_owned(),
        Op::Lookup(table, _) => format!("lookup table{},", table.index()),
        Op::Const(_) | Op::Tap(_) | Op::Argument(_) => unreachable!("leaves are printed in place"),
    }
}

fn list(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
