//! Lays out rendered OpenCL, so that templates need no care for white space.

/// A line that stands for an empty one.
pub(crate) const GAP: &str = "~";
const INDENT: &str = "    ";
const LINE_WIDTH: usize = 100;

/// Indents each line by its braces and breaks long ones at a comma or an operator.
///
/// Lines that a template's tags leave holding only white space vanish, and so do empty lines beside
/// a brace or another empty line. So a template marks a wanted gap with a line of just `~`.
pub(super) fn lay_out(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let (mut depth, mut gap) = (0usize, false);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if line == GAP {
            gap = true;
            continue;
        }
        let closes = line.starts_with('}');
        if std::mem::take(&mut gap) && !closes && !out.is_empty() && !out.ends_with("{\n") {
            out.push('\n');
        }
        depth = depth.saturating_sub(closes.into());
        let is_comment = line.starts_with("//");
        let indent = INDENT.repeat(depth);
        if out.ends_with("\\\n") {
            out.extend([INDENT, line, "\n"]);
        } else if line.starts_with("#pragma HLS") {
            // As in AMD's examples, where it stands out from the statements that it governs.
            out.extend([line, "\n"]);
        } else if is_comment || line.starts_with('#') {
            out.extend([&indent, line, "\n"]);
        } else {
            write_broken(&mut out, &indent, line);
        }
        depth += usize::from(line.ends_with('{') && !is_comment);
    }
    out
}

fn write_broken(out: &mut String, indent: &str, mut line: &str) {
    let mut indent = indent.to_owned();
    let continued = indent.clone() + INDENT + INDENT;
    while let Some(at) = break_point(line, LINE_WIDTH.saturating_sub(indent.len())) {
        out.extend([&indent, &line[..at], "\n"]);
        (indent, line) = (continued.clone(), &line[at + 1..]);
    }
    out.extend([&indent, line, "\n"]);
}

/// The space at which to break a line that is wider than `room`: the least nested, then the latest.
/// A value that fits a line of its own goes there, and so does one that follows an address.
fn break_point(line: &str, room: usize) -> Option<usize> {
    const OPERATORS: [&str; 8] = [" + ", " - ", " * ", " | ", " || ", " && ", " ? ", " : "];
    if line.len() <= room {
        return None;
    }
    let mut depth = 0;
    let candidates = line.char_indices().take_while(|&(at, _)| at <= room).filter_map(|(at, c)| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        let (head, tail) = line.split_at(at);
        let ends = [';', ','].map(|mark| head.ends_with(mark));
        let is_seam =
            c == ' ' && (ends.contains(&true) || OPERATORS.iter().any(|op| tail.starts_with(op)));
        let is_apart = || tail.len() + 2 * INDENT.len() <= room || head.contains(" + ");
        let assigns = c == ' ' && depth == 0 && head.ends_with(" =") && is_apart();
        let is_quoted = || head.matches('"').count() % 2 == 1;
        ((is_seam || assigns) && at > room / 4 && !is_quoted())
            .then_some((-depth, is_seam, ends, at))
    });
    candidates.max().map(|(.., at)| at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_breaks_outside_its_inner_calls() {
        let call = format!("load(0, {})", "p".repeat(36));
        let expected = format!("total = {call}\n        + {call};\n");
        assert_eq!(lay_out(&format!("total = {call} + {call};")), expected);
    }

    #[test]
    fn a_string_is_never_broken() {
        let text = format!("__asm__(\"{}\"", "add a, b; ".repeat(12));
        assert_eq!(lay_out(&format!("{text});")), format!("{text});\n"));
    }

    #[test]
    fn lines_follow_their_braces() {
        let text = "~\nvoid f()\n  {\n~\n\n if (a) {\nb;\n} else {\n// {\nc;\n~\n~\nd;\n~\n}\n}\n";
        let expected = "void f()\n{\n    if (a) {\n        b;\n    } else {\n        // {\n        \
                        c;\n\n        d;\n    }\n}\n";
        assert_eq!(lay_out(text), expected);
    }
}
