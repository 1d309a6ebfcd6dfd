//! The spreadsheet, and the page in a real browser.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, assert_has, in_repository, run};
use crate::{column, number, points};

/// Opens a sweep's page in Chromium, and gives what `programs/visitor.js` then finds in it.
fn visit(scratch: &Scratch) -> Value {
    let visitor = format!("<script>{}</script></body>", include_str!("programs/visitor.js"));
    scratch.write("visited.html", scratch.text("s/report.html").replace("</body>", &visitor));
    // With no name resolved and no background traffic, the browser reads the file and nothing else.
    let options = "--no-sandbox --disable-gpu --disable-background-networking --user-data-dir=browser --dump-dom";
    let mut browser = scratch.command("chromium-headless-shell", options);
    browser.arg("--host-resolver-rules=MAP * ~NOTFOUND").arg(scratch.path("visited.html"));
    scratch.write("dom.html", run(&mut browser).succeeds().stdout);
    let found = scratch.python("import html, re\nprint(html.unescape(re.search('<body>(.*)</body>', open('dom.html').read(), re.S)[1]))");
    serde_json::from_str(&found).unwrap()
}

#[test]
fn the_page_plots_and_sorts_every_point() {
    let scratch = Scratch::new();
    let line = "sweep harris --board u200 --size 1920x1080 --vary vector=1,2,16,0 burst=1,64 --out s --json";
    let (report, page) = (scratch.stencl(line).succeeds().json(), visit(&scratch));
    assert_eq!(page["title"], "harris at 1920×1080 on u200");
    assert_eq!(page["front"], report["front"].as_array().unwrap().len());
    assert_eq!((&page["roofs"], &page["first"]), (&json!(2), &report["best"]["id"]));

    let mut by_cycles: Vec<_> = points(&report).iter().collect();
    let cycles = |point: &Value| point["cycles"].as_f64().map_or(u64::MAX, |cycles| cycles as u64);
    by_cycles.sort_by_key(|point| (cycles(point), point["pareto"] != true));
    assert_eq!(
        page["byCycles"],
        Value::from_iter(by_cycles.iter().map(|point| point["id"].clone()))
    );
    let shown = |vector: usize, burst: usize| {
        page["heat"][vector][burst].as_str().unwrap().replace(',', "")
    };
    assert_eq!(shown(0, 0), "–");
    for (at, point) in points(&report)[..6].iter().enumerate() {
        assert!(
            (shown(1 + at / 2, at % 2).parse::<f64>().unwrap() / number(point, "fps") - 1.0).abs()
                < 1e-3
        );
    }
}

#[test]
fn the_page_shows_the_goal_and_what_meets_it() {
    let scratch = Scratch::new();
    let line = "sweep sobel --board u200 --size 1920x1080 --vary vector=1,2,4 --out s";
    for (goal, lines, words) in [
        ("", 0, "Fastest: vector=4"),
        ("--goal 200", 1, "The best for at least 200 frames/s: vector=2"),
        ("--goal 9000", 0, "No point has at least 9000 frames/s."),
    ] {
        scratch.stencl(format!("{line} {goal}").trim()).succeeds();
        let page = visit(&scratch);
        assert_has(page["best"].as_str().unwrap(), &[words]);
        assert_eq!(page["goals"], lines);
    }
}

#[test]
fn the_page_gives_the_command_for_the_best_point_and_for_one_that_is_clicked() {
    let scratch = Scratch::new();
    let study = "--board u200 --size 64x48 --set compute_units=2 --vary vector=1,4 burst=8";
    let line = format!("sweep sobel {study} --goal 60 --out s --json");
    let (report, page) = (scratch.stencl(&line).succeeds().json(), visit(&scratch));
    assert_eq!(page["rings"], 1);
    assert_eq!(page["withLastValue"], json!([points(&report)[1]["id"]]));

    let generate = |line: &str| scratch.stencl(&format!("{line} --json")).succeeds().json();
    assert_eq!(generate(page["command"].as_str().unwrap())["settings"]["vector"], "1");
    generate("gen sobel --schedule s/best.toml --out best");
    assert_eq!(scratch.text("kernels/sobel.cpp"), scratch.text("best/sobel.cpp"));
    assert_eq!(generate(page["clicked"].as_str().unwrap())["settings"]["vector"], "4");
}

#[test]
fn points_with_stream_ports_are_under_no_roof() {
    for (interfaces, roofs) in [("memory,stream", 2), ("stream", 0)] {
        let scratch = Scratch::new();
        let line = format!(
            "sweep sobel --board u200 --size 640x480 --vary vector=1,4 interface={interfaces} --out s"
        );
        scratch.stencl(&line).succeeds();
        let page = visit(&scratch);
        assert_eq!([&page["roofs"], &page["lost"]], [roofs, 0], "{interfaces}");
    }
}

#[test]
fn names_from_users_stay_text() {
    let scratch = Scratch::new();
    let moods = [
        "</script><img src=x onerror=alert(1)>!",
        "<!--<script>\"&amp;",
        "=1+1!",
        "@SUM(A1)",
        "-2+3",
        "+x\ny",
        "-4",
    ];
    let board = "<b>&\"'.toml";
    fs::copy(in_repository("codegen/boards/u50.toml"), scratch.path(board)).unwrap();
    let mut sweep =
        scratch.program("moody", "sweep moody --size 64x64 --out s --json --vary vector=1 --board");
    let report =
        run(sweep.args([board, "--vary", &format!("mood={}", moods.join(","))])).succeeds().json();
    assert_eq!(column(&report, "status")[..3], ["invalid"; 3]);

    let page = visit(&scratch);
    assert_eq!(page["strays"], 0);
    assert_has(page["title"].as_str().unwrap(), &[board]);
    assert!(
        moods.iter().all(|mood| page["cells"].as_array().unwrap().contains(&json!(mood))),
        "{page}"
    );

    let read = "import csv, json\nprint(json.dumps([[row['mood'], row['reason'][:1]] for row in csv.DictReader(open('s/results.csv', newline=''))]))";
    let rows: Vec<[String; 2]> = serde_json::from_str(&scratch.python(read)).unwrap();
    let expected = [moods[0], moods[1], "'=1+1!", "'@SUM(A1)", "'-2+3", "'+x\ny", "-4"];
    assert_eq!(rows.iter().map(|[mood, _]| mood).collect::<Vec<_>>(), expected);
    assert!(rows.iter().all(|[_, reason]| reason != "="));

    let listed = run(&mut scratch
        .program("moody", "gen moody --target vitis --out g --json --schedule s/best.toml"));
    assert_eq!(listed.succeeds().json()["settings"]["mood"], report["best"]["settings"]["mood"]);
}
