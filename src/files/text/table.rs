//! Which lines and cells of a text are its numbers, as editors, spreadsheets, pandas and R save them.

use std::borrow::Cow;

use crate::files::{Fault, Losses};

/// From the strongest on: beside a semicolon or a tab, a comma stays in its cell.
const SEPARATORS: [char; 4] = [';', '\t', '|', ','];
/// What stands for a missing number, in any case, and so is no heading.
const MISSING: [&str; 6] = ["na", "n/a", "n.a.", "null", "none", "missing"];

#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
}

/// The rows of numbers, without what stands above and before them.
pub(super) struct Table<'a> {
    separator: char,
    rows: Vec<Line<'a>>,
    /// The cells of the line that names the columns, if there is one.
    heading: Vec<&'a str>,
    /// Whether the first column only numbers the rows.
    has_index: bool,
    /// The positions of the columns that hold words, such as labels or remarks.
    words: Vec<usize>,
}

impl<'a> Table<'a> {
    /// `takes_lines` says whether so many numbers, one on each line, would fill the port.
    pub(super) fn read(
        text: &'a str,
        takes_lines: impl Fn(usize) -> bool,
        losses: &mut Losses,
    ) -> Result<Self, Fault> {
        // DOS ends a text with Ctrl-Z.
        let lines = (1..).zip(text.trim_end_matches('\x1a').lines());
        let mut rows: Vec<_> = lines
            .map(|(number, text)| Line { number, text })
            .filter(|line| !line.text.trim().is_empty() && !is_comment(line.text.trim()))
            .collect();
        let stated = rows.first().and_then(|line| stated_separator(line.text));
        rows.drain(..usize::from(stated.is_some()));
        let separator = stated.unwrap_or_else(|| separator_of(&rows));
        let (heading, words) = (Vec::new(), Vec::new());
        let mut table = Self { separator, rows, heading, has_index: false, words };
        table.drop_empty_rows(losses);
        table.drop_labels()?;
        table.has_index = table.find_index(takes_lines(table.rows()), losses);
        table.words = table.find_words(losses);
        Ok(table)
    }

    pub(super) fn rows(&self) -> usize {
        self.rows.len()
    }

    /// Refuses lines such as `1,5`, which are two numbers in one country and one in another.
    pub(super) fn check_commas(&self) -> Result<(), Fault> {
        let is_doubtful = |line: &Line| decimal_comma(line.text.trim()).is_some();
        match self.separator == ',' && self.heading.len() != 2 && self.rows.len() > 1 && self.rows.iter().all(is_doubtful) {
            true => Err(format!(
                "its commas may be decimal points, as in {}; write `.` for those, or else give --size 2x{}",
                self.rows[0].text.trim(),
                self.rows.len()
            )
            .into()),
            false => Ok(()),
        }
    }

    /// Hands each number to `take`, spelt as Rust spells it, and gives how many a row has.
    pub(super) fn for_each_cell(
        &self,
        mut take: impl FnMut(&str) -> Result<(), Fault>,
    ) -> Result<usize, Fault> {
        let (columns, has_decimal_commas) =
            (self.numbers(&self.rows[0]).count(), self.has_decimal_commas()?);
        for line @ Line { number, text } in &self.rows {
            if self.separator == '\t' && text.starts_with('\t') {
                return Err(format!("line {number} starts with a tab, which may be an empty cell or an indent; fill it or delete it").into());
            }
            let found = self.numbers(line).count();
            if found != columns {
                return Err(format!(
                    "line {number} has {found} numbers, and the first has {columns}"
                )
                .into());
            }
            for cell in self.numbers(line).skip(self.has_index.into()) {
                let mut cell = Cow::from(cell);
                if cell.contains('−') {
                    cell = cell.replace('−', "-").into();
                }
                if has_decimal_commas && decimal_comma(&cell).is_some() {
                    cell = cell.replace(',', ".").into();
                }
                take(&cell).map_err(|fault| format!("line {number}: {fault}"))?;
            }
        }
        Ok(columns - usize::from(self.has_index))
    }

    fn cells(&self, line: &Line<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
        cells(line.text, self.separator)
    }

