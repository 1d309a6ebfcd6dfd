//! One frame in flight, and the things that are done with it.
//!
//! Each slot has a queue of its own. On a GPU or a CPU all of a frame's commands go there, so they need
//! no events between them, and the device overlaps the commands of different frames.

use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

use stencl_manifest::{Bindings, Buffer, Carry, Manifest, Size};

use super::frame::{Inputs, Outputs};
use super::lists::List;
use super::monitor::{Monitor, Step};
use super::plane::{Plane, Run, ports_with, scratch_of};
use super::side::Side;
use crate::carried::Kept;
use crate::cl::{Commands, Queue, Transfer};
use crate::control::{Lane, Role, ports};
use crate::error::bail;
use crate::launch::Route;
use crate::pool::Pools;
use crate::staging::part;
use crate::transfers::{self, Unpack};
use crate::workspace::Memories;
use crate::{Error, ErrorKind, Program, TaskResult};

/// A GPU gives each slot scratch of its own if that takes at most one in so many of its bytes.
const GPU_SHARE: u64 = 4;
/// A CPU does if all of it may stay in its caches.
const CPU_BYTES: u64 = 4 << 20;

/// What the slots on one device have in common.
pub(super) struct Common {
    program: Program,
    design: Arc<str>,
    pub monitor: Monitor,
    pools: Pools,
    sizes: Vec<Size>,
    inputs: Vec<Buffer>,
    outputs: Vec<Buffer>,
    /// What a writer sees: the output ports, and then the input ports.
    shown: Vec<Buffer>,
    /// What each frame leaves on the device for the next, for each plane.
    histories: Vec<Carry<Kept>>,
    /// For each plane, unless every slot has its own, with which the kernels of different frames overlap.
    scratch: Option<Vec<Arc<Mutex<Memories>>>>,
    /// Whether a frame's commands all go on its slot's queue.
    is_in_line: bool,
}

pub(super) struct Slot {
    /// Which of the stream's programs it is for.
    pub device: usize,
    queue: Queue,
    /// Dropped, and so waited for, before all that they use.
    steps: Vec<Step>,
    runs: Vec<Run>,
    /// For each block of the outputs.
    unpacks: Vec<Unpack>,
    planes: Vec<Plane>,
    inputs: Side,
    outputs: Side,
    lists: Vec<List>,
    pub common: Arc<Common>,
    index: u64,
    arguments: Bindings<'static>,
    /// Under a time limit, where it says which step it starts.
    announce: Option<Sender<Arc<str>>>,
}

impl Common {
    /// For so many `slots` with planes of these `sizes`.
    pub fn new(
        program: &Program,
        sizes: &[Size],
        slots: usize,
        monitor: Monitor,
    ) -> Result<Self, Error> {
        let (device, manifest @ Manifest { feedback, buffers, .. }) =
            (program.device(), program.manifest());
        if let Some((port, _)) = ports(manifest).find(|(port, _)| port.extent.is_array()) {
            bail!(Unsupported, "a stream carries frames, and `{}` is an array", port.name);
        }
        sizes.iter().try_for_each(|&size| program.check_size(size, &[]))?;
        let is_in_line =
            program.has_only_lone_kernels() && !monitor.is_timed && monitor.time_limit.is_none();
        let layouts = sizes.iter().flat_map(|&size| scratch_of(program, size));
        let scratch: u64 = layouts.map(|(_, layout)| layout.bytes() as u64).sum();
        let room = match device.is_the_host() {
            true => CPU_BYTES,
            false => device.memory_bytes().unwrap_or(0) / GPU_SHARE,
        };
        let is_shared = !is_in_line || scratch.saturating_mul(slots as u64) > room;
        let history = |_| Carry::new(feedback, buffers, |_| Ok::<_, Error>(Kept::default()));
        let [inputs, outputs] = [Role::In, Role::Out].map(|role| ports_with(program, role));
        Ok(Self {
            program: program.clone(),
            design: manifest.design.as_str().into(),
            pools: Pools::new(device, monitor.is_timed),
            monitor,
            sizes: sizes.to_vec(),
            shown: [&outputs[..], &inputs].concat(),
            outputs,
            inputs,
            histories: sizes.iter().map(history).collect::<Result<_, _>>()?,
            scratch: is_shared.then(|| sizes.iter().map(|_| Arc::default()).collect()),
            is_in_line,
        })
    }
}

