//! Prints a rolled body, for a loop over phases around the loop over lanes.

use serde::Serialize;

use super::{Code, Leaves, Names, literal, print_body, storage_type};
use crate::ir::{Node, Op, Rolled, Slot, Tap};

/// What a kernel puts around and into the two loops.
#[derive(Clone, Debug, Serialize)]
pub struct Phases {
    /// The counter of the loop over phases, a `uint`, and where it stops.
    pub counter: String,
    /// How many there are.
    pub count: u32,
    /// The arrays, with an element for each lane, that live from phase to phase.
    pub registers: Vec<String>,
    /// The statements that end a lane's phase, after the stage's results are written.
    pub updates: Vec<String>,
}

/// Prints `rolled` for one of `lanes` pixels; the variable `lane` says which. The code has the
/// stage's own `results`, and no others.
pub fn print_rolled(
    rolled: &Rolled,
    results: usize,
    lanes: u32,
    leaves: &Leaves<'_>,
    names: &mut Names<'_>,
) -> (Code, Phases) {
    let counter = names.fresh("phase");
    let registers: Vec<_> =
        rolled.registers(results).map(|ty| (names.fresh("kept"), storage_type(ty, 1))).collect();
    let mut names = names.scope();
    let mut statements = Vec::new();
    let mut spell = |slot: &Slot| match slot {
        Slot::Phase => counter.clone(),
        Slot::Register(position) => format!("{}[lane]", registers[*position].0),
        Slot::Choice(nodes) => {
            let (name, ty) = (names.fresh("choices"), storage_type(nodes[0].ty, 1));
            let each: Vec<_> = nodes.iter().map(|&node| leaf(node, leaves)).collect();
            statements.push(format!(
                "const {ty} {name}[{}] = {{{}}};",
                nodes.len(),
                each.join(", ")
            ));
            format!("{name}[{counter}]")
        }
    };
    let slots: Vec<_> = rolled.slots.iter().map(&mut spell).collect();
    let following: Vec<_> =
        registers.iter().map(|(name, _)| names.fresh(&format!("{name}_next"))).collect();

    let tap = |tap: Tap| {
        tap.input
            .checked_sub(rolled.first_slot)
            .map_or_else(|| (leaves.tap)(tap), |slot| slots[slot].clone())
    };

    let mut code = print_body(&rolled.body, 1, &Leaves { tap: &tap, ..*leaves }, &names);
    statements.append(&mut code.statements);
    let mut updates = Vec::new();
    for (((name, ty), next), value) in
        registers.iter().zip(following).zip(code.results.split_off(results))
    {
        statements.push(format!("const {ty} {next} = {value};"));
        updates.push(format!("{name}[lane] = {next};"));
    }
    let registers = registers.iter().map(|(name, ty)| format!("{ty} {name}[{lanes}]")).collect();
    (Code { statements, ..code }, Phases { counter, count: rolled.phases, registers, updates })
}

fn leaf(node: Node, leaves: &Leaves<'_>) -> String {
    match node.op {
        Op::Const(constant) => literal(constant),
        Op::Tap(tap) => (leaves.tap)(tap),
        Op::Argument(argument) => leaves.arguments[argument.index()].clone(),
        Op::Coordinate(axis) => leaves.coordinates[axis as usize].to_owned(),
        op => unreachable!("{op:?} is no leaf"),
    }
}
