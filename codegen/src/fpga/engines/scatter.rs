//! The kernels of a scatter: one that sorts, and for each compute unit a chain that updates its tiles.

use serde::Serialize;
use stencl_manifest::{Access, Axis, Target};

use super::COMMON;
use crate::engine_source::{Draft, Site, elements, numbered, result_types, term_inputs};
use crate::fpga::Source;
use crate::fpga::fifos::Link;
use crate::fpga::function::{Body, Function, Linkage, Role, Variable};
use crate::fpga::helpers::Packing;
use crate::ir::{Field, ScalarType, Scatter};
use crate::opencl::{render_part, storage_type, values};
use crate::stream::{ScatterTiles, WORD};

const SORT: &str = "engines/fpga_sort.cl.tera";
const PREPARE: &str = "engines/fpga_prepare.cl.tera";
const SMALL: &str = "engines/fpga_small.cl.tera";
const LARGE: &str = "engines/fpga_large.cl.tera";
const ACCUMULATE: &str = "engines/fpga_accumulate.cl.tera";
const REGION: &str = "engines/fpga_region.cl.tera";

/// What all the templates of a scatter know.
#[derive(Serialize)]
struct Form<'a> {
    #[serde(flatten)]
    tiles: &'a ScatterTiles,
    steps: u32,
    distance: u32,
    planes: u32,
    held: u32,
    chunk: u32,
    most_tiles: u32,
    /// Whether the chain is one kernel with a dataflow region, which takes a chunk of pieces at a time.
    is_region: bool,
    sum_types: Vec<String>,
    weights: Option<WeightTypes>,
}

#[derive(Serialize)]
struct WeightTypes {
    channels: u32,
    element: String,
    entry: String,
    /// The weights of one step.
    vector: String,
    /// The entries in a word of the cache.
    per_word: u32,
    /// The large engine reads two steps' weights at a time, as so many vectors of so many elements.
    parts: u32,
    part_lanes: u32,
    part: String,
}

/// The FIFOs of a compute unit. Each engine has one of orders and one of weights.
struct Links {
    pieces: Link,
    engines: Vec<[Link; 2]>,
}

/// Writes the functions of one scatter.
struct Writer<'a, 'b> {
    source: &'a mut Source<'b>,
    site: &'a Site<'a>,
    scatter: &'a Scatter,
    form: Form<'a>,
}

impl Source<'_> {
    pub(super) fn add_scatter(&mut self, site: &Site<'_>, scatter: &Scatter, tiles: &ScatterTiles) {
        let (graph, options) = (site.graph, &self.plan.options);
        let channels = scatter.table().len() as u32;
        let weights = scatter.table().first().map(|&first| {
            let (spelled, part_lanes) = (
                |lanes| storage_type(graph[first].ty, lanes),
                WORD.min(2 * tiles.lanes * channels),
            );
            WeightTypes {
                channels,
                element: spelled(1),
                entry: spelled(channels),
                vector: spelled(tiles.lanes * channels),
                per_word: WORD / channels,
                parts: 2 * tiles.lanes * channels / part_lanes,
                part_lanes,
                part: spelled(part_lanes),
            }
        });
        let form = Form {
            tiles,
            steps: tiles.steps(),
            distance: ScatterTiles::DISTANCE,
            planes: ScatterTiles::PLANES,
            held: ScatterTiles::HELD,
            chunk: ScatterTiles::CHUNK,
            most_tiles: tiles.tile.iter().map(|&side| options.max_width.div_ceil(side)).product(),
            is_region: options.target == Target::Vitis,
            sum_types: result_types(&scatter.term),
            weights,
        };
        let units = options.compute_units;
        let mut writer = Writer { source: self, site, scatter, form };
        writer.sort();
        (0..units).for_each(|unit| writer.chain(unit));
    }
}

