//! The one allocator of identifiers.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

/// Words of OpenCL C and C++, OpenCL's built-in functions, and words of VHDL and (System)Verilog,
/// in which an FPGA compiler names ports after kernel parameters.
static RESERVED: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| include_str!("reserved.txt").split_whitespace().collect());

/// Families of built-in functions, types and macros.
const RESERVED_PREFIXES: &[&str] = &[
    "as_",
    "async_",
    "atom_",
    "atomic_",
    "cl_",
    "cles_",
    "clk_",
    "convert_",
    "get_",
    "half_",
    "image1d",
    "image2d",
    "image3d",
    "native_",
    "read_image",
    "sub_group_",
    "vload",
    "vstore",
    "work_group_",
    "write_image",
];

/// The identifiers of one scope. Each is lower-case ASCII, so that it is no macro, and has no
/// leading, trailing or doubled underscore, so that it is legal in an HDL too.
#[derive(Debug, Default)]
pub struct Names<'outer> {
    outer: Option<&'outer Names<'outer>>,
    /// Each name taken, with the last suffix tried for it.
    taken: FxHashMap<String, usize>,
    /// The stems that are taken with any number behind them.
    numbered: &'static [&'static str],
}

impl Names<'_> {
    /// A file's scope, where the templates' own `words` are taken.
    pub fn reserving(words: &str) -> Self {
        let taken = words.split_whitespace().map(|word| (word.to_owned(), 1)).collect();
        Self { taken, ..Self::default() }
    }

    /// An inner scope, whose names hide none of this one's.
    pub fn scope(&self) -> Names<'_> {
        Names { outer: Some(self), ..Names::default() }
    }

    /// Takes a name that an earlier scope with the same outer one gave.
    pub fn reserve(&mut self, name: &str) {
        self.taken.insert(name.to_owned(), 1);
    }

    /// The same scope where `stem0`, `stem1` and so on are taken too, for each of `stems`.
    #[must_use]
    pub fn with_numbered(self, stems: &'static [&'static str]) -> Self {
        Self { numbered: stems, ..self }
    }

    /// A new identifier, as close to `hint` as is legal.
    pub fn fresh(&mut self, hint: &str) -> String {
        let stem = stem(hint);
        let mut suffix = self.taken.get(&stem).copied().unwrap_or(1);
        let mut name = stem.clone();
        while is_reserved(&name) || self.is_taken(&name) {
            suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        self.taken.insert(name.clone(), 1);
        self.taken.insert(stem, suffix);
        name
    }

    fn is_taken(&self, name: &str) -> bool {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        self.taken.contains_key(name)
            || (stem != name && self.numbered.contains(&stem))
            || self.outer.is_some_and(|outer| outer.is_taken(name))
    }
}

fn stem(hint: &str) -> String {
    let words = hint.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let stem = words.collect::<Vec<_>>().join("_").to_ascii_lowercase();
    let starts_well = stem.starts_with(|c: char| c.is_ascii_alphabetic());
    if starts_well { stem } else { format!("v{stem}") }
}

fn is_reserved(name: &str) -> bool {
    let element = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == 'x');
    let is_vector = matches!(
        element.strip_prefix('u').unwrap_or(element),
        "bool" | "char" | "short" | "int" | "long" | "half" | "float" | "double" | "quad"
    );
    // No built-in name ends as the names with a suffix do.
    let has_suffix = name.rsplit_once('_').is_some_and(|(_, last)| last.parse::<u32>().is_ok());
    let in_family = !has_suffix && RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    is_vector || in_family || RESERVED.contains(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_legal_in_opencl_and_in_an_hdl() {
        let mut names = Names::reserving("row");
        let hints =
            ["src", "local", "out", "float4", "row", "_a__b_", "höhe", "λ", "NAN", "as_int"];
        let expected = [
            "src", "local_2", "out_2", "float4_2", "row_2", "a_b", "h_he", "v", "nan_2", "as_int_2",
        ];
        assert_eq!(hints.map(|hint| names.fresh(hint)), expected);
    }

    #[test]
    fn an_inner_scope_hides_nothing() {
        let mut outer = Names::default();
        assert_eq!(
            ["sum", "sum_2", "sum"].map(|hint| outer.fresh(hint)),
            ["sum", "sum_2", "sum_3"]
        );
        assert_eq!(outer.scope().fresh("Sum"), "sum_4");
    }
}
