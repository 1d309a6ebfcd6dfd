//! A pattern that is used wrongly fails the build, at the user's line.

use stencl::prelude::*;

use crate::support::assert_has;

#[stencil]
fn real(value: i32) -> f32 {
    value as f32
}

#[stencil]
fn add(a: f32, b: f32) -> f32 {
    a + b
}

#[stencil]
fn beside(src: Window<f32, 1>) -> f32 {
    src.at(1, 0)
}

#[stencil]
fn entry(table: &[f32; 4], index: i32) -> f32 {
    table[index as usize]
}

#[stencil]
fn anywhere(value: i32) -> (i32, bool) {
    (value, true)
}

#[pipeline]
fn wrong(
    src: Image<f32>,
    table: Table<f32>,
    #[shape(count)] items: Array<i32>,
    #[shape(other)] others: Array<i32>,
    #[shape(p, q, r)] kernels: Array<f32>,
    other: Arg<u32>,
    case: usize,
) -> Image<f32> {
    let table = table.sized(4, 1);
    let sample = |view: &stencl::View<f32>| view.bilinear(real(view.x()), real(view.y()));
    let place = |item: &stencl::Item| {
        let (at, keep) = anywhere(item.of(items));
        item.covers([at, at], at, keep).offset()[0]
    };
    let mut leaked = src;
    match case {
        0 => gather(src, |view| real(view.x())),
        1 => gather(src, |view| add(sample(view), src)),
        2 => gather(src, |view| beside(sample(view))),
        3 => gather(src, |view| add(sample(view), entry(&table, view.x()))),
        4 => gather(src, |view| add(sample(view), real(view.of(items)))),
        5 => {
            let sum = gather(src, |view| {
                leaked = sample(view);
                leaked
            });
            add(sum, leaked)
        }
        6 => contract(src, src, 0.0, |sum, left, _| add(sum, left)),
        7 => scatter(3, |item| real(item.of(items))).0,
        8 => scatter(3, |item| add(real(place(item)), real(item.of(others)))).0,
        9 => scatter(5000, |item| real(place(item))).0,
        _ => {
            let weighted = |item: &stencl::Item| {
                let (at, keep) = anywhere(item.of(items));
                let footprint = item.covers([at, at], at, keep);
                footprint.weight(kernels, at, footprint.offset(), other)
            };
            scatter(3, weighted).0
        }
    }
}

#[pipeline]
fn frameless(#[shape(rows, columns)] views: Array<f32>) -> Image<f32> {
    gather(views, |view| view.bilinear(real(view.x()), real(view.y())))
}

#[test]
fn each_mistake_says_what_to_do() {
    let messages = [
        "`bilinear` exactly once",
        "no image and no window",
        "no image and no window",
        "use a constant array",
        "an entry for each view or item",
        "part of the state or of the result",
        "`#[shape(n, n)]`",
        "`covers` exactly once",
        "an entry for each view or item",
        "at most 1024",
        "cannot depend on the pixel's `offset`",
    ];
    for (case, message) in messages.into_iter().enumerate() {
        let error = wrong::design().set("case", case).unwrap().interface().unwrap_err().to_string();
        assert_has(&error, &[message, if case == 5 { "" } else { "mistakes.rs:" }]);
    }
    assert_has(&frameless::design().interface().unwrap_err().to_string(), &["`set_frame`"]);
}
