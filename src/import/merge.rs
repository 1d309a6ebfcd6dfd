//! One build's figures from all its files.

use std::collections::BTreeMap;
use std::path::Path;

use super::Source;
use super::figures::{Area, Figures, Kernel, Loop, Resources, Stage, Vendor};
use super::finding::{Finding, Function};
use crate::files::FileError;

/// Merges `sources`, of which there is at least one, unless they are of different builds.
pub(super) fn merge(mut sources: Vec<Source>) -> Result<Figures, FileError> {
    sources.sort_by_key(|source| source.format.rank());
    let callers = Callers::of(&sources);
    check_one_build(&sources, &callers)?;

    let (mut kernels, mut loops) = (Vec::new(), Loops::default());
    for source in &sources {
        for function in &source.finding.functions {
            let kernel = callers.kernel_of(source, function);
            loops.add(kernel, function);
            if kernel == function.name {
                add_kernel(&mut kernels, function);
            }
        }
    }
    let loops = loops.list;
    let findings = || sources.iter().map(|source| &source.finding);
    let routed = findings().find_map(|finding| finding.routed_mhz);
    let estimated = kernels.iter().filter_map(|kernel| kernel.clock_mhz).reduce(f64::min);
    let latencies: Option<Vec<_>> = kernels.iter().map(|kernel| kernel.latency_cycles).collect();
    let chip = findings().find_map(|finding| finding.chip);
    Ok(Figures {
        vendor: sources[0].format.vendor,
        version: findings().find_map(|finding| finding.version.clone()),
        part: findings().find_map(|finding| finding.part.clone()),
        platform: findings().find_map(|finding| finding.platform.clone()),
        target_mhz: findings().filter_map(|finding| finding.target_mhz).reduce(f64::min),
        clock_mhz: routed.or(estimated),
        clock_stage: routed.map(|_| Stage::Routed).or(estimated.map(|_| Stage::Synthesis)),
        ii: loops.iter().filter(|this| this.innermost).filter_map(Loop::interval).max(),
        latency_cycles: latencies.and_then(|all| all.into_iter().max()),
        area: findings().find_map(|finding| finding.area).or_else(|| sum(&kernels, chip)),
        kernels,
        loops,
        files: sources.iter().map(|source| source.path.clone()).collect(),
    })
}

/// Xilinx writes a report for each function, and a caller's area includes its callees'.
struct Callers<'a> {
    by_callee: BTreeMap<&'a str, &'a str>,
    /// All functions beside a `csynth.xml` belong to the kernel that it is about.
    by_folder: BTreeMap<Option<&'a Path>, &'a str>,
}

impl<'a> Callers<'a> {
    fn of(sources: &'a [Source]) -> Self {
        let functions = sources.iter().flat_map(|source| &source.finding.functions);
        let calls = |caller: &'a Function| {
            caller.calls.iter().map(|callee| (callee.as_str(), caller.name.as_str()))
        };
        let tops = sources.iter().filter(|source| source.path.ends_with("csynth.xml"));
        let top = |source: &'a Source| {
            Some((source.path.parent(), source.finding.functions.first()?.name.as_str()))
        };
        Self {
            by_callee: functions.flat_map(calls).collect(),
            by_folder: tops.filter_map(top).collect(),
        }
    }

    fn kernel_of(&self, source: &Source, function: &'a Function) -> &'a str {
        let name = function.name.as_str();
        let chain = std::iter::successors(Some(name), |name| self.by_callee.get(name).copied());
        // The bound ends a circle of calls.
        let outermost = || chain.take(self.by_callee.len() + 1).last().unwrap_or(name);
        self.by_folder.get(&source.path.parent()).copied().unwrap_or_else(outermost)
    }
}

