//! How Intel's compiler has scheduled each loop.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::document::{self, Node, text};
use crate::import::figures::Loop;
use crate::import::finding::{Finding, Function};
use crate::import::text::{Parsed, megahertz, most, printable};

/// `loops.json`: a tree of loops for each kernel.
pub(in crate::import) fn loops(report: &str) -> Parsed<Finding> {
    let table: Node = document::read(report)?;
    with_kernels(table.children.iter().map(|row| {
        Ok(Function {
            is_ndrange: briefs(row).any(|brief| brief == "ND-Range"),
            loops: loops_within(&table, row)?,
            ..Function::named(row.name.trim_start_matches("Kernel:"))
        })
    }))
}

fn briefs(row: &Node) -> impl Iterator<Item = String> {
    let briefs = row.details.iter().filter(|detail| detail["type"] == "brief");
    briefs.map(|detail| text(&detail["text"]))
}

fn loops_within(table: &Node, parent: &Node) -> Parsed<Vec<Loop>> {
    let mut loops = Vec::new();
    for row in &parent.children {
        let inner = loops_within(table, row)?;
        let pipelined = match table.cell(&row.data, "Pipelined")?.as_str() {
            "Yes" => Some(true),
            "No" => Some(false),
            // It was unrolled, or coalesced with the loop around it.
            "n/a" => None,
            other => return Err(format!("`Pipelined` is {other:?}").into()),
        };
        if let Some(pipelined) = pipelined {
            let ii = if pipelined { interval(&table.cell(&row.data, "II")?)? } else { None };
            loops.push(Loop {
                // As in `16X Partially unrolled blur.B4`.
                name: printable(row.name.split_whitespace().last().unwrap_or_default()),
                line: row.line(),
                pipelined,
                innermost: inner.is_empty(),
                ii,
                cause: briefs(row).find(|cause| ii != Some(1) && !cause.is_empty()),
                ..Loop::default()
            });
        }
        loops.extend(inner);
    }
    Ok(loops)
}

/// `fmax_ii.json`: the schedule of each basic block, and the blocks of each loop.
pub(in crate::import) fn blocks(report: &str) -> Parsed<Finding> {
    #[derive(Deserialize)]
    struct Schedule {
        basicblocks: BTreeMap<String, Block>,
        functions: BTreeMap<String, Hierarchy>,
    }
    #[derive(Deserialize)]
    struct Block {
        achieved_fmax: Value,
        achieved_ii: Value,
        latency: Value,
        #[serde(default)]
        loop_location: Value,
    }
    #[derive(Deserialize)]
    struct Hierarchy {
        #[serde(rename = "loop_hierachy", alias = "loop_hierarchy")]
        regions: BTreeMap<String, Vec<String>>,
    }
    let Schedule { basicblocks, functions } = serde_json::from_str(report)?;
    let block = |name: &String| basicblocks.get(name).ok_or(format!("it has no block {name:?}"));
    let kernel = |(name, Hierarchy { regions }): (&String, &Hierarchy)| {
        let mut kernel = Function::named(name);
        for (header, members) in regions {
            for member in members {
                kernel.limit_clock(megahertz(&text(&block(member)?.achieved_fmax))?);
            }
            if header.ends_with("__no_loop") {
                continue;
            }
            let Block { achieved_ii, latency, loop_location, .. } = block(header)?;
            let ii = most(&text(achieved_ii))?;
            let is_inner_loop = |member: &String| member != header && regions.contains_key(member);
            kernel.loops.push(Loop {
                name: printable(header),
                line: text(&loop_location["details"][0]["links"][0]["line"]).parse().ok(),
                pipelined: ii.is_some(),
                innermost: !members.iter().any(is_inner_loop),
                ii,
                // The first block's latency is the loop's only if there is no other.
                latency_cycles: most(&text(latency))?.filter(|_| members.len() == 1),
                ..Loop::default()
            });
        }
        Ok(kernel)
    };
    with_kernels(functions.iter().map(kernel))
}

/// `loop_attr.json`, which took the place of that in release 20: a tree of blocks for each kernel.
pub(in crate::import) fn attributes(report: &str) -> Parsed<Finding> {
    let tree: Node = document::read(report)?;
    let kernel = |row: &Node| {
        // The kernel's own name may have a prefix that its blocks and the other reports lack.
        let of_block = row.children.first().and_then(|block| block.name.rsplit_once(".B"));
        let mut kernel = Function::named(of_block.map_or(&row.name, |(kernel, _)| kernel));
        row.children.iter().try_for_each(|block| add_block(&mut kernel, block))?;
        Ok(kernel)
    };
    with_kernels(tree.children.iter().map(kernel))
}

fn add_block(kernel: &mut Function, block: &Node) -> Parsed<()> {
    let is_loop = |block: &Node| block.field("type").is_ok_and(|kind| kind == "loop");
    // A loop that was unrolled away has no schedule.
    if let Ok(achieved) = block.field("af") {
        kernel.limit_clock(megahertz(&achieved)?);
        if is_loop(block) {
            let pipelined = block.field("pl")? == "Yes";
            kernel.loops.push(Loop {
                name: printable(&block.name),
                line: block.line(),
                pipelined,
                innermost: !block.children.iter().any(is_loop),
                ii: interval(&block.field("ii")?)?.filter(|_| pipelined),
                latency_cycles: most(&block.field("lt")?)?.filter(|_| block.children.is_empty()),
                ..Loop::default()
            });
        }
    }
    block.children.iter().try_for_each(|inner| add_block(kernel, inner))
}

/// `2`, `~2` and `>=2` are all 2.
fn interval(cell: &str) -> Parsed<Option<u64>> {
    most(cell.trim_start_matches(">="))
}

fn with_kernels(kernels: impl Iterator<Item = Parsed<Function>>) -> Parsed<Finding> {
    match kernels.collect::<Parsed<Vec<_>>>()? {
        functions if functions.is_empty() => Err("it lists no kernel".into()),
        functions => Ok(Finding { functions, ..Finding::default() }),
    }
}
