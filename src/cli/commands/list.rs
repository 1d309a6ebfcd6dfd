//! `list`: what designs there are, and what each takes and gives.

use std::collections::BTreeMap;
use std::fmt;

use clap::builder::PossibleValuesParser;
use serde::Serialize;
use stencl_codegen::fpga::dialect::Dialect;
use stencl_codegen::passes;
use stencl_codegen::{Design, Interface, Saving};
use stencl_manifest::{Argument, Axis, Buffer, Role, ScalarType, Side, Values};
use stencl_manifest::{Size, Target};

use crate::cli::options::each;
use crate::cli::report::ReportOptions;
use crate::failure::Result;
use crate::files::fixed;
use crate::job::Job;
use crate::settings::Pair;
use crate::{ports, text};

#[derive(clap::Args)]
pub(in crate::cli) struct List {
    /// Show only this design
    design: Option<String>,
    /// Set a design parameter or a schedule key first
    #[arg(long, value_name = "KEY=VALUE", requires = "design")]
    set: Vec<Pair>,
    /// Also print the optimised intermediate representation
    #[arg(long)]
    ir: bool,
    /// Print the IR as it is after this pass of the compiler. `lowering` gives an FPGA's kernels
    #[arg(long, value_name = "PASS", requires_all = ["ir", "design", "target"],
        value_parser = PossibleValuesParser::new(passes::ALL.iter().map(|pass| pass.name).chain([Design::LOWERING])))]
    after: Option<String>,
    /// The target for --after
    #[arg(long, requires = "after")]
    target: Option<Target>,
    /// The frame size for --after
    #[arg(long, value_name = "WxH", requires = "after")]
    size: Option<Size>,
    #[command(flatten)]
    report: ReportOptions,
}

#[derive(Serialize)]
struct Report(Vec<Entry>);

#[derive(Default, Serialize)]
struct Entry {
    name: String,
    summary: String,
    inputs: Vec<Item>,
    outputs: Vec<Item>,
    arguments: Vec<Item>,
    parameters: Vec<Item>,
    stages: Vec<String>,
    /// For one design, what its stages share on each kind of target.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    reuse: BTreeMap<&'static str, Vec<Saving>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ir: Option<String>,
    /// Why the design does not build as it stands, such as a parameter with no value.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
struct Item {
    name: String,
    #[serde(rename = "type")]
    ty: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
}

impl List {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let entries = match self.design.clone() {
            Some(design) => {
                let job = each(self.set.clone(), Job::named(designs, &design)?, Job::set);
                vec![self.describe(&job.configured()?)?]
            }
            None => designs.iter().map(|design| self.describe_or_excuse(design)).collect(),
        };
        self.report.print(&Report(entries))
    }

    /// One design that does not build must not hide the others.
    fn describe_or_excuse(&self, design: &Design) -> Entry {
        self.describe(design)
            .unwrap_or_else(|error| Entry { error: Some(error.to_string()), ..Entry::of(design) })
    }

    fn describe(&self, design: &Design) -> Result<Entry> {
        let interface = design.interface()?;
        let arguments = interface.arguments.iter();
        let is_measured = |at| interface.ports.iter().any(|port| port.extent.has_length(at));
        Ok(Entry {
            inputs: port_items(&interface, Role::Input),
            outputs: port_items(&interface, Role::Output),
            arguments: arguments
                .enumerate()
                .map(|(at, argument)| argument_item(argument, is_measured(at)))
                .collect(),
            stages: interface.stages,
            reuse: if self.design.is_some() { savings(design) } else { BTreeMap::new() },
            ir: self.ir.then(|| self.print_ir(design)).transpose()?,
            ..Entry::of(design)
        })
    }

    fn print_ir(&self, design: &Design) -> Result<String> {
        let sized = self.size.into_iter().fold(design.clone(), Design::with_size);
        Ok(match self.after.as_ref().zip(self.target) {
            Some((pass, target)) => sized.ir_after(pass, target)?,
            None => design.ir()?,
        })
    }
}

