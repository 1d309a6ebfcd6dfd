//! Gives each image in global memory a buffer. An intermediate reuses one that is no longer read.

use rustc_hash::FxHashMap;
use stencl_manifest::{Buffer, Manifest, Role};

use super::fusion::Fused;
use crate::ir::{Graph, ImageId};

pub(super) struct Buffers<'a> {
    graph: &'a Graph,
    /// For each intermediate, the first image in its buffer, which names it.
    owners: FxHashMap<ImageId, ImageId>,
}

impl<'a> Buffers<'a> {
    /// Adds the scratch buffers to a manifest that has the ports.
    pub(super) fn allocate(graph: &'a Graph, kernels: &[Fused], manifest: &mut Manifest) -> Self {
        let mut owners = FxHashMap::default();
        let mut free: Vec<ImageId> = Vec::new();
        for Fused { group, .. } in kernels {
            for &image in group.outputs.iter().filter(|&&image| !graph[image].is_output) {
                let info = &graph[image];
                let owner = match free.iter().position(|&owner| graph[owner].ty == info.ty) {
                    Some(position) => free.swap_remove(position),
                    None => {
                        manifest.buffers.push(Buffer::new(&info.name, info.ty, Role::Scratch));
                        image
                    }
                };
                owners.insert(image, owner);
            }
            let last_stage = group.stages.last().map(|member| &member.id);
            let finished =
                group.inputs.iter().filter(|&&image| graph[image].consumers.last() <= last_stage);
            free.extend(finished.filter_map(|image| owners.get(image)));
        }
        Self { graph, owners }
    }

    /// The manifest's name for the buffer that holds `image`.
    pub(super) fn name(&self, image: ImageId) -> &str {
        &self.graph[*self.owners.get(&image).unwrap_or(&image)].name
    }
}
