//! The parts of a source, which need nothing of each other: each is compiled once, and by itself if a
//! host so chooses.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;
use stencl_manifest::{Kernel, Manifest, Target};

/// Some kernels with the functions that only they call.
pub(super) struct Part {
    pub source: String,
    /// The passes that launch them.
    pub passes: Range<usize>,
}

#[derive(PartialEq, Eq, Hash)]
enum Token<'a> {
    Text(&'a str),
    /// A name that the part declares, by the order of the declarations.
    Name(usize),
}

/// The text of `parts`. One that repeats an earlier one is left out, and its passes launch that one's kernels.
pub(super) fn join(parts: &[Part], manifest: &mut Manifest) -> String {
    let (mut firsts, mut kept) = (FxHashMap::default(), Vec::<(&Part, String)>::new());
    for part in parts {
        match firsts.entry(tokens(&part.source)) {
            Entry::Vacant(new) => {
                new.insert(kept.len());
                kept.push((part, String::new()));
            }
            Entry::Occupied(known) => {
                let (first, notes) = &mut kept[*known.get()];
                for (from, to) in first.passes.clone().zip(part.passes.clone()) {
                    let name = manifest.passes[from].kernels[0].name.clone();
                    let own = &mut manifest.passes[to].kernels[0].name;
                    *notes += &format!("// `{name}` also runs as `{own}`.\n");
                    *own = name;
                }
            }
        }
    }
    // A CPU's runtime compiles one program at a time.
    let is_divided = manifest.target == Target::Gpu && kept.len() > 1;
    let texts = (0..).zip(&kept).map(|(number, (part, notes))| {
        if !is_divided {
            return format!("{}{notes}", part.source);
        }
        let names = manifest.passes[part.passes.clone()].iter().map(|pass| &pass.kernels[0].name);
        let names = Vec::from_iter(names.cloned());
        let kernels = manifest.passes.iter_mut().flat_map(|pass| &mut pass.kernels);
        kernels.filter(|own| names.contains(&own.name)).for_each(|own| own.part = Some(number));
        let (part, source) = (Kernel::PART, &part.source);
        format!("#if !defined({part}) || {part} == {number}\n{source}{notes}#endif\n")
    });
    Vec::from_iter(texts).join("\n")
}

/// `source` without its comments, its layout and its choice of names.
fn tokens(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut names) = (Vec::new(), FxHashMap::default());
    for line in source.lines() {
        let mut before = ["", ""];
        for word in words(line.split("//").next().unwrap_or(line)) {
            let is_declared = match before {
                [ty, "*"] | [_, ty] => is_type(ty) || ty == "restrict",
            };
            if is_declared && is_name(word) {
                let next = names.len();
                names.entry(word).or_insert(next);
            }
            let name = names.get(word).filter(|_| before[1] != ".");
            tokens.push(name.map_or(Token::Text(word), |&number| Token::Name(number)));
            before = [before[1], word];
        }
    }
    tokens
}

/// Identifiers, numbers and single marks.
fn words(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        line = line.trim_start();
        let end = line.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(line.len());
        let (word, rest) = line.split_at(end.max(line.chars().next()?.len_utf8()));
        line = rest;
        Some(word)
    })
}

fn is_type(word: &str) -> bool {
    let element = word.trim_end_matches(|c: char| c.is_ascii_digit());
    matches!(
        element.strip_prefix('u').unwrap_or(element),
        "void" | "bool" | "char" | "short" | "int" | "long" | "float" | "double"
    )
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && !is_type(word)
        && !["const", "restrict", "volatile"].contains(&word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_and_declared_names_may_differ() {
        let first = "void a(float2 *restrict lo, int *n) { // a\n *n = min(lo->x, table[1]).lo; }";
        let same =
            "// b\nvoid b(float2 *restrict hi, int *m) {\n *m = min(hi->x,\n table[1]).lo; }";
        assert!(tokens(first) == tokens(same));
        let changes =
            [("min", "max"), ("table", "other"), ("1]", "2]"), (".lo", ".hi"), ("*m =", "*hi =")];
        for (old, new) in changes.into_iter().chain([("int", "uint")]) {
            assert!(tokens(first) != tokens(&same.replace(old, new)), "{new}");
        }
    }
}
