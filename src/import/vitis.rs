//! The reports that `xocc` and `v++` write about all kernels together.

use super::figures::{Area, Resources, Stage};
use super::finding::{Finding, Function};
use super::hls::resources;
use super::table::{Row, Table};
use super::text::{Parsed, after, count, field, megahertz, most, number};

/// `system_estimate*.xtxt`: three tables, with a row for each function of each copy of a kernel.
pub(super) fn system_estimate(report: &str) -> Parsed<Finding> {
    // A rule follows the last table, so no row is missing.
    let is_rule = |line: &str| line.len() > 70 && line.chars().all(|c| c == '-');
    if !after(report, "Area Information")?.lines().map(str::trim).any(is_rule) {
        return Err("its last table breaks off".into());
    }
    let table = |title| Table::first(after(report, title)?);
    let (summary, timing) = (table("Kernel Summary")?, table("Timing Information")?);
    let (latency, area) = (table("Latency Information")?, table("Area Information")?);
    let kernel = |row: Row<'_, '_>| {
        let name = row.cell(&["Kernel Name"])?;
        let own = |table| own_row(table, name);
        let worst_case = own(&latency)?.cell(&["Worst Case", "Worst (cycles)"])?;
        let functions = rows_of(&timing, name).filter_map(|row| row.cell(&["Module Name"]).ok());
        Ok(Function {
            calls: functions.filter(|function| *function != name).map(str::to_owned).collect(),
            copies: Some(count(number(row.cell(&["Compute Units"])?)?)?),
            clock_mhz: Some(megahertz(own(&timing)?.cell(&["Estimated Frequency"])?)?),
            latency_cycles: most(worst_case)?,
            area: Some(resources(|headings| own(&area)?.cell(headings))?),
            ..Function::named(name)
        })
    };
    let functions: Vec<_> = summary.rows().map(kernel).collect::<Parsed<_>>()?;
    let kernels = field(report, "Total number of kernels")?;
    if number(kernels)? != functions.len() as f64 {
        return Err(format!("it lists {} of its {kernels} kernels", functions.len()).into());
    }
    let version = field(report, "Version")?.split_whitespace().nth(1);
    Ok(Finding {
        version: version.map(|version| version.trim_start_matches('v').to_owned()),
        platform: Some(field(report, "Target Device")?.to_owned()),
        target_mhz: Some(megahertz(field(report, "Target Clock")?)?),
        functions,
        ..Finding::default()
    })
}

fn rows_of<'t, 'a>(table: &'t Table<'a>, kernel: &str) -> impl Iterator<Item = Row<'t, 'a>> {
    table.rows().filter(move |row| row.cell(&["Kernel Name"]).is_ok_and(|name| name == kernel))
}

/// The row of the kernel itself, which includes its functions. Before 2018 there is no other.
fn own_row<'t, 'a>(table: &'t Table<'a>, kernel: &str) -> Parsed<Row<'t, 'a>> {
    let is_own = |row: &Row<'_, '_>| row.cell(&["Module Name"]).unwrap_or(kernel) == kernel;
    Ok(rows_of(table, kernel).find(is_own).ok_or_else(|| format!("a table lacks {kernel:?}"))?)
}

/// `kernel_util_routed.rpt`, which counts block RAMs in tiles of two.
pub(super) fn utilization(report: &str) -> Parsed<Finding> {
    let table = Table::first(report)?;
    let row = |name| -> Parsed<Resources> {
        let row = table.row(name)?;
        let mut counts = resources(|headings| row.cell(headings))?;
        let tiles = row.cell(&["BRAM"])?.split('[').next().unwrap_or_default();
        counts.usage.block_rams = count(2.0 * number(tiles)?)?;
        Ok(counts)
    };
    let area = Area {
        stage: Stage::Routed,
        used: row("Used Resources")?,
        includes_shell: false,
        shell: Some(row("Platform")?),
        available: Some(row("User Budget")?),
    };
    Ok(Finding { area: Some(area), ..Finding::default() })
}

/// `*.xclbin.info`. Kernels run on the clock of type `DATA`, which the linker lowers until timing
/// is met; the one called `KERNEL` is their second. An emulation build has no clocks.
pub(super) fn xclbin_info(report: &str) -> Parsed<Finding> {
    // It follows the clocks, so none of them was cut.
    after(report, "Memory Configuration")?;
    let mut clocks = report.split("Name:");
    let data = clocks.find(|clock| field(clock, "Type").is_ok_and(|kind| kind == "DATA"));
    let routed_mhz = data.map(|clock| megahertz(field(clock, "Frequency")?)).transpose()?;
    Ok(Finding { routed_mhz, ..Finding::default() })
}
