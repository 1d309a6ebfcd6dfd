//! `sample`: writes the inputs that a design makes up for itself.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use stencl_codegen::Design;
use stencl_manifest::{Role, Size};

use crate::cli::arguments::ArgumentOptions;
use crate::cli::failure::{Failure, Result};
use crate::cli::options::{DesignOptions, Pair};
use crate::cli::overlaps;
use crate::cli::port_files::Outputs;
use crate::cli::ports;
use crate::cli::report::ReportOptions;
use crate::cli::sizes;
use crate::files::{Batch, Destination, Losses, rctd};

#[derive(clap::Args)]
pub(in crate::cli) struct Sample {
    #[command(flatten)]
    design: DesignOptions,
    /// The size of the frame that the inputs are for
    #[arg(long, value_name = "WxH")]
    size: Size,
    /// Write an input port to this file; a .rctd file holds `views` and `matrices`
    #[arg(long = "out", value_name = "PORT=FILE", num_args = 1.., required = true)]
    outputs: Vec<Pair>,
    /// The seed of what is random in them
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    arguments: ArgumentOptions,
    #[command(flatten)]
    report: ReportOptions,
}

#[derive(Serialize)]
struct Report {
    outputs: BTreeMap<String, PathBuf>,
    /// Those that the files do not tell, and that differ from their defaults.
    arguments: BTreeMap<String, String>,
}

impl Sample {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let interface = self.arguments.fit(self.design.choose(designs)?)?.interface()?;
        sizes::check(&interface, self.size)?;
        let given = self.arguments.partial(&interface)?;
        sizes::check_memory(&interface, &given, self.size)?;
        overlaps::check_design(&self.design, self.outputs.iter().map(|own| &own.value))?;
        let (scans, others): (Vec<_>, Vec<_>) =
            self.outputs.iter().cloned().partition(|own| rctd::is_named(Path::new(&own.value)));
        let inputs = ports::for_files(&interface, Role::Input);
        let files = Outputs::for_ports(&inputs, &others)?;
        let scan = match &scans[..] {
            [] => None,
            [only] if only.name == rctd::PORTS[0] && rctd::suits(&inputs) => {
                Some(Destination::check(Path::new(&only.value))?)
            }
            _ => {
                return Err(Failure::usage(
                    "a .rctd file is for the port `views`, beside `matrices`",
                ));
            }
        };

        let is_wanted = |port: &str| {
            others.iter().any(|own| own.name == port)
                || (scan.is_some() && rctd::PORTS.contains(&port))
        };
        let made = interface.made_up(&given, (self.size, self.seed), is_wanted)?;
        let mut batch = Batch::default();
        if let Some(scan) = &scan {
            let ([views, matrices], mut bytes) =
                (rctd::PORTS.map(|port| ports::named(&made.frames, port)), Vec::new());
            rctd::encode(views, matrices, &mut bytes).expect("memory takes any write");
            batch.add(scan, &bytes)?;
        }
        let written = files.write_with(batch, &made.frames, None, Losses::new())?;
        let names = scans.iter().chain(&others).map(|own| own.name.clone());

        let values = made.bindings().bind_arguments(&interface.arguments)?;
        let told = |at: usize| {
            inputs.iter().any(|port| {
                port.extent.has_length(at)
                    || (port.extent.follows_frame() && !interface.arguments[at].sides.is_empty())
            })
        };
        let arguments = interface.arguments.iter().zip(values).enumerate();
        let arguments = arguments
            .filter(|(at, (own, value))| !told(*at) && own.default_value() != Some(*value));
        let arguments =
            arguments.map(|(_, (own, value))| (own.name.clone(), value.to_string())).collect();
        self.report.print(&Report { outputs: names.zip(written).collect(), arguments })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.outputs.values().try_for_each(|file| writeln!(f, "wrote {}", file.display()))?;
        let options: Vec<_> =
            self.arguments.iter().map(|(name, value)| format!("--arg {name}={value}")).collect();
        if options.is_empty() { Ok(()) } else { writeln!(f, "run with {}", options.join(" ")) }
    }
}
