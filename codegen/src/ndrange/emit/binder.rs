//! Names a kernel's parameters as they are needed.

use serde::Serialize;
use stencl_manifest::{self as manifest, Access, Parameter, Target};

use super::place::Place;
use crate::ir::{ArgumentId, Axis, Extent, ImageId, ScalarType};
use crate::ndrange::context::Context;
use crate::ndrange::plan::{Buffers, View};
use crate::ndrange::rewrites::is_row_alignment;
use crate::ndrange::source::{Helper, Helpers, SourceFile};
use crate::opencl::parameters::Parameters;
use crate::opencl::{Names, storage_type};

/// A run-time table, or an image that is read as one.
#[derive(Debug, Serialize)]
pub(super) struct Table {
    #[serde(skip)]
    pub(super) image: ImageId,
    ty: String,
    pub(super) pointer: String,
    /// The private array that holds it, if it has one entry.
    pub(super) copy: Option<String>,
    /// If many entries are read at constant indices, their number and a pointer that tells a compiler of the
    /// buffer's alignment, so that one load brings several entries.
    aligned: Option<(usize, String)>,
    /// For an image, its position among the elements of a pixel, and their number.
    #[serde(skip)]
    pub(super) channel: [u32; 2],
    /// For an image on a CPU, the elements of its buffer.
    #[serde(skip)]
    pub(super) length: Option<String>,
}

pub(super) struct Binder<'a> {
    context: &'a Context<'a>,
    /// What the kernel goes over.
    extent: Extent,
    manifest: &'a manifest::Manifest,
    buffers: &'a Buffers<'a>,
    helpers: &'a Helpers,
    pub(super) parameters: Parameters,
    pub(super) scope: Names<'a>,
}

impl Table {
    /// The name by which the stages reach it.
    pub(super) fn name(&self) -> String {
        let aligned = self.aligned.as_ref().map(|(_, pointer)| format!("{pointer}->at"));
        self.copy.clone().or(aligned).unwrap_or_else(|| self.pointer.clone())
    }

    /// The variables that it has beside its parameter.
    pub(super) fn variables(&self) -> impl Iterator<Item = &String> {
        self.copy.iter().chain(self.aligned.iter().map(|(_, pointer)| pointer))
    }
}

impl<'a> Binder<'a> {
    pub(super) fn new(
        context: &'a Context<'a>,
        extent: Extent,
        buffers: &'a Buffers<'a>,
        file: &'a SourceFile<'_>,
    ) -> Self {
        let (parameters, scope) = (Parameters::default(), file.names.scope());
        let (manifest, helpers) = (&*file.manifest, &file.helpers);
        Self { context, extent, manifest, buffers, helpers, parameters, scope }
    }

    pub(super) fn place(&mut self, image: ImageId, access: Access) -> Place {
        let Context { graph, layout, .. } = self.context;
        let (info, placement) = (&graph[image], self.buffers.placement(image));
        let own = graph.placement(image, *layout).buffer;
        let hint = &if self.buffers.layer(image).is_some() {
            format!("{}_stack", placement.buffer)
        } else {
            own.to_owned()
        };
        Place {
            pointer: self.parameters.buffer(
                placement.buffer,
                hint,
                (info.ty, access),
                &mut self.scope,
            ),
            channel: placement.channel,
            channels: placement.channels,
            presence: None,
            layer: self
                .buffers
                .layer(image)
                .map(|layer| layer.to_string())
                .or(info.extent.is_volume().then(|| "z".to_owned())),
            sides: None,
            resampling: None,
        }
    }

    pub(super) fn table(&mut self, image: ImageId) -> Table {
        let Place { pointer, channel, channels, .. } = self.place(image, Access::Read);
        let info = &self.context.graph[image];
        let is_scalar = info.extent == Extent::table(1, 1) && channels == 1;
        let copy = is_scalar.then(|| self.scope.fresh(&format!("{pointer}_value")));
        let is_gathered = info.extent.follows_frame() && self.context.target == Target::Cpu;
        let length = is_gathered.then(|| {
            let mut side = |axis, name| self.side(axis, info.extent, &format!("{pointer}_{name}"));
            let (width, height) = (side(Axis::X, "width"), side(Axis::Y, "height"));
            let layers = info.extent.is_volume().then(|| side(Axis::Z, "layers"));
            let more = layers.into_iter().chain((channels > 1).then(|| format!("{channels}u")));
            more.fold(format!("padded({width}) * {height}"), |all, next| format!("{all} * {next}"))
        });
        Table {
            length,
            image,
            ty: storage_type(info.ty, 1),
            pointer,
            copy,
            aligned: None,
            channel: [channel, channels],
        }
    }

