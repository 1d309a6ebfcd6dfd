//! From `--in`, `--out` and `--arg` to a design's ports and arguments.

use std::path::{Path, PathBuf};

use stencl_codegen::{Design, Interface, MadeUp, Parameter};
use stencl_manifest::{Argument, Axis, Bindings, Buffer, Frame, Role, Scalar, ScalarType, Size};

use super::failure::{Failure, Result};
use super::options::{Pair, match_names};
use super::report;
use crate::files::rctd::{self, Scan, Scoring};
use crate::files::{self, Batch, Destination, Format, Losses, fixed};

/// Frames with the names of their ports.
pub(super) type Frames = Vec<(String, Frame)>;

/// The ports that have `role`, in order.
pub(super) fn with_role(interface: &Interface, role: Role) -> Vec<&Buffer> {
    interface.ports.iter().filter(|port| port.role == role).collect()
}

/// The ports of `role` that can have a file: the host's first, and none that only a next frame takes.
pub(super) fn for_files(interface: &Interface, role: Role) -> Vec<&Buffer> {
    let ports = interface.host.outputs().chain(&interface.ports).filter(|port| port.role == role);
    ports.filter(|port| !interface.feedback.iter().any(|feedback| feedback.has(port))).collect()
}

/// The frame of `port`, which is among `frames`.
pub(super) fn named<'a>(
    frames: impl IntoIterator<Item = &'a (String, Frame)>,
    port: &str,
) -> &'a Frame {
    &frames.into_iter().find(|(name, _)| name == port).expect("the ports were checked").1
}

#[derive(clap::Args)]
pub(super) struct ArgumentOptions {
    /// Give a run-time argument
    #[arg(long, value_name = "NAME=VALUE")]
    arg: Vec<Pair>,
}

impl ArgumentOptions {
    /// The settings that bring in the optional arguments that are given here.
    pub(super) fn implied(&self, design: &Design) -> Vec<Pair> {
        let optional = design.parameters().iter().filter(|own| own.ty == Parameter::OPTIONAL);
        let given = optional.filter(|own| self.arg.iter().any(|pair| pair.name == own.name));
        given.map(|own| Pair { name: own.name.to_owned(), value: "given".to_owned() }).collect()
    }

    pub(super) fn pairs(&self) -> &[Pair] {
        &self.arg
    }

    /// `design` with those settings.
    pub(super) fn fit(&self, design: Design) -> Result<Design> {
        Ok(self
            .implied(&design)
            .iter()
            .try_fold(design, |own, pair| own.set(&pair.name, &pair.value))?)
    }

    /// Bindings with no frames yet, and a value for each argument that needs one.
    pub(super) fn bind(&self, interface: &Interface) -> Result<Bindings<'static>> {
        let bindings = self.partial(interface)?;
        bindings.bind_arguments(&interface.arguments)?;
        Ok(bindings)
    }

    /// The same where made-up inputs may bring the others.
    pub(super) fn partial(&self, interface: &Interface) -> Result<Bindings<'static>> {
        let given = self.given(interface)?.into_iter();
        Ok(given.fold(Bindings::new(), |all, (name, value)| all.argument(name, value)))
    }

    /// A frame for each input, for a design's frame of `size`.
    pub(super) fn made_up(&self, interface: &Interface, size: Size, seed: u64) -> Result<MadeUp> {
        Ok(interface.made_up(&self.partial(interface)?, (size, seed), |_| true)?)
    }

    /// The arguments on the command line, with their values.
    pub(super) fn given<'a>(&'a self, interface: &'a Interface) -> Result<Vec<(&'a str, Scalar)>> {
        let known: Vec<_> = interface.arguments.iter().collect();
        let mut given = Vec::new();
        for (argument, text) in match_names("argument", &self.arg, &known, |known| &known.name)? {
            let value = parse_argument(argument, text)
                .map_err(|error| Failure::usage(format!("--arg {}: {error}", argument.name)))?;
            given.push((argument.name.as_str(), value));
        }
        Ok(given)
    }
}

/// A fixed-point argument is written as the number that it stands for.
fn parse_argument(argument: &Argument, text: &str) -> Result<Scalar> {
    let &Argument { ref name, ty, values, .. } = argument;
    let Some(point) = values.point else { return Scalar::parse(ty, text).map_err(Failure::usage) };
    let given = Scalar::parse(ScalarType::F64, text).map_err(Failure::usage)?.to_f64();
    let steps = fixed::nearest(given, ty, values);
    let nearest = fixed::number(steps, values);
    if given.is_nan() || (nearest - given).abs() > 2f64.powi(-point - 1) {
        return Err(Failure::usage(format!(
            "{given} is beyond its format, which ends at {nearest}"
        )));
    }
    if nearest != given {
        report::note(format!("`{name}` was rounded to {nearest}"));
    }
    Ok(steps)
}

