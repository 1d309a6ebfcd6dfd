//! Compiles the parts of a source side by side.

use std::collections::BTreeSet;
use std::net::Shutdown;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use opencl3::program::Program as RawProgram;
use stencl_manifest::{Kernel, Manifest};

use crate::cores::cores;
use crate::helpers::{self, Helper, Link};
use crate::module::{Module, compile, load};
use crate::{Device, Error};

/// So much source takes about as long to compile as a helper takes to start.
const BYTES_PER_HELPER: usize = 16 << 10;
/// A driver opens a device for one process after another, so more would come too late.
const MOST_HELPERS: usize = 7;
/// A compiler expects the stack of a main thread, at least.
const STACK_BYTES: usize = 32 << 20;

/// Hears how many parts are compiled, and of how many.
pub(crate) type Progress<'a> = &'a mut dyn FnMut(usize, usize);

/// A source, and the values of the macro that chooses a part of it.
struct Parts<'a> {
    device: &'a Device,
    /// It is asked for beforehand, since every call to the runtime waits while that compiles.
    runtime: String,
    manifest: &'a Manifest,
    source: &'a str,
    numbers: Vec<u32>,
    taken: AtomicUsize,
}

enum Compiled {
    Here(RawProgram),
    ByHelper(Vec<u8>),
}

impl Module {
    /// Compiles the `source` of `manifest`: in parts if it is slow to compile, and otherwise whole.
    pub fn of_design(
        device: &Device,
        manifest: &Manifest,
        source: &str,
        progress: Progress<'_>,
    ) -> Result<Arc<Self>, Error> {
        let is_slow = device.vendor().compiles_eagerly && source.len() > 2 * BYTES_PER_HELPER;
        if let Some(parts) = Parts::new(device, manifest, source).filter(|_| is_slow) {
            let lanes = cores().min(parts.numbers.len()).min(source.len() / BYTES_PER_HELPER);
            let commands = (1..lanes).take(MOST_HELPERS).map_while(|_| helpers::command());
            // A source that was edited may have parts that need each other.
            if let Ok(module) = parts.compile(commands, progress) {
                return Ok(module);
            }
        }
        progress(0, 1);
        Self::from_source(device, &manifest.design, source, &manifest.build_options)
            .inspect(|_| progress(1, 1))
    }
}

impl<'a> Parts<'a> {
    /// There are none unless every kernel is in one.
    fn new(device: &'a Device, manifest: &'a Manifest, source: &'a str) -> Option<Self> {
        let numbers: BTreeSet<_> = manifest.kernels().map(|it| it.part).collect::<Option<_>>()?;
        let (numbers, taken) = (Vec::from_iter(numbers), AtomicUsize::new(0));
        (!numbers.is_empty()).then_some(Self {
            device,
            runtime: device.runtime(),
            manifest,
            source,
            numbers,
            taken,
        })
    }

    /// A program for each part, from this process or from the helper that one of `commands` starts.
    fn compile(
        &self,
        commands: impl Iterator<Item = Command>,
        progress: Progress<'_>,
    ) -> Result<Arc<Module>, Error> {
        let (Manifest { design, build_options, .. }, all) = (self.manifest, self.numbers.len());
        let (sender, finished) = mpsc::channel();
        let compiled = thread::scope(|scope| {
            let start = |link: Option<Link>| {
                let (thread, sender) =
                    (thread::Builder::new().stack_size(STACK_BYTES), sender.clone());
                thread.spawn_scoped(scope, move || self.serve(link, &sender))
            };
            progress(0, all);
            start(None).expect("the system can start a thread");
            let helpers = Vec::from_iter(commands.map_while(|mut command| {
                let (helper, link) = Helper::start(&mut command).ok()?;
                let socket = link.socket().ok()?;
                start(Some(link)).ok().map(|_| (helper, socket))
            }));
            drop(sender);
            let parts = finished.into_iter().take(all).zip(1..);
            let compiled =
                parts.map(|(part, done)| part.inspect(|_| progress(done, all))).collect();
            self.taken.store(all, Ordering::Relaxed);
            helpers.iter().for_each(|(_, socket)| _ = socket.shutdown(Shutdown::Both));
            compiled
        });
        // Loading would wait for any compile of this process, so it comes last.
        let program = |part| match part {
            Compiled::Here(program) => Ok(program),
            Compiled::ByHelper(image) => load(self.device, design, &image, build_options),
        };
        let compiled: Result<Vec<_>, Error> = compiled;
        Ok(Module::new(self.device, compiled?.into_iter().map(program).collect::<Result<_, _>>()?))
    }

