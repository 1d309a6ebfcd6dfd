//! The reports of Intel's `aoc`: JSON from its own compile, and text from Quartus.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::figures::{Area, Loop, Resources, Stage};
use super::finding::{Finding, Function};
use super::text::{Parsed, count, field, first_word, megahertz, most, number, printable};

/// A row of any of the JSON tables. `data` lacks the first column, which is `name`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    name: String,
    columns: Vec<String>,
    data: Vec<Value>,
    classes: Vec<String>,
    debug: Vec<Vec<Place>>,
    details: Vec<Value>,
    total: Vec<Value>,
    max_resources: Vec<Value>,
    total_kernel_resources: Vec<Value>,
    #[serde(alias = "rows")]
    children: Vec<Node>,
}

#[derive(Deserialize)]
struct Place {
    line: Value,
}

impl Node {
    /// The cell of `data` under `heading`, if this is the table that names the columns.
    fn cell<'a>(&self, data: &'a [Value], heading: &str) -> Parsed<&'a Value> {
        let column = self.columns.iter().skip(1).position(|own| own.trim() == heading);
        let cell = column.and_then(|column| data.get(column));
        Ok(cell.ok_or_else(|| format!("a row has no column `{heading}`"))?)
    }

    fn resources(&self, data: &[Value]) -> Parsed<Resources> {
        let counted = |heading| count(number(&text(self.cell(data, heading)?))?);
        let counts = [counted("ALUTs")?, counted("FFs")?, counted("RAMs")?, counted("DSPs")?];
        let has_mlabs = self.cell(data, "MLABs").is_ok();
        let mlabs = has_mlabs.then(|| counted("MLABs")).transpose()?;
        Ok(Resources { mlabs, ..Resources::new(counts) })
    }

    /// The first row of this name, at any depth.
    fn find(&self, name: &str) -> Option<&Self> {
        let own = self.children.iter().find(|row| row.name.trim().eq_ignore_ascii_case(name));
        own.or_else(|| self.children.iter().find_map(|row| row.find(name)))
    }

    fn row(&self, name: &str) -> Parsed<&Self> {
        Ok(self.find(name).ok_or_else(|| format!("it has no row `{name}`"))?)
    }

    fn estimate(&self, total: &[Value], available: &[Value]) -> Parsed<Area> {
        let shell = self.find("Board interface").map(|row| self.resources(&row.data));
        let available = self.resources(available)?;
        Ok(Area {
            stage: Stage::Synthesis,
            used: self.resources(total)?,
            includes_shell: shell.is_some(),
            shell: shell.transpose()?,
            // The summary gives 0 for the MLABs that a chip has.
            available: Some(Resources { mlabs: available.mlabs.filter(|&n| n > 0), ..available }),
        })
    }

    fn kernel(&self, name: &str, data: &[Value]) -> Parsed<Function> {
        Ok(Function { area: Some(self.resources(data)?), ..Function::named(name) })
    }
}

/// Numbers come as numbers and as strings.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => printable(text),
        Value::Number(number) => number.as_f64().unwrap_or(f64::NAN).to_string(),
        other => other.to_string(),
    }
}

/// `acl_quartus_report.txt`, whose ratios read `1,305 / 1,518 ( 86 % )`.
pub(super) fn quartus(report: &str) -> Parsed<Finding> {
    let used = |label| count(number(first_word(field(report, label)?))?);
    let available = |label| {
        let (_, all) = field(report, label)?.split_once('/').ok_or("a ratio has no `/`")?;
        count(number(first_word(all))?)
    };
    // It follows every line that is read, so none of them was cut.
    field(report, "Kernel fmax")?;
    let counts = [used("ALUTs")?, used("Registers")?, used("RAM blocks")?, used("DSP blocks")?];
    let alms = available("Logic utilization")?;
    let chip = [2 * alms, 4 * alms, available("RAM blocks")?, available("DSP blocks")?];
    let area = Area {
        stage: Stage::Routed,
        used: Resources { alms: Some(used("Logic utilization")?), ..Resources::new(counts) },
        includes_shell: true,
        shell: None,
        available: Some(Resources { alms: Some(alms), ..Resources::new(chip) }),
    };
    let routed_mhz = Some(megahertz(field(report, "Actual clock freq")?)?);
    Ok(Finding { routed_mhz, area: Some(area), ..Finding::default() })
}

/// `summary.json`, where the rows that are not kernels are highlighted.
pub(super) fn summary(report: &str) -> Parsed<Finding> {
    #[derive(Deserialize)]
    struct Summary {
        #[serde(rename = "estimatedResources")]
        table: Node,
    }
    let Summary { mut table } = serde_json::from_str(report)?;
    let rows = table.children.extract_if(.., |row| row.classes.is_empty()).collect::<Vec<_>>();
    Ok(Finding {
        area: Some(table.estimate(&table.row("Total")?.data, &table.row("Available")?.data)?),
        functions: rows
            .iter()
            .map(|row| table.kernel(&row.name, &row.data))
            .collect::<Parsed<_>>()?,
        ..Finding::default()
    })
}