/// Refuses a size with layers for a design that has none, and sides that differ where they cannot.
pub(super) fn check_size(interface: &Interface, size: Size) -> Result {
    if size.layers > 1 && !has_layers(interface) {
        return Err(Failure::usage(format!(
            "a size of {size} has layers, and the design has none"
        )));
    }
    match Argument::nearest_size(&interface.arguments, size) {
        nearest if nearest == size => Ok(()),
        nearest => Err(Failure::usage(format!(
            "the design's frame must have equal sides, such as {nearest}, and not {size}"
        ))),
    }
}

pub(super) fn has_layers(interface: &Interface) -> bool {
    interface.ports.iter().any(|port| port.extent.is_volume() && port.extent.follows_frame())
        || interface.arguments.iter().any(|argument| argument.sides.contains(&Axis::Z))
}

/// Whether the design has lengths of its own, as one with a gather, a contraction or a scatter mostly does.
pub(super) fn has_lengths(interface: &Interface) -> bool {
    interface.ports.iter().any(|port| port.extent.is_array())
        || interface.arguments.iter().any(|argument| !argument.sides.is_empty())
}

/// The fewest bytes that a run with these arguments must read, and write.
pub(super) fn bytes(interface: &Interface, given: &Bindings<'_>, size: Size) -> Result<[usize; 2]> {
    let arguments = given.bind_arguments(&interface.arguments)?;
    Ok([Role::Input, Role::Output].map(|role| {
        let ports = with_role(interface, role).into_iter().filter(|port| port.count.is_none());
        ports.map(|port| port.bytes(size, &arguments)).sum()
    }))
}

/// Passes on what the design has against these arguments.
pub(super) fn warn(design: &Design, arguments: &Bindings<'_>, size: Size) -> Result {
    design.warnings(arguments, size)?.iter().for_each(|warning| report::say("warning", warning));
    Ok(())
}

/// `arguments` together with `frames`.
pub(super) fn bind<'a>(arguments: &Bindings<'a>, frames: &'a Frames) -> Bindings<'a> {
    frames.iter().fold(arguments.clone(), |bindings, (port, frame)| bindings.input(port, frame))
}

/// A file for each input port.
pub(super) struct Inputs<'a>(pub Vec<(&'a Buffer, &'a str)>);

/// What the files of the inputs hold.
pub(super) struct Read {
    pub frames: Frames,
    /// That of the design's frame.
    pub size: Size,
    /// They are for the caller to tell, once nothing else can go wrong.
    pub losses: Losses,
    /// The way to the reference volumes of a RabbitCT scan, and its path.
    pub scoring: Option<(Scoring, PathBuf)>,
}

impl<'a> Inputs<'a> {
    pub(super) fn check(interface: &'a Interface, given: &'a [Pair]) -> Result<Self> {
        let ports = for_files(interface, Role::Input);
        let mut files = match_names("input", given, &ports, |port| &port.name)?;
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
                let (frame, lost) = files::read(Path::new(path), port, size)?;
                frames.push((port.name.clone(), frame));
                losses.extend(lost);
            }
        }
        let ports = for_files(interface, Role::Input).into_iter().cloned().collect::<Vec<_>>();
        let size = bind(arguments, &frames).bind(&ports, &interface.arguments)?.size;
        Ok(Read { frames, size, losses, scoring })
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

    /// Writes all of the files or none, and gives each port with its path.
    pub(super) fn write(
        &self,
        frame: impl FnMut(&str) -> Result<Frame>,
    ) -> Result<Vec<(String, PathBuf)>> {
        let paths = self.write_with(Batch::default(), frame)?;
        Ok(self.0.iter().map(|output| output.port.name.clone()).zip(paths).collect())
    }

    /// The same after the files in `batch`, and gives all paths.
    pub(super) fn write_with(
        &self,
        mut batch: Batch,
        mut frame: impl FnMut(&str) -> Result<Frame>,
    ) -> Result<Vec<PathBuf>> {
        let mut losses = Losses::new();
        for Output { port, format, destination } in &self.0 {
            let (bytes, lost) = format.encode(destination.path(), &frame(&port.name)?, port)?;
            batch.add(destination, &bytes)?;
            losses.extend(lost);
        }
        let paths = batch.commit()?;
        losses.iter().for_each(report::note);
        Ok(paths)
    }
}
