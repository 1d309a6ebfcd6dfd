//! Exact sums of integers, made of the sums that wrap, which are all that a back end knows.
//!
//! The terms are added in a type in which no total can wrap, or as two halves if there is none. A stage
//! on tables then narrows the total. It also fills a table that tells the host of one that does not fit.

use stencl_manifest::{Size, Total};

use super::liveness::live_images;
use crate::Error;
use crate::ir::ScalarType::{I64, U64};
use crate::ir::{
    Binary, BodyBuilder, Compare, GraphBuilder, ImageId, Pattern, Port, Range, ScalarType, Value,
};

/// The bits in the low half of a term.
const HALF: i128 = 32;

impl GraphBuilder {
    /// The range of any sum of some of the pixels of `source`, which lie in `terms`.
    pub fn range_of_sums(&self, source: ImageId, terms: Range) -> Range {
        let most = Size::MAX_PIXELS as i128;
        if self.producer(source).is_some_and(|at| self.calls[at].0.pattern.kind().counts_pixels) {
            return Range { min: 0, max: most };
        }
        // An image has up to this many pixels for each one of the frame's.
        let extent = self.extent(source);
        let pixels = extent.at(Size::new(1, 1)).pixels() as i128;
        let is_constant = [extent.columns, extent.rows].map(|side| side.as_constant().is_some());
        let count = match is_constant {
            _ if extent.fixed().is_some() => pixels,
            [true, true] if !extent.is_volume() => pixels,
            [false, false] => pixels * most,
            _ => most,
        };
        let [min, max] = [terms.min.min(0), terms.max.max(0)].map(|end| end.saturating_mul(count));
        Range { min, max }
    }

    /// The sum or the running sums that `pattern` makes of `source`, whose pixels lie in `terms`.
    /// They have the type of `total`, and a run in which they do not fit it fails.
    pub fn exact_sum(
        &mut self,
        pattern: Pattern,
        (source, terms): (ImageId, Range),
        total: Total,
    ) -> Result<ImageId, Error> {
        let (sums, name) = (self.range_of_sums(source, terms), pattern.kind().name);
        let always_fits = whole(total.ty).contains(sums);
        let wide = match always_fits {
            true => Some(total.ty),
            false => sums.narrowest_type().filter(|_| whole(I64).contains(sums)),
        };
        let parts = match wide {
            Some(wide) if wide == self.ty(source) => vec![source],
            _ => {
                self.stage(self.pointwise(&format!("{name}_terms"), &[source], |body, term| {
                    match wide {
                        Some(wide) => vec![body.cast(term[0], wide)],
                        None => halves(body, term[0]).into(),
                    }
                }))?
            }
        };
        let extent = pattern.result_extent(self.extent(source));
        let parts = parts.into_iter().map(|part| Ok(self.pattern(pattern, &[part], extent)?[0]));
        let parts = parts.collect::<Result<Vec<_>, Error>>()?;
        if always_fits {
            return Ok(parts[0]);
        }
        let narrow =
            |body: &mut BodyBuilder, parts: &[Value]| narrowed(body, parts, total.ty).into();
        let results = self.stage(self.pointwise(&format!("{name}_narrowed"), &parts, narrow))?;
        self.report(total, results[0], results[1]);
        Ok(results[0])
    }
}

/// Adds to `outputs` the report on all that they need.
pub(super) fn report_overflows(builder: &GraphBuilder, outputs: &mut Vec<Port>) {
    if builder.checked.is_empty() {
        return;
    }
    let live = live_images(builder, outputs);
    for sum in builder.checked.iter().filter(|sum| live.contains(&sum.subject)) {
        let is_free =
            |name: &String| builder.inputs.iter().chain(&*outputs).all(|port| port.name != *name);
        let name = (1..).map(|number| format!("overflow_{number}")).find(is_free);
        let port = Port::of(&name.expect("there are more numbers than ports"), sum.table);
        outputs.push(Port { overflow_of: Some(sum.total.clone()), ..port });
    }
}

/// The high half of a term, with its sign, and the low half. No sum of either wraps an `i64`.
fn halves(body: &mut BodyBuilder, term: Value) -> [Value; 2] {
    let wide = body.cast(term, if body.ty(term).is_signed() { I64 } else { U64 });
    let high = body.binary_with(Binary::Shr, wide, HALF);
    let low = body.binary_with(Binary::And, wide, (1 << HALF) - 1);
    [high, low].map(|half| body.cast(half, I64))
}

/// The total as `ty`, and its report, from the one sum of the terms or from the sums of their halves.
fn narrowed(body: &mut BodyBuilder, parts: &[Value], ty: ScalarType) -> [Value; 2] {
    let (bits, found, misfits) = match *parts {
        [high, low] => {
            let shifted = body.binary_with(Binary::Shl, high, HALF);
            let bits = body.binary(Binary::Add, shifted, low);
            let carry = body.binary_with(Binary::Shr, low, HALF);
            let high = body.binary(Binary::Add, high, carry);
            let high_of = |ty| Range { min: whole(ty).min >> HALF, max: whole(ty).max >> HALF };
            let [below, above] = outside(body, high, high_of(I64));
            let [least, most] = [i64::MIN, i64::MAX].map(|end| body.constant(end));
            let capped = body.select(above, most, bits);
            let found = body.select(below, least, capped);
            match ty.bits() {
                64 => (bits, found, outside(body, high, high_of(ty))),
                _ => (bits, found, outside(body, found, whole(ty))),
            }
        }
        _ => {
            let found = body.cast(parts[0], I64);
            (found, found, outside(body, found, whole(ty)))
        }
    };
    let (misfit, zero) = (body.binary(Binary::Or, misfits[0], misfits[1]), body.number(I64, 0));
    [body.cast(bits, ty), body.select(misfit, found, zero)]
}

/// Whether an `i64` is below `range`, and whether it is above.
fn outside(body: &mut BodyBuilder, value: Value, range: Range) -> [Value; 2] {
    [(Compare::Lt, range.min), (Compare::Gt, range.max.min(i64::MAX.into()))].map(|(op, end)| {
        let end = body.number(I64, end);
        body.compare(op, value, end)
    })
}

fn whole(ty: ScalarType) -> Range {
    Range::of(ty).expect("only integers have exact sums")
}
