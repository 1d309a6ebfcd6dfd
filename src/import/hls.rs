//! The reports of Vivado HLS and Vitis HLS: one for each function, in text and in XML.

use roxmltree::{Document, Node};

use super::figures::{Loop, Resources};
use super::finding::{Finding, Function};
use super::table::{Row, Table};
use super::text::{
    Parsed, after, count, field, first_word, megahertz_of_period, most, number, printable,
};

/// The XML parser recurses, and a report needs a tenth of this.
const MAX_XML_DEPTH: i64 = 200;
const XML_LATENCY: &str = "PerformanceEstimates/SummaryOfOverallLatency/Worst-caseLatency";
const WORST: &[&str] = &["Latency (cycles) max", "Latency max"];

/// The counts that `cell` finds under any of a resource's names.
pub(super) fn resources<'a>(cell: impl Fn(&[&str]) -> Parsed<&'a str>) -> Parsed<Resources> {
    let counted = |names: &[&str]| count(number(first_word(cell(names)?))?);
    let counts = [
        counted(&["LUT"])?,
        counted(&["FF", "REG"])?,
        counted(&["BRAM_18K", "BRAM"])?,
        counted(&["DSP", "DSP48E"])?,
    ];
    let ultra_rams = cell(&["URAM"]).is_ok().then(|| counted(&["URAM"])).transpose()?;
    Ok(Resources { ultra_rams, ..Resources::new(counts) })
}

/// `FUNCTION_csynth.rpt`.
pub(super) fn text_report(report: &str) -> Parsed<Finding> {
    // It follows every table that is read, so none of them was cut.
    after(report, "== Interface")?;
    let table = |title| Table::first(after(report, title)?);
    let (timing, latency) = (table("+ Timing")?, table("+ Latency")?);
    let (instances, utilization) = (table("* Instance:")?, table("== Utilization Estimates")?);
    let clock = timing.rows().next().ok_or("it has no clock")?;
    let latency = latency.rows().next().ok_or("it has no latency")?;
    let area = |name| resources(|headings| utilization.row(name)?.cell(headings));
    let callee = |row: Row<'_, '_>| Function::taking(row.cell(&["Module"])?, row.cell(WORST)?);
    let callees: Vec<_> = instances.rows().map(callee).collect::<Parsed<_>>()?;
    let name = first_word(after(report, "HLS Report for")?).trim_matches('\'');
    let function = Function {
        clock_mhz: megahertz_of_period(clock.cell(&["Estimated"])?)?,
        area: Some(area("Total")?),
        loops: table_loops(&table("* Loop:")?, !callees.is_empty())?,
        calls: callees.iter().map(|callee| callee.name.clone()).collect(),
        ..Function::taking(name, latency.cell(WORST)?)?
    };
    Ok(Finding {
        target_mhz: megahertz_of_period(clock.cell(&["Target"])?)?,
        chip: Some(area("Available")?),
        functions: [function].into_iter().chain(callees).collect(),
        ..heading(report)?
    })
}

fn heading(report: &str) -> Parsed<Finding> {
    Ok(Finding {
        version: Some(first_word(field(report, "* Version")?).to_owned()),
        part: Some(field(report, "* Target device")?.to_owned()),
        ..Finding::default()
    })
}

/// A loop with no label is called `Loop 1`, or by its line: `VITIS_LOOP_57_1`. A flattened nest
/// joins its names, the innermost last.
fn named_loop(name: &str) -> Loop {
    let numbers = name.rsplit_once("VITIS_LOOP_").and_then(|(_, rest)| rest.split_once('_'));
    Loop {
        // The XML writes `Loop 1` without its space.
        name: printable(name).replace(' ', ""),
        line: numbers.and_then(|(line, _)| line.parse().ok()),
        ..Loop::default()
    }
}

