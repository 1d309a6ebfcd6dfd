//! Makes one body of several stages that read each other's bare pixels.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Call;
use crate::ir::{
    Binary, BodyBuilder, Borders, Compare, ImageId, Op, Places, ScalarType, Tap, Value,
    position_or_push,
};
use crate::keys::Settings;

/// The stages so far, as one.
#[derive(Default)]
pub struct Joined {
    /// What they compute.
    pub body: BodyBuilder,
    /// The value that stands for each image's bare pixel.
    pub values: FxHashMap<ImageId, Value>,
    /// The tables that the body's entries refer to.
    pub tables: Vec<ImageId>,
    pub(super) declared: Settings,
    pub(super) overflows: Places,
    /// The number of the first of those places that overflows, or 0.
    pub(super) first_overflow: Option<Value>,
}

/// Those of `calls` whose pixels lead to `results`, in order.
pub(super) fn leading_to<'a>(
    calls: impl DoubleEndedIterator<Item = &'a (Call, Vec<ImageId>)>,
    results: &[ImageId],
) -> Vec<&'a (Call, Vec<ImageId>)> {
    let (mut needed, mut found) = (FxHashSet::from_iter(results.iter().copied()), Vec::new());
    for entry @ (call, images) in calls.rev() {
        if images.iter().any(|image| needed.contains(image)) {
            needed.extend(call.body.taps().map(|tap| call.windows[tap.input].0));
            found.push(entry);
        }
    }
    found.reverse();
    found
}

impl Joined {
    /// Appends a map. `read` gives each tap that is not among the values, or refuses it.
    pub fn append(
        &mut self,
        (call, images): &(Call, Vec<ImageId>),
        mut read: impl FnMut(&mut BodyBuilder, (ImageId, Borders, i32), Tap) -> Option<Value>,
    ) -> Option<()> {
        let mut moved: Vec<Value> = Vec::new();
        for (old, node) in call.body.nodes() {
            moved.push(match node.op.map_operands(|operand| moved[operand.index()]) {
                Op::Tap(tap) => {
                    let window @ (image, _, layer) = call.windows[tap.input];
                    let known =
                        self.values.get(&image).filter(|_| [tap.dx, tap.dy, layer] == [0; 3]);
                    known.copied().or_else(|| read(&mut self.body, window, tap))?
                }
                Op::Entry(table, index) => {
                    let table = position_or_push(&mut self.tables, call.tables[table]);
                    self.body.copy(&call.body, old, Op::Entry(table, index))
                }
                op => self.body.copy(&call.body, old, op),
            });
        }
        let results: Vec<_> = call.body.results().iter().map(|old| moved[old.index()]).collect();
        if let Some(&number) = results.last().filter(|_| !call.overflows.is_empty()) {
            self.note_overflows(&call.overflows, number);
        }
        self.values.extend(images.iter().copied().zip(results));
        self.declared = self.declared.or(&call.declared);
        Some(())
    }

    fn note_overflows(&mut self, places: &Places, number: Value) {
        let body = &mut self.body;
        let [none, before] =
            [0, self.overflows.len()].map(|n| body.number(ScalarType::U32, n as i128));
        let earlier = self.first_overflow.unwrap_or(none);
        let renumbered = body.binary(Binary::Add, number, before);
        let [has_earlier, has_own] = [earlier, number].map(|n| body.compare(Compare::Ne, n, none));
        let own = body.select(has_own, renumbered, none);
        self.first_overflow = Some(body.select(has_earlier, earlier, own));
        self.overflows.extend(places);
    }
}
