//! Compiles the parts of a source side by side.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use stencl_manifest::{Kernel, Manifest};

use crate::module::{Module, compile, load};
use crate::{Device, Error};

/// A compiler expects the stack of a main thread, at least.
const STACK_BYTES: usize = 32 << 20;

/// Hears how many parts are compiled, and of how many.
pub(crate) type Progress<'a> = &'a mut dyn FnMut(usize, usize);

impl Module {
    /// Compiles the `source` of `manifest`: in parts if that is faster, and otherwise whole.
    pub fn of_design(
        device: &Device,
        manifest: &Manifest,
        source: &str,
        progress: Progress<'_>,
    ) -> Result<Arc<Self>, Error> {
        // A source that was edited may have parts that need each other.
        if device.vendor().compiles_in_parallel
            && cores() > 1
            && let Some(Ok(module)) = Self::in_parts(device, manifest, source, progress)
        {
            return Ok(module);
        }
        progress(0, 1);
        Self::from_source(device, &manifest.design, source, &manifest.build_options)
            .inspect(|_| progress(1, 1))
    }

    /// A program for each part, if every kernel is in one.
    fn in_parts(
        device: &Device,
        manifest: &Manifest,
        source: &str,
        progress: Progress<'_>,
    ) -> Option<Result<Arc<Self>, Error>> {
        let parts: BTreeSet<_> = manifest.kernels().map(|it| it.part).collect::<Option<_>>()?;
        let build = |part: &u32| {
            // Some runtimes cache by the source alone, so it differs too.
            let source = format!("#define {} {part}\n#line 1\n{source}", Kernel::PART);
            compile(device, &manifest.design, &source, &manifest.build_options)
        };
        let programs = side_by_side(&Vec::from_iter(parts), build, progress);
        Some(programs.map(|programs| Self::new(device, programs)))
    }

    /// Loads a binary for each part. A GPU's driver may have to finish compiling them.
    pub fn from_binaries(
        device: &Device,
        name: &str,
        images: &[&[u8]],
        options: &[String],
    ) -> Result<Arc<Self>, Error> {
        let load = |image: &&[u8]| load(device, name, image, options);
        let programs = match images {
            [only] => vec![load(only)?],
            _ => side_by_side(images, load, &mut |_, _| ())?,
        };
        Ok(Self::new(device, programs))
    }
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The results of `work` on each of `items`, in order.
fn side_by_side<I: Sync, T: Send>(
    items: &[I],
    work: impl Fn(&I) -> Result<T, Error> + Sync,
    progress: Progress<'_>,
) -> Result<Vec<T>, Error> {
    let (next, (sender, finished)) = (AtomicUsize::new(0), mpsc::channel());
    let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&at| at < items.len());
    thread::scope(|scope| {
        for sender in vec![sender; cores().min(items.len())] {
            let (take, work) = (&take, &work);
            let serve = move || {
                while take().is_some_and(|at| sender.send((at, work(&items[at]))).is_ok()) {}
            };
            let thread = thread::Builder::new().name("compiler".into()).stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, serve).expect("the system can start a thread");
        }
        let mut results = Vec::new();
        progress(0, items.len());
        for (at, result) in finished {
            results.push((at, result?));
            progress(results.len(), items.len());
        }
        results.sort_by_key(|&(at, _)| at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    })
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

    #[test]
    fn parts_are_compiled_apart_counted_saved_and_loaded() {
        let (device, mut manifest) =
            (Device::find("cpu").unwrap(), Manifest::new("a", Target::Gpu));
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
        let mut heard = Vec::new();
        let mut progress = |done, all| heard.push([done, all]);
        let build = || Module::in_parts(&device, &manifest, SOURCE, &mut progress).unwrap();
        let built = Program::new(&device, &manifest, SOURCE, build).unwrap();
        assert_eq!(heard, [[0, 2], [1, 2], [2, 2]]);

        let binary = built.binary().unwrap();
        assert!(binary.starts_with(b"stencl\0\x02"));
        let src = Frame::from_pixels(Size::new(1, 1), &[4u8]);
        for program in [built, Program::from_binary(&device, &manifest, &binary).unwrap()] {
            assert_eq!(
                program.run(&Bindings::new().input("src", &src)).unwrap()[0].1.bytes(),
                [35]
            );
        }
    }
}
