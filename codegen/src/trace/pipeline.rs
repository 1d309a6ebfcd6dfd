//! A pipeline's handles, and the design that runs its body to build a graph.

use std::cell::RefCell;
use std::fmt::Display;
use std::marker::PhantomData;
use std::panic::Location;
use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering};

use super::traced::for_each_tuple;
use super::{Pixel, Storage};
use crate::ir::{ArgumentId, GraphBuilder, ImageId};
use crate::schedule::{Key, Settings};
use crate::{Design, Error, Parameter};

thread_local! {
    /// The builds in progress: a pipeline's body is free to build another design.
    static PIPELINES: RefCell<Vec<Pipeline>> = const { RefCell::new(Vec::new()) };
}

pub(super) struct Pipeline {
    pub(super) graph: GraphBuilder,
    /// The first mistake.
    pub(super) error: Option<Error>,
    /// Tells this build's handles from those that another has left behind.
    build: u64,
}

pub(super) fn with_pipeline<R>(action: impl FnOnce(&mut Pipeline) -> R) -> R {
    let outside = "a stencil was called outside a pipeline; `name::native` calls it as plain Rust";
    PIPELINES.with_borrow_mut(|pipelines| action(pipelines.last_mut().expect(outside)))
}

/// Keeps a build on the stack until it is dropped, by a panic in the user's code too.
struct Building;

impl Building {
    fn begin() -> Self {
        static BUILDS: AtomicU64 = AtomicU64::new(0);
        let build = BUILDS.fetch_add(1, Ordering::Relaxed);
        let pipeline = Pipeline { graph: GraphBuilder::default(), error: None, build };
        PIPELINES.with_borrow_mut(|pipelines| pipelines.push(pipeline));
        Self
    }
}

impl Drop for Building {
    fn drop(&mut self) {
        PIPELINES.with_borrow_mut(Vec::pop);
    }
}

/// An image in a pipeline: an input port, or what a stencil gives. It holds no pixels.
#[derive(Clone, Copy, Debug)]
pub struct Image<T> {
    handle: Handle<ImageId, T>,
    pub(super) storage: Storage,
}

/// A scalar that the host gives at each launch, with no new compile.
#[derive(Clone, Copy, Debug)]
pub struct Arg<T>(Handle<ArgumentId, T>);

#[derive(Clone, Copy, Debug)]
struct Handle<Id, T> {
    id: Id,
    build: u64,
    ty: PhantomData<T>,
}

impl<Id, T> Handle<Id, T> {
    fn new(id: Id) -> Self {
        Self { id, build: with_pipeline(|pipeline| pipeline.build), ty: PhantomData }
    }

    fn id(self, kind: &str) -> Id {
        with_pipeline(|pipeline| {
            if pipeline.build != self.build {
                pipeline
                    .error
                    .get_or_insert(Error::design(format!("an `{kind}` of another build was used")));
            }
        });
        self.id
    }
}

impl<T> Image<T> {
    pub(super) fn new(id: ImageId, storage: Storage) -> Self {
        Self { handle: Handle::new(id), storage }
    }

    pub(super) fn id(self) -> ImageId {
        self.handle.id("Image")
    }
}

impl<T> Arg<T> {
    pub(super) fn id(self) -> ArgumentId {
        self.0.id("Arg")
    }
}

/// Makes a pipeline's arguments.
#[derive(Debug)]
pub struct Ports<'a> {
    parameters: &'a [Parameter],
}

impl Ports<'_> {
    /// An input port.
    pub fn input<T: Pixel>(&self, name: &str) -> Image<T> {
        Image::new(
            with_pipeline(|pipeline| pipeline.graph.input(name, T::TYPE)),
            Storage::of::<T>(),
        )
    }

    /// A run-time scalar.
    pub fn argument<T: Pixel>(&self, name: &str, default: Option<T>) -> Arg<T> {
        let default = default.map(Into::into);
        Arg(Handle::new(with_pipeline(|pipeline| pipeline.graph.argument(name, T::TYPE, default))))
    }

    /// The value of the design parameter at `position` among them.
    pub fn parameter<T: FromStr<Err: Display>>(&self, position: usize) -> Result<T, Error> {
        let Parameter { name, ty, value } = &self.parameters[position];
        let text = value.as_ref().ok_or_else(|| {
            Error::setting(format!("the design parameter `{name}` ({ty}) has no default; set it"))
        })?;
        text.parse()
            .map_err(|why| Error::setting(format!("`{name}` takes {ty}, not {text:?}: {why}")))
    }
}

/// What a pipeline returns.
#[diagnostic::on_unimplemented(
    message = "a pipeline cannot return `{Self}`",
    note = "return an `Image`, a tuple or an array of them, or a `Result` of these"
)]
pub trait Outputs {
    /// Appends the images, in order.
    fn gather(self, images: &mut Vec<ImageId>) -> Result<(), Error>;
}

impl<T: Pixel> Outputs for Image<T> {
    fn gather(self, images: &mut Vec<ImageId>) -> Result<(), Error> {
        images.push(self.id());
        Ok(())
    }
}

impl<T: Outputs, const N: usize> Outputs for [T; N] {
    fn gather(self, images: &mut Vec<ImageId>) -> Result<(), Error> {
        self.into_iter().try_for_each(|outputs| outputs.gather(images))
    }
}

/// A pipeline refuses its parameters with an `Err`.
impl<T: Outputs, E: Display> Outputs for Result<T, E> {
    fn gather(self, images: &mut Vec<ImageId>) -> Result<(), Error> {
        self.map_err(|refusal| Error::setting(refusal.to_string()))?.gather(images)
    }
}

macro_rules! outputs_tuple {
    ($($T:ident $_unused:ident $index:tt)+) => {
        #[diagnostic::do_not_recommend]
        impl<$($T: Outputs),+> Outputs for ($($T,)+) {
            fn gather(self, images: &mut Vec<ImageId>) -> Result<(), Error> {
                $(self.$index.gather(images)?;)+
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

        let _building = Building::begin();
        let mut images = Vec::new();
        body(&Ports { parameters })?.gather(&mut images)?;
        let graph = with_pipeline(|pipeline| match pipeline.error.take() {
            Some(error) => Err(error),
            None => Ok(std::mem::take(&mut pipeline.graph)),
        })?;
        let names =
            name_outputs(output_names, images.len()).map_err(|why| Error::at(location, why))?;
        graph.finish(name, &names.iter().map(String::as_str).zip(images).collect::<Vec<_>>())
    })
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