impl Slot {
    /// Takes the device memory of its ports.
    pub fn new(device: usize, common: &Arc<Common>) -> Result<Self, Error> {
        let Common { program, sizes, scratch, monitor, is_in_line, .. } = &**common;
        let inputs = Side::new(program, ("upload", &common.inputs), sizes, *is_in_line)?;
        let outputs = Side::new(program, ("download", &common.outputs), sizes, *is_in_line)?;
        let plane = |(number, &size): (usize, &Size)| {
            let sides = [(&common.inputs, &inputs), (&common.outputs, &outputs)].into_iter();
            let ports =
                sides.flat_map(|(ports, it)| ports.iter().zip(&it.places[number * ports.len()..]));
            let ports =
                ports.filter_map(|(port, it)| Some((port.name.clone(), it.memory.clone()?)));
            let scratch = scratch.as_ref().map_or_else(Arc::default, |all| all[number].clone());
            Plane::new(size, ports.collect(), scratch)
        };
        Ok(Self {
            device,
            planes: sizes.iter().enumerate().map(plane).collect(),
            inputs,
            outputs,
            queue: Queue::new(program.device(), monitor.is_timed)?,
            steps: Vec::new(),
            runs: Vec::new(),
            unpacks: Vec::new(),
            lists: List::all(&common.outputs, sizes.len()),
            common: common.clone(),
            index: 0,
            arguments: Bindings::new(),
            announce: None,
        })
    }

    /// Takes the rest of its memory.
    pub fn pin(&mut self) -> Result<(), Error> {
        let Common { program, pools, .. } = &*self.common;
        self.inputs.pin(pools)?;
        self.outputs.pin(pools)?;
        self.planes.iter().try_for_each(|plane| plane.take_scratch(program, pools))
    }

    /// Lets `read` fill it with frame `index`, and says whether there was one.
    pub fn read(
        &mut self,
        index: u64,
        read: impl FnOnce(&mut Inputs) -> TaskResult<bool>,
    ) -> Result<bool, Error> {
        let Common { inputs, sizes, monitor, .. } = &*self.common;
        let mut frame = Inputs::new(inputs, sizes, self.inputs.all_mut(), index);
        let more = monitor.perform("read", || read(&mut frame))?.map_err(failure)?;
        (self.index, self.arguments) = (index, frame.arguments);
        Ok(more)
    }

    /// Starts the frame's uploads, kernels and downloads. Under a time limit it also waits for each.
    pub fn launch(mut self) -> Result<Self, Error> {
        let common = self.common.clone();
        let Some(limit) = common.monitor.time_limit else { return self.start().map(|()| self) };
        common.monitor.within(limit, move |announce| {
            self.announce = Some(announce);
            self.start()?;
            self.finish()?;
            self.announce = None;
            Ok(self)
        })
    }

