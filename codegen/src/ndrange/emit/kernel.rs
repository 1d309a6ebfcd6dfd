//! What the four strategies share: what templates know of a view, and the printing of a stage.

use serde::Serialize;
use stencl_manifest::Target;

use super::accumulator::Accumulator;
use super::binder::Table;
use super::place::{Place, term};
use super::signature::Signature;
use crate::ir::{Body, ImageId, Node, Op, Reach, Tap, Unary, Value};
use crate::ndrange::context::Context;
use crate::ndrange::plan::{Fused, Member, View};
use crate::ndrange::rewrites::{
    addressed, cheaper, widened, with_hardware_exponentials, with_hardware_functions,
};
use crate::ndrange::source::{Helper, Helpers};
use crate::opencl::{
    Code, Expression, Leaves, MAX_LANES, Names, Preamble, VectorUnit, comment, literal, offset,
    print_gathering_body, storage_type,
};
use crate::schedule::Math;

/// A kernel of stages on images, as it is written.
pub(super) struct FusedKernel<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) fused: &'a Fused,
    pub(super) preamble: &'a Preamble,
    pub(super) signature: &'a Signature,
    pub(super) helpers: &'a Helpers,
}

/// How a strategy spells the surroundings of a stage.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) lanes: u32,
    /// The column of the first lane. The row is `y`, and the layer `z`.
    pub(super) x: &'a Expression,
    pub(super) tap: &'a dyn Fn(Tap) -> String,
}

/// What every template knows of a view.
#[derive(Clone, Debug, Serialize)]
pub(super) struct ViewInfo {
    /// The array, or the function, that holds it.
    pub(super) name: String,
    ty: String,
    /// Where it is loaded from, if it is.
    pub(super) source: Option<Place>,
    /// Whether anything beside the frame is read, and the names of the rules across and down.
    has_border: bool,
    across: &'static str,
    along: &'static str,
    constant: Option<String>,
    /// The tests that all hold unless the whole of row `y` is the constant.
    row_tests: Vec<String>,
    /// How far it is read beyond the frame's left, top, right and bottom.
    left: u32,
    up: u32,
    right: u32,
    down: u32,
}

/// A stage as statements, with a place for each of its results.
#[derive(Debug, Default, Serialize)]
pub(super) struct Computation {
    name: String,
    pub(super) contracts: bool,
    code: Option<Code>,
    /// The simpler code for a tile that is at no edge.
    interior: Option<Code>,
    pub(super) results: Vec<Outcome>,
    /// What a stage that gives no image does with a pixel.
    take: Option<Take>,
}

#[derive(Debug, Serialize)]
pub(super) struct Outcome {
    /// The variable that holds it, if it comes from several places or goes to several.
    variable: Option<String>,
    pub(super) ty: String,
    /// What to write to each place: the variable, or else the expression.
    pub(super) value: String,
    /// How many columns right of the first it lies.
    pub(super) shift: u32,
    /// The positions of its views.
    pub(super) views: Vec<usize>,
    /// The pixel in global memory, if it leaves the kernel.
    element: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Take {
    Summary { accumulator: Box<Accumulator>, value: String },
    List { lanes: u32, flag: String, fields: Vec<Field> },
}

/// A value that is stored if its pixel is kept.
#[derive(Debug, Serialize)]
struct Field {
    ty: String,
    element: String,
    value: String,
}

impl FusedKernel<'_> {
    pub(super) fn view_info(&self, position: usize, name: String) -> ViewInfo {
        let source = self.signature.sources[position].clone();
        self.describe(&self.fused.group.views[position], source, name)
    }

    pub(super) fn describe(&self, view: &View, source: Option<Place>, name: String) -> ViewInfo {
        let Reach { left, right, up, down } = view.reach;
        let [across, along] = view.rules();
        let in_layer = along.constant().map(|_| "y >= 0 && y < height".to_owned());
        let in_volume = source.as_ref().and_then(|source| source.presence.clone());
        ViewInfo {
            name,
            ty: storage_type(self.context.graph[view.image].ty, 1),
            source,
            has_border: !view.reach.is_point(),
            across: across.name(),
            along: along.name(),
            row_tests: in_layer.into_iter().chain(in_volume).collect(),
            constant: view.border.constant().map(literal),
            left,
            up,
            right,
            down,
        }
    }