/// `csynth.rpt` of Vitis HLS: a tree of all functions (`+`) and loops (`o`), with no clock.
pub(super) fn summary(report: &str) -> Parsed<Finding> {
    let table = Table::first(after(report, "Performance & Resource Estimates")?)?;
    let rows: Vec<_> = table.rows().collect();
    let mut functions: Vec<Function> = Vec::new();
    // The functions around the current row, each with its indent.
    let mut callers: Vec<(usize, usize)> = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        callers.retain(|&(_, indent)| indent < row.indent());
        let caller = callers.last().map(|&(caller, _)| &mut functions[caller]);
        // A star marks a dataflow region.
        match (row.cell(&["Modules & Loops"])?.trim_end_matches('*').split_once(' '), caller) {
            (Some(("+", name)), caller) => {
                let counts =
                    |names: &[&str]| row.cell(names).map(|n| if n == "-" { "0" } else { n });
                let function = Function::taking(name, row.cell(&["Latency (cycles)"])?)?;
                caller.into_iter().for_each(|caller| caller.calls.push(function.name.clone()));
                callers.push((functions.len(), row.indent()));
                functions.push(Function { area: Some(resources(counts)?), ..function });
            }
            (Some(("o", name)), Some(function)) => {
                let pipelined = !["no", "dataflow", "-"].contains(&row.cell(&["Pipelined"])?);
                let is_leaf = rows.get(at + 1).is_none_or(|next| next.indent() <= row.indent());
                function.loops.push(Loop {
                    pipelined,
                    innermost: pipelined || is_leaf,
                    ii: most(row.cell(&["Interval"])?)?.filter(|_| pipelined),
                    latency_cycles: most(row.cell(&["Iteration Latency"])?)?,
                    trips: most(row.cell(&["Trip Count"])?)?,
                    ..named_loop(name)
                });
            }
            _ => return Err("a row is neither a function nor a loop of one".into()),
        }
    }
    Ok(Finding { functions, ..heading(report)? })
}

/// A name follows its depth: `- rows`, `+ bursts`, `++ beats`. A loop that is not pipelined may
/// hide others in the functions that it calls.
fn table_loops(table: &Table<'_>, has_calls: bool) -> Parsed<Vec<Loop>> {
    let mut loops: Vec<Loop> = Vec::new();
    let mut last_depth = 0;
    for row in table.rows() {
        let (marker, name) =
            row.cell(&["Loop Name"])?.split_once(' ').ok_or("a loop has no name")?;
        let depth = marker.matches('+').count();
        if let Some(outer) = loops.last_mut().filter(|_| depth > last_depth) {
            (outer.innermost, outer.may_call) = (false, false);
        }
        last_depth = depth;
        let ii = most(row.cell(&["Initiation Interval achieved"])?)?;
        let pipelined = ii.is_some() || row.cell(&["Pipelined"])?.starts_with("yes");
        loops.push(Loop {
            pipelined,
            innermost: pipelined || !has_calls,
            may_call: !pipelined && has_calls,
            ii,
            latency_cycles: most(row.cell(&["Iteration Latency"])?)?,
            trips: most(row.cell(&["Trip Count"])?)?,
            ..named_loop(name)
        });
    }
    Ok(loops)
}

/// `csynth.xml` and `FUNCTION_csynth.xml`. Vitis HLS adds every function to the first.
pub(super) fn xml_report(report: &str) -> Parsed<Finding> {
    check_depth(report)?;
    let document = Document::parse(report.trim_start())?;
    let root = document.root_element();
    let mut top = xml_function(root, value(root, "UserAssignments/TopModelName")?)?;
    let period = value(root, "PerformanceEstimates/SummaryOfTimingAnalysis/EstimatedClockPeriod")?;
    top.clock_mhz = megahertz_of_period(period)?;
    value(root, XML_LATENCY)?;
    top.area = Some(xml_resources(element(root, "AreaEstimates/Resources")?)?);

    let mut functions = vec![top];
    let modules = element(root, "ModuleInformation").into_iter().flat_map(|all| all.children());
    for module in modules.filter(Node::is_element) {
        let function = xml_function(module, value(module, "Name")?)?;
        if function.name != functions[0].name {
            functions[0].calls.push(function.name.clone());
        }
        functions.push(function);
    }
    Ok(Finding {
        version: Some(value(root, "ReportVersion/Version")?.to_owned()),
        part: Some(value(root, "UserAssignments/Part")?.to_owned()),
        target_mhz: megahertz_of_period(value(root, "UserAssignments/TargetClockPeriod")?)?,
        chip: Some(xml_resources(element(root, "AreaEstimates/AvailableResources")?)?),
        functions,
        ..Finding::default()
    })
}

