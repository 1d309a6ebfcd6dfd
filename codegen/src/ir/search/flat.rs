//! Joins the bodies of stages into one, in which each sum over a box is a leaf with a term of its own.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::boxes::BoxSum;
use super::outline::Outline;
use crate::ir::{
    Axis, Binary, Body, BodyBuilder, Border, Borders, ImageId, Input, Node, Op, Reach, Stage, Tap,
    Value, position_or_push,
};

/// The input whose taps stand for sums. The column of each is its number.
pub(super) const SUM: usize = usize::MAX;

/// The pixels of a sum, around the one that it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SumWindow {
    /// How far it goes.
    pub reach: Reach,
    /// If the term is an image, the rules across and down that move a pixel outside into the frame.
    pub rules: Option<[Border; 2]>,
}

#[derive(Default)]
pub(super) struct Flat {
    pub(super) builder: BodyBuilder,
    /// What taps and entries refer to.
    pub(super) sources: Vec<(ImageId, Borders)>,
    pub(super) tables: Vec<ImageId>,
    /// The sources that only bare pixels have been read of.
    bare: Vec<usize>,
    /// The pixel of each result of the stages.
    pub(super) images: FxHashMap<ImageId, Value>,
    pub(super) sums: Vec<(SumWindow, Value)>,
}

impl Flat {
    /// Adds a stage with these sums, unless it has another window on an earlier one's result.
    pub(super) fn add(&mut self, stage: &Stage, sums: &BTreeMap<Value, BoxSum>) -> Option<()> {
        let body = &stage.body;
        let mut is_needed = vec![false; body.nodes().len()];
        body.results().iter().for_each(|result| is_needed[result.index()] = true);
        for value in (0..is_needed.len()).rev().map(Value::new) {
            let operands: Vec<_> = match sums.get(&value) {
                _ if !is_needed[value.index()] => continue,
                Some(sum) => sum.rest.clone(),
                None => body[value].op.operands().collect(),
            };
            operands.iter().for_each(|operand| is_needed[operand.index()] = true);
        }

        let mut moved = FxHashMap::default();
        for (value, Node { ty, .. }) in body.nodes().filter(|(value, _)| is_needed[value.index()]) {
            let Some(sum) = sums.get(&value) else {
                moved.insert(value, self.copy(stage, value, [0, 0], &moved)?);
                continue;
            };
            let tap = Tap { input: SUM, dx: self.sums.len() as i32, dy: 0 };
            self.add_term(stage, sum)?;
            let total = self.builder.add(Node { op: Op::Tap(tap), ty });
            let rest = sum.rest.iter().map(|term| moved[term]);
            moved.insert(value, rest.fold(total, |a, b| self.builder.binary(Binary::Add, a, b)));
        }
        let pixels = body.results().iter().map(|result| moved[result]);
        self.images.extend(stage.results.iter().copied().zip(pixels));
        Some(())
    }

    pub(super) fn body(&self) -> &Body {
        self.builder.body()
    }

    fn add_term(&mut self, stage: &Stage, sum: &BoxSum) -> Option<()> {
        let values = Outline::new(&stage.body, &sum.corner, &|_| None)?.values;
        let taps = values.iter().filter_map(|&value| match stage.body[value].op {
            Op::Tap(tap) => Some((tap, &stage.inputs[tap.input])),
            _ => None,
        });
        let (taps, [columns, rows]) = (taps.collect::<Vec<_>>(), sum.size);
        let (first, Input { border, .. }) = taps[0];
        let is_image = taps.iter().any(|(_, input)| self.images.contains_key(&input.image));
        let rules = is_image.then(|| [Axis::X, Axis::Y].map(|axis| border.along(axis)));
        let [left, up] = match is_image {
            true => [u32::try_from(-first.dx).ok()?, u32::try_from(-first.dy).ok()?],
            false => [(columns - 1) / 2, (rows - 1) / 2],
        };
        let (right, down) = ((columns - 1).checked_sub(left)?, (rows - 1).checked_sub(up)?);
        // Beyond the frame, an image of the terms is a pixel inside only if all its parts are that pixel's.
        let moves_as_one = |(tap, input): &(Tap, &Input)| {
            (tap.dx, tap.dy, input.border) == (first.dx, first.dy, *border)
        };
        let stays_near = |rule: &Border| *rule == Border::Clamp || rule.folds();
        if rules
            .is_some_and(|rules| !rules.iter().all(stays_near) || !taps.iter().all(moves_as_one))
        {
            return None;
        }

        let mut moved = FxHashMap::default();
        for value in values {
            moved.insert(value, self.copy(stage, value, [left as i32, up as i32], &moved)?);
        }
        let parts = sum.corner.iter().map(|part| moved[part]);
        let term = parts.reduce(|a, b| self.builder.binary(Binary::Add, a, b))?;
        self.sums.push((SumWindow { reach: Reach { left, right, up, down }, rules }, term));
        Some(())
    }

    /// The position of an input among the sources. A bare pixel, as at the offset 0, has no border of its own.
    fn source(&mut self, input: &Input) -> usize {
        let known = self.sources.iter().position(|&(image, _)| image == input.image);
        match known {
            Some(at) if input.is_pixel() => return at,
            Some(at) if self.bare.contains(&at) => {
                self.bare.retain(|&other| other != at);
                self.sources[at].1 = input.border;
            }
            None if input.is_pixel() => self.bare.push(self.sources.len()),
            _ => {}
        }
        position_or_push(&mut self.sources, (input.image, input.border))
    }

    /// A value of `stage` whose operands have been `moved`, with its taps this far right and down.
    fn copy(
        &mut self,
        stage: &Stage,
        value: Value,
        shift: [i32; 2],
        moved: &FxHashMap<Value, Value>,
    ) -> Option<Value> {
        let op = match stage.body[value].op.map_operands(|operand| moved[&operand]) {
            Op::Tap(tap) => {
                let (dx, dy) = (tap.dx + shift[0], tap.dy + shift[1]);
                let input = &stage.inputs[tap.input];
                if let Some(&pixel) = self.images.get(&input.image) {
                    return (dx == 0 && dy == 0).then_some(pixel);
                }
                Op::Tap(Tap { input: self.source(input), dx, dy })
            }
            Op::Entry(table, index) => {
                Op::Entry(position_or_push(&mut self.tables, stage.tables[table]), index)
            }
            op => op,
        };
        Some(self.builder.copy(&stage.body, value, op))
    }
}
