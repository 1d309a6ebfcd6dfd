//! The one way that kernels reach a device.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use opencl3::kernel::{Kernel, set_kernel_arg};
use stencl_manifest::Scalar;

use crate::batches::{Batch, Feed};
use crate::cl::{Event, Memory, Queue, Texture};
use crate::commands::{Commands, Fence, Pass};
use crate::error::{Doing, bail};
use crate::module::{Entry, Module};
use crate::{Device, Error};

/// What is passed for one parameter.
pub(crate) enum Value {
    /// With whether the kernel writes it.
    Memory(Arc<Memory>, bool),
    Scalar(Scalar),
    Texture(Arc<Texture>),
}

/// The work-items of one kernel.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub global: [usize; 3],
    /// Left out, the runtime chooses.
    pub local: Option<[usize; 3]>,
}

impl Range {
    pub const TASK: Self = Self { global: [1; 3], local: Some([1; 3]) };
}

/// One kernel with all that it takes.
pub(crate) struct Call {
    pub entry: Arc<Entry>,
    pub values: Vec<Value>,
    pub range: Range,
    pub batch: Option<Batch>,
}

/// Passes that run one after another, each of kernels that run at the same time.
pub(crate) struct Launch {
    module: Arc<Module>,
    passes: Vec<Vec<Call>>,
    /// Each buffer once, however many rounds take it, with whether it is written.
    uses: Vec<(Arc<Fence>, bool)>,
}

impl Launch {
    /// Make it before any transfer to its buffers: XRT puts a buffer in the bank of the first
    /// parameter that it is passed for, or else in one that the kernel may not be wired to.
    pub fn new(module: &Arc<Module>, passes: Vec<Vec<Call>>) -> Result<Self, Error> {
        for call in passes.iter().flatten().filter(|_| module.device.is_xilinx()) {
            call.with_arguments(|_| Ok(()))?;
        }
        let mut uses = vec![(module.channels.clone(), true)];
        for value in passes.iter().flatten().flat_map(|call| &call.values) {
            let Value::Memory(memory, writes) = value else { continue };
            match uses.iter_mut().find(|(fence, _)| Arc::ptr_eq(fence, &memory.fence)) {
                Some((_, written)) => *written |= writes,
                None => uses.push((memory.fence.clone(), *writes)),
            }
        }
        let batches = passes.iter().flatten().filter_map(|call| call.batch.as_ref());
        uses.extend(batches.map(|batch| (batch.memory.fence.clone(), false)));
        Ok(Self { module: module.clone(), passes, uses })
    }

    /// Whether any kernel is given `memory`. A single round has no use for a state's second buffer.
    pub fn takes(&self, memory: &Arc<Memory>) -> bool {
        let mut values = self.passes.iter().flatten().flat_map(|call| &call.values);
        values.any(|value| matches!(value, Value::Memory(own, _) if Arc::ptr_eq(own, memory)))
    }

    /// Enqueues it all, to follow the commands that use its buffers or its program's channels.
    pub fn start(&self, is_timed: bool) -> Result<Commands, Error> {
        // SAFETY: there is no feed.
        unsafe { self.start_fed(is_timed, None) }
    }