    /// Compiles part after part, through `link` if there is one. What that fails on is compiled here.
    fn serve(&self, mut link: Option<Link>, results: &mpsc::Sender<Result<Compiled, Error>>) {
        let Manifest { design, build_options, .. } = self.manifest;
        if link.as_mut().is_some_and(|link| link.open(&self.runtime, build_options).is_err()) {
            return;
        }
        while let Some(number) = self.numbers.get(self.taken.fetch_add(1, Ordering::Relaxed)) {
            let source = format!("#define {} {number}\n#line 1\n{}", Kernel::PART, self.source);
            let part = match link.as_mut().map(|link| link.compile(&source)) {
                Some(Ok(image)) => Ok(Compiled::ByHelper(image)),
                _ => compile(self.device, design, &source, build_options).map(Compiled::Here),
            };
            let has_lost_helper = link.is_some() && !matches!(part, Ok(Compiled::ByHelper(_)));
            if results.send(part).is_err() || has_lost_helper {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use stencl_manifest::{
        Access, Bindings, Buffer, Frame, Parameter, Pass, Role, ScalarType, Shape, Size, Target,
    };

    use super::*;
    use crate::Program;

    /// It compiles only in parts, since both define `term`.
    const SOURCE: &str = "#if !defined(PART) || PART == 0
        constant uchar term = 3;
        kernel void first(global const uchar* src, global uchar* dst) { *dst = *src + term; }
        #endif
        #if !defined(PART) || PART == 1
        constant uchar term = 5;
        kernel void second(global const uchar* src, global uchar* dst) { *dst = *dst * term; }
        #endif";

    fn manifest() -> Manifest {
        let mut manifest = Manifest::new("a", Target::Gpu);
        let ports = [("src", Role::Input, Access::Read), ("dst", Role::Output, Access::Update)];
        manifest.buffers =
            ports.map(|(name, role, _)| Buffer::new(name, ScalarType::U8, role)).into();
        let parameters =
            ports.map(|(name, _, access)| Parameter::Buffer { name: name.into(), access });
        for (name, part) in [("first", 0), ("second", 1)] {
            let mut kernel = Kernel::new(name, Shape::Task, parameters.to_vec());
            kernel.part = Some(part);
            manifest.passes.push(Pass::new(vec![kernel]));
        }
        manifest
    }

    fn assert_runs(program: &Program) {
        let src = Frame::from_pixels(Size::new(1, 1), &[4u8]);
        assert_eq!(program.run(&Bindings::new().input("src", &src)).unwrap()[0].1.bytes(), [35]);
    }

    /// Starts the test of this name again, as a helper.
    fn helper(test: &str) -> Command {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", &format!("parts::tests::{test}")]);
        command
    }

    #[test]
    fn parts_are_counted_saved_and_loaded_though_a_helper_dies_or_never_answers() {
        let (device, manifest, mut heard) = (Device::find("cpu").unwrap(), manifest(), Vec::new());
        let mut silent = Command::new("sleep");
        silent.arg("1000");
        let commands = [Command::new("false"), silent].into_iter();
        let parts = Parts::new(&device, &manifest, SOURCE).unwrap();
        let build = || parts.compile(commands, &mut |done, all| heard.push([done, all]));
        let built = Program::new(&device, &manifest, SOURCE, build).unwrap();
        assert_eq!(heard, [[0, 2], [1, 2], [2, 2]]);
        assert_runs(&built);

        let binary = built.binary().unwrap();
        assert!(binary.starts_with(b"stencl\0\x02"));
        assert_runs(&Program::from_binary(&device, &manifest, &binary).unwrap());
    }

    #[test]
    fn a_helper_compiles_parts() {
        crate::compile_in_helpers();
        let (device, manifest) = (Device::find("cpu").unwrap(), manifest());
        let (_helper, link) = Helper::start(&mut helper("a_helper_compiles_parts")).unwrap();
        let (sender, results) = mpsc::channel();
        Parts::new(&device, &manifest, SOURCE).unwrap().serve(Some(link), &sender);
        let image = |part| match part {
            Ok(Compiled::ByHelper(image)) => image,
            _ => panic!("the helper has failed"),
        };
        let images = Vec::from_iter(results.try_iter().map(image));
        let build = || Module::from_binaries(&device, "a", &[&images[0], &images[1]], &[]);
        assert_runs(&Program::new(&device, &manifest, SOURCE, build).unwrap());
    }
}