    /// A row's cells, but for those in columns of words.
    fn numbers(&self, line: &Line<'a>) -> impl Iterator<Item = &'a str> {
        let cells = self.cells(line).enumerate();
        cells.filter(|(at, _)| !self.words.contains(at)).map(|(_, cell)| cell)
    }

    fn drop_empty_rows(&mut self, losses: &mut Losses) {
        let (rows, empty): (Vec<Line>, Vec<_>) =
            self.rows.iter().partition(|line| self.cells(line).any(|cell| !cell.is_empty()));
        let mut data =
            rows.iter().filter(|line| self.cells(line).all(is_value)).map(|line| line.number);
        if let Some(first) = data.next()
            && let Some(line) = empty.iter().find(|blank| blank.number > first)
            && data.next_back().is_some_and(|last| line.number < last)
        {
            losses.push(format!(
                "rows of empty cells were left out, the first at line {}",
                line.number
            ));
        }
        self.rows = rows;
    }

    /// Passes over titles and headings. A line that may be a damaged row stays, and is refused later.
    fn drop_labels(&mut self) -> Result<(), Fault> {
        let columns = self.cells(self.rows.last().ok_or("it has no numbers")?).count();
        let is_heading =
            |line: &Line| self.cells(line).any(is_name) && !self.cells(line).any(is_value);
        let is_title = |line: &Line| {
            let first = self.cells(line).next().unwrap_or_default();
            let has_words =
                !is_value(first) || (self.separator == ' ' && self.cells(line).any(is_name));
            let pieces = line.text.split(|c: char| SEPARATORS.contains(&c) || c.is_whitespace());
            let is_a_row = pieces
                .map(|piece| piece.trim_matches('"'))
                .all(|piece| piece.is_empty() || is_value(piece));
            has_words && !is_a_row && self.cells(line).count() != columns
        };
        let texts = self.rows.iter().take_while(|line| !self.cells(line).all(is_value));
        let texts = &self.rows[..texts.count()];
        let headed = texts.iter().rposition(is_heading).map_or(0, |at| at + 1);
        // Above a heading, a row that starts with a number is data of another table.
        let is_label = |&(at, line): &(usize, &Line)| {
            is_heading(line)
                || is_title(line)
                || (at < headed && self.cells(line).next().is_some_and(is_name))
        };
        let labels = texts.iter().enumerate().take_while(is_label).count();
        if let Some(line) =
            labels.checked_sub(1).map(|last| &texts[last]).filter(|line| is_heading(line))
        {
            self.heading = self.cells(line).collect();
        }
        self.rows.drain(..labels);
        self.drop_column_numbers()
    }

    /// pandas calls its columns 0, 1, 2 and so on, after an empty cell if it writes its index too.
    fn drop_column_numbers(&mut self) -> Result<(), Fault> {
        let (first, rest) = self.rows.split_first().ok_or("it has no numbers")?;
        let cells: Vec<_> = self.cells(first).collect();
        let count =
            |cells: &[&str]| cells.iter().enumerate().all(|(at, cell)| cell.parse() == Ok(at));
        let has_point = |line| self.cells(line).all(|cell| cell.contains('.'));
        match &cells[..] {
            _ if !self.heading.is_empty() || rest.is_empty() => {}
            ["", names @ ..] if count(names) && self.counts(rest) => {
                self.heading = cells;
                self.rows.remove(0);
            }
            [_, _, _, ..] if count(&cells) && rest.len() > 1 && rest.iter().all(has_point) => {
                let hint = "delete it, or write its values as 0.0, 1.0 and so on";
                return Err(format!(
                    "line {} may only number the columns, as pandas does; {hint}",
                    first.number
                )
                .into());
            }
            _ => {}
        }
        Ok(())
    }

    /// An index is a column without a name, or what Rodinia puts before each number.
    fn find_index(&self, takes_lines: bool, losses: &mut Losses) -> bool {
        let columns = self.cells(&self.rows[0]).count();
        if columns == 1 || !self.counts(&self.rows) {
            return false;
        }
        let names = self.heading.len();
        let is_nameless = self.heading.first() == Some(&"") || (names > 1 && names == columns - 1);
        let first = self.cells(&self.rows[0]).next().unwrap_or_default();
        let is_plain = self.separator.is_whitespace() && first == "0";
        // A spreadsheet or NumPy saves such a file with other separators, or with its line numbers as floats.
        let is_resaved = !is_plain && first.parse() == Ok(0.0) && names != 2 && takes_lines;
        let is_rodinias = columns == 2 && self.rows.len() > 2 && (is_plain || is_resaved);
        if !is_nameless && !is_rodinias && self.rows.len() > 2 {
            losses.push("its first column counts the lines, and is read as values".to_owned());
        } else if is_rodinias && is_resaved && !is_nameless {
            losses.push("its first column counts the lines, and was left out".to_owned());
        }
        is_nameless || is_rodinias
    }

    /// The columns under a heading that hold no number at all. With one row, a word may be a slip.
    fn find_words(&self, losses: &mut Losses) -> Vec<usize> {
        if self.separator == ' ' || self.rows.len() < 2 {
            return Vec::new();
        }
        let first = self.rows[0];
        let is_words = |&column: &usize| {
            let cells = || self.rows.iter().filter_map(move |line| self.cells(line).nth(column));
            // Empty cells at a line's end leave only their separators.
            let is_blank =
                cells().next().is_none() && first.text.matches(self.separator).count() >= column;
            cells().all(|cell| cell.is_empty() || is_name(cell))
                && (is_blank || cells().any(is_name))
        };
        let words: Vec<_> = (0..self.heading.len()).filter(is_words).collect();
        let mut numbered = usize::from(self.has_index)..self.cells(&first).count();
        if numbered.all(|column| words.contains(&column)) {
            return Vec::new();
        }
        for column in &words {
            losses.push(format!("column {} holds no numbers, and was left out", column + 1));
        }
        words
    }

    /// Whether the first cells of `rows` count from 0 or from 1.
    fn counts(&self, rows: &[Line<'a>]) -> bool {
        let is = |(line, at): (&Line<'a>, u32)| {
            self.cells(line).next().is_some_and(|cell| cell.parse() == Ok(f64::from(at)))
        };
        [0, 1].into_iter().any(|first| rows.iter().zip(first..).all(is))
    }

    /// Whether commas within cells are decimal points. In `1,500` alone, one may set off thousands.
    fn has_decimal_commas(&self) -> Result<bool, Fault> {
        let cells =
            || self.rows.iter().flat_map(|line| self.numbers(line).map(|cell| (line.number, cell)));
        let groups = |cell| {
            decimal_comma(cell).is_some_and(|(whole, rest)| {
                whole.len() <= 3 && !whole.starts_with('0') && rest.len() == 3
            })
        };
        let mut commas = cells().filter(|(_, cell)| decimal_comma(cell).is_some()).peekable();
        let Some(&(number, first)) = commas.peek() else { return Ok(false) };
        if commas.all(|(_, cell)| groups(cell)) || cells().any(|(_, cell)| cell.contains('.')) {
            let hint = "write `.` as the decimal point, and nothing between thousands";
            return Err(format!(
                "line {number}: the comma in {first:?} may or may not be a decimal point; {hint}"
            )
            .into());
        }
        Ok(true)
    }
}

/// Excel's `sep=;`.
fn stated_separator(line: &str) -> Option<char> {
    let (key, rest) = line.trim_matches([' ', '"']).split_once('=')?;
    rest.chars().next().filter(|_| key.eq_ignore_ascii_case("sep"))
}

/// The strongest in the last row of numbers, since a title may hold any. A tab that only starts the
/// row counts if nothing else does.
fn separator_of(rows: &[Line]) -> char {
    let last = rows.iter().rev().find(|line| line.text.contains(|c: char| c.is_ascii_digit()));
    let text = last.or(rows.last()).map_or("", |line| line.text);
    let unquoted: String = text.trim().split('"').step_by(2).collect();
    let is_indented_cell = text.starts_with('\t') && !unquoted.contains(' ');
    SEPARATORS.into_iter().find(|&mark| unquoted.contains(mark)).unwrap_or(if is_indented_cell {
        '\t'
    } else {
        ' '
    })
}

/// A line's cells, without the empty ones that a spreadsheet adds at its end.
fn cells(line: &str, separator: char) -> impl Iterator<Item = &str> {
    let is_separator = move |c: char| c == separator || (separator == ' ' && c.is_whitespace());
    let mut is_quoted = false;
    let cells = line.trim_end().trim_end_matches(separator).split(move |c| {
        is_quoted ^= c == '"';
        is_separator(c) && !is_quoted
    });
    cells
        .filter(move |cell| separator != ' ' || !cell.is_empty())
        .map(|cell| cell.trim().trim_matches('"').trim())
}

/// A spreadsheet's errors, such as `#N/A`, `#DIV/0!` and `####`, stand where a number should.
fn is_comment(line: &str) -> bool {
    let Some(rest) = line.strip_prefix('#') else { return false };
    let mut words = rest.split([',', ';', '\t', ' ']);
    let first = words.next().unwrap_or_default();
    let heads_a_row = words.find(|word| !word.is_empty()).is_some_and(is_value);
    let is_error = first.ends_with(['!', '?']) || first == "N/A" || heads_a_row;
    first.is_empty() || first.contains(char::is_lowercase) || !is_error
}

/// Whether `cell` is a number, a truth value, or what stands for a missing one.
fn is_value(cell: &str) -> bool {
    let is_any_of = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
    cell.trim_start_matches('−').parse::<f64>().is_ok()
        || decimal_comma(cell).is_some()
        || cell.starts_with('#')
        || is_any_of(&["true", "false"])
        || is_any_of(&MISSING)
}

fn is_name(cell: &str) -> bool {
    cell.trim_start_matches(['(', '[', '\'', '_', '%', '°']).starts_with(char::is_alphabetic)
        && !is_value(cell)
}

/// The digits before and after the comma, if `cell` is a number with one.
fn decimal_comma(cell: &str) -> Option<(&str, &str)> {
    let (whole, rest) = cell.trim_start_matches(['-', '+', '−']).split_once(',')?;
    let are_digits =
        |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "0"));
    (are_digits(whole) && are_digits(fraction) && exponent.parse::<i32>().is_ok())
        .then_some((whole, rest))
}
