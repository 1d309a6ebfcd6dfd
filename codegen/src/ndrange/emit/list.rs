//! Compaction, by counts, a prefix sum and a scatter.
//!
//! The image of flags is cut into equal runs, one for each work-item in row order. One kernel counts
//! the flags of each work-group. In the next, a work-item starts at the sum of all counts before its
//! own, and copies the fields of its run's pixels to the list. Lists that share these kernels each have
//! their own work-groups, so that their waits for memory overlap.

use serde::Serialize;
use stencl_manifest::{Access, Buffer, Role, Shape, Target};

use crate::ir::{Extent, ImageId, ScalarType, StageId};
use crate::ndrange::context::Context;
use crate::ndrange::plan::Buffers;
use crate::ndrange::source::SourceFile;
use crate::opencl::parameters::Parameters;
use crate::opencl::{Names, comment, render};

/// Work-groups, and the items of each.
const GPU_GRID: [u32; 2] = [512, 128];
const CPU_GRID: [u32; 2] = [64, 1];

#[derive(Serialize)]
struct Plan {
    stages: Vec<String>,
    groups: u32,
    items: u32,
    /// The functions that give a word's flags, and the count of a work-item's.
    flags_of: String,
    count_of: String,
    counting: ListKernel,
    scattering: ListKernel,
}

#[derive(Serialize)]
struct ListKernel {
    name: String,
    #[serde(flatten)]
    parameters: Parameters,
    lists: Vec<List>,
    /// The flags and the counts of the list that a work-group is for.
    flags: String,
    counts: String,
}

/// One list's parameters. The kernel that counts has only the first two.
#[derive(Default, Serialize)]
struct List {
    flags: String,
    counts: String,
    fields: Vec<Field>,
    capacity: u32,
    /// Where the number of all that were found goes.
    found: String,
}

#[derive(Serialize)]
struct Field {
    image: String,
    /// Its layer, if it lies in a stack.
    layer: usize,
    list: String,
    channel: u32,
    channels: u32,
}

/// The variables of `list.cl.tera`, beside those of every template.
const TEMPLATE_WORDS: [&str; 8] =
    ["group", "kept", "own", "own_counts", "own_flags", "share", "slot", "sums"];

pub(super) fn write(
    context: &Context<'_>,
    ids: &[StageId],
    buffers: &Buffers<'_>,
    file: &mut SourceFile<'_>,
) {
    let (graph, first) = (context.graph, &context.graph[ids[0]]);
    let [groups, items] = if context.target == Target::Gpu { GPU_GRID } else { CPU_GRID };
    for &id in ids {
        let buffer = Buffer::new(&counts_of(context, id), ScalarType::U32, Role::Scratch);
        file.manifest.buffers.push(buffer.with_extent(Extent::table(groups, 1)));
    }
    let hint = format!("{}_{}", graph.name(), first.name);
    let [flags_of, count_of, count_name, scatter_name] = ["flags", "found", "count", "scatter"]
        .map(|role| file.names.fresh(&format!("{hint}_{role}")));
    let [counting, scattering] =
        [(count_name, false), (scatter_name, true)].map(|(name, scatters)| {
            let (mut parameters, mut scope) = (Parameters::default(), file.names.scope());
            TEMPLATE_WORDS.iter().for_each(|word| scope.reserve(word));
            let list = |&id| List::new(context, id, scatters, buffers, &mut parameters, &mut scope);
            let lists: Vec<_> = ids.iter().map(list).collect();
            let [flags, counts] = match &lists[..] {
                [only] => [&only.flags, &only.counts].map(String::clone),
                _ => ["own_flags", "own_counts"].map(String::from),
            };
            parameters.sizes();
            ListKernel { name, parameters, lists, flags, counts }
        });

    let shape = Shape::Groups { count: groups * ids.len() as u32, items };
    let launches =
        [&counting, &scattering].map(|kernel| kernel.parameters.launch(&kernel.name, shape));
    let stages = ids.iter().map(|&id| comment(&graph[id].name)).collect();
    let plan = Plan { stages, groups, items, flags_of, count_of, counting, scattering };
    file.add(render("ndrange/list.cl.tera", &plan), launches, first.extent);
}

/// The buffer of each work-group's count.
fn counts_of(context: &Context<'_>, id: StageId) -> String {
    let found = context.graph[id].results.last().expect("a list has a count");
    format!("{}.parts", context.graph[*found].name)
}

impl List {
    fn new(
        context: &Context<'_>,
        id: StageId,
        scatters: bool,
        buffers: &Buffers<'_>,
        parameters: &mut Parameters,
        scope: &mut Names<'_>,
    ) -> Self {
        let (graph, stage) = (context.graph, &context.graph[id]);
        let sources: Vec<_> = stage.sources().collect();
        let (&flags, images) = sources.split_last().expect("a list has a condition");
        let (&found, lists) = stage.results.split_last().expect("a list has a count");
        let access = if scatters { Access::Read } else { Access::Write };
        let counts =
            parameters.buffer(&counts_of(context, id), "counts", (ScalarType::U32, access), scope);
        let mut bind = |image: ImageId, access| {
            let hint = graph.placement(image, context.layout).buffer;
            parameters.buffer(
                buffers.placement(image).buffer,
                hint,
                (graph[image].ty, access),
                scope,
            )
        };
        let counting = Self { flags: bind(flags, Access::Read), counts, ..Self::default() };
        if !scatters {
            return counting;
        }
        let fields = images.iter().zip(lists).map(|(&image, &list)| Field {
            image: bind(image, Access::Read),
            layer: buffers.layer(image).unwrap_or(0),
            list: bind(list, Access::Write),
            channel: buffers.placement(list).channel,
            channels: buffers.placement(list).channels,
        });
        let (fields, capacity) = (fields.collect(), graph[lists[0]].extent.columns.at(1));
        Self { fields, capacity, found: bind(found, Access::Write), ..counting }
    }
}
