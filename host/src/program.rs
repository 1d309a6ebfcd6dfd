//! A generated design on a device.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use stencl_manifest::{
    BindingError, Bindings, Buffer, Frame, Kernel, Manifest, Parameter, Role, Scalar, ScalarType,
    Shape, Size,
};

use crate::binary::{Binary, Saved};
use crate::calls::{Run, is_enqueued};
use crate::cl::Memory;
use crate::error::bail;
use crate::launch::{Launch, check_work_group};
use crate::layout::Layout;
use crate::module::{Entry, Module};
use crate::pool::Pools;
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
        let Manifest { design, build_options, .. } = manifest;
        Self::new(device, manifest, source, || {
            Module::from_source(device, design, source, build_options)
        })
    }

    /// Loads an `.aocx`, an `.xclbin`, or what [`Self::binary`] gave.
    ///
    /// A binary is refused if it is cut short, is for another vendor, is an emulation build on
    /// hardware or the reverse, or was not built from the source that `manifest` describes.
    pub fn from_binary(device: &Device, manifest: &Manifest, bytes: &[u8]) -> Result<Self, Error> {
        let binary = Binary::parse(bytes)?;
        binary.check_device(device)?;
        binary.check_manifest(manifest)?;
        let Manifest { design, build_options, .. } = manifest;
        Self::new(device, manifest, "", || {
            Module::from_binary(device, design, binary.image, build_options)
        })
    }

    /// Checks the device against the manifest and the source, if there is one, before `build`.
    pub(crate) fn new(
        device: &Device,
        manifest: &Manifest,
        source: &str,
        build: impl FnOnce() -> Result<Arc<Module>, Error>,
    ) -> Result<Self, Error> {
        check_device(device, manifest, source)?;
        let module = build()?;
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

    /// The built program, for [`Self::from_binary`]: an `.aocx` on Intel's emulator, and on a GPU
    /// or a CPU a file that only the same device and driver can load.
    pub fn binary(&self) -> Result<Vec<u8>, Error> {
        let image = self.module.binary()?;
        if matches!(self.device().kind(), DeviceKind::Fpga | DeviceKind::IntelEmulator) {
            return Ok(image);
        }
        Ok(Saved {
            runtime: self.device().runtime(),
            recipe: self.manifest.to_json(),
            image: &image,
        }
        .to_bytes())
    }

    /// Runs the design once, and gives each output with its port's name, in the manifest's order.
    pub fn run(&self, bindings: &Bindings) -> Result<Vec<(String, Frame)>, Error> {
        let pools = Pools::new(self.device(), false);
        let (size, memories, launch) = self.load(&pools, bindings)?;
        launch.start(false)?.wait()?;
        let buffers = &self.manifest.buffers;
        Buffer::outputs(buffers, |position| {
            let buffer = &buffers[position];
            let memory = self.buffers().zip(&memories).find(|(own, _)| own.name == buffer.name);
            let mut frame =
                Frame::zeroed_channels(buffer.element, buffer.extent.at(size), buffer.channels);
            let (_, memory) = memory.expect("an output is on the device");
            self.layout(buffer, size).download(&pools, memory, frame.bytes_mut())?;
            Ok(frame)
        })
    }

    /// The kernel time of each of `repeats` runs on data that is already on the device, after a
    /// warm-up. A pass counts from its first kernel's start to its last one's end, on the device's
    /// own clock.
    pub fn time(&self, bindings: &Bindings, repeats: usize) -> Result<Vec<Duration>, Error> {
        self.timer(bindings)?.time(repeats)
    }

    /// Puts the data on the device, to be timed later or more than once.
    pub fn timer(&self, bindings: &Bindings) -> Result<Timer, Error> {
        Ok(Timer(self.load(&Pools::new(self.device(), false), bindings)?.2))
    }

    fn load(
        &self,
        pools: &Pools,
        bindings: &Bindings,
    ) -> Result<(Size, Vec<Arc<Memory>>, Launch), Error> {
        let Manifest { buffers, arguments, .. } = &*self.manifest;
        let bound = bindings.bind(buffers, arguments)?;
        let size = bound.size;
        self.check_size(size)?;
        let allocate = |buffer: &Buffer| {
            Memory::new(self.device(), self.layout(buffer, size).bytes(), buffer.bank)
        };
        let memories: Vec<_> = self
            .buffers()
            .map(|buffer| allocate(buffer).map(Arc::new))
            .collect::<Result<_, _>>()?;
        let launch = self.launch(size, &memories, &bound.arguments)?;

        let needed = buffers.iter().enumerate().filter(|(_, buffer)| self.needs(buffer));
        for ((position, buffer), memory) in needed.zip(&memories) {
            let layout = self.layout(buffer, size);
            match buffer.role {
                Role::Input => {
                    layout.upload(pools, bound.input(buffers, position).bytes(), memory)?
                }
                // XRT would have no bank to put it in.
                _ if !launch.takes(memory) => {}
                // Otherwise a pixel that a faulty kernel skips could hold an earlier run's answer.
                _ => pools.uploads()?.upload(&vec![0; layout.bytes()], memory)?,
            }
        }
        Ok((size, memories, launch))
    }

    /// The manifest's buffers that go to the device.
    pub(crate) fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.manifest.buffers.iter().filter(|buffer| self.needs(buffer))
    }

    /// An input that no kernel takes stays on the host: XRT would have no bank to put it in.
    pub(crate) fn needs(&self, buffer: &Buffer) -> bool {
        let mut parameters = self.manifest.kernels().flat_map(|kernel| &kernel.parameters);
        let mut carried = self.manifest.iterations.iter().flat_map(|iteration| &iteration.carried);
        buffer.role != Role::Input
            || carried.any(|carried| carried.initial == buffer.name)
            || parameters
                .any(|own| matches!(own, Parameter::Buffer { name, .. } if *name == buffer.name))
    }

    /// How one of the manifest's buffers lies on the device.
    pub(crate) fn layout(&self, buffer: &Buffer, size: Size) -> Layout {
        let (Size { width, height, layers }, channels) =
            (buffer.extent.at(size), buffer.channels as usize);
        let extent = [width as usize * channels, height as usize, layers as usize];
        let pitch = self.manifest.pitch_of(buffer.extent, size) as usize;
        Layout::new(buffer.element, extent, [pitch * channels, 1, 1], buffer.bank)
    }

    /// Refuses frames that the kernels were not made for.
    pub(crate) fn check_size(&self, size: Size) -> Result<(), Error> {
        let Manifest { design, size: baked, max_width, max_height, .. } = &*self.manifest;
        if !size.is_supported() {
            return Err(BindingError::UnsupportedSize(size).into());
        }
        if let Some(baked) = baked.filter(|&baked| baked != size) {
            bail!(Mismatch, "`{design}` was generated for frames of {baked}, not {size}");
        }
        for (key, limit, side) in
            [("max_width", max_width, size.width), ("max_height", max_height, size.height)]
        {
            if let Some(limit) = limit.filter(|&limit| side > limit) {
                bail!(
                    Mismatch,
                    "`{design}` was generated with {key} = {limit}, and the frame is {size}"
                );
            }
        }
        for buffer in &self.manifest.buffers {
            let (own, pitch) =
                (buffer.extent.at(size), self.manifest.pitch_of(buffer.extent, size));
            if !own.is_supported() {
                return Err(BindingError::UnsupportedSize(own).into());
            }
            if self.layout(buffer, size).bytes() / buffer.element.bytes() > i32::MAX as usize {
                bail!(
                    Mismatch,
                    "a frame of {own}, with rows padded to {pitch}, has more than {} pixels",
                    i32::MAX
                );
            }
        }
        Ok(())
    }

    /// The design on one memory for each of [`Self::buffers`] and one value for each argument.
    pub(crate) fn launch(
        &self,
        size: Size,
        memories: &[Arc<Memory>],
        arguments: &[Scalar],
    ) -> Result<Launch, Error> {
        let memories = self.buffers().map(|buffer| buffer.name.as_str()).zip(memories).collect();
        let (manifest, entries) = (&*self.manifest, &*self.entries);
        Launch::new(
            &self.module,
            Run { manifest, entries, frame: size, memories, arguments }.passes()?,
        )
    }
}

