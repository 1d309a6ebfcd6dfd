//! The reports of Vivado HLS and Vitis HLS: one for each function, in text and in XML.

use roxmltree::{Document, Node};

use super::figures::{Loop, Resources};
use super::finding::{Finding, Function};
use super::table::Table;
use super::text::{
    Parsed, after, count, field, first_word, megahertz_of_period, most, number, printable,
};

/// The XML parser recurses, and a report needs a tenth of this.
const MAX_XML_DEPTH: i64 = 200;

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
    let calls = instances.rows().map(|row| Ok(row.cell(&["Module"])?.to_owned()));
    let calls: Vec<_> = calls.collect::<Parsed<_>>()?;
    let function = Function {
        clock_mhz: megahertz_of_period(clock.cell(&["Estimated"])?)?,
        latency_cycles: most(latency.cell(&["Latency (cycles) max", "Latency max"])?)?,
        area: Some(area("Total")?),
        loops: table_loops(&table("* Loop:")?, calls.is_empty())?,
        calls,
        ..Function::named(first_word(after(report, "HLS Report for")?).trim_matches('\''))
    };
    Ok(Finding {
        version: Some(first_word(field(report, "* Version")?).to_owned()),
        part: Some(field(report, "* Target device")?.to_owned()),
        target_mhz: megahertz_of_period(clock.cell(&["Target"])?)?,
        chip: Some(area("Available")?),
        functions: vec![function],
        ..Finding::default()
    })
}

/// A name follows its depth: `- rows`, `+ bursts`, `++ beats`. A loop that is not pipelined may
/// hide others in the functions that it calls.
fn table_loops(table: &Table<'_>, calls_nothing: bool) -> Parsed<Vec<Loop>> {
    let mut loops: Vec<Loop> = Vec::new();
    let mut last_depth = 0;
    for row in table.rows() {
        let (marker, name) =
            row.cell(&["Loop Name"])?.split_once(' ').ok_or("a loop has no name")?;
        let depth = marker.matches('+').count();
        if let Some(outer) = loops.last_mut().filter(|_| depth > last_depth) {
            outer.innermost = false;
        }
        last_depth = depth;
        let ii = most(row.cell(&["Initiation Interval achieved"])?)?;
        let pipelined = ii.is_some() || row.cell(&["Pipelined"])?.starts_with("yes");
        loops.push(Loop {
            // The XML writes `Loop 1` without its space.
            name: printable(name).replace(' ', ""),
            pipelined,
            innermost: pipelined || calls_nothing,
            ii,
            latency_cycles: most(row.cell(&["Iteration Latency"])?)?,
            trips: most(row.cell(&["Trip Count"])?)?,
            ..Loop::default()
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
    let latency = element(root, "PerformanceEstimates/SummaryOfOverallLatency")?;
    top.latency_cycles = most(value(latency, "Worst-caseLatency")?)?;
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
    let loops = loops.filter(|&node| element(node, "TripCount").is_ok()).map(xml_loop);
    Ok(Function { loops: loops.collect::<Parsed<_>>()?, ..Function::named(name) })
}

/// The XML does not say what a loop calls, so only a pipelined one is known to be innermost.
fn xml_loop(node: Node<'_, '_>) -> Parsed<Loop> {
    let greatest = |name| match element(node, name) {
        Ok(cell) => most(value(cell, "range/max").unwrap_or(cell.text().unwrap_or_default())),
        Err(_) => Ok(None),
    };
    let ii = greatest("PipelineII")?;
    Ok(Loop {
        name: node.tag_name().name().to_owned(),
        pipelined: ii.is_some(),
        innermost: ii.is_some(),
        ii,
        latency_cycles: greatest("IterationLatency")?.or(greatest("PipelineDepth")?),
        trips: greatest("TripCount")?,
        ..Loop::default()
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
