//! A generated design on a device.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use stencl_manifest::{
    Access, Bank, Buffer, Kernel, Layout, Manifest, Parameter, Role, Run, Scalar, ScalarType,
    Shape, Size,
};

use crate::binary::{Binary, Saved, memories};
use crate::calls::Calls;
use crate::cl::Memory;
use crate::error::bail;
use crate::io_files::IoFiles;
use crate::launch::{Launch, check_work_group};
use crate::module::{Entry, Module};
use crate::workspace::Shelf;
use crate::{Device, DeviceKind, Error};

/// A generated design, built for one device. Clones are cheap.
#[derive(Clone)]
pub struct Program {
    manifest: Arc<Manifest>,
    module: Arc<Module>,
    entries: Arc<BTreeMap<String, Arc<Entry>>>,
    /// The buffers whose memory the host has to choose among those of the bitstream.
    memories: Arc<BTreeMap<String, u32>>,
    /// What stands for its stream ports, if it has any and they are emulated.
    io_files: Option<Arc<Mutex<IoFiles>>>,
    shelf: Arc<Shelf>,
}

impl Program {
    /// Compiles the `source` that `manifest` describes.
    pub fn from_source(device: &Device, manifest: &Manifest, source: &str) -> Result<Self, Error> {
        Self::from_source_with_progress(device, manifest, source, |_, _| ())
    }

    /// The same, where `progress` hears on this thread how many parts of the source are compiled, and
    /// of how many: at the start, and after each.
    pub fn from_source_with_progress(
        device: &Device,
        manifest: &Manifest,
        source: &str,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Self, Error> {
        let is_emulated =
            !manifest.streams.is_empty() && device.kind() == DeviceKind::IntelEmulator;
        let mut files = None;
        let program = Self::new(device, manifest, source, || {
            files = is_emulated.then(|| IoFiles::new(manifest)).transpose()?;
            let definitions = files.as_ref().map(IoFiles::definitions).unwrap_or_default();
            Module::of_design(device, manifest, &(definitions + source), &mut progress)
        })?;
        Ok(Self { io_files: files.map(|files| Arc::new(Mutex::new(files))), ..program })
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
        let program = Self::new(device, manifest, "", || {
            Module::from_binaries(device, design, &binary.images, build_options)
        })?;
        Ok(Self { memories: Arc::new(memories(&binary.container, manifest)), ..program })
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
        let entries = manifest
            .kernels()
            .filter(|kernel| kernel.is_enqueued())
            .map(entry)
            .collect::<Result<_, Error>>()?;
        let (manifest, entries) = (Arc::new(manifest.clone()), Arc::new(entries));
        Ok(Self {
            manifest,
            module,
            entries,
            memories: Arc::default(),
            io_files: None,
            shelf: Arc::default(),
        })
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
        let mut images = self.module.binaries()?;
        if self.device().kind() == DeviceKind::Fpga || self.device().kind().is_emulator() {
            return Ok(images.swap_remove(0));
        }
        Ok(Saved::new(self.device().runtime(), self.manifest.to_json(), &images).into_bytes())
    }

    /// Where its runs leave their buffers.
    pub(crate) fn shelf(&self) -> &Shelf {
        &self.shelf
    }

    /// The manifest's buffers that go to the device.
    pub(crate) fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.manifest.buffers.iter().filter(|buffer| self.needs(buffer))
    }