/// A [`Program`] with its data on the device.
pub struct Timer(Launch);

impl Timer {
    /// As [`Program::time`].
    pub fn time(&self, repeats: usize) -> Result<Vec<Duration>, Error> {
        self.0.time(repeats)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({} on {})", self.manifest.design, self.device())
    }
}

/// Refuses, before any compile, what the device cannot run. An FPGA's work-groups and arithmetic
/// are in its bitstream, whatever its runtime reports.
fn check_device(device: &Device, manifest: &Manifest, source: &str) -> Result<(), Error> {
    manifest.check()?;
    if device.kind() == DeviceKind::Fpga {
        return Ok(());
    }
    if device.kind() == DeviceKind::IntelEmulator {
        check_emulator_threads(manifest)?;
    }
    for kernel in manifest.kernels() {
        let [across, down] = match kernel.shape {
            Shape::Grid { work_group, .. } => work_group,
            Shape::Groups { items, .. } => [items, 1],
            _ => continue,
        };
        check_work_group(device, &kernel.name, [across as usize, down as usize, 1])?;
    }
    let buffers = manifest.buffers.iter().map(|buffer| buffer.element);
    let mut types = buffers.chain(manifest.arguments.iter().map(|argument| argument.ty));
    let uses_f64 = types.any(|ty| ty == ScalarType::F64) || source.contains("cl_khr_fp64");
    if uses_f64 && device.raw().double_fp_config().unwrap_or(0) == 0 {
        bail!(Unsupported, "`{}` uses f64, which {device} does not have", manifest.design);
    }
    Ok(())
}

/// Intel's emulator hangs unless it has a thread for each kernel that runs, and one more.
fn check_emulator_threads(manifest: &Manifest) -> Result<(), Error> {
    const VARIABLES: [&str; 2] = ["CL_CONFIG_CPU_TBB_NUM_WORKERS", "OCL_TBB_NUM_WORKERS"];
    let threads = VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse().ok()).unwrap_or(32);
    let enqueued =
        manifest.passes.iter().map(|pass| pass.kernels.iter().filter(is_enqueued).count());
    let kernels = enqueued.max().unwrap_or(0)
        + manifest.kernels().filter(|kernel| !is_enqueued(kernel)).count();
    if kernels >= threads {
        bail!(
            Unsupported,
            "`{}` runs {kernels} kernels at once, and Intel's emulator would hang with its {threads} \
             threads: set {} to {} (255 at most), or lower max_kernels",
            manifest.design,
            VARIABLES[0],
            kernels + 1
        );
    }
    Ok(())
}
