//! One turn of a block's loop over a row: each stage's statements, and where their results go.

use std::collections::BTreeMap;

use serde::Serialize;

use super::columns::Columns;
use super::nest::Nest;
use super::ring::{Line, Ring};
use super::traffic::{Exit, Store};
use crate::ir::{Body, ImageId, ScalarType, Tap};
use crate::ndrange::emit::kernel::{Computation, FusedKernel, Site};
use crate::ndrange::emit::place::column_of_i;
use crate::ndrange::plan::Member;
use crate::opencl::{Names, comment, offset, storage_type};
use crate::schedule::Math;

/// What the stages of a loop do with the vectors at `i`.
#[derive(Serialize)]
pub(super) struct Turn {
    parts: Vec<Part>,
    /// Instead of those, what a stage that gives no image does.
    sink: Option<Computation>,
}

/// One stage's share of a turn.
#[derive(Serialize)]
struct Part {
    name: String,
    contracts: bool,
    /// The type and the name of each variable that hands a vector to later stages.
    handed: Vec<(String, String)>,
    statements: Vec<String>,
    stores: Vec<Store>,
}

/// The rows that a loop reads and writes.
pub(super) struct Rows<'a> {
    pub(super) kernel: &'a FusedKernel<'a>,
    pub(super) nest: &'a Nest<'a>,
    pub(super) rings: &'a [Ring],
    /// By view, and by distance below `y`.
    pub(super) read: BTreeMap<(usize, i32), Line>,
    pub(super) written: BTreeMap<(usize, i32), Line>,
    pub(super) exits: Vec<Exit>,
    pub(super) columns: Option<Columns>,
}

/// The variable of each vector that is handed on, by its image and its place beside the first.
type Handed = BTreeMap<(ImageId, [i32; 2]), String>;

impl<'a> Rows<'a> {
    pub(super) fn new(
        kernel: &'a FusedKernel<'a>,
        (nest, rings): (&'a Nest<'a>, &'a [Ring]),
        columns: Option<Columns>,
        names: &mut Names<'_>,
    ) -> Self {
        let (group, graph) = (&kernel.fused.group, kernel.context.graph);
        let (mut read, mut written, rows) = (BTreeMap::new(), BTreeMap::new(), 0..nest.rows as i32);
        for member in nest.members {
            let stage = &graph[member.id];
            let taps = stage.body.taps().map(|tap| (member.views[tap.input], tap.dy));
            for (at, dy) in taps.filter(|&(at, _)| !nest.computes(kernel, group.views[at].image)) {
                for dy in rows.clone().map(|row| dy + row) {
                    let line =
                        || rings[at].line_to_read(kernel, &group.views[at], (dy, nest.rows), names);
                    read.entry((at, dy)).or_insert_with(line);
                }
            }
            let views = stage.results.iter().flat_map(|&image| group.views_of(image));
            for (at, view) in views.filter(|&(at, _)| rings[at].is_held()) {
                let line = |dy| ((at, dy), rings[at].line_to_write(kernel, view, dy, names));
                written.extend(rows.clone().map(line));
            }
        }
        let exits = Exit::all(kernel, nest, names);
        Self { kernel, nest, rings, read, written, exits, columns }
    }

    /// The turn on vectors of `lanes`, with the body that `body_of` gives for each member.
    pub(super) fn turn<'b>(
        &self,
        lanes: u32,
        body_of: impl Fn(&Member) -> &'b Body,
        names: &Names<'_>,
    ) -> Turn {
        let (kernel, first, mut handed) = (self.kernel, &self.nest.members[0], Handed::new());
        if kernel.context.graph[first.id].is_sink() {
            let tap = &|tap| self.tap(first, tap, lanes);
            let site = Site { lanes, x: &column_of_i(0), tap };
            let sink = Some(kernel.compute_as(first, body_of(first), None, site, names));
            return Turn { parts: Vec::new(), sink };
        }
        let mut names = names.scope();
        let parts = self.nest.members.iter().map(|member| {
            let body = self.nest.turn(kernel, (member, body_of(member)), lanes);
            self.part((member, &body), lanes, &mut handed, &mut names)
        });
        Turn { parts: parts.collect(), sink: None }
    }

