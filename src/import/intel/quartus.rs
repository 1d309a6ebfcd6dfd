//! What Quartus says of the routed circuit.

use serde::Deserialize;

use super::document::{self, Node};
use crate::import::figures::{Area, Resources, Stage};
use crate::import::finding::Finding;
use crate::import::text::{Parsed, count, field, first_word, megahertz, number};

/// `acl_quartus_report.txt`, whose ratios read `1,305 / 1,518 ( 86 % )`.
pub(in crate::import) fn quartus(report: &str) -> Parsed<Finding> {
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

/// `quartus.json` from release 20 on. Its figures are `TBD` until Quartus has run.
pub(in crate::import) fn fitter(report: &str) -> Parsed<Finding> {
    #[derive(Deserialize)]
    struct Fit {
        #[serde(rename = "quartusFitClockSummary")]
        clocks: Node,
        #[serde(rename = "quartusFitResourceUsageSummary")]
        areas: Node,
    }
    let Fit { clocks, areas } = document::read(report)?;
    let clocks = clocks.children.first().ok_or("it has no clock")?;
    let clock = clocks.field("kernel clock").or_else(|_| clocks.field("clock"))?;
    if clock == "TBD" {
        return Ok(Finding::default());
    }
    // Not every release counts the LUTs of the whole chip.
    let parts = [("Kernel System", false), ("Device Image", true)].into_iter();
    let mut rows = parts.filter_map(|(part, includes_shell)| {
        let row = areas.find(&format!("Quartus Fitter: {part}"));
        Some((row.filter(|row| row.field("alut").is_ok())?, includes_shell))
    });
    let area = |(row, includes_shell): (&Node, bool)| {
        let counted = |name| count(number(&row.field(name)?)?);
        let counts = [counted("alut")?, counted("reg")?, counted("ram")?, counted("dsp")?];
        let [alms, mlabs] = ["alm", "mlab"].map(|name| counted(name).ok());
        let used = Resources { alms, mlabs, ..Resources::new(counts) };
        Parsed::Ok(Area {
            stage: Stage::Routed,
            used,
            includes_shell,
            shell: None,
            available: None,
        })
    };
    Ok(Finding {
        routed_mhz: Some(megahertz(&clock)?),
        area: rows.next().map(area).transpose()?,
        ..Finding::default()
    })
}
