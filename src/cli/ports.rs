//! From `--in`, `--out` and `--arg` to a design's ports and arguments.

use std::path::{Path, PathBuf};

use stencl_codegen::Interface;
use stencl_manifest::{Bindings, Buffer, Frame, Role, Scalar};

use super::failure::{Failure, Result};
use super::options::{Pair, match_names};
use super::report;
use crate::files::{self, Batch, Destination, Format, Losses};

/// Frames with the names of their ports.
pub(super) type Frames = Vec<(String, Frame)>;

/// The ports that have `role`, in order.
pub(super) fn with_role(interface: &Interface, role: Role) -> Vec<&Buffer> {
    interface.ports.iter().filter(|port| port.role == role).collect()
}

#[derive(clap::Args)]
pub(super) struct ArgumentOptions {
    /// Give a run-time argument
    #[arg(long, value_name = "NAME=VALUE")]
    arg: Vec<Pair>,
}

impl ArgumentOptions {
    /// Bindings with no frames yet, and a value for each argument that needs one.
    pub(super) fn bind(&self, interface: &Interface) -> Result<Bindings<'static>> {
        let known: Vec<_> = interface.arguments.iter().collect();
        let mut bindings = Bindings::new();
        for (argument, text) in match_names("argument", &self.arg, &known, |known| &known.name)? {
            let value = Scalar::parse(argument.ty, text)
                .map_err(|error| Failure::usage(format!("--arg {}: {error}", argument.name)))?;
            bindings = bindings.argument(&argument.name, value);
        }
        bindings.bind_arguments(&interface.arguments)?;
        Ok(bindings)
    }
}

/// `arguments` together with `frames`.
pub(super) fn bind<'a>(arguments: &Bindings<'a>, frames: &'a Frames) -> Bindings<'a> {
    frames.iter().fold(arguments.clone(), |bindings, (port, frame)| bindings.input(port, frame))
}

/// A file for each input port.
pub(super) struct Inputs<'a>(pub Vec<(&'a Buffer, &'a str)>);

impl<'a> Inputs<'a> {
    pub(super) fn check(interface: &'a Interface, given: &'a [Pair]) -> Result<Self> {
        let ports = with_role(interface, Role::Input);
        let files = match_names("input", given, &ports, |port| &port.name)?;
        match ports.iter().find(|port| given.iter().all(|pair| pair.name != port.name)) {
            Some(Buffer { name, .. }) => {
                Err(Failure::usage(format!("the input `{name}` needs --in {name}=FILE")))
            }
            None => Ok(Self(files)),
        }
    }

    /// Reads every file. The losses are for the caller to tell, once nothing else can go wrong.
    pub(super) fn read(&self) -> Result<(Frames, Losses)> {
        let (mut frames, mut losses) = (Frames::new(), Losses::new());
        for (port, path) in &self.0 {
            let (frame, lost) = files::read(Path::new(path), port.element)?;
            frames.push((port.name.clone(), frame));
            losses.extend(lost);
        }
        let ports: Vec<_> = self.0.iter().map(|&(port, _)| port.clone()).collect();
        bind(&Bindings::new(), &frames).bind(&ports, &[])?;
        Ok((frames, losses))
    }
}

/// The output ports that were given a file, at least one.
pub(super) fn output_files<'a>(
    interface: &'a Interface,
    given: &'a [Pair],
) -> Result<Vec<(&'a Buffer, &'a str)>> {
    let ports = with_role(interface, Role::Output);
    if given.is_empty() {
        let options = ports.iter().map(|port| format!("--out {}=FILE", port.name));
        return Err(Failure::usage(format!("name an output: {}", report::list(options))));
    }
    match_names("output", given, &ports, |port| &port.name)
}

/// A writable file for some of the output ports.
pub(super) struct Outputs(Vec<Output>);

struct Output {
    port: String,
    format: Format,
    destination: Destination,
}

impl Outputs {
    pub(super) fn check(interface: &Interface, given: &[Pair]) -> Result<Self> {
        let mut outputs: Vec<Output> = Vec::new();
        for (port, path) in output_files(interface, given)? {
            let (port, path) = (port.name.clone(), Path::new(path));
            let format = Format::for_output(path).map_err(Failure::usage)?;
            let destination = Destination::check(path)?;
            if let Some(other) = outputs.iter().find(|o| o.destination.is_same_file(&destination)) {
                let (other, path) = (&other.port, path.display());
                return Err(Failure::usage(format!("`{other}` and `{port}` both go to {path}")));
            }
            outputs.push(Output { port, format, destination });
        }
        Ok(Self(outputs))
    }

    /// Writes all of the files or none, and gives each port with its path.
    pub(super) fn write(&self, frames: &Frames) -> Result<Vec<(String, PathBuf)>> {
        let (mut batch, mut losses) = (Batch::default(), Losses::new());
        for Output { port, format, destination } in &self.0 {
            let (_, frame) = frames.iter().find(|(name, _)| name == port).expect("it was checked");
            let (bytes, lost) = format.encode(destination.path(), frame)?;
            batch.add(destination, &bytes)?;
            losses.extend(lost);
        }
        let paths = batch.commit()?;
        losses.iter().for_each(report::note);
        Ok(self.0.iter().map(|output| output.port.clone()).zip(paths).collect())
    }
}