/// `area.json` and `area_src.json`, which differ only below the kernels.
pub(super) fn area(report: &str) -> Parsed<Finding> {
    let table: Node = serde_json::from_str(report)?;
    let rows = table.children.iter().filter(|row| !row.total_kernel_resources.is_empty());
    let kernels = rows.map(|row| table.kernel(&row.name, &row.total_kernel_resources));
    Ok(Finding {
        area: Some(table.estimate(&table.total, &table.max_resources)?),
        functions: kernels.collect::<Parsed<_>>()?,
        ..Finding::default()
    })
}

/// `loops.json`: a tree of loops for each kernel.
pub(super) fn loops(report: &str) -> Parsed<Finding> {
    let table: Node = serde_json::from_str(report)?;
    if table.children.is_empty() {
        return Err("it lists no kernel".into());
    }
    let kernel = |row: &Node| {
        let name = row.name.trim_start_matches("Kernel:");
        Ok(Function { loops: loops_within(&table, row)?, ..Function::named(name) })
    };
    let functions = table.children.iter().map(kernel).collect::<Parsed<_>>()?;
    Ok(Finding { functions, ..Finding::default() })
}

fn loops_within(table: &Node, parent: &Node) -> Parsed<Vec<Loop>> {
    let mut loops = Vec::new();
    for row in &parent.children {
        let inner = loops_within(table, row)?;
        let pipelined = match text(table.cell(&row.data, "Pipelined")?).as_str() {
            "Yes" => Some(true),
            "No" => Some(false),
            // It was unrolled, or coalesced with the loop around it.
            "n/a" => None,
            other => return Err(format!("`Pipelined` is {other:?}").into()),
        };
        if let Some(pipelined) = pipelined {
            let ii = text(table.cell(&row.data, "II")?);
            let ii = if pipelined { most(ii.trim_start_matches(">="))? } else { None };
            let briefs = row.details.iter().filter(|detail| detail["type"] == "brief");
            let mut causes = briefs.map(|detail| text(&detail["text"]));
            let place = row.debug.iter().flatten().next();
            loops.push(Loop {
                // As in `16X Partially unrolled blur.B4`.
                name: printable(row.name.split_whitespace().last().unwrap_or_default()),
                line: place.and_then(|place| text(&place.line).parse().ok()),
                pipelined,
                innermost: inner.is_empty(),
                ii,
                cause: causes.find(|cause| ii != Some(1) && !cause.is_empty()),
                ..Loop::default()
            });
        }
        loops.extend(inner);
    }
    Ok(loops)
}

/// `fmax_ii.json`: the schedule of each basic block, and the blocks of each loop.
pub(super) fn blocks(report: &str) -> Parsed<Finding> {
    #[derive(Deserialize)]
    struct Schedule {
        basicblocks: BTreeMap<String, Block>,
        functions: BTreeMap<String, Hierarchy>,
    }
    #[derive(Deserialize)]
    struct Block {
        achieved_fmax: Value,
        achieved_ii: Value,
        latency: Value,
        #[serde(default)]
        loop_location: Value,
    }
    #[derive(Deserialize)]
    struct Hierarchy {
        #[serde(rename = "loop_hierachy", alias = "loop_hierarchy")]
        regions: BTreeMap<String, Vec<String>>,
    }
    let Schedule { basicblocks, functions } = serde_json::from_str(report)?;
    let block = |name: &String| basicblocks.get(name).ok_or(format!("it has no block {name:?}"));
    let kernel = |(name, Hierarchy { regions }): (&String, &Hierarchy)| {
        let mut kernel = Function::named(name);
        for (header, members) in regions {
            for member in members {
                let mhz = megahertz(&text(&block(member)?.achieved_fmax))?;
                kernel.clock_mhz = Some(mhz.min(kernel.clock_mhz.unwrap_or(mhz)));
            }
            if header.ends_with("__no_loop") {
                continue;
            }
            let Block { achieved_ii, latency, loop_location, .. } = block(header)?;
            let ii = most(&text(achieved_ii))?;
            let is_inner_loop = |member: &String| member != header && regions.contains_key(member);
            kernel.loops.push(Loop {
                name: printable(header),
                line: text(&loop_location["details"][0]["links"][0]["line"]).parse().ok(),
                pipelined: ii.is_some(),
                innermost: !members.iter().any(is_inner_loop),
                ii,
                // The first block's latency is the loop's only if there is no other.
                latency_cycles: most(&text(latency))?.filter(|_| members.len() == 1),
                ..Loop::default()
            });
        }
        Ok(kernel)
    };
    Ok(Finding {
        functions: functions.iter().map(kernel).collect::<Parsed<_>>()?,
        ..Finding::default()
    })
}

/// `info.json`: the compiler and the board.
pub(super) fn info(report: &str) -> Parsed<Finding> {
    let table: Node = serde_json::from_str(report)?;
    let value = |name| Parsed::Ok(text(table.row(name)?.data.first().ok_or("a row is empty")?));
    let target = value("Target Family, Device, Board")?;
    let mut target = target.split(',').skip(1).map(|word| word.trim().to_owned());
    Ok(Finding {
        version: Some(first_word(&value("AOC Version")?).to_owned()),
        part: target.next(),
        platform: target.next(),
        ..Finding::default()
    })
}
