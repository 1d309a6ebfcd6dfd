//! A generated design on a device.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use stencl_manifest::{
    Bindings, Frame, Kernel, Manifest, Parameter, Role, Scalar, ScalarType, Shape, Size,
};

use crate::cl::{Memory, Queue};
use crate::error::bail;
use crate::launch::{Call, Launch, Range, Value, check_work_group};
use crate::layout::copy_rows;
use crate::module::{Entry, Module};
use crate::{Device, DeviceKind, Error};

/// A generated design, built for one device. Clones are cheap.
#[derive(Clone)]
pub struct Program {
    manifest: Arc<Manifest>,
    module: Arc<Module>,
    entries: Arc<BTreeMap<String, Arc<Entry>>>,
}

impl Program {
    /// Compiles the `source` that `manifest` describes.
    pub fn from_source(device: &Device, manifest: &Manifest, source: &str) -> Result<Self, Error> {
        check_device(device, manifest)?;
        if source.contains("cl_khr_fp64") {
            check_f64(device, manifest)?;
        }
        let module =
            Module::from_source(device, &manifest.design, source, &manifest.build_options)?;
        let entry = |kernel: &Kernel| {
            Ok((kernel.name.clone(), module.entry(&kernel.name, kernel.parameters.len())?))
        };
        let entries =
            manifest.kernels().filter(is_enqueued).map(entry).collect::<Result<_, Error>>()?;
        Ok(Self { manifest: Arc::new(manifest.clone()), module, entries: Arc::new(entries) })
    }

    /// The device that it was built for.
    pub fn device(&self) -> &Device {
        &self.module.device
    }

    /// Its ports, arguments and kernels.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Runs the design once, and gives each output with its port's name, in the manifest's order.
    pub fn run(&self, bindings: &Bindings) -> Result<Vec<(String, Frame)>, Error> {
        let (size, memories, launch) = self.load(bindings)?;
        launch.run()?;
        let queue = Queue::new(self.device())?;
        let buffers = self.manifest.buffers.iter().zip(&memories);
        let read = |(port, memory): (&stencl_manifest::Buffer, &Arc<Memory>)| {
            let pitch = self.manifest.pitch(size.width) as usize * port.element.bytes();
            let mut padded = vec![0; pitch * size.height as usize];
            queue.download(memory, &mut padded)?;
            let mut frame = Frame::zeroed(port.element, size);
            copy_rows(
                &padded,
                pitch,
                frame.bytes_mut(),
                size.width as usize * port.element.bytes(),
            );
            Ok((port.name.clone(), frame))
        };
        buffers.filter(|(port, _)| port.role == Role::Output).map(read).collect()
    }

    /// The kernel time of each of `repeats` runs on data that is already on the device, after a
    /// warm-up. A pass counts from its first kernel's start to its last one's end, on the device's
    /// own clock.
    pub fn time(&self, bindings: &Bindings, repeats: usize) -> Result<Vec<Duration>, Error> {
        self.load(bindings)?.2.time(repeats)
    }

    fn load(&self, bindings: &Bindings) -> Result<(Size, Vec<Arc<Memory>>, Launch), Error> {
        let bound = bindings.bind(&self.manifest.buffers, &self.manifest.arguments)?;
        let size = bound.size;
        self.check_size(size)?;
        let pitch =
            |element: ScalarType| self.manifest.pitch(size.width) as usize * element.bytes();
        let allocate = |element| {
            Memory::new(self.device(), pitch(element) * size.height as usize).map(Arc::new)
        };
        let memories: Vec<_> =
            self.manifest.buffers.iter().map(|b| allocate(b.element)).collect::<Result<_, _>>()?;
        let launch = self.launch(size, &memories, &bound.arguments)?;

        let queue = Queue::new(self.device())?;
        let mut frames = bound.frames.iter();
        for (buffer, memory) in self.manifest.buffers.iter().zip(&memories) {
            let mut padded = vec![0; pitch(buffer.element) * size.height as usize];
            if buffer.role == Role::Input {
                let frame = frames.next().expect("one frame is bound to each input");
                let row = size.width as usize * buffer.element.bytes();
                copy_rows(frame.bytes(), row, &mut padded, pitch(buffer.element));
            }
            queue.upload(&padded, memory)?;
        }
        Ok((size, memories, launch))
    }

