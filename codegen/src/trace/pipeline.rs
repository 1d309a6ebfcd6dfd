//! The design that runs a pipeline's body to build a graph, and what the body may return.

use std::fmt::Display;
use std::mem::take;
use std::panic::Location;

use stencl_manifest::{Buffer, Values};

use super::build::{Building, Plane, run_body, with_pipeline};
use super::handles::{Source, UNSIZED};
use super::traced::for_each_tuple;
use super::{Arg, Channels, Complex, Either, Float, Image, List, Pixel, Ports, Primitive, Table};
use crate::host_stages::Origin;
use crate::ir::{HostSide, Port};
use crate::schedule::{Key, Settings};
use crate::{Design, Error, Host, HostStages, Parameter};

/// What a pipeline returns.
#[diagnostic::on_unimplemented(
    message = "a pipeline cannot return `{Self}`",
    note = "return an `Image`, a `Table`, a `List` or a reduction, a tuple or an array of them, or a `Result` of these"
)]
pub trait Outputs {
    /// Appends each port, in order.
    fn gather(self, ports: &mut Vec<Returned>) -> Result<(), Error>;
}

/// One output of a pipeline.
#[derive(Debug)]
pub enum Returned {
    Device { planes: Vec<Plane>, form: Form },
    Host(Host),
}

/// What the planes of an output are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// The last counts the entries.
    List,
    Complex,
}

impl<T: Float> Outputs for Complex<T> {
    fn gather(self, ports: &mut Vec<Returned>) -> Result<(), Error> {
        let planes = Image::from([self.0, self.1]).planes();
        ports.push(Returned::Device { planes, form: Form::Complex });
        Ok(())
    }
}

impl<T: Channels> Outputs for Image<T> {
    fn gather(self, ports: &mut Vec<Returned>) -> Result<(), Error> {
        ports.push(Returned::Device { planes: self.planes(), form: Form::Plain });
        Ok(())
    }
}

impl<T: Channels> Outputs for List<T> {
    fn gather(self, ports: &mut Vec<Returned>) -> Result<(), Error> {
        ports.push(Returned::Device { planes: self.0.planes("a `List`"), form: Form::List });
        Ok(())
    }
}

impl<T: Primitive> Outputs for Table<T> {
    fn gather(self, ports: &mut Vec<Returned>) -> Result<(), Error> {
        ports.push(Returned::Device { planes: vec![self.plane()], form: Form::Plain });
        Ok(())
    }
}

impl<T: Primitive> Outputs for Arg<T> {
    fn gather(self, ports: &mut Vec<Returned>) -> Result<(), Error> {
        let Some((Source::Table(id), storage)) = self.source() else {
            return Err(Error::design("an `Arg` that no stage has computed cannot be an output"));
        };
        ports.push(Returned::Device { planes: vec![Plane { id, storage }], form: Form::Plain });
        Ok(())
    }
}

impl<A: Outputs, B: Outputs> Outputs for Either<A, B> {
    fn gather(self, ports: &mut Vec<Returned>) -> Result<(), Error> {
        match self {
            Self::First(outputs) => outputs.gather(ports),
            Self::Second(outputs) => outputs.gather(ports),
        }
    }
}

impl<T: Outputs, const N: usize> Outputs for [T; N] {
    fn gather(self, ports: &mut Vec<Returned>) -> Result<(), Error> {
        self.into_iter().try_for_each(|outputs| outputs.gather(ports))
    }
}

/// A pipeline refuses its parameters with an `Err`.
impl<T: Outputs, E: Display> Outputs for Result<T, E> {
    fn gather(self, ports: &mut Vec<Returned>) -> Result<(), Error> {
        self.map_err(|refusal| Error::setting(refusal.to_string()))?.gather(ports)
    }
}

macro_rules! outputs_tuple {
    ($($T:ident $_unused:ident $index:tt)+) => {
        #[diagnostic::do_not_recommend]
        impl<$($T: Outputs),+> Outputs for ($($T,)+) {
            fn gather(self, ports: &mut Vec<Returned>) -> Result<(), Error> {
                $(self.$index.gather(ports)?;)+
                Ok(())
            }
        }
    };
}
for_each_tuple!(outputs_tuple);

/// A design parameter as a pipeline's signature declares it.
pub fn parameter<T: Display>(
    name: &'static str,
    ty: &'static str,
    default: Option<T>,
) -> Parameter {
    Parameter { name, ty, value: default.map(|value| value.to_string()) }
}

/// The design parameter that chooses the pixel type of the port `name`.
pub fn either<A: Pixel>(name: &'static str, ty: &'static str) -> Parameter {
    parameter(name, ty, Some(A::TYPE))
}

