//! Compaction, by counts, a prefix sum and a scatter.
//!
//! The image of flags is cut into equal runs, one for each work-item in row order. One kernel counts
//! the flags of each work-group. In the next, a work-item starts at the sum of all counts before its
//! own, and copies the fields of its run's pixels to the list.

use serde::Serialize;
use stencl_manifest::{Access, Buffer, Role, Shape, Target};

use super::buffers::Buffers;
use super::parameters::Parameters;
use super::{Context, Output};
use crate::ir::{Extent, ImageId, ScalarType, StageId};
use crate::opencl::{Names, comment, render};

/// The flags that are read at once. Rows are padded to a multiple of it.
pub(super) const WORD: u32 = 8;

/// Work-groups, and the items of each.
const GPU_GRID: [u32; 2] = [512, 128];
const CPU_GRID: [u32; 2] = [64, 1];

#[derive(Serialize)]
struct Plan {
    stage: String,
    groups: u32,
    items: u32,
    capacity: u32,
    /// The functions that give a word's flags, and the count of a work-item's.
    flags_of: String,
    count_of: String,
    counting: Kernel,
    scattering: Kernel,
    fields: Vec<Field>,
    /// Where the number of all that were found goes.
    found: String,
}

#[derive(Serialize)]
struct Kernel {
    name: String,
    #[serde(flatten)]
    parameters: Parameters,
    flags: String,
    counts: String,
}

#[derive(Serialize)]
struct Field {
    image: String,
    list: String,
    channel: u32,
    channels: u32,
}

/// The variables of `list.cl.tera`, beside those of every template.
const TEMPLATE_WORDS: [&str; 3] = ["kept", "share", "slot"];

pub(super) fn write(
    context: &Context<'_>,
    id: StageId,
    buffers: &Buffers<'_>,
    output: &mut Output<'_>,
) {
    let (graph, stage) = (context.graph, &context.graph[id]);
    let [groups, items] = if context.target == Target::Gpu { GPU_GRID } else { CPU_GRID };
    let sources: Vec<_> = stage.sources().collect();
    let (&flags, images) = sources.split_last().expect("a list has a condition");
    let (&found, lists) = stage.results.split_last().expect("a list has a count");
    let counts = format!("{}.parts", graph[found].name);
    let buffer = Buffer::new(&counts, ScalarType::U32, Role::Scratch);
    output.manifest.buffers.push(buffer.with_extent(Extent::table(groups, 1)));

    let hint = format!("{}_{}", graph.name(), stage.name);
    let [flags_of, count_of, count_name, scatter_name] = ["flags", "found", "count", "scatter"]
        .map(|role| output.names.fresh(&format!("{hint}_{role}")));
    let bind = |image: ImageId, access, parameters: &mut Parameters, scope: &mut Names<'_>| {
        let hint = graph.placement(image, context.layout).buffer;
        parameters.buffer(buffers.placement(image).buffer, hint, (graph[image].ty, access), scope)
    };
    let kernel = |name, access| {
        let (mut parameters, mut scope) = (Parameters::default(), output.names.scope());
        TEMPLATE_WORDS.iter().for_each(|word| scope.reserve(word));
        let flags = bind(flags, Access::Read, &mut parameters, &mut scope);
        let counts = parameters.buffer(&counts, "counts", (ScalarType::U32, access), &mut scope);
        (Kernel { name, parameters, flags, counts }, scope)
    };
    let (mut counting, _) = kernel(count_name, Access::Write);
    let (mut scattering, mut scope) = kernel(scatter_name, Access::Read);
    let parameters = &mut scattering.parameters;
    let fields = images.iter().zip(lists).map(|(&image, &list)| Field {
        image: bind(image, Access::Read, parameters, &mut scope),
        list: bind(list, Access::Write, parameters, &mut scope),
        channel: buffers.placement(list).channel,
        channels: buffers.placement(list).channels,
    });
    let fields = fields.collect();
    let found = bind(found, Access::Write, parameters, &mut scope);
    parameters.sizes();
    counting.parameters.sizes();

    let shape = Shape::Groups { count: groups, items };
    let launches = [&counting, &scattering].map(|own| own.parameters.launch(&own.name, shape));
    let plan = Plan {
        stage: comment(&stage.name),
        groups,
        items,
        capacity: graph[lists[0]].extent.columns.at(1),
        flags_of,
        count_of,
        counting,
        scattering,
        fields,
        found,
    };
    output.add(render("ndrange/list.cl.tera", &plan), launches, stage.extent);
}