    fn start(&mut self) -> Result<(), Error> {
        let Self { queue, steps, runs, unpacks, planes, common, arguments, announce, .. } = self;
        let (inputs, outputs, lists) = (&self.inputs, &mut self.outputs, &self.lists);
        let Common { program, monitor, pools, is_in_line, .. } = &**common;
        let mut step =
            |name: &Arc<str>, lane, start: &mut dyn FnMut() -> Result<Commands, Error>| {
                announce.iter().for_each(|announce| _ = announce.send(name.clone()));
                let step = Step { name: name.clone(), lane, commands: start()? };
                match announce {
                    Some(_) => monitor.wait(step)?,
                    None => steps.push(step),
                }
                Ok::<_, Error>(())
            };

        // A runtime may place a buffer only once it has been passed, so the launches are made first.
        for (plane, history) in planes.iter_mut().zip(&common.histories) {
            let arguments = plane.arguments(program, &common.inputs, arguments)?;
            history
                .run_frame(|turns| plane.run(program, &arguments, turns).map(|it| runs.push(it)))?;
        }

        for block in &inputs.blocks {
            let (Some(memory), layout) = (&block.memory, &block.layout) else { continue };
            let transfer = |part| Transfer::up(block, memory, part);
            // SAFETY: nobody gets at a block until the slot has finished, or is dropped and has waited.
            unsafe {
                match part(layout, program.device()) {
                    Some(part) if *is_in_line => queue.copy_unobserved(&transfer(part))?,
                    part => step(&block.name, Lane::Upload, &mut || match part {
                        Some(part) => pools.uploads()?.start(vec![transfer(part)]),
                        None => transfers::start_upload(layout, pools, block, memory),
                    })?,
                }
            }
        }

        let is_followed = !outputs.blocks.is_empty();
        let is_alone =
            is_followed && common.scratch.is_none() && program.manifest().feedback.is_empty();
        let route = match is_in_line {
            true => Route::Own { queue, is_alone },
            false => Route::Shared { is_timed: monitor.is_timed },
        };
        for Run { launch, starts } in &*runs {
            step(&common.design, Lane::Kernels, &mut || {
                starts.iter().try_for_each(|(start, layout, to)| start.fill(pools, layout, to))?;
                launch.start_on(route)
            })?;
        }

        let mut downloads = Vec::new();
        for (number, block) in outputs.blocks.iter_mut().enumerate() {
            let own = lists.iter().filter(|list| outputs.places[list.place].block == number);
            let (name, bytes) = (block.name.clone(), own.map(List::expected_bytes).max());
            // SAFETY: as for the uploads, and the slot keeps what has to outlive the transfer.
            let (transfer, unpack) = unsafe { block.download(pools, bytes) }?;
            downloads.push((name, transfer));
            unpacks.push(unpack);
        }
        let together = if *is_in_line { downloads.len() } else { 1 };
        let queue = if *is_in_line { queue } else { pools.downloads()? };
        while let Some((name, _)) = downloads.first() {
            // SAFETY: as above.
            step(&name.clone(), Lane::Download, &mut || unsafe {
                queue.start(downloads.drain(..together).map(|(_, transfer)| transfer).collect())
            })?;
        }
        Ok(())
    }

    /// Waits for the results.
    pub fn finish(&mut self) -> Result<(), Error> {
        let Common { monitor, pools, .. } = &*self.common;
        self.steps.drain(..).try_for_each(|step| monitor.wait(step))?;
        if self.runs.drain(..).count() == 0 {
            return Ok(());
        }
        let blocks = self.outputs.blocks.iter_mut();
        blocks.zip(self.unpacks.drain(..)).for_each(|(block, unpack)| unpack.complete(block));
        self.lists.iter_mut().try_for_each(|list| list.complete(&mut self.outputs, pools))
    }

    /// Shows the finished results to the task `name`.
    pub fn show<T>(
        &self,
        name: &str,
        task: impl FnOnce(&Outputs) -> TaskResult<T>,
    ) -> Result<T, Error> {
        let Common { shown, sizes, monitor, inputs, outputs, .. } = &*self.common;
        let sides = [(&self.outputs, outputs.len()), (&self.inputs, inputs.len())];
        let planes = (0..sizes.len()).flat_map(|plane| sides.map(|side| (plane, side)));
        let places = planes.flat_map(|(plane, (side, ports))| {
            (0..ports).map(move |port| side.bytes(plane * ports + port))
        });
        let outputs = Outputs::new(shown, sizes, places.collect(), self.index);
        outputs.check()?;
        monitor.perform(name, || task(&outputs))?.map_err(failure)
    }
}

/// After a failure, no event stands for the last commands on its queue.
impl Drop for Slot {
    fn drop(&mut self) {
        if !self.runs.is_empty() && self.common.is_in_line {
            self.queue.drain();
        }
    }
}

fn failure(cause: Box<dyn std::error::Error + Send + Sync>) -> Error {
    Error::new(ErrorKind::Task, cause.to_string())
}