/// Vendors copy their reports about, so only files that contradict each other are refused.
fn check_one_build(sources: &[Source], callers: &Callers<'_>) -> Result<(), FileError> {
    let mut claims = BTreeMap::new();
    for source in sources {
        let Finding { part, platform, routed_mhz, area, functions, .. } = &source.finding;
        let (vendor, title) = (source.format.vendor, source.format.title);
        let mut own = vec![(("", "the vendor".to_owned()), format!("{vendor:?}"))];
        own.extend(part.clone().map(|part| (("", "the chip".to_owned()), part)));
        own.extend(platform.clone().map(|name| (("", "the platform".to_owned()), name)));
        own.push(((title, "the clock or the area".to_owned()), format!("{routed_mhz:?} {area:?}")));
        if vendor == Vendor::Intel {
            let names: Vec<_> = functions.iter().map(|function| &function.name).collect();
            own.push(((title, "the kernels".to_owned()), format!("{names:?}")));
        }
        for function in functions.iter().filter(|own| callers.kernel_of(source, own) == own.name) {
            let Function { name, area, loops, .. } = function;
            let intervals: Vec<_> = loops.iter().map(|this| this.ii).collect();
            let claim = if area.is_some() { format!("{area:?}") } else { format!("{intervals:?}") };
            let subject = if area.is_some() { "area" } else { "loops" };
            own.push(((title, format!("the {subject} of `{name}`")), claim));
        }
        for (key, claim) in own {
            let (first, path) = claims.entry(key.clone()).or_insert((claim.clone(), &source.path));
            if *first != claim {
                let (subject, path) = (key.1, path.display());
                let cause =
                    format!("it differs from {path} in {subject}; import one build at a time");
                return Err(FileError::new(&source.path, cause));
            }
        }
    }
    Ok(())
}

fn add_kernel(kernels: &mut Vec<Kernel>, function: &Function) {
    let known = kernels.iter().position(|kernel| kernel.name == function.name);
    let kernel = match known {
        Some(index) => &mut kernels[index],
        None => kernels.push_mut(Kernel { name: function.name.clone(), ..Kernel::default() }),
    };
    kernel.copies = kernel.copies.max(function.copies.unwrap_or(1));
    kernel.clock_mhz = kernel.clock_mhz.or(function.clock_mhz);
    kernel.latency_cycles = kernel.latency_cycles.or(function.latency_cycles);
    kernel.area = kernel.area.or(function.area);
}

/// The area of all copies of all kernels, if each one's is known.
fn sum(kernels: &[Kernel], chip: Option<Resources>) -> Option<Area> {
    let mut used = Resources::default();
    for &Kernel { copies, area, .. } in kernels {
        let add = |sum: u64, own: u64| sum.saturating_add(own * copies);
        let (sums, counts) = (used.usage.counts(), area?.usage.counts());
        let ultra_rams = area?.ultra_rams.map(|own| add(used.ultra_rams.unwrap_or(0), own));
        used = Resources {
            ultra_rams: ultra_rams.or(used.ultra_rams),
            ..Resources::new(std::array::from_fn(|kind| add(sums[kind], counts[kind])))
        };
    }
    let area =
        Area { stage: Stage::Synthesis, used, includes_shell: false, shell: None, available: chip };
    (!kernels.is_empty()).then_some(area)
}

/// Each loop once, with what any file says of it.
#[derive(Default)]
struct Loops<'a> {
    list: Vec<Loop>,
    /// By kernel, function, name, and the earlier loops of that name in the function.
    places: BTreeMap<(&'a str, &'a str, &'a str, usize), usize>,
}

impl<'a> Loops<'a> {
    fn add(&mut self, kernel: &'a str, function: &'a Function) {
        let mut namesakes = BTreeMap::new();
        for new in &function.loops {
            let earlier = *namesakes.entry(&new.name).and_modify(|n| *n += 1).or_insert(0);
            let key = (kernel, function.name.as_str(), new.name.as_str(), earlier);
            let index = *self.places.entry(key).or_insert(self.list.len());
            match self.list.get_mut(index) {
                Some(known) => {
                    known.line = known.line.or(new.line);
                    known.latency_cycles = known.latency_cycles.or(new.latency_cycles);
                    known.ii = known.ii.or(new.ii.filter(|_| known.pipelined));
                }
                None => self.list.push(Loop { function: function.name.clone(), ..new.clone() }),
            }
        }
    }
}
