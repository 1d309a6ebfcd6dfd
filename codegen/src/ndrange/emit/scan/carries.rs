//! A scan of flags on a CPU: a row is words with a pixel in each bit. A pixel either has a flag of its own
//! or passes on the one before it, just as a digit of a sum makes a carry or passes one on.

use serde::Serialize;

use super::kernel::{Head, ScanKernel};
use super::sweep::vector;
use crate::ir::{Op, Tap};
use crate::ndrange::emit::bound::{Read, name_of};
use crate::ndrange::emit::place::term;
use crate::ndrange::plan::{WHOLE, back};
use crate::ndrange::rewrites::Bitwise;
use crate::ndrange::source::Helper;
use crate::opencl::{Code, MAX_LANES, render};

#[derive(Serialize)]
struct Plan<'a> {
    head: &'a Head,
    /// The words of the widest row.
    most_words: u32,
    outside: bool,
    reads: Vec<Read>,
    flags: Code,
    idle: &'a [bool],
    /// The results if the pixel before each is clear, and if it is set.
    logic: [Code; 2],
    target: String,
}

pub(super) fn write(kernel: &ScanKernel<'_>, bitwise: &Bitwise) -> String {
    let (stage, mut names) = (kernel.stage, kernel.scope.scope());
    let read = |tap| kernel.read(tap, MAX_LANES, vector(kernel, tap, MAX_LANES), &mut names);
    let reads: Vec<_> = bitwise.flags.taps().map(read).collect();
    let flags =
        kernel.print(&bitwise.flags, MAX_LANES, &|tap| name_of(&reads, tap).to_owned(), &names);

    let word = |tap: Tap| match tap.input.checked_sub(stage.inputs.len()) {
        Some(flag) => format!("packed[{flag}]"),
        None => match back(stage, tap)[0] {
            0 => "words[j]".to_owned(),
            left @ 1.. => format!("(words[j] << {left} | before >> {})", 32 - left),
            left => format!("(words[j] >> {} | words[j + 1] << {})", -left, 32 + left),
        },
    };
    let logic = [0, u32::MAX].map(|before| {
        let body = bitwise.logic.rewritten(|builder, _, node| match node.op {
            Op::Tap(tap) if tap.input < stage.inputs.len() && tap.dy == 0 => {
                builder.constant(before)
            }
            _ => builder.add(node),
        });
        kernel.print(&body, 1, &word, &names)
    });
    let own = stage.inputs.iter().find(|input| stage.feeds_back(input));
    let outside = own.and_then(|input| input.border.constant()).is_some_and(|flag| flag.raw() != 0);
    let width = kernel.context.schedule.size.map_or(WHOLE, |frame| stage.extent.at(frame).width);
    kernel.helpers.need(Helper::Bits);
    let plan = Plan {
        head: &kernel.head,
        most_words: width.div_ceil(u32::BITS),
        outside,
        reads,
        flags,
        idle: &bitwise.idle,
        logic,
        target: kernel.results[0].element(&term("x"), &term("y")),
    };
    render("ndrange/scans/carries.cl.tera", &plan)
}
