//! Random pipelines with scans, changes of size, fetches and nested iterations, and schedules for them.

use fastrand::Rng;
use stencl::{Design, Size, Target};

use crate::cases::{Case, is_refused_with, with};
use crate::support::random::{self, Feature, Form, Limits, pick};

/// Any thirteen seeds in a row have every form between them.
pub fn in_memory(seed: u64, target: Target, largest: Size, most_lanes: u32) -> Case {
    use Feature::*;
    let rng = &mut Rng::with_seed(seed);
    let features = random::some(
        rng,
        &[Channels, Coordinates, Tables, Reductions, Resampling, Iterations, Volumes],
        seed as usize % 3,
    );
    let (design, forms) = draw(rng, (seed, &Form::ALL), &features);
    let mut keys = vec![
        ("port_bits", pick(rng, &[64, 128, 512]).to_string()),
        ("compute_units", pick(rng, &[1, 1, 1, 2]).to_string()),
        ("max_width", pick(rng, &[8, 20, 200]).to_string()),
        ("layout", pick(rng, &["planar", "interleaved"]).to_owned()),
        ("resampling", pick(rng, &["stream", "stream", "memory"]).to_owned()),
        ("max_kernels", "128".to_owned()),
    ];
    keys.extend(
        features.contains(&Volumes).then(|| ("max_height", pick(rng, &[2, 64]).to_string())),
    );
    scheduled(
        design,
        keys,
        (rng, target),
        (largest, most_lanes),
        format!("seed {seed} with {features:?} {forms:?}"),
    )
}

/// The same between stream ports.
pub fn between_ports(seed: u64, target: Target, largest: Size, most_lanes: u32) -> Case {
    use Feature::*;
    let rng = &mut Rng::with_seed(seed);
    let mut features =
        random::some(rng, &[Channels, Coordinates, Reductions, Resampling], seed as usize % 3);
    features.push(OnePass);
    let (design, forms) = draw(rng, (seed, Form::ONE_PASS), &features);
    let design = design.set("interface", "stream").unwrap();
    let keys = vec![("tlast", pick(rng, &["row", "frame"]).to_owned())];
    let name = format!("seed {seed} with {features:?} {forms:?}");
    let case = scheduled(design, keys, (rng, target), (largest, most_lanes), name);
    // By chance a crop and a resizing have one size and meet, or every time step upsamples again.
    let has_all = |wanted: &[Form]| wanted.iter().all(|form| forms.contains(form));
    let repeats =
        features.contains(&Resampling) && (has_all(&[Form::Nesting]) || has_all(&[Form::Counters]));
    let is_refused = |words| is_refused_with(&case.design, target, words);
    if (has_all(&[Form::Crops, Form::Resizing]) && is_refused("cropped or resized differently"))
        || (repeats && is_refused("bypass fewer changes of size"))
    {
        return between_ports(seed + (1 << 32), target, largest, most_lanes);
    }
    case
}

fn draw(rng: &mut Rng, (seed, all): (u64, &[Form]), features: &[Feature]) -> (Design, Vec<Form>) {
    let mut forms = vec![all[seed as usize % all.len()], pick(rng, all)];
    forms.dedup();
    let limits = Limits { stages: 2, radius: rng.i32(1..=2), operations: 2 };
    (random::design_with_forms(rng, limits, features, &forms), forms)
}

/// Sets those of the `keys` that the design takes, and makes room for frames that have to be one tile.
fn scheduled(
    mut design: Design,
    mut keys: Vec<(&str, String)>,
    (rng, target): (&mut Rng, Target),
    (largest, most_lanes): (Size, u32),
    name: String,
) -> Case {
    keys.push(("vector", pick(rng, &[1, 2, 3, 4, 8]).min(most_lanes).to_string()));
    let has_layers = design.interface().unwrap().has_layers();
    let mut size = |most: Size| {
        let plane = Size::new(rng.u32(1..=most.width), rng.u32(1..=most.height));
        random::fitting(&design, if has_layers { plane.with_layers(rng.u32(1..=4)) } else { plane })
    };
    let mut sizes = vec![size(largest), size(Size::new(3, 3)), size(largest)];

    let has_effect = |design: &Design| {
        let refusal = design.build(Some(target)).and_then(|(graph, schedule)| {
            stencl_codegen::fpga::plan(&graph, &schedule, target).map(|plan| plan.limits())
        });
        match refusal.as_ref().map_err(ToString::to_string) {
            Err(why) if why.contains("changes nothing") || why.contains("block by block") => None,
            _ => Some(refusal.unwrap_or_default()),
        }
    };
    keys.sort_by_key(|(key, _)| *key != "max_kernels");
    let mut limits = [None; 2];
    keys.retain(|(key, value)| {
        let changed = design.clone().set(key, value).unwrap();
        has_effect(&changed).map(|found| (design, limits) = (changed, found)).is_some()
    });
    let sides = [
        ("max_width", sizes.iter().map(|size| size.width).max()),
        ("max_height", sizes.iter().map(|size| size.height).max()),
    ];
    for ((key, side), _) in sides.into_iter().zip(limits).filter(|(_, limit)| limit.is_some()) {
        keys.push((key, side.unwrap().to_string()));
    }
    design = with(design, &keys);
    if rng.u8(0..4) == 0 {
        sizes = vec![pick(rng, &sizes); 2];
        design = design.with_size(sizes[0]);
    }
    let frames = sizes.iter().map(|&size| random::inputs(rng, &design, size)).collect();
    Case { name: format!("{name} for {target} with {keys:?} at {sizes:?}"), design, frames }
}