    /// Refuses frames that the kernels were not made for.
    pub(crate) fn check_size(&self, size: Size) -> Result<(), Error> {
        let Manifest { design, size: baked, max_width, .. } = &*self.manifest;
        if !size.is_supported() {
            return Err(stencl_manifest::BindingError::UnsupportedSize(size).into());
        }
        if let Some(baked) = baked.filter(|&baked| baked != size) {
            bail!(Mismatch, "`{design}` was generated for frames of {baked}, not {size}");
        }
        if let Some(limit) = max_width.filter(|&limit| size.width > limit) {
            bail!(
                Mismatch,
                "`{design}` was generated with max_width = {limit}, and the frame is {size}"
            );
        }
        let pitch = self.manifest.pitch(size.width);
        if u64::from(pitch) * u64::from(size.height) > i32::MAX as u64 {
            bail!(
                Mismatch,
                "a frame of {size}, with rows padded to {pitch}, has more than {} pixels",
                i32::MAX
            );
        }
        Ok(())
    }

    /// The design on one memory for each of the manifest's buffers and one value for each argument.
    pub(crate) fn launch(
        &self,
        size: Size,
        memories: &[Arc<Memory>],
        arguments: &[Scalar],
    ) -> Result<Launch, Error> {
        let manifest = &*self.manifest;
        let int = |value: u32| Value::Scalar((value as i32).into());
        let value = |parameter: &Parameter| {
            let declared = "a checked manifest declares every name";
            Ok(match parameter {
                Parameter::Buffer { name, .. } => {
                    let index = manifest.buffers.iter().position(|buffer| buffer.name == *name);
                    Value::Memory(memories[index.expect(declared)].clone())
                }
                Parameter::Argument { name } => {
                    let index =
                        manifest.arguments.iter().position(|argument| argument.name == *name);
                    Value::Scalar(arguments[index.expect(declared)])
                }
                Parameter::Width => int(size.width),
                Parameter::Height => int(size.height),
                Parameter::Pitch => int(manifest.pitch(size.width)),
                other => bail!(Manifest, "this host cannot pass {other:?}"),
            })
        };
        let call = |kernel: &Kernel| {
            let values = kernel.parameters.iter().map(value).collect::<Result<_, Error>>()?;
            Ok(Call {
                entry: self.entries[&kernel.name].clone(),
                values,
                range: range(kernel.shape, size),
            })
        };
        let passes = manifest
            .passes
            .iter()
            .map(|pass| pass.kernels.iter().filter(is_enqueued).map(call).collect());
        Launch::new(&self.module, passes.collect::<Result<_, Error>>()?)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({} on {})", self.manifest.design, self.device())
    }
}

fn is_enqueued(kernel: &&Kernel) -> bool {
    kernel.shape != Shape::Autorun
}

fn range(shape: Shape, size: Size) -> Range {
    let Shape::Grid { tile, work_group } = shape else { return Range::TASK };
    let [across, down] = work_group.map(|side| side as usize);
    let groups = |side: u32, tile| side.div_ceil(tile) as usize;
    let global = [groups(size.width, tile[0]) * across, groups(size.height, tile[1]) * down, 1];
    Range { global, local: Some([across, down, 1]) }
}

/// Refuses, before any compile, what the manifest alone shows that the device cannot run.
fn check_device(device: &Device, manifest: &Manifest) -> Result<(), Error> {
    manifest.check()?;
    for kernel in manifest.kernels() {
        if let Shape::Grid { work_group: [across, down], .. } = kernel.shape {
            check_work_group(device, &kernel.name, [across as usize, down as usize, 1])?;
        }
    }
    let buffers = manifest.buffers.iter().map(|buffer| buffer.element);
    let mut types = buffers.chain(manifest.arguments.iter().map(|argument| argument.ty));
    if types.any(|ty| ty == ScalarType::F64) { check_f64(device, manifest) } else { Ok(()) }
}

/// An FPGA's arithmetic is in its bitstream, whatever its runtime reports.
fn check_f64(device: &Device, manifest: &Manifest) -> Result<(), Error> {
    let fixed = matches!(device.kind(), DeviceKind::Gpu | DeviceKind::Cpu);
    if fixed && device.raw().double_fp_config().unwrap_or(0) == 0 {
        bail!(Unsupported, "`{}` uses f64, which {device} does not have", manifest.design);
    }
    Ok(())
}
