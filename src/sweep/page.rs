//! `report.html`: the table as data, with the script that draws it. It loads nothing else.

use serde::Serialize;

use super::journal::Journal;
use super::study::Study;
use super::table::Table;

const PAGE: &str = include_str!("page/report.html");
const STYLE: &str = include_str!("page/report.css");
const SCRIPT: &str = concat!(
    include_str!("page/words.js"),
    include_str!("page/plots.js"),
    include_str!("page/report.js")
);

#[derive(Serialize)]
struct Data<'a> {
    study: &'a Study,
    best: Option<&'a str>,
    /// The goal in words, if there is one.
    goal: Option<String>,
    table: &'a Table<'a>,
}

pub(super) fn html(sweep: &Journal, table: &Table<'_>) -> String {
    let (study, best) = (sweep.study(), sweep.best().map(|point| &*point.id));
    let data =
        Data { study, best, goal: study.goal.is_set().then(|| study.goal.to_string()), table };
    // Users' text is only in the data, which cannot end its element without a `<`.
    let data = serde_json::to_string(&data).expect("it is plain data").replace('<', "\\u003c");
    let parts = [("/* style */", STYLE), ("/* script */", SCRIPT), ("/* data */", &data)];
    parts.into_iter().fold(PAGE.to_owned(), |page, (mark, part)| page.replacen(mark, part, 1))
}
