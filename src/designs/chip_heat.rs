//! Rodinia's thermal model of a square chip, in SI units.

use crate::Size;
use crate::prelude::*;

const THICKNESS: f32 = 0.0005;
const CONDUCTIVITY: f32 = 100.0;
const SPECIFIC_HEAT: f32 = 1.75e6;
const FITTING_FACTOR: f32 = 0.5;
const PEAK_POWER_DENSITY: f32 = 3e6;
/// The most that peak power may warm a cell in one step.
const PRECISION: f32 = 0.001;
const AMBIENT: f32 = 80.0;
const TIME_STEP: f32 =
    PRECISION / (PEAK_POWER_DENSITY / (FITTING_FACTOR * THICKNESS * SPECIFIC_HEAT));

/// A cell's warming for each watt in one of Rodinia's steps, and its conductances along x, y and z.
#[helper]
fn rodinias_cell(chip: f32, [columns, rows, layers]: [i32; 3]) -> [f32; 4] {
    let (width, height) = (chip / columns as f32, chip / rows as f32);
    let capacity = FITTING_FACTOR * SPECIFIC_HEAT * THICKNESS * width * height;
    let along_x = width / (2.0 * CONDUCTIVITY * THICKNESS * height);
    let along_y = height / (2.0 * CONDUCTIVITY * THICKNESS * width);
    let along_z = THICKNESS / layers as f32 / (CONDUCTIVITY * width * height);
    [TIME_STEP / capacity, 1.0 / along_x, 1.0 / along_y, 1.0 / along_z]
}

/// The same for the step that is taken. One that turns a chequerboard into a stronger, opposite one
/// would diverge, so it is shortened to the step that just evens that out.
#[helper]
fn cell(chip: f32, size: [i32; 3]) -> [f32; 4] {
    let [gain, gx, gy, gz] = rodinias_cell(chip, size);
    let links_along_z = if size[2] > 1 { 5.0 } else { 1.0 };
    let stiffness = 4.0 * gx + 4.0 * gy + links_along_z * gz;
    [if gain * stiffness <= 2.0 { gain } else { 1.0 / stiffness }, gx, gy, gz]
}

#[stencil]
fn flat_cell(chip: f32, columns: i32, rows: i32) -> [f32; 4] {
    cell(chip, [columns, rows, 1])
}

/// The warming for each watt, and the shares of a cell's neighbours and of itself in its next value.
#[stencil]
fn solid_cell(chip: f32, size: [i32; 3]) -> [f32; 5] {
    let [gain, gx, gy, gz] = cell(chip, size);
    let (cx, cy, cz) = (gain * gx, gain * gy, gain * gz);
    [gain, cx, cy, cz, 1.0 - (2.0 * cx + 2.0 * cy + 3.0 * cz)]
}

#[stencil(border = clamp)]
fn diffuse(temp: Window<f32, 1>, power: f32, [gain, gx, gy, gz]: [f32; 4]) -> f32 {
    let own = temp.at(0, 0);
    let vertical = (temp.at(0, 1) + temp.at(0, -1) - 2.0 * own) * gy;
    let horizontal = (temp.at(1, 0) + temp.at(-1, 0) - 2.0 * own) * gx;
    own + gain * (power + vertical + horizontal + (AMBIENT - own) * gz)
}

#[stencil(border = clamp)]
fn diffuse3d(temp: Window<f32, 1, 1, 1>, power: f32, [gain, cx, cy, cz, centre]: [f32; 5]) -> f32 {
    let in_row = centre * temp.at(0, 0) + cx * temp.at(-1, 0) + cx * temp.at(1, 0);
    let in_layer = in_row + cy * temp.at(0, 1) + cy * temp.at(0, -1);
    in_layer + cz * temp.at3(0, 0, -1) + cz * temp.at3(0, 0, 1) + gain * power + cz * AMBIENT
}

fn check_chip(chip: f32, size: Size) -> Option<String> {
    if chip <= 0.0 || chip.is_nan() {
        return Some(format!("a `chip` of {chip} m means nothing; it should be above 0"));
    }
    let sides = [size.width, size.height, size.layers].map(|side| side as i32);
    let share = cell(chip, sides)[0] / rodinias_cell(chip, sides)[0];
    (share < 1.0).then(|| {
        format!(
            "Rodinia's time step would be unstable for {size} cells on a `chip` of {chip} m, so each \
             step lasts {:.3e} s instead of {TIME_STEP:.3e}",
            share * TIME_STEP
        )
    })
}

/// Rodinia's Hotspot: the temperature of a chip of side `chip` metres, `steps` time steps on.
#[pipeline]
pub fn hotspot(
    temp: Image<f32>,
    power: Image<f32>,
    #[default(10)] steps: Arg<u32>,
    #[default(0.016)] chip: Arg<f32>,
) -> Image<f32> {
    chip.warn(check_chip);
    let cell = once(|| flat_cell(chip, temp.width(), temp.height()));
    iterate(steps, temp, |temp| diffuse(temp, power, cell))
}

/// Rodinia's Hotspot3D: the same for a chip of several layers.
#[pipeline]
pub fn hotspot3d(
    temp: Volume<f32>,
    power: Volume<f32>,
    #[default(10)] steps: Arg<u32>,
    #[default(0.016)] chip: Arg<f32>,
) -> Volume<f32> {
    chip.warn(check_chip);
    let cell = once(|| solid_cell(chip, [temp.width(), temp.height(), temp.layers()]));
    iterate(steps, temp, |temp| diffuse3d(temp, power, cell))
}