    /// The same, with each batch of an input uploaded just ahead of the first call that takes it.
    ///
    /// # Safety
    /// As [`Batch::upload`], until the commands are waited for or dropped.
    pub unsafe fn start_fed(
        &self,
        is_timed: bool,
        feed: Option<&Feed<'_>>,
    ) -> Result<Commands, Error> {
        let queues =
            &mut self.module.queues.lock().expect("no launch panics")[usize::from(is_timed)];
        let widest = self.passes.iter().map(Vec::len).max().unwrap_or(0);
        while queues.len() < widest {
            queues.push(Queue::new(&self.module.device, is_timed)?);
        }
        let (queues, sent) = (&*queues, &RefCell::new(0));
        let passes: Vec<_> = self.passes.iter().filter(|pass| !pass.is_empty()).collect();
        // Passes of one kernel share a queue, whose order costs less than events and flushes do.
        let is_plain = |pass: &&Vec<Call>| matches!(pass[..], [Call { batch: None, .. }]);
        let is_chained =
            |at: usize| passes.get(at..at + 2).is_some_and(|both| both.iter().all(is_plain));
        let passes = passes.iter().enumerate().map(|(at, pass)| {
            let (follows, leads) = (at.checked_sub(1).is_some_and(is_chained), is_chained(at));
            move |after: &[&Event]| {
                let mut started = Pass::new();
                for (call, queue) in pass.iter().zip(queues) {
                    let mut upload = Pass::new();
                    if let Some((batch, feed)) = call.batch.as_ref().zip(feed) {
                        // SAFETY: the caller answers for the feed, and the upload has ended before
                        // this function gives an error.
                        upload = unsafe { batch.upload(feed, &mut sent.borrow_mut()) }?;
                    }
                    let mut after = if follows { Vec::new() } else { after.to_vec() };
                    after.extend(upload.iter().map(|(event, _)| event));
                    let fill = call.batch.as_ref().map(|batch| batch.fill_texture(queue, &after));
                    let fill = fill.transpose()?.unwrap_or_default();
                    let run = call.enqueue(queue, &after, leads)?;
                    started.extend([upload, fill, run].into_iter().flatten());
                }
                Ok(started)
            }
        });
        // Nothing else waits for the upload of a pass that is only half enqueued.
        Commands::start(&self.uses, passes)
            .inspect_err(|_| feed.iter().for_each(|own| own.queue.drain()))
    }

    /// The times of `repeats` runs, after one that warms caches and lazy compilers.
    pub fn time(&self, repeats: usize) -> Result<Vec<Duration>, Error> {
        let run = |_| Ok(self.start(true)?.wait_timed()?.busy);
        run(0)?;
        (0..repeats).map(run).collect()
    }
}

impl Call {
    fn with_arguments<T>(
        &self,
        then: impl FnOnce(&Kernel) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let kernel = self.entry.raw.lock().expect("no launch panics");
        for (index, value) in (0..).zip(&self.values) {
            let bytes = match value {
                Value::Memory(memory, _) => (memory.handle() as usize).to_ne_bytes().to_vec(),
                Value::Texture(texture) => (texture.handle() as usize).to_ne_bytes().to_vec(),
                Value::Scalar(scalar) => scalar.to_bytes(),
            };
            // SAFETY: OpenCL copies the bytes before it returns, and `self` keeps the memory alive.
            // Where the kernel takes a pointer it reads them as a handle, so a manifest or a
            // signature that the runtime cannot check is trusted as its kernel is.
            unsafe { set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast()) }
                .doing(format_args!("to pass parameter {index} of kernel `{}`", self.entry.name))?;
        }
        then(&kernel)
    }

    /// Starts the kernel without waiting for it: it may need the others of its pass to finish.
    fn enqueue(&self, queue: &Queue, after: &[&Event], holds: bool) -> Result<Pass, Error> {
        let purpose = format_args!("to run kernel `{}`", self.entry.name);
        self.with_arguments(|kernel| {
            if holds && after.is_empty() && queue.spares_events {
                // SAFETY: the arguments are set, and the kernel stays locked.
                unsafe { queue.run_unobserved(kernel, &self.range) }.doing(purpose)?;
                return Ok(Pass::new());
            }
            // SAFETY: as above.
            let event = unsafe { queue.run(kernel, &self.range, after) };
            let purpose = purpose.to_string().into();
            if holds { Queue::hold(event, purpose) } else { queue.submit(event, purpose) }
        })
    }
}

/// Refuses a work-group that is larger than the device's, in all or along one axis.
pub(crate) fn check_work_group(
    device: &Device,
    kernel: &str,
    sides: [usize; 3],
) -> Result<(), Error> {
    let items = sides.iter().fold(1, |items: usize, &side| items.saturating_mul(side));
    if let Ok(limit) = device.raw().max_work_group_size()
        && items > limit
    {
        bail!(
            Unsupported,
            "kernel `{kernel}` has a work-group of {items} items, and {device} allows {limit}"
        );
    }
    let limits = device.raw().max_work_item_sizes().unwrap_or_default();
    if let Some((side, limit)) = sides.iter().zip(&limits).find(|(side, limit)| side > limit) {
        bail!(
            Unsupported,
            "kernel `{kernel}` has a work-group side of {side}, and {device} allows {limit}"
        );
    }
    Ok(())
}