    /// The files of its stream ports, for one run at a time. It is an error if it has ports and no files.
    pub(crate) fn io_files(&self) -> Result<Option<MutexGuard<'_, IoFiles>>, Error> {
        match &self.io_files {
            Some(files) => Ok(Some(files.lock().expect("no run panics"))),
            None => self.check_is_in_memory().map(|()| None),
        }
    }

    /// Refuses a design whose kernels would wait for ever on their stream ports.
    pub(crate) fn check_is_in_memory(&self) -> Result<(), Error> {
        if !self.manifest.streams.is_empty() {
            bail!(
                Unsupported,
                "`{}` has stream ports, which this host feeds only in single runs of its source on \
                 Intel's emulator; for anything else, use `interface=memory`",
                self.manifest.design
            );
        }
        Ok(())
    }

    /// An input that no kernel takes stays on the host: XRT would have no bank to put it in. So does
    /// what goes through a stream port.
    pub(crate) fn needs(&self, buffer: &Buffer) -> bool {
        let Manifest { passes, iterations, .. } = &*self.manifest;
        if self.manifest.beats(buffer).is_some() {
            return false;
        }
        let name = &buffer.name;
        let mut carried = iterations.iter().flat_map(|iteration| &iteration.carried);
        buffer.role != Role::Input
            || carried.any(|image| [&image.initial, &image.before, &image.after].contains(&name))
            || passes.iter().flat_map(|pass| &pass.batch).any(|batch| batch.buffer == *name)
            || passes.iter().any(|pass| pass.takes(name))
    }

    /// Whether any kernel may write `buffer`.
    pub(crate) fn writes(&self, buffer: &Buffer) -> bool {
        self.manifest.kernels().flat_map(|kernel| &kernel.parameters).any(|parameter| {
            matches!(parameter, Parameter::Buffer { name, access }
                if *name == buffer.name && *access != Access::Read)
        })
    }

    /// Whether each kernel runs by itself, with no channel to another, on a GPU or a CPU. Launches on
    /// different buffers then need not take turns.
    pub(crate) fn has_only_lone_kernels(&self) -> bool {
        self.device().is_gpu_or_cpu()
            && !self.manifest.target.is_fpga()
            && self.manifest.passes.iter().all(|pass| pass.kernels.len() == 1)
    }

    /// How one of the manifest's buffers lies on the device.
    pub(crate) fn layout(&self, buffer: &Buffer, size: Size, arguments: &[Scalar]) -> Layout {
        let mut layout = Layout::of(&self.manifest, buffer, size, arguments);
        layout.bank = self.memories.get(&buffer.name).copied().map(Bank::Listed).or(layout.bank);
        layout
    }

    /// Refuses frames that the kernels were not made for.
    pub(crate) fn check_size(&self, size: Size, arguments: &[Scalar]) -> Result<(), Error> {
        Buffer::check_sizes(&self.manifest.buffers, size, arguments)?;
        match Run::new(&self.manifest, size, arguments).check() {
            Err(why) => bail!(Mismatch, "{why}"),
            Ok(()) => Ok(()),
        }
    }

    /// The design on one memory for each of [`Self::buffers`] and one value for each argument.
    pub(crate) fn launch(
        &self,
        size: Size,
        memories: &[Arc<Memory>],
        arguments: &[Scalar],
    ) -> Result<Launch, Error> {
        self.check_is_in_memory()?;
        self.launch_fed(size, memories, arguments)
    }

    /// The same, to be started many times. Lone kernels are made anew, and are given their values only once.
    pub(crate) fn prepared_launch(
        &self,
        size: Size,
        memories: &[Arc<Memory>],
        arguments: &[Scalar],
    ) -> Result<Launch, Error> {
        self.check_is_in_memory()?;
        self.launch_with(size, memories, arguments, self.has_only_lone_kernels())
    }

    /// As [`Self::launch`], for a caller that feeds any stream ports.
    pub(crate) fn launch_fed(
        &self,
        size: Size,
        memories: &[Arc<Memory>],
        arguments: &[Scalar],
    ) -> Result<Launch, Error> {
        self.launch_with(size, memories, arguments, false)
    }

    fn launch_with(
        &self,
        size: Size,
        memories: &[Arc<Memory>],
        arguments: &[Scalar],
        has_own_kernels: bool,
    ) -> Result<Launch, Error> {
        let own_from = has_own_kernels.then_some(&*self.module);
        let names = self.buffers().map(|buffer| buffer.name.clone());
        let memories = names.zip(memories.iter().cloned()).collect();
        let (device, run) = (self.device(), Run::new(&self.manifest, size, arguments));
        Launch::new(
            &self.module,
            Calls { device, run, entries: &self.entries, memories, own_from }.rounds()?,
        )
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
    if !source.is_empty() && manifest.source.ends_with(".cpp") {
        bail!(
            Unsupported,
            "OpenCL cannot compile {}, which is C++; load its bitstream, or generate the design for `gpu` or `cpu`",
            manifest.source
        );
    }
    if device.kind() == DeviceKind::Fpga {
        return Ok(());
    }
    (device.vendor().check_design)(device.kind(), manifest)?;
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