    /// A hint for the name of what holds a view.
    pub(super) fn view_hint(&self, view: &View, suffix: &str) -> String {
        let image = &self.context.graph[view.image].name;
        let mut others = self.fused.group.views_of(view.image);
        let is_only = others.all(|(_, other)| other.border == view.border);
        let rule = if is_only { String::new() } else { view.border.name() };
        let layer = match view.layer {
            0 => String::new(),
            ..0 => format!("below{}", -view.layer),
            _ => format!("above{}", view.layer),
        };
        format!("{image}_{rule}_{layer}_{suffix}")
    }

    /// Notes the border functions that a template calls if it reads every window through one.
    pub(super) fn need_indices(&self) {
        let windows = self.fused.group.views.iter().filter(|view| !view.reach.is_point());
        windows.flat_map(View::rules).for_each(|rule| self.helpers.need_index(rule));
    }

    /// The read of a loaded view: `pixel`, unless its layer is outside the volume.
    pub(super) fn if_present(view: &ViewInfo, pixel: String) -> String {
        let presence = view.source.as_ref().and_then(|source| source.presence.as_ref());
        match presence.zip(view.constant.as_ref()) {
            Some((test, constant)) => format!("(({})({test} ? {pixel} : {constant}))", view.ty),
            None => pixel,
        }
    }

    /// The results of a member that are stored whole, by buffer: a place, and the position among the
    /// results of each channel.
    pub(super) fn stores(&self, member: &Member) -> Vec<(&Place, Vec<usize>)> {
        let mut stores: Vec<(&Place, Vec<usize>)> = Vec::new();
        for (position, &image) in self.context.graph[member.id].results.iter().enumerate() {
            let Some(place) = self.whole(image) else { continue };
            let known = stores.iter().position(|(known, _)| known.plane() == place.plane());
            let store = known.unwrap_or_else(|| {
                stores.push((place, vec![0; place.channels as usize]));
                stores.len() - 1
            });
            stores[store].1[place.channel as usize] = position;
        }
        stores
    }

    /// Prints a member.
    pub(super) fn compute(
        &self,
        member: &Member,
        site: Site<'_>,
        names: &Names<'_>,
    ) -> Computation {
        let adapted = |body| match self.context.target {
            Target::Gpu => widened(&cheaper(body)),
            _ => cheaper(body),
        };
        let (body, interior) =
            (&self.context.graph[member.id].body, self.context.interior(member.id));
        let simpler = interior.map(|interior| adapted(&interior.body));
        self.compute_as(member, &adapted(body), simpler.as_ref(), site, names)
    }

    /// Prints other bodies for a member. They may yield its results for several vectors in a row.
    pub(super) fn compute_as(
        &self,
        member: &Member,
        body: &Body,
        interior: Option<&Body>,
        site: Site<'_>,
        names: &Names<'_>,
    ) -> Computation {
        let (graph, count) = (self.context.graph, body.results().len());
        let images = &graph[member.id].results;
        let slot = |position: usize| {
            let image = images[position % images.len()];
            (
                image,
                (position / images.len()) as u32 * site.lanes,
                storage_type(graph[image].ty, site.lanes),
            )
        };
        self.compute_into(member, (body, interior), (0..count).map(slot), site, names)
    }

    /// The same for bodies whose results are `slots`: each of an image, at a shift, and in a type.
    pub(super) fn compute_into(
        &self,
        member: &Member,
        (body, interior): (&Body, Option<&Body>),
        slots: impl Iterator<Item = (ImageId, u32, String)>,
        site: Site<'_>,
        names: &Names<'_>,
    ) -> Computation {
        let Context { graph, schedule, .. } = self.context;
        let (stage, mut scope) = (&graph[member.id], names.scope());
        let name = comment(&stage.name);
        if stage.is_sink() {
            return Computation { name, take: Some(self.take(member, site)), ..Default::default() };
        }
        let outcome = |(image, shift, ty): (ImageId, u32, String)| {
            let views: Vec<_> = self.fused.group.views_of(image).map(|(view, _)| view).collect();
            let place = self.whole(image);
            let thinned =
                self.fused.group.thinned.iter().filter(|thinning| thinning.source == image);
            let uses =
                views.len() + place.map_or(0, |place| place.channels as usize) + thinned.count();
            let variable = (uses > 1 || interior.is_some())
                .then(|| scope.fresh(&format!("{}_pixel", graph[image].name)));
            let element = place.map(|place| place.element(site.x, &term("y")));
            Outcome { variable, ty, value: String::new(), shift, views, element }
        };
        let mut results: Vec<_> = slots.map(outcome).collect();

        let code = self.print(member, body, site, &scope);
        for (result, expression) in results.iter_mut().zip(&code.results) {
            result.value = result.variable.as_ref().unwrap_or(expression).clone();
        }
        let interior = interior.map(|body| self.print(member, body, site, &scope));
        let contracts = schedule.math(stage) == Math::Fast;
        Computation { name, contracts, code: Some(code), interior, results, take: None }
    }