    fn part(
        &self,
        (member, body): (&Member, &Body),
        lanes: u32,
        handed: &mut Handed,
        names: &mut Names<'_>,
    ) -> Part {
        let (kernel, nest) = (self.kernel, self.nest);
        let (group, graph) = (&kernel.fused.group, kernel.context.graph);
        let stage = &graph[member.id];
        let is_handed = |image: ImageId| {
            nest.members.iter().any(|later| graph[image].consumers.contains(&later.id))
        };
        let places = (0..nest.copies)
            .flat_map(|copy| (0..nest.rows).map(move |row| [(copy * lanes) as i32, row as i32]));
        let slots = places.flat_map(|place| stage.results.iter().map(move |&image| (image, place)));
        let rings = |image, row| {
            group.views_of(image).filter_map(move |(at, _)| self.written.get(&(at, row)))
        };
        let exits = |image| self.exits.iter().filter(move |exit| exit.takes(image));
        let with_variable = |(image, place): (ImageId, [i32; 2])| {
            let uses = rings(image, 0).count() + exits(image).count();
            let hint = format!("{}_pixel", graph[image].name);
            let variable = (uses > 1 || is_handed(image)).then(|| match nest.copies * nest.rows {
                1 => names.fresh(&hint),
                _ => names.next_of(&hint),
            });
            (image, place, variable)
        };
        let slots: Vec<_> = slots.map(with_variable).collect();

        let tap = &|tap: Tap| {
            let image = stage.inputs.get(tap.input).map(|input| input.image);
            let variable = image.and_then(|image| handed.get(&(image, [tap.dx, tap.dy])));
            variable.cloned().unwrap_or_else(|| self.tap(member, tap, lanes))
        };
        let code = kernel.print(member, body, Site { lanes, x: &column_of_i(0), tap }, names);
        let mut part = Part {
            name: comment(&stage.name),
            contracts: kernel.context.schedule.math(stage) == Math::Fast,
            handed: Vec::new(),
            statements: code.statements,
            stores: Vec::new(),
        };
        for ((image, place @ [shift, row], variable), result) in slots.into_iter().zip(code.results)
        {
            let (ty, column) = (storage_type(graph[image].ty, lanes), offset("i", shift));
            match variable.clone() {
                Some(name) if is_handed(image) => {
                    part.statements.push(format!("{name} = {result};"));
                    part.handed.push((ty.clone(), name.clone()));
                    handed.insert((image, place), name);
                }
                Some(name) => part.statements.push(format!("const {ty} {name} = {result};")),
                None => {}
            }
            let value = variable.unwrap_or(result);
            let kept = rings(image, row).map(|line| line.at(&ty, &column));
            part.statements.extend(kept.map(|address| format!("*{address} = {value};")));
            part.stores.extend(exits(image).map(|exit| exit.store(image, place, lanes, &value)));
        }
        Store::order(&mut part.stores);
        part
    }

    /// What a member reads from memory for `tap`.
    pub(super) fn tap(&self, member: &Member, tap: Tap, lanes: u32) -> String {
        match member.views.get(tap.input) {
            Some(&at) => {
                self.rings[at].read(&self.read[&(at, tap.dy)], tap.dx, lanes, self.kernel.helpers)
            }
            None => {
                let value = self.columns.as_ref().and_then(|columns| columns.read(tap));
                value.unwrap_or_else(|| lane_numbers(lanes))
            }
        }
    }
}

fn lane_numbers(lanes: u32) -> String {
    let numbers: Vec<_> = (0..lanes).map(|lane| lane.to_string()).collect();
    format!("(({})({}))", storage_type(ScalarType::U8, lanes), numbers.join(", "))
}