/// The design parameter that says whether the optional argument `name` is there.
pub fn optional(name: &'static str) -> Parameter {
    parameter(name, Parameter::OPTIONAL, Some("absent"))
}

/// The design of a `#[pipeline]`.
#[track_caller]
pub fn design<O: Outputs + 'static>(
    name: &'static str,
    summary: &str,
    parameters: Vec<Parameter>,
    keys: Vec<(&'static str, String)>,
    output_names: &'static [&'static str],
    body: fn(&Ports<'_>) -> Result<O, Error>,
) -> Design {
    let location = Location::caller();
    Design::new(name, summary, parameters, move |parameters, schedule| {
        if let Some(clash) = parameters.iter().find_map(|parameter| Key::named(parameter.name)) {
            let message = format!("`{}` is a schedule key; rename the parameter", clash.name);
            return Err(Error::at(location, message));
        }
        schedule.declared = declared_settings(&keys, location)?;

        let _building = Building::begin(schedule.watched);
        let mut outputs = Vec::new();
        // What is wrong with the signature or the result has no line in the body.
        let at_attribute = |error| match error {
            Error::Design(why) => Error::at(location, why),
            other => other,
        };
        let gathered = run_body(|| body(&Ports { parameters })?.gather(&mut outputs));
        let graph = with_pipeline(|pipeline| match pipeline.error.take() {
            Some(error) => Err(error),
            None => gathered.map(|()| take(&mut pipeline.graph)).map_err(at_attribute),
        })?;
        let names =
            name_outputs(output_names, outputs.len()).map_err(|why| Error::at(location, why))?;
        let (exports, feedback, samples) = with_pipeline(|own| {
            (take(&mut own.exports), take(&mut own.feedback), take(&mut own.samples))
        });
        let (mut ports, mut host) = (Vec::new(), HostStages::default());
        for (name, returned) in names.into_iter().zip(outputs).chain(exports) {
            match returned {
                Returned::Device { planes, form } => {
                    ports.push(port(name, planes, form).map_err(at_attribute)?)
                }
                Returned::Host(stage) => {
                    host.0.push((host_port(name, &stage).map_err(at_attribute)?, stage))
                }
            }
        }
        let host_side = HostSide { stages: host, feedback, samples };
        let graph = graph.finish(name, ports).and_then(|graph| graph.with_host_side(host_side));
        let graph = graph.map_err(at_attribute)?;
        match graph.ports().iter().find(|port| port.extent == UNSIZED) {
            Some(port) => Err(Error::at(
                location,
                format!(
                    "no stencil takes the table `{}`, so it has no size; give it one with `sized`",
                    port.name
                ),
            )),
            None => Ok(graph),
        }
    })
}

fn port(name: String, mut planes: Vec<Plane>, form: Form) -> Result<Port, Error> {
    let count = planes.pop_if(|_| form == Form::List).map(|count| count.id);
    let first = planes[0].storage;
    if planes.iter().any(|plane| (plane.storage.ty, plane.storage.point) != (first.ty, first.point))
    {
        let instead = "end each with the same `to(format)`, or return them one by one";
        return Err(Error::design(format!(
            "the channels of `{name}` are held differently; {instead}"
        )));
    }
    let images = planes.iter().map(|plane| plane.id).collect();
    let mut values = Values::new(None, first.point);
    values.complex = form == Form::Complex;
    Ok(Port { count, ..Port::new(&name, images, values) })
}

fn host_port(name: String, stage: &Host) -> Result<Buffer, Error> {
    let (Origin::Stage { shape, .. } | Origin::Steps { shape, .. }) = &*stage.0 else {
        return Err(Error::design(format!("`{name}` is a port already, so it cannot be returned")));
    };
    let mut port = Buffer::clone(shape);
    port.name = name;
    Ok(port)
}

fn name_outputs(given: &[&str], count: usize) -> Result<Vec<String>, String> {
    match (given.len(), count) {
        (0, 1) => Ok(vec!["dst".to_owned()]),
        (0, _) => Ok((0..count).map(|position| format!("dst{position}")).collect()),
        (named, _) if named == count => Ok(given.iter().map(ToString::to_string).collect()),
        (named, _) => Err(format!("`outputs` has {named} names, but the pipeline returns {count}")),
    }
}

/// The schedule keys of the attribute at `location`.
pub(super) fn declared_settings(
    keys: &[(&str, String)],
    location: &Location<'_>,
) -> Result<Settings, Error> {
    let mut settings = Settings::default();
    for (key, value) in keys {
        settings.set(key, value).map_err(|error| Error::at(location, error))?;
    }
    Ok(settings)
}
