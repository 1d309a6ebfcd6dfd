//! `demo`: a first run that needs no argument, no file and no OpenCL.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;
use stencl_codegen::{Design, Interface};
use stencl_manifest::{Bindings, Buffer, Frame, Role, ScalarType, Target};

use crate::cli::options::DeviceOptions;
use crate::cli::report::ReportOptions;
use crate::failure::{Failure, Result};
use crate::files::{self, Batch, Contents, Format, Losses, overlaps};
use crate::job::{Job, Setup, files_for};
use crate::verify::landscape::landscape;
use crate::{notice, ports, text};

#[derive(clap::Args)]
pub(in crate::cli) struct Demo {
    /// The picture to run the design on [default: one that stencl draws]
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
        let (mut batch, mut notes) = (Batch::default(), Losses::new());
        let (input, (Contents { frame, .. }, losses)) = match &self.picture {
            Some(picture) => (picture.clone(), files::read_file(picture, &port, None)?),
            None => {
                let grey = Buffer::new("landscape", ScalarType::U8, Role::Output);
                let (path, bytes, _) =
                    self.add_picture(&mut batch, &grey.name, &grey, &landscape())?;
                (path.clone(), files::read_from(&path, &bytes, &port, None)?)
            }
        };
        notes.extend(losses);
        let add_kernels = |&target| self.add_kernels(&mut batch, designs, target, &mut notes);
        let kernels = Target::ALL.iter().map(add_kernels).collect::<Result<_>>()?;

        let backend =
            self.device.choose(Job::new(design.clone())).prepare(&[], None)?.load(&[], None)?;
        let results = backend.run(&Bindings::new().input(&port.name, &frame))?;
        let (interface, mut outputs) = (design.interface()?, Vec::new());
        for ((name, frame), port) in results.iter().zip(ports::with_role(&interface, Role::Output))
        {
            let stem = format!("{}-{name}", design.name());
            let (path, _, losses) = self.add_picture(&mut batch, &stem, port, frame)?;
            outputs.push(path);
            notes.extend(losses);
        }
        overlaps::check_files(self.picture.clone(), batch.paths())?;
        batch.commit()?;
        notes.iter().for_each(notice::note);
        self.report.print(&Report { setup: backend.setup(), kernels, input, outputs })
    }

    fn add_kernels(
        &self,
        batch: &mut Batch,
        designs: &[Design],
        target: Target,
        notes: &mut Vec<String>,
    ) -> Result<Kernels> {
        let (folder, mut names) = (self.out.join(target.name()), Vec::new());
        for design in designs {
            match design.generate(target) {
                Ok(generated) => {
                    let own =
                        folder.join(if generated.needs_own_folder() { design.name() } else { "" });
                    for (name, bytes) in files_for(&own, design, &generated)? {
                        batch.add_in(&own, &name, &bytes)?;
                    }
                    names.push(design.name().to_owned());
                }
                Err(why) => notes.push(format!("no `{}` for {target}: {why}", design.name())),
            }
        }
        Ok(Kernels { target, folder, designs: names })
    }

    /// Adds a PNG, or else an array, and gives its path, its bytes and what they lost.
    fn add_picture(
        &self,
        batch: &mut Batch,
        stem: &str,
        port: &Buffer,
        frame: &Frame,
    ) -> Result<(PathBuf, Vec<u8>, Losses)> {
        let encoded = |extension| {
            let name = format!("{stem}.{extension}");
            let path = self.out.join(&name);
            Format::for_output(&path, port)?
                .encode(&path, frame, port, None)
                .map(|encoded| (name, encoded))
        };
        let (name, (bytes, losses)) = encoded("png").or_else(|_| encoded("npy"))?;
        batch.add_in(&self.out, &name, &bytes)?;
        Ok((self.out.join(name), bytes, losses))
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
        writeln!(f, "wrote kernels and their manifests")?;
        let row = |k: &Kernels| [format!("  {}", k.folder.display()), text::list(&k.designs)];
        text::table(f, self.kernels.iter().map(row))?;
        writeln!(f, "ran {}", self.setup)?;
        writeln!(f, "  from  {}", self.input.display())?;
        self.outputs.iter().try_for_each(|file| writeln!(f, "  to    {}", file.display()))
    }
}
