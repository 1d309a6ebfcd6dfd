//! Random programs of kernels and host tasks, against the same steps on plain vectors.

use std::thread;
use std::time::Duration;

use stencl_host::*;

use crate::designs::{cpu, emulator};

pub const STEPS: &str = include_str!("kernels/steps.cl");
const EXTENT: [usize; 2] = [37, 21];
const TILES: usize = 5;

pub type MixIn = Kernel<(In<u32>, InOut<u32>, u32)>;
pub type Combine = Kernel<(In<u32>, In<u32>, Out<u32>)>;

fn mix_in(a: &[u32], b: &mut [u32], k: u32) {
    b.iter_mut().zip(a).for_each(|(b, a)| *b = b.wrapping_mul(31).wrapping_add(*a).wrapping_add(k));
}

fn combine(a: &[u32], b: &[u32]) -> Vec<u32> {
    a.iter().zip(b).map(|(a, b)| a.wrapping_mul(7) ^ b).collect()
}

fn noise(seed: u32) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed.into());
    (0..EXTENT[0] * EXTENT[1]).map(|_| random.u32(..)).collect()
}

struct Kernels {
    /// One with padding and one without, so that a tile has two copies on the device.
    mix_in: [MixIn; 2],
    combine: Combine,
}

impl Kernels {
    fn new(device: &Device) -> Self {
        let [plain, padded] = [Shape::ndrange(), Shape::work_groups([8, 4])]
            .map(|shape| [Version::source(STEPS, shape)]);
        let mix_in =
            [plain, padded].map(|version| Kernel::new(device, "mix_in", &version).unwrap());
        Self { mix_in, combine: Kernel::new(device, "combine", &plain).unwrap() }
    }
}

fn check(device: &Device, kernels: &Kernels, policy: Policy, seed: u64) -> Result<(), Error> {
    let (mut random, controller) =
        (fastrand::Rng::with_seed(seed), Controller::new(device, &Options::new().policy(policy)));
    let mut tiles: Vec<Tile<u32>> =
        (0..TILES).map(|_| controller.tile(EXTENT)).collect::<Result<_, _>>()?;
    let mut model = vec![vec![0; EXTENT[0] * EXTENT[1]]; TILES];
    let (seen, mut expected) = (controller.shared(Vec::new()), Vec::new());
    for _ in 0..60 {
        let mut order: [usize; TILES] = std::array::from_fn(|index| index);
        random.shuffle(&mut order);
        let ([a, b, c, ..], k) = (order, random.u32(..));
        // Host tasks dawdle, so that a step that does not wait for one overtakes it.
        let nap = Duration::from_micros(random.u64(..1500));
        match random.u8(..16) {
            0..4 => {
                controller.launch(
                    &kernels.mix_in[random.usize(..2)],
                    EXTENT,
                    (&tiles[a], &tiles[b], k),
                )?;
                mix_in(&model[a].clone(), &mut model[b], k);
            }
            4..7 => {
                let b = if random.bool() { a } else { b };
                controller.launch(&kernels.combine, EXTENT, (&tiles[a], &tiles[b], &tiles[c]))?;
                model[c] = combine(&model[a], &model[b]);
            }
            7..9 => {
                controller.task("mix", (In(&tiles[a]), InOut(&tiles[b])), move |(a, b)| {
                    thread::sleep(nap);
                    mix_in(a, b, k);
                    Ok(())
                })?;
                mix_in(&model[a].clone(), &mut model[b], k);
            }
            9..11 => {
                controller.task("fill", Out(&tiles[a]), move |a| {
                    thread::sleep(nap);
                    a.copy_from_slice(&noise(k));
                    Ok(())
                })?;
                model[a] = noise(k);
            }
            11..14 => {
                controller.task("note", (In(&tiles[a]), InOut(&seen)), move |(a, seen)| {
                    thread::sleep(nap);
                    seen.push(a.to_vec());
                    Ok(())
                })?;
                expected.push(model[a].clone());
            }
            14 => assert!(tiles[a].read()? == model[a], "seed {seed}"),
            _ => {
                tiles[a] = controller.tile(EXTENT)?;
                model[a].fill(0);
            }
        }
    }
    assert!(seen.into_inner()? == expected, "seed {seed}");
    assert!(tiles.iter().map(Tile::read).collect::<Result<Vec<_>, _>>()? == model, "seed {seed}");
    controller.wait()
}

fn check_many(device: &Device, policy: Policy, graphs: u64) {
    let kernels = Kernels::new(device);
    (0..graphs).for_each(|seed| check(device, &kernels, policy, seed).unwrap());
}

#[test]
fn asynchronous_graphs_give_the_sequential_result_on_the_best_device() {
    check_many(&Device::best().unwrap(), Policy::Asynchronous, 200);
}

#[test]
fn asynchronous_graphs_give_the_sequential_result_on_intels_emulator() {
    check_many(&emulator(), Policy::Asynchronous, 20);
}

#[test]
fn synchronous_graphs_give_the_sequential_result() {
    check_many(&cpu(), Policy::Synchronous, 20);
}
