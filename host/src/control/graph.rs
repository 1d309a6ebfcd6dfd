//! The order between steps, which follows from what each one reads and writes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Error;

/// A step's place in program order.
pub(crate) type StepId = u64;

/// One copy of some data: a tile on the host, the same tile on the device, or a shared value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cell(u64);

impl Cell {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(2, Ordering::Relaxed))
    }

    /// A second cell that goes with this one.
    pub fn twin(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// What a step does with some data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    In,
    Out,
    InOut,
}

impl Role {
    pub(crate) fn reads(self) -> bool {
        self != Self::Out
    }

    pub(crate) fn writes(self) -> bool {
        self != Self::In
    }
}

/// The steps that have not finished. One that succeeds leaves no trace, so a graph that runs for
/// ever does not grow.
#[derive(Default)]
pub(crate) struct Graph {
    next: StepId,
    open: HashMap<StepId, Node>,
    users: HashMap<Cell, Users>,
    failed: BTreeMap<StepId, Error>,
}

struct Node {
    cells: Vec<Cell>,
    blockers: usize,
    dependents: Vec<StepId>,
    /// The failure of a step that it depends on, which then is its own.
    inherited: Option<Error>,
}

/// A cell's last writer and its readers since.
#[derive(Default)]
struct Users {
    writer: Option<StepId>,
    readers: BTreeSet<StepId>,
}

impl Graph {
    pub fn add(&mut self, uses: &[(Cell, Role)]) -> StepId {
        let id = self.next;
        self.next += 1;
        let mut before = BTreeSet::new();
        for &(cell, role) in uses {
            let users = self.users.entry(cell).or_default();
            before.extend(users.writer);
            if role.writes() {
                before.append(&mut users.readers);
                users.writer = Some(id);
            } else {
                users.readers.insert(id);
            }
        }
        let inherited = before.iter().find_map(|step| self.failed.get(step)).cloned();
        let mut blockers = 0;
        for step in before {
            if let Some(node) = self.open.get_mut(&step) {
                node.dependents.push(id);
                blockers += 1;
            }
        }
        let cells = uses.iter().map(|&(cell, _)| cell).collect();
        self.open.insert(id, Node { cells, blockers, dependents: Vec::new(), inherited });
        id
    }

    /// Whether all that `id` depends on has finished.
    pub fn is_ready(&self, id: StepId) -> bool {
        self.open[&id].blockers == 0
    }

    /// Why `id` must not run, if so.
    pub fn inherited(&self, id: StepId) -> Option<Error> {
        self.open[&id].inherited.clone()
    }

    pub fn is_open(&self, id: StepId) -> bool {
        self.open.contains_key(&id)
    }

    /// The failure that comes first in program order.
    pub fn failure(&self) -> Result<(), Error> {
        self.failed.values().next().cloned().map_or(Ok(()), Err)
    }

    /// Closes a step, and gives those that were waiting only for it.
    pub fn finish(&mut self, id: StepId, result: Result<(), Error>) -> Vec<StepId> {
        let mut node = self.open.remove(&id).expect("a step finishes once");
        node.dependents.retain(|dependent| {
            let dependent = self.open.get_mut(dependent).expect("it has not run yet");
            dependent.inherited = dependent.inherited.take().or_else(|| result.clone().err());
            dependent.blockers -= 1;
            dependent.blockers == 0
        });
        match result {
            Ok(()) => node.cells.iter().for_each(|&cell| self.leave(cell, id)),
            // It stays among its cells' users, so that later steps on them fail too.
            Err(error) => _ = self.failed.insert(id, error),
        }
        node.dependents
    }

    fn leave(&mut self, cell: Cell, id: StepId) {
        let Some(users) = self.users.get_mut(&cell) else { return };
        users.writer.take_if(|writer| *writer == id);
        users.readers.remove(&id);
        if users.writer.is_none() && users.readers.is_empty() {
            self.users.remove(&cell);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn readers_run_together_between_two_writers() {
        let (mut graph, cell) = (Graph::default(), Cell::new());
        let [first, a, b, last] =
            [Role::Out, Role::In, Role::In, Role::Out].map(|role| graph.add(&[(cell, role)]));
        assert_eq!(
            [first, a, b, last].map(|step| graph.is_ready(step)),
            [true, false, false, false]
        );
        assert_eq!(graph.finish(first, Ok(())), [a, b]);
        assert!(graph.finish(b, Ok(())).is_empty());
        assert_eq!(graph.finish(a, Ok(())), [last]);
        graph.finish(last, Ok(()));
        assert!(graph.open.is_empty() && graph.users.is_empty());
    }

    #[test]
    fn a_failure_reaches_only_what_depends_on_it() {
        let (mut graph, spoilt, sound) = (Graph::default(), Cell::new(), Cell::new());
        let (writer, early) = (graph.add(&[(spoilt, Role::Out)]), graph.add(&[(spoilt, Role::In)]));
        graph.finish(writer, Err(Error::new(ErrorKind::Task, "no")));
        let (late, other) = (graph.add(&[(spoilt, Role::In)]), graph.add(&[(sound, Role::In)]));
        assert_eq!(
            [early, late, other].map(|step| graph.inherited(step).is_some()),
            [true, true, false]
        );
    }
}