fn xml_function(function: Node<'_, '_>, name: &str) -> Parsed<Function> {
    let summary = element(function, "PerformanceEstimates/SummaryOfLoopLatency");
    let loops = summary.into_iter().flat_map(|summary| summary.descendants());
    let loops = loops.filter(is_loop).map(|node| xml_loop(node, function.has_tag_name("Module")));
    let latency = value(function, XML_LATENCY);
    let function =
        latency.map_or(Ok(Function::named(name)), |cell| Function::taking(name, cell))?;
    Ok(Function { loops: loops.collect::<Parsed<_>>()?, ..function })
}

fn is_loop(node: &Node<'_, '_>) -> bool {
    element(*node, "TripCount").is_ok()
}

/// Later releases of Vitis HLS list what a loop calls, but only in a module: elsewhere the list is empty.
fn xml_loop(node: Node<'_, '_>, is_in_module: bool) -> Parsed<Loop> {
    let greatest = |name| match element(node, name) {
        Ok(cell) => most(value(cell, "range/max").unwrap_or(cell.text().unwrap_or_default())),
        Err(_) => Ok(None),
    };
    let ii = greatest("PipelineII")?;
    let is_leaf = !node.children().any(|inner| is_loop(&inner));
    let calls = element(node, "InstanceList")
        .ok()
        .filter(|_| is_in_module)
        .map(|list| list.first_element_child().is_some());
    Ok(Loop {
        pipelined: ii.is_some(),
        innermost: ii.is_some() || (is_leaf && calls == Some(false)),
        may_call: ii.is_none() && is_leaf && calls.is_none(),
        ii,
        latency_cycles: greatest("IterationLatency")?.or(greatest("PipelineDepth")?),
        trips: greatest("TripCount")?,
        ..named_loop(node.tag_name().name())
    })
}

fn xml_resources(counts: Node<'_, '_>) -> Parsed<Resources> {
    resources(|names| {
        let found = names.iter().find_map(|name| value(counts, name).ok());
        Ok(found.ok_or_else(|| format!("it has no <{}>", names[0]))?)
    })
}

fn element<'a, 'x>(from: Node<'a, 'x>, path: &str) -> Parsed<Node<'a, 'x>> {
    path.split('/').try_fold(from, |node, name| {
        let child = node.children().find(|child| child.has_tag_name(name));
        Ok(child.ok_or_else(|| format!("it has no <{name}>"))?)
    })
}

fn value<'a>(from: Node<'a, '_>, path: &str) -> Parsed<&'a str> {
    Ok(element(from, path)?.text().unwrap_or_default().trim())
}

fn check_depth(xml: &str) -> Parsed<()> {
    let mut depth = 0_i64;
    for tag in xml.split('<').skip(1).filter(|tag| !tag.starts_with(['!', '?'])) {
        depth += match tag {
            _ if tag.starts_with('/') => -1,
            _ if tag.split('>').next().is_some_and(|inside| inside.ends_with('/')) => 0,
            _ => 1,
        };
        if depth > MAX_XML_DEPTH {
            return Err(format!("its elements nest more than {MAX_XML_DEPTH} deep").into());
        }
    }
    Ok(())
}
