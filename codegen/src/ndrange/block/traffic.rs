//! What a stage of a block stores to global memory, and what it calls from there into the cache.

use std::cmp::Reverse;

use serde::Serialize;
use stencl_manifest::Target;

use super::Planner;
use super::ring::fills_lines;
use crate::ir::ScalarType;
use crate::ndrange::group::{Member, is_sink};
use crate::ndrange::kernel::{Computation, Kernel};
use crate::ndrange::place::Place;
use crate::opencl::{Names, offset, storage_type};

const CACHE_LINE: u32 = 64;

/// A vector of an image that leaves the kernel.
#[derive(Serialize)]
pub(super) struct Store {
    ty: String,
    address: String,
    value: String,
    pub(super) streams: bool,
}

/// A row of each channel of an output. A compiler interleaves those in a loop over pixels with half
/// the instructions that it finds for shuffles of vectors.
#[derive(Serialize)]
pub(super) struct Weave {
    name: String,
    ty: String,
    vector_type: String,
    channels: u32,
    /// The output's parameter, and the address of its row `y`.
    #[serde(skip)]
    pointer: String,
    line: String,
    #[serde(skip)]
    element: ScalarType,
}

impl Planner<'_> {
    pub(super) fn weaves(&self, member: &Member, names: &mut Names<'_>) -> Vec<Weave> {
        let graph = self.kernel.context.graph;
        let stores = self.kernel.stores(member).into_iter().filter(|(place, _)| place.channels > 1);
        let weaves = stores.map(|(place, results)| {
            let ty = graph[graph[member.id].results[results[0]]].ty;
            Weave {
                name: names.fresh(&format!("{}_channels", place.pointer)),
                ty: storage_type(ty, 1),
                vector_type: storage_type(ty, self.lanes),
                channels: place.channels,
                pointer: place.pointer.clone(),
                line: place.line("y"),
                element: ty,
            }
        });
        weaves.collect()
    }

    /// Memory would be idle while rows are computed. So the maps take turns to call in the next
    /// row of a view each, and each calls in the rows that it is about to weave.
    pub(super) fn prefetches(&self, member: &Member, weaves: &[Weave]) -> Vec<String> {
        let Kernel { context, fused, signature, .. } = self.kernel;
        if context.target != Target::Cpu || self.lanes == 1 {
            return Vec::new();
        }
        let maps = fused.group.stages.iter().filter(|own| !is_sink(&context.graph[own.id]));
        let mut maps: Vec<_> = maps.map(|own| own.id).collect();
        maps.sort_by_cached_key(|&id| Reverse(context.usual_body(id).operation_count()));
        let lines = |line: String, channels: u32, ty: ScalarType| {
            let starts = (0..self.vector * channels).step_by(CACHE_LINE as usize / ty.bytes());
            let first = Place::elements("x0 + i", channels);
            starts.map(move |start| format!("{line} + {}", offset(&first, start)))
        };
        let loaded =
            fused.group.views.iter().zip(&signature.sources).filter_map(|(view, source)| {
                let source =
                    source.as_ref().filter(|own| own.resampling.is_none() && own.channel == 0)?;
                let row = format!("min({}, height - 1)", offset("t", view.halo.down + 1));
                Some(lines(source.line(&row), source.channels, context.graph[view.image].ty))
            });
        let own = loaded.zip(maps.iter().cycle()).filter(|(_, id)| **id == member.id);
        let woven =
            weaves.iter().flat_map(|own| lines(own.line.clone(), own.channels, own.element));
        own.flat_map(|(lines, _)| lines).chain(woven).collect()
    }

    pub(super) fn stores(
        &self,
        member: &Member,
        computation: &Computation,
        weaves: &[Weave],
    ) -> Vec<Store> {
        let graph = self.kernel.context.graph;
        let (mut stores, buffers) = (Vec::new(), self.kernel.stores(member));
        for vector in computation.results.chunk_by(|a, b| a.shift == b.shift) {
            let column = offset("i", vector[0].shift);
            for (place, results) in &buffers {
                let weave = weaves.iter().find(|weave| weave.pointer == place.pointer);
                stores.extend(results.iter().enumerate().map(|(channel, &result)| {
                    let (ty, value) = (&vector[result].ty, vector[result].value.clone());
                    let (ty, row) = match weave {
                        Some(weave) => (ty.clone(), format!("{}[{channel}]", weave.name)),
                        None => (format!("__global {ty}"), format!("{} + x0", place.line("y"))),
                    };
                    let image = graph[member.id].results[result];
                    let streams = weave.is_none() && fills_lines(self.kernel, graph[image].ty);
                    Store { ty, address: format!("{row} + {column}"), value, streams }
                }));
            }
        }
        stores
    }
}