    /// The same for a table of which a kernel reads many entries at constant indices.
    pub(super) fn aligned_table(&mut self, image: ImageId) -> Table {
        let table = self.table(image);
        let size = self.context.graph[image].extent.fixed().filter(|_| table.copy.is_none());
        let pointer = |size: manifest::Size| {
            (
                size.pixels() * table.channel[1] as usize,
                self.scope.fresh(&format!("{}_entries", table.pointer)),
            )
        };
        Table { aligned: size.map(pointer), ..table }
    }

    pub(super) fn source(&mut self, view: &View) -> Option<Place> {
        let place = view.is_loaded.then(|| self.place(view.image, Access::Read))?;
        let sides = view.resampling.map(|_| self.sides(view.image, &place));
        let place = Place { sides, resampling: view.resampling, ..place };
        Some(match view.layer {
            0 => place,
            layer => place.at_layer(layer, view.border.along(Axis::Z), self.helpers),
        })
    }

    /// Where an image is stored. One that is thinned has sides of its own.
    pub(super) fn destination(&mut self, image: ImageId) -> Place {
        let (place, graph) = (self.place(image, Access::Write), self.context.graph);
        let is_thinned = graph[image].extent != self.extent;
        Place { sides: is_thinned.then(|| self.sides(image, &place)), ..place }
    }

    fn sides(&mut self, image: ImageId, place: &Place) -> [String; 2] {
        let extent = self.context.graph[image].extent;
        self.helpers.need(Helper::Padded);
        [(Axis::X, "width"), (Axis::Y, "height")]
            .map(|(axis, name)| self.side(axis, extent, &format!("{}_{name}", place.pointer)))
    }

    /// A side of another image: a number if the size is baked in, and else a variable.
    pub(super) fn side(&mut self, axis: Axis, extent: Extent, hint: &str) -> String {
        match self.manifest.size {
            Some(frame) => axis.length(extent.at(frame)).to_string(),
            None => {
                let value = side_of(axis, extent);
                self.parameters.scalar(value, hint, ScalarType::I32, &mut self.scope)
            }
        }
    }

    /// For each of the graph's arguments, its variable if it is among those `read`.
    pub(super) fn arguments(&mut self, read: impl Iterator<Item = ArgumentId>) -> Vec<String> {
        let mut arguments = vec![String::new(); self.context.graph.arguments().len()];
        let graph = self.context.graph;
        read.filter(|&id| !is_row_alignment(graph, id))
            .for_each(|id| arguments[id.index()] = self.argument(id));
        arguments
    }

    fn argument(&mut self, id: ArgumentId) -> String {
        let (argument, extent) = (&self.context.graph[id], self.extent);
        let mut own_sides = [(Axis::X, "width"), (Axis::Y, "height")].into_iter();
        match own_sides.find(|&(axis, _)| argument.parameter == side_of(axis, extent)) {
            Some((_, name)) => name.to_owned(),
            None => {
                let value = argument.parameter.clone();
                self.parameters.scalar(value, &argument.name, argument.ty, &mut self.scope)
            }
        }
    }

    /// Takes the sizes as parameters, or else gives their definitions.
    pub(super) fn sizes(&mut self) -> Vec<String> {
        let Self { extent, manifest, .. } = *self;
        let names = &["width", "height", "pitch", "layers"][..3 + usize::from(extent.is_volume())];
        if let Some(frame) = manifest.size {
            let size = extent.at(frame);
            let values = [size.width, size.height, manifest.pitch_of(extent, frame), size.layers];
            return names.iter().zip(values).map(|(name, n)| format!("{name} = {n}")).collect();
        }
        let values = [Parameter::Width, Parameter::Height, Parameter::Pitch];
        let values = values.into_iter().chain([side_of(Axis::Z, extent)]);
        values.zip(names).for_each(|(value, name)| self.parameters.size(value, name));
        Vec::new()
    }
}

fn side_of(axis: Axis, extent: manifest::Extent) -> Parameter {
    Parameter::Side { axis, side: axis.side(extent) }
}
