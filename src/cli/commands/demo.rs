//! `demo`: a first run that needs no argument, no file and no OpenCL.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use stencl_codegen::{Design, Interface};
use stencl_manifest::{Bindings, Buffer, Frame, Role, ScalarType, Target};

use super::generate::add_files;
use crate::cli::device::{DeviceOptions, Setup};
use crate::cli::failure::{Failure, Result};
use crate::cli::report::{self, ReportOptions};
use crate::cli::{ports, samples};
use crate::files::{self, Batch, Format};

#[derive(clap::Args)]
pub(in crate::cli) struct Demo {
    /// A picture of your own [default: one that is drawn for you]
    picture: Option<PathBuf>,
    /// The folder to write into
    #[arg(long, value_name = "DIR", default_value = "stencl-demo")]
    out: PathBuf,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    report: ReportOptions,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    setup: Setup,
    kernels: Vec<Kernels>,
    input: PathBuf,
    outputs: Vec<PathBuf>,
}

/// The folder of one target's sources.
#[derive(Serialize)]
struct Kernels {
    target: Target,
    folder: PathBuf,
    designs: Vec<String>,
}

impl Demo {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let (design, port) = showpiece(designs)?;
        let input = match &self.picture {
            Some(picture) => picture.clone(),
            None => {
                let grey = Buffer::new("landscape", ScalarType::U8, Role::Output);
                self.save_pictures([(grey.name.clone(), &grey, samples::landscape())])?.remove(0)
            }
        };
        let (frame, losses) = files::read(&input, &port, None)?;
        let runner = self.device.load(design, None)?;
        losses.iter().for_each(report::note);
        let results = runner.run(&Bindings::new().input(&port.name, &frame))?;

        let kernels = Target::ALL.iter().map(|&target| self.save_kernels(designs, target));
        let kernels = kernels.collect::<Result<_>>()?;
        let interface = design.interface()?;
        let name = |((name, frame), port)| (format!("{}-{name}", design.name()), port, frame);
        let results = results.into_iter().zip(ports::with_role(&interface, Role::Output));
        let outputs = self.save_pictures(results.map(name))?;
        self.report.print(&Report { setup: runner.setup(), kernels, input, outputs })
    }

    fn save_kernels(&self, designs: &[Design], target: Target) -> Result<Kernels> {
        let folder = self.out.join(target.name());
        let (mut batch, mut names) = (Batch::default(), Vec::new());
        for design in designs {
            match design.generate(target) {
                Ok(generated) => {
                    add_files(&mut batch, &folder, &generated)?;
                    names.push(design.name().to_owned());
                }
                Err(why) => report::note(format!("no `{}` for {target}: {why}", design.name())),
            }
        }
        batch.commit()?;
        Ok(Kernels { target, folder, designs: names })
    }

    fn save_pictures<'a>(
        &self,
        pictures: impl IntoIterator<Item = (String, &'a Buffer, Frame)>,
    ) -> Result<Vec<PathBuf>> {
        let mut batch = Batch::default();
        for (stem, port, frame) in pictures {
            let named = |extension| {
                let name = format!("{stem}.{extension}");
                Format::for_output(Path::new(&name), port).map(|format| (format, name))
            };
            let (format, name) = named("png").or_else(|_| named("npy"))?;
            let (bytes, losses) = format.encode(&self.out.join(&name), &frame, port)?;
            losses.iter().for_each(report::note);
            batch.add_in(&self.out, &name, &bytes)?;
        }
        Ok(batch.commit()?)
    }
}

/// The first design that needs only a picture, and its port. One that takes the picture's own
/// 8-bit levels is preferred.
fn showpiece(designs: &[Design]) -> Result<(&Design, Buffer)> {
    let candidates = designs.iter().filter_map(|d| Some((d, sole_need(&d.interface().ok()?)?)));
    candidates.min_by_key(|(_, port)| port.element != ScalarType::U8).ok_or_else(|| {
        Failure::job("no design runs on one picture alone; `list` shows what each needs")
    })
}

fn sole_need(interface: &Interface) -> Option<Buffer> {
    let [port] = ports::with_role(interface, Role::Input)[..] else { return None };
    let has_defaults = interface.arguments.iter().all(|argument| argument.default.is_some());
    (has_defaults
        && interface.host.outputs().next().is_none()
        && [1, 3, 4].contains(&port.channels))
    .then(|| port.clone())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "wrote OpenCL kernels and their manifests")?;
        let row = |k: &Kernels| [format!("  {}", k.folder.display()), report::list(&k.designs)];
        report::table(f, self.kernels.iter().map(row))?;
        writeln!(f, "ran {}", self.setup)?;
        writeln!(f, "  from  {}", self.input.display())?;
        self.outputs.iter().try_for_each(|file| writeln!(f, "  to    {}", file.display()))
    }
}
