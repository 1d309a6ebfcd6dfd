//! Lays out rendered OpenCL, so that templates need no care for white space.

const INDENT: &str = "    ";
const LINE_WIDTH: usize = 100;

/// Indents each line by its braces and breaks long ones at commas.
///
/// Lines that a template's tags leave holding only white space vanish, and so do empty lines beside
/// a brace or another empty line. So a template marks a wanted gap with a line of just `~`.
pub(super) fn lay_out(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let (mut depth, mut gap) = (0usize, false);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if line == "~" {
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
        if is_comment || line.starts_with('#') {
            out.extend([&indent, line, "\n"]);
        } else {
            write_broken(&mut out, &indent, line);
        }
        depth += usize::from(line.ends_with('{') && !is_comment);
    }
    out
}

fn write_broken(out: &mut String, indent: &str, line: &str) {
    let mut column = indent.len();
    out.push_str(indent);
    for (position, piece) in line.split_inclusive(", ").enumerate() {
        if position > 0 && column + piece.trim_end().len() > LINE_WIDTH {
            out.pop();
            out.extend(["\n", indent, INDENT, INDENT]);
            column = indent.len() + 2 * INDENT.len();
        }
        out.push_str(piece);
        column += piece.len();
    }
    out.push('\n');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_follow_their_braces() {
        let text = "~\nvoid f()\n  {\n~\n\n if (a) {\nb;\n} else {\n// {\nc;\n~\n~\nd;\n~\n}\n}\n";
        let expected = "void f()\n{\n    if (a) {\n        b;\n    } else {\n        // {\n        \
                        c;\n\n        d;\n    }\n}\n";
        assert_eq!(lay_out(text), expected);
    }
}