impl<'a> Writer<'a, '_> {
    fn draft(&self, links: Option<&Links>) -> Draft<'a> {
        let all =
            links.iter().flat_map(|links| links.engines.iter().flatten().chain([&links.pieces]));
        let taken: Vec<_> = all.flat_map(Link::names).collect();
        self.site
            .draft(&[SORT, PREPARE, SMALL, LARGE, ACCUMULATE, REGION, COMMON[0], COMMON[1]], &taken)
    }

    fn frame(&self, draft: &mut Draft<'_>) {
        draft.sides(self.site.graph[self.site.stage].extent, &["width", "height"]);
    }

    /// Adds the sides of the weights, and gives the variable of their oversampling.
    fn table(&self, draft: &mut Draft<'_>) -> Option<String> {
        let weights = self.scatter.weights.as_ref()?;
        draft.sides(
            self.site.graph[weights.table[0]].extent,
            &["table_width", "table_height", "table_layers"],
        );
        Some(draft.argument(weights.oversample))
    }

    fn sort(&mut self) {
        let (graph, scatter, mut draft) = (self.site.graph, self.scatter, self.draft(None));
        self.frame(&mut draft);
        let oversample = self.table(&mut draft);
        let prelude = draft.prelude(
            &scatter.prelude,
            "at",
            &elements("word", Field::COUNT + scatter.words()),
        );
        let count =
            draft.plane(*graph[self.site.stage].results.last().expect("it counts"), Access::Write);
        draft.scratch("placed", "uint16", Access::Update);
        draft.scratch("order", "uint", Access::Update);
        draft.scratch("entries", "uint", Access::Write);
        draft.scratch("ranges", "uint2", Access::Write);
        draft.side(graph[scatter.prelude.records[0]].extent, Axis::X, "items");
        let table = self.form.weights.as_ref().map(|types| {
            draft.scratch("unfolded", &types.entry, Access::Write);
            draft.vectors(scatter.table()[0], types.channels, Access::Read)
        });
        let head = (
            "sort_items",
            "Works out each item, and sorts them by tile and then by plane.",
            Linkage::Kernel,
        );
        let kernel = self.source.engine_function(
            head,
            SORT,
            draft,
            &self.form,
            values!(prelude, count, table, oversample),
        );
        self.source.functions.push(kernel);
    }

    fn links(&mut self, unit: u32) -> Links {
        let ([few, many], source) = (ScatterTiles::DEPTHS, &mut *self.source);
        let mut link = |hint: &str, note, (ty, lanes), depth| {
            source.named_link(&source.of_unit(hint, unit), note, Packing::new(ty, lanes), depth)
        };
        let pieces = link(
            "pieces",
            "Each item's part of a tile, and the end of each tile.",
            (ScalarType::U32, WORD),
            few,
        );
        let weights = self.scatter.table().first().map(|&first| {
            (self.site.graph[first].ty, self.form.tiles.lanes * self.scatter.table().len() as u32)
        });
        let engines = weights
            .into_iter()
            .flat_map(|weights| [("small", weights), ("large", weights)])
            .map(|(engine, weights)| {
                [
                    link(
                        &format!("{engine}_orders"),
                        "Which weights a piece needs.",
                        (ScalarType::I32, 8),
                        few,
                    ),
                    link(&format!("{engine}_weights"), "The weights of each step.", weights, many),
                ]
            });
        Links { pieces, engines: engines.collect() }
    }

    fn chain(&mut self, unit: u32) {
        let links = self.links(unit);
        let mut parts: Vec<_> =
            (0..links.engines.len()).map(|at| self.engine(&links, at, unit)).collect();
        parts.push(self.accumulate(&links, unit));
        let region = self.form.is_region.then(|| self.region(&links, &parts, unit));

        let mut draft = self.draft(Some(&links));
        self.frame(&mut draft);
        let oversample = self.table(&mut draft);
        [("placed", "uint16"), ("entries", "uint"), ("ranges", "uint2")]
            .into_iter()
            .for_each(|(name, ty)| draft.scratch(name, ty, Access::Read));
        let call = region.as_ref().map(|region| {
            let passed = region.parameters.iter().map(|own| match &own.value {
                Some(value) => draft.parameters.declared(value.clone(), own.c_type(), &own.name),
                None => own.name.clone(),
            });
            format!("{}({});", region.name, passed.collect::<Vec<_>>().join(", "))
        });
        let orders = links.engines.iter().map(|[orders, _]| orders);
        let (pieces, engines): (_, Vec<_>) =
            (links.pieces.ends("item"), orders.map(|own| own.ends("order")).collect());
        let note = "Cuts each tile's items into pieces, and chooses the engine of each.";
        let head = (
            &*self.source.of_unit(if region.is_some() { "scatter" } else { "prepare" }, unit),
            note,
            Linkage::Kernel,
        );
        let prepare = self.source.engine_function(
            head,
            PREPARE,
            draft,
            &self.form,
            values!(pieces, engines, call, oversample, unit),
        );
        match region {
            Some(region) => {
                self.source.functions.extend(parts.into_iter().chain([region, prepare]))
            }
            None => self.source.functions.extend([prepare].into_iter().chain(parts)),
        }
    }

    fn linkage(&self) -> Linkage {
        if self.form.is_region { Linkage::Helper } else { Linkage::Kernel }
    }

    /// The small engine, or at 1 the large.
    fn engine(&mut self, links: &Links, at: usize, unit: u32) -> Function {
        let ([orders, weights], mut draft) = (&links.engines[at], self.draft(Some(links)));
        let types = self.form.weights.as_ref().expect("only weights need an engine");
        let table = (at == 0).then(|| draft.vectors(self.scatter.table()[0], WORD, Access::Read));
        if table.is_none() {
            draft.scratch("unfolded", &types.part, Access::Read);
        }
        let oversample = self.table(&mut draft);
        let (hint, note, template) = [
            (
                "small_engine",
                "Gives weights from a cache of one plane, of which each lane has a copy.",
                SMALL,
            ),
            ("large_engine", "Gives weights straight from memory, a run for each row.", LARGE),
        ][at];
        let mut arrays = vec![array("const int8", orders), array(&types.vector, weights)];
        arrays.extend(
            table
                .as_ref()
                .map(|_| ram(&format!("{}{WORD}", types.element), "cache", self.form.tiles.lanes)),
        );
        let (orders, weights) = (orders.ends("order"), weights.ends("weights"));
        let head = (&*self.source.of_unit(hint, unit), note, self.linkage());
        let mut function = self.source.engine_function(
            head,
            template,
            draft,
            &self.form,
            values!(orders, weights, table, oversample),
        );
        function.parameters.extend(arrays.into_iter().filter(|_| self.form.is_region));
        function
    }

    fn accumulate(&mut self, links: &Links, unit: u32) -> Function {
        let (scatter, mut draft) = (self.scatter, self.draft(Some(links)));
        let results = &self.site.graph[self.site.stage].results;
        let sums = draft.planes(&results[..results.len() - 1], Access::Write);
        self.frame(&mut draft);
        let channels = scatter.table().len();
        let totals = numbered("total", sums.len(), |at| at.to_string());
        let inputs = term_inputs(
            scatter,
            numbered("weight[", channels, |at| format!("{channels} * offset + {at}]")),
            &totals,
        );
        let add = draft.block(
            &scatter.term.accumulating(inputs.len() - totals.len(), false),
            &inputs,
            &totals,
        );

        let mut arrays = vec![array("const uint16", &links.pieces)];
        let vector = self
            .form
            .weights
            .as_ref()
            .map(|types| format!("const {}", types.vector))
            .unwrap_or_default();
        arrays.extend(links.engines.iter().map(|[_, weights]| array(&vector, weights)));
        arrays.extend(
            sums.iter()
                .enumerate()
                .map(|(at, sum)| ram(&sum.ty, &format!("tile{at}"), self.form.tiles.lanes)),
        );
        let (pieces, engines): (_, Vec<_>) = (
            links.pieces.ends("item"),
            links.engines.iter().map(|[_, own]| own.ends("weights")).collect(),
        );
        let note = "Adds each piece to a tile that has a bank for each lane, and stores the tile at its end.";
        let head = (&*self.source.of_unit("accumulate", unit), note, self.linkage());
        let mut function = self.source.engine_function(
            head,
            ACCUMULATE,
            draft,
            &self.form,
            values!(pieces, engines, sums, add),
        );
        function.parameters.extend(arrays.into_iter().filter(|_| self.form.is_region));
        function
    }

    /// The dataflow function that runs `parts` side by side. It holds the FIFOs of weights, and takes all else.
    fn region(&mut self, links: &Links, parts: &[Function], unit: u32) -> Function {
        let inner: Vec<_> =
            links.engines.iter().filter_map(|[_, weights]| weights.array()).collect();
        let mut parameters: Vec<Variable> = Vec::new();
        let call = |part: &Function| {
            let passed = part.parameters.iter().map(|wanted| {
                let is_same = |own: &&Variable| {
                    if wanted.value.is_some() {
                        own.value == wanted.value
                    } else {
                        own.name == wanted.name
                    }
                };
                match parameters.iter().find(is_same) {
                    _ if inner.contains(&&*wanted.name) => wanted.name.clone(),
                    Some(known) => known.name.clone(),
                    None => parameters.push_mut(wanted.clone()).name.clone(),
                }
            });
            format!("{}({});", part.name, passed.collect::<Vec<_>>().join(", "))
        };
        let (calls, form): (Vec<_>, _) = (parts.iter().map(call).collect(), &self.form);
        let body = Body::Calls(vec![render_part(REGION, &values!(form, inner, calls).into_json())]);
        let name = self.source.names.fresh(&self.source.of_unit("update_tile", unit));
        let mut region = Function::new(
            name,
            "Runs the engines and the tile side by side, on one chunk of pieces.",
            Linkage::Dataflow,
            body,
        );
        (region.role, region.parameters) = (Role::Engine, parameters);
        region
    }
}

/// The parameter for a FIFO, where that is an array.
fn array(element: &str, link: &Link) -> Variable {
    let name = link.array().unwrap_or_default().to_owned();
    Variable { declaration: format!("{element} *{name}"), name, value: None }
}

/// The parameter for a RAM that outlasts a dataflow region.
fn ram(element: &str, name: &str, banks: u32) -> Variable {
    Variable {
        declaration: format!("{element} {name}[][{banks}]"),
        name: name.to_owned(),
        value: None,
    }
}