/// A target that refuses the design's keys has none.
fn savings(design: &Design) -> BTreeMap<&'static str, Vec<Saving>> {
    let targets =
        [("cpu", Target::Cpu), ("fpga", Dialect::DEFAULT_TARGET), ("gpu", Target::Gpu)].into_iter();
    let each = targets.filter_map(|(kind, target)| Some((kind, design.savings(target).ok()?)));
    each.filter(|(_, savings)| !savings.is_empty()).collect()
}

fn port_items(interface: &Interface, role: Role) -> Vec<Item> {
    let ports = ports::for_files(interface, role).into_iter();
    ports.map(|port| Item::new(&port.name, &port_type(port, interface), &None)).collect()
}

fn port_type(port: &Buffer, interface: &Interface) -> String {
    let number = number_type(port.element, port.values);
    let pixel = match port.channels {
        1 => number,
        _ if port.values.complex => format!("complex {number}"),
        channels => format!("[{number}; {channels}]"),
    };
    let lengths = Axis::ALL.into_iter().rev().filter_map(|axis| match axis.side(port.extent) {
        Side::Argument { argument } => Some(&*interface.arguments[usize::from(argument)].name),
        _ => None,
    });
    match port.extent.fixed() {
        _ if port.count.as_deref() == Some("") => format!("list of {pixel}"),
        Some(size) if port.count.is_some() => format!("list of up to {} {pixel}", size.width),
        Some(size) if size.pixels() == 1 => format!("one {pixel}"),
        Some(size) => format!("{size} table of {pixel}"),
        None if port.extent.is_array() => {
            format!("{} array of {pixel}", lengths.collect::<Vec<_>>().join(" x "))
        }
        None if port.extent.is_volume() => format!("volume of {pixel}"),
        None => pixel,
    }
}

fn number_type(ty: ScalarType, values: Values) -> String {
    match (values.point, values.range) {
        (Some(point), _) => format!("Fx in steps of 2^{}", -point),
        (None, Some([min, max])) => format!("{ty} in {min}..={max}"),
        (None, None) => ty.to_string(),
    }
}

/// The data gives an array's lengths, so their defaults are only for made-up inputs.
fn argument_item(argument: &Argument, is_measured: bool) -> Item {
    let &Argument { ref name, ty, values, .. } = argument;
    let number = argument.default_value().filter(|_| values.point.is_some());
    let default = number.map(|steps| fixed::number(steps, values).to_string());
    Item::new(
        name,
        &number_type(ty, values),
        &default.or(argument.default.clone()).filter(|_| !is_measured),
    )
}

impl Entry {
    /// What is known of a design without building it.
    fn of(design: &Design) -> Self {
        let parameters = design.parameters().iter();
        Self {
            name: design.name().to_owned(),
            summary: design.summary().to_owned(),
            parameters: parameters.map(|p| Item::new(p.name, p.ty, &p.value)).collect(),
            ..Self::default()
        }
    }
}

impl Item {
    fn new(name: &str, ty: &str, value: &Option<String>) -> Self {
        Self { name: name.to_owned(), ty: ty.to_owned(), value: value.clone() }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|entry| writeln!(f, "{entry}"))
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", format!("{}  {}", self.name, self.summary).trim_end())?;
        let items = |items: &[Item]| (!items.is_empty()).then(|| text::list(items));
        let rows = [
            ("--in", items(&self.inputs)),
            ("--out", items(&self.outputs)),
            ("--arg", items(&self.arguments)),
            ("--set", items(&self.parameters)),
            ("stages", (!self.stages.is_empty()).then(|| text::list(&self.stages))),
            ("error", self.error.clone()),
        ];
        let rows = rows.into_iter().filter_map(|(label, text)| Some([format!("  {label}"), text?]));
        let savings = self.reuse.iter().flat_map(|(kind, savings)| {
            savings.iter().map(move |saving| ["  reuse".to_owned(), format!("on {kind}, {saving}")])
        });
        text::table(f, rows.chain(savings))?;
        self.ir.iter().try_for_each(|ir| writeln!(f, "\n{}", ir.trim_end()))
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.ty)?;
        self.value.iter().try_for_each(|value| write!(f, " = {value}"))
    }
}