    fn whole(&self, image: ImageId) -> Option<&Place> {
        self.signature.destination(image).filter(|_| self.fused.group.outputs.contains(&image))
    }

    /// Prints a body that reads what a member does.
    pub(super) fn print(
        &self,
        member: &Member,
        body: &Body,
        site: Site<'_>,
        names: &Names<'_>,
    ) -> Code {
        let graph = self.context.graph;
        let stage = &graph[member.id];
        let tables: Vec<_> = stage.tables.iter().map(|&own| self.signature.table(own)).collect();
        let entries = tables.iter().map(|table| table.name());
        let body =
            &addressed((graph, body), self.signature.row_alignment, |table| tables[table].channel);
        let is_gpu = self.context.target == Target::Gpu && site.lanes == 1;
        let math = self.context.schedule.math(stage);
        let is_unit = self.context.target == Target::Cpu && site.lanes >= MAX_LANES;
        let own = match math {
            _ if is_gpu => Some(with_hardware_functions(body, math)),
            Math::Fast if is_unit => Some(with_hardware_exponentials(body, math)),
            _ => None,
        };
        let body = own.as_ref().unwrap_or(body);
        let gather = |table: usize| {
            let info = &graph[stage.tables[table]];
            let pays = site.lanes == MAX_LANES && info.ty.bits() <= 32;
            let length = tables[table].length.as_ref().filter(|_| pays)?;
            self.helpers.need(Helper::Padded);
            Some([self.helpers.gather(info.ty), length.clone()])
        };
        let nearest = |name: String| {
            let copy = self.signature.copies.iter().find(|copy| copy.original == name);
            copy.map_or(name, |copy| copy.name.clone())
        };
        let leaves = Leaves {
            tap: site.tap,
            arguments: &self.signature.arguments,
            tables: &self.preamble.tables_of(body).into_iter().map(nearest).collect::<Vec<_>>(),
            entries: &entries.collect::<Vec<_>>(),
            coordinates: [
                &site.x.to_string(),
                "y",
                if stage.extent.is_volume() { "z" } else { "0" },
            ],
        };
        let elements = |table: &&Table| {
            Some(graph[table.image].extent.fixed()?.pixels() * table.channel[1] as usize)
        };
        let entries = &Vec::from_iter(tables.iter().map(elements));
        let unit = is_unit.then_some(VectorUnit { math, entries });
        let code = print_gathering_body(body, (site.lanes, &gather, unit), &leaves, names);
        code.routines.iter().for_each(|routine| self.helpers.need_routine(routine));
        let rounds = |(_, node): (Value, Node)| {
            use Unary::{Ceil, Floor, RoundTiesEven, Trunc};
            matches!(node.op, Op::Unary(Floor | Ceil | Trunc | RoundTiesEven, _))
        };
        self.helpers.need_if(site.lanes > 1 && body.nodes().any(rounds), Helper::Rounding);
        self.helpers.need_if(code.converts, Helper::Convert);
        body.nodes()
            .filter_map(|(_, node)| Helper::of(node.op).filter(|_| !is_unit))
            .for_each(|it| self.helpers.need(it));
        code
    }

    fn take(&self, member: &Member, site: Site<'_>) -> Take {
        let (graph, group) = (self.context.graph, &self.fused.group);
        let stage = &graph[member.id];
        let value = |&result: &Value| match stage.body[result].op {
            Op::Tap(tap) => (site.tap)(tap),
            _ => unreachable!("only a map computes"),
        };
        let mut values: Vec<_> = stage.body.results().iter().map(value).collect();
        let last = values.pop().expect("a pattern has a source");
        if !stage.is_list() {
            let mut accumulators = self.signature.accumulators.iter();
            let accumulator = accumulators
                .find(|accumulator| accumulator.result == stage.results[0])
                .expect("each summary has one");
            return Take::Summary { accumulator: Box::new(accumulator.clone()), value: last };
        }
        let sparse = stage.sources().zip(values).filter(|(image, _)| group.sparse.contains(image));
        let fields = sparse.filter_map(|(image, value)| {
            let element = self.signature.destination(image)?.element(site.x, &term("y"));
            Some(Field { ty: storage_type(graph[image].ty, site.lanes), element, value })
        });
        Take::List { lanes: site.lanes, flag: last, fields: fields.collect() }
    }
}

/// `variable` less `distance`.
pub(super) fn before(variable: &str, distance: u32) -> String {
    offset(variable, -i64::from(distance))
}
