//! The points that a sweep may try: every combination of the values of some keys.

use indexmap::IndexSet;
use stencl_codegen::Design;
use stencl_manifest::Target;

use crate::settings::{Settings, is_parameter};

/// A key with more values than this is a slip of the keyboard.
const MAX_VALUES: usize = 10_000;

/// A key and its values, which are written `A,B,C`. Any of them may be a range.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub key: String,
    pub values: IndexSet<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Space(pub Vec<Axis>);

impl Axis {
    pub(super) fn new(key: &str, list: &str) -> Result<Self, String> {
        let mut values = IndexSet::new();
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            values.extend(range(item).unwrap_or_else(|| Ok(vec![item.to_owned()]))?);
            if values.len() > MAX_VALUES {
                return Err(format!("a key takes at most {MAX_VALUES} values"));
            }
        }
        match values.is_empty() {
            true => Err("it has no values".to_owned()),
            false => Ok(Self { key: key.trim().to_owned(), values }),
        }
    }
}

/// The values of `1..8`, `0..1:0.25` or `1..64:x2`, both ends included. `None` if it is no range.
fn range(item: &str) -> Option<Result<Vec<String>, String>> {
    let (first, rest) = item.split_once("..")?;
    let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
    let factor = step.trim().strip_prefix(['x', 'X', '*', '×']);
    let texts = [first, last.trim_start_matches('='), factor.unwrap_or(step)].map(str::trim);
    let [first, last, step] = texts.map(|text| text.parse().ok().filter(|n: &f64| n.is_finite()));
    let (first, last) = (first?, last?);

    let rises = |&step: &f64| if factor.is_some() { step > 1.0 && first > 0.0 } else { step > 0.0 };
    let Some(step) = step.filter(rises).filter(|_| first <= last) else {
        return Some(Err(format!("{item} must rise, as 1..8, 0..1:0.25 and 1..64:x2 do")));
    };
    let at = |n: i32| match factor {
        Some(_) => first * step.powi(n),
        None => first + step * f64::from(n),
    };
    // Twelve digits hide the error of binary fractions, so that 0.1..0.3:0.1 ends at 0.3.
    let tidy = |value: f64| match value.fract() == 0.0 {
        true => value,
        false => (value * 1e12).round() / 1e12 + 0.0,
    };
    let values = (0..).map(at).map(tidy).take_while(|&value| value <= last);
    let values: Vec<_> = values.take(MAX_VALUES + 1).map(|value| value.to_string()).collect();
    Some(match values.len() > MAX_VALUES {
        true => Err(format!("a key takes at most {MAX_VALUES} values")),
        false => Ok(values),
    })
}

impl Space {
    /// The keys that are worth trying on `target`, of those that a design `has`.
    pub(crate) fn usual(target: Target, has: impl Fn(&str) -> bool) -> Self {
        let axes: &[(&str, &str)] = match target {
            Target::Gpu => &[
                ("strategy", "direct,block,local,slide"),
                ("vector", "1..16:x2"),
                ("rows", "1,2,4,6,8,12,16,24,32,64"),
                ("work_group", "32x1,32x2,64x1,16x8,32x4,64x2,128x1,32x8,64x4,128x2,16x16,256x1"),
                ("unroll", "1,2,3,4,6,8"),
            ],
            Target::Cpu => &[
                ("strategy", "direct,block,local,slide"),
                ("vector", "1..64:x2"),
                ("rows", "1..256:x4"),
                ("work_group", "16x16,1x1,16x1,128x2"),
                ("unroll", "1,2,3,4,6,8"),
            ],
            _ => &[
                ("vector", "1..64:x2"),
                ("burst", "1..256:x4"),
                ("compute_units", "1,2,4"),
                ("layout", "planar,interleaved"),
                ("unroll", "1..32:x2"),
            ],
        };
        let axes =
            axes.iter().map(|(key, list)| Axis::new(key, list).expect("they are well formed"));
        Self(axes.filter(|axis| has(&axis.key)).collect())
    }

    /// The least space with these keys that holds `points`.
    pub(crate) fn around<'a>(keys: &[String], points: impl Iterator<Item = &'a Settings>) -> Self {
        let axis = |key: &String| Axis { key: key.clone(), values: IndexSet::new() };
        let mut axes: Vec<_> = keys.iter().map(axis).collect();
        for settings in points {
            axes.iter_mut().for_each(|axis| axis.values.extend(settings.get(&axis.key).cloned()));
        }
        Self(axes)
    }

    /// The axes that change `design`'s graph.
    pub(crate) fn of_parameters(&self, design: &Design) -> Self {
        Self(self.0.iter().filter(|axis| is_parameter(design, &axis.key)).cloned().collect())
    }

    pub(crate) fn keys(&self) -> Vec<String> {
        self.0.iter().map(|axis| axis.key.clone()).collect()
    }

    /// The number of points, or the largest number if there are more.
    pub(crate) fn count(&self) -> usize {
        self.0.iter().fold(1, |count, axis| count.saturating_mul(axis.values.len()))
    }

    /// Every point, with the last key changing fastest.
    pub(crate) fn points(&self) -> impl DoubleEndedIterator<Item = Settings> + Send + '_ {
        (0..self.count()).map(|index| self.at(&self.place(index)))
    }

    /// The position on each axis of the point that [`Self::points`] has at `index`.
    pub(super) fn place(&self, mut index: usize) -> Vec<usize> {
        let mut place = vec![0; self.0.len()];
        for (position, axis) in place.iter_mut().zip(&self.0).rev() {
            (index, *position) = (index / axis.values.len(), index % axis.values.len());
        }
        place
    }

    pub(super) fn at(&self, place: &[usize]) -> Settings {
        self.0
            .iter()
            .zip(place)
            .map(|(axis, &at)| (axis.key.clone(), axis.values[at].clone()))
            .collect()
    }

    /// Where `settings` are, if they are a point of the space.
    pub(crate) fn find(&self, settings: &Settings) -> Option<Vec<usize>> {
        let position = |axis: &Axis| axis.values.get_index_of(settings.get(&axis.key)?);
        self.0
            .iter()
            .map(position)
            .collect::<Option<Vec<_>>>()
            .filter(|p| p.len() == settings.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(list: &str) -> Result<String, String> {
        let axis = Axis::new("key", list)?;
        Ok(Vec::from_iter(axis.values).join(" "))
    }

    #[test]
    fn lists_and_ranges_are_read_as_people_type_them() {
        let cases = [
            ("1, 2,4,", "1 2 4"),
            ("1..4,3..=5", "1 2 3 4 5"),
            ("-2..7:3", "-2 1 4 7"),
            ("1..100:x4", "1 4 16 64"),
            ("-0.3..0.3:0.1", "-0.3 -0.2 -0.1 0 0.1 0.2 0.3"),
            ("auto,32x4,src:0+dst:1,../taps", "auto 32x4 src:0+dst:1 ../taps"),
        ];
        for (list, expected) in cases {
            assert_eq!(values(list).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn no_damage_to_a_list_panics() {
        let is_list = |bytes: &[u8]| values(&String::from_utf8_lossy(bytes)).is_ok();
        crate::mutate::survives_mutants(b"8,-2..7:3,1..=64:x2,0..1:0.25", 1000, is_list);
    }

    #[test]
    fn a_range_that_would_not_end_is_refused() {
        for list in
            ["8..1", "1..8:0", "0..8:x2", "1..8:x1", "1..8:two", "1..1e18", "1e18..2e18", ""]
        {
            assert!(values(list).is_err(), "{list}");
        }
    }
}
