//! From `--in` and `--out` to the files of one frame.

use std::path::{Path, PathBuf};

use stencl_codegen::Interface;
use stencl_manifest::{Bindings, Buffer, Role, Size};

use super::failure::{Failure, Result};
use super::options::{Pair, match_names};
use super::ports::{Frames, bind, for_files, named};
use super::report;
use crate::files::rctd::{self, Scan, Scoring};
use crate::files::video::PIPE;
use crate::files::{self, Batch, Destination, Format, Losses, White};

/// A file for each input port.
pub(super) struct Inputs<'a>(pub Vec<(&'a Buffer, &'a str)>);

/// What the files of the inputs hold.
pub(super) struct Read {
    pub frames: Frames,
    /// That of the design's frame.
    pub size: Size,
    /// That of the deepest picture.
    pub white: Option<White>,
    /// They are for the caller to tell, once nothing else can go wrong.
    pub losses: Losses,
    /// The way to the reference volumes of a RabbitCT scan, and its path.
    pub scoring: Option<(Scoring, PathBuf)>,
}

impl<'a> Inputs<'a> {
    pub(super) fn check(interface: &'a Interface, given: &'a [Pair]) -> Result<Self> {
        let ports = for_files(interface, Role::Input);
        let mut files = match_names("input", given, &ports, |port| &port.name)?;
        if files.iter().filter(|(_, path)| *path == PIPE).count() > 1 {
            return Err(Failure::usage("only one input can come from stdin"));
        }
        let is_given =
            |files: &[(&Buffer, &str)], port: &Buffer| files.iter().any(|(own, _)| *own == port);
        if let Some(&(port, path)) = files.iter().find(|(_, path)| rctd::is_named(Path::new(path)))
        {
            if !rctd::suits(&ports) || !rctd::PORTS.contains(&&*port.name) {
                return Err(Failure::usage(format!(
                    "a .rctd file holds `views` and `matrices`, and does not suit `{}`",
                    port.name
                )));
            }
            let other = ports
                .iter()
                .find(|own| rctd::PORTS.contains(&&*own.name) && !is_given(&files, own));
            files.extend(other.map(|&other| (other, path)));
        }
        match ports.iter().find(|port| !is_given(&files, port)) {
            Some(Buffer { name, .. }) => {
                Err(Failure::usage(format!("the input `{name}` needs --in {name}=FILE")))
            }
            None => Ok(Self(files)),
        }
    }

    /// Reads every file. `size` is the frame's, for a file that does not state its own.
    pub(super) fn read(
        &self,
        interface: &Interface,
        arguments: &Bindings<'_>,
        size: Option<Size>,
    ) -> Result<Read> {
        let (mut frames, mut losses, mut scoring) = (Frames::new(), Losses::new(), None);
        let mut white = None;
        for &(port, path) in &self.0 {
            if frames.iter().any(|(name, _)| *name == port.name) {
                continue;
            } else if rctd::is_named(Path::new(path)) {
                let Scan { views, matrices, scoring: own } = files::read_scan(Path::new(path))?;
                let is_meant =
                    |name: &str| self.0.iter().any(|own| (&*own.0.name, own.1) == (name, path));
                let both = rctd::PORTS
                    .into_iter()
                    .zip([views, matrices])
                    .filter(|(name, _)| is_meant(name));
                frames.extend(both.map(|(name, frame)| (name.to_owned(), frame)));
                scoring = Some((own, path.into()));
            } else {
                let (contents, lost) = files::read(Path::new(path), port, size)?;
                frames.push((port.name.clone(), contents.frame));
                white = white.max(contents.white);
                losses.extend(lost);
            }
        }
        let ports = for_files(interface, Role::Input).into_iter().cloned().collect::<Vec<_>>();
        let size = bind(arguments, &frames).bind(&ports, &interface.arguments)?.size;
        Ok(Read { frames, size, white, losses, scoring })
    }
}

/// The output ports that were given a file, at least one.
pub(super) fn output_files<'a>(
    interface: &'a Interface,
    given: &'a [Pair],
) -> Result<Vec<(&'a Buffer, &'a str)>> {
    let ports = for_files(interface, Role::Output);
    if given.is_empty() {
        let options = ports.iter().map(|port| format!("--out {}=FILE", port.name));
        return Err(Failure::usage(format!("name an output: {}", report::list(options))));
    }
    match_names("output", given, &ports, |port| &port.name)
}

/// A writable file for some of the output ports.
pub(super) struct Outputs(Vec<Output>);

struct Output {
    port: Buffer,
    format: Format,
    destination: Destination,
}

impl Outputs {
    pub(super) fn check(interface: &Interface, given: &[Pair]) -> Result<Self> {
        output_files(interface, given)?;
        Self::for_ports(&for_files(interface, Role::Output), given)
    }

    /// The same for some of `ports`.
    pub(super) fn for_ports(ports: &[&Buffer], given: &[Pair]) -> Result<Self> {
        let mut outputs: Vec<Output> = Vec::new();
        let kind =
            if ports.iter().all(|port| port.role == Role::Input) { "input" } else { "output" };
        for (port, path) in match_names(kind, given, ports, |port| &port.name)? {
            let (port, path) = (port.clone(), Path::new(path));
            let format = Format::for_output(path, &port).map_err(Failure::usage)?;
            let destination = Destination::check(path)?;
            if let Some(other) = outputs.iter().find(|o| o.destination.is_same_file(&destination)) {
                let (other, port, path) = (&other.port.name, &port.name, path.display());
                return Err(Failure::usage(format!("`{other}` and `{port}` both go to {path}")));
            }
            outputs.push(Output { port, format, destination });
        }
        Ok(Self(outputs))
    }

    /// Writes all of the files or none, and gives each port with its path. What was `lost` on the way
    /// in is told with what is lost on the way out.
    pub(super) fn write(
        &self,
        frames: &Frames,
        white: Option<White>,
        lost: Losses,
    ) -> Result<Vec<(String, PathBuf)>> {
        let paths = self.write_with(Batch::default(), frames, white, lost)?;
        Ok(self.0.iter().map(|output| output.port.name.clone()).zip(paths).collect())
    }

    /// The same after the files in `batch`, and gives all paths.
    pub(super) fn write_with(
        &self,
        mut batch: Batch,
        frames: &Frames,
        white: Option<White>,
        mut losses: Losses,
    ) -> Result<Vec<PathBuf>> {
        for Output { port, format, destination } in &self.0 {
            let (bytes, lost) =
                format.encode(destination.path(), named(frames, &port.name), port, white)?;
            batch.add(destination, &bytes)?;
            losses.extend(lost);
        }
        let paths = batch.commit()?;
        losses.iter().for_each(report::note);
        Ok(paths)
    }
}
