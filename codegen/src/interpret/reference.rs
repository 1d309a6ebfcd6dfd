//! The `reference` device: one stage after another over whole frames, rows shared among threads.

use std::borrow::Cow;

use rayon::prelude::*;
use stencl_manifest::{Bound, Element, Frame, Size, with_element};

use super::Evaluator;
use crate::ir::{Border, Graph, ImageId, Scalar, ScalarType, Stage};

/// The graph's outputs, in order.
pub fn run(graph: &Graph, bound: &Bound<'_>) -> Vec<Frame> {
    let mut frames: Vec<Option<Cow<'_, Frame>>> = vec![None; graph.images().len()];
    for (input, &frame) in graph.inputs().iter().zip(&bound.frames) {
        frames[input.index()] = Some(Cow::Borrowed(frame));
    }
    for (id, stage) in graph.stages() {
        let frame_of = |image: ImageId| frames[image.index()].as_deref();
        let sources: Option<Vec<_>> =
            stage.inputs.iter().map(|input| frame_of(input.image)).collect();
        let sources = sources.expect("producers come first");
        let results = run_stage(stage, &sources, &bound.arguments, bound.size);
        for (image, frame) in stage.results.iter().zip(results) {
            frames[image.index()] = Some(Cow::Owned(frame));
        }
        for input in &stage.inputs {
            let image = &graph[input.image];
            if image.consumers.last() == Some(&id) && !image.is_output {
                frames[input.image.index()] = None;
            }
        }
    }
    let outputs = graph.outputs().iter().map(|output| frames[output.index()].take());
    outputs.map(|frame| frame.expect("every output has a stage").into_owned()).collect()
}

fn run_stage(stage: &Stage, sources: &[&Frame], arguments: &[Scalar], size: Size) -> Vec<Frame> {
    let body = &stage.body;
    let width = size.width as usize;
    let mut results: Vec<_> =
        body.results().iter().map(|&result| Frame::zeroed(body[result].ty, size)).collect();

    let mut rows: Vec<Vec<&mut [u8]>> = (0..size.height).map(|_| Vec::new()).collect();
    for frame in &mut results {
        let row_bytes = width * frame.element().bytes();
        rows.iter_mut().zip(frame.bytes_mut().chunks_mut(row_bytes)).for_each(|(a, b)| a.push(b));
    }
    let new_evaluator = || Evaluator::new(body, arguments);
    rows.par_iter_mut().enumerate().for_each_init(new_evaluator, |evaluator, (y, row)| {
        for x in (0..width).step_by(evaluator.batch()) {
            let lanes = evaluator.batch().min(width - x);
            evaluator.evaluate(lanes, |tap, out| {
                let start = [x as i64 + i64::from(tap.dx), y as i64 + i64::from(tap.dy)];
                let (frame, border) = (sources[tap.input], stage.inputs[tap.input].border);
                with_element!(frame.element(), T => load::<T>(frame, border, start, out));
            });
            for (&result, bytes) in body.results().iter().zip(row.iter_mut()) {
                store(body[result].ty, &evaluator.lanes(result)[..lanes], x, bytes);
            }
        }
    });
    results
}

/// Fills `out` with the pixels from `[x, y]` rightwards, inside the frame or not.
fn load<T: Element>(frame: &Frame, border: Border, [x, y]: [i64; 2], out: &mut [u64]) {
    let Size { width, height } = frame.size();
    let outside = border.constant().map_or(0, Scalar::raw);
    let Some(y) = border.resolve(y, height) else { return out.fill(outside) };
    let row_bytes = width as usize * size_of::<T>();
    let row: &[T] =
        bytemuck::checked::cast_slice(&frame.bytes()[y as usize * row_bytes..][..row_bytes]);
    match usize::try_from(x).ok().and_then(|x| row.get(x..x + out.len())) {
        Some(inside) => out.iter_mut().zip(inside).for_each(|(lane, pixel)| *lane = pixel.to_raw()),
        None => out.iter_mut().zip(x..).for_each(|(lane, x)| {
            *lane = border.resolve(x, width).map_or(outside, |x| row[x as usize].to_raw());
        }),
    }
}

fn store(ty: ScalarType, lanes: &[u64], x: usize, row: &mut [u8]) {
    with_element!(ty, T => {
        let pixels = row[x * size_of::<T>()..].chunks_exact_mut(size_of::<T>());
        for (pixel, &raw) in pixels.zip(lanes) {
            pixel.copy_from_slice(bytemuck::bytes_of(&T::from_raw(raw)));
        }
    });
}
