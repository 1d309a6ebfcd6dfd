//! The device `csim`, which runs the C++ of an HLS target on this machine.
//!
//! The system's compiler builds the very source that the vendor's tools get, on small stand-ins for
//! their headers. Each process has a thread, and each FIFO blocks at its depth.

mod compile;
mod script;

use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::{fs, io};

use stencl_codegen::Generated;
use stencl_manifest::{Beats, Bindings, Buffer, Frame, Manifest, Run};
use tempfile::TempDir;

use self::script::{Feed, Script};
use crate::failure::{Failure, Result};

/// A design's source, compiled for C simulation.
#[derive(Debug)]
pub struct Csim {
    manifest: Manifest,
    folder: TempDir,
}

impl Csim {
    /// Compiles `generated` with the compiler that `CXX` names, or else with `c++`. The words of
    /// `CXXFLAGS` follow its own options.
    pub fn new(generated: &Generated) -> Result<Self> {
        Self::with_options(generated, &[])
    }

    /// The same with more `options`. A folder of headers among them is searched before the stand-ins.
    pub fn with_options(generated: &Generated, options: &[&str]) -> Result<Self> {
        let folder = scratch()?;
        compile::write_sources(generated, folder.path()).map_err(no_room)?;
        compile::compile(&generated.manifest.design, folder.path(), options)?;
        Ok(Self { manifest: generated.manifest.clone(), folder })
    }

    /// Its ports, arguments and kernels.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Runs the design once, and gives each output with its port's name. A deadlock is a failure that
    /// names the FIFOs.
    pub fn run(&self, bindings: &Bindings<'_>) -> Result<Vec<(String, Frame)>> {
        self.run_watching(bindings, None)
    }

    /// The same, where `watch` gets the first image of an iteration's state before its first step and
    /// after each.
    pub(crate) fn run_watching(
        &self,
        bindings: &Bindings<'_>,
        watch: Option<&mut dyn FnMut(&Frame)>,
    ) -> Result<Vec<(String, Frame)>> {
        let feed = Feed { runs: 1, is_sound: true, encode: &|beats, frame| beats.encode(frame) };
        Ok(self.run_fed(bindings, feed, watch)?.remove(0))
    }

    /// The outputs of so many `runs` with no reset between them, where `encode` gives all the beats of an
    /// input's stream port. They need not be sound frames.
    #[doc(hidden)]
    pub fn run_with_beats(
        &self,
        bindings: &Bindings<'_>,
        runs: usize,
        encode: &dyn Fn(Beats<'_>, &Frame) -> Vec<u8>,
    ) -> Result<Vec<Vec<(String, Frame)>>> {
        self.run_fed(bindings, Feed { runs, is_sound: false, encode }, None)
    }

    fn run_fed(
        &self,
        bindings: &Bindings<'_>,
        feed: Feed<'_>,
        watch: Option<&mut dyn FnMut(&Frame)>,
    ) -> Result<Vec<Vec<(String, Frame)>>> {
        let Manifest { buffers, arguments, .. } = &self.manifest;
        let bound = bindings.bind(buffers, arguments)?;
        Buffer::check_sizes(buffers, bound.size, &bound.arguments)?;
        let run = Run::new(&self.manifest, bound.size, &bound.arguments);
        run.check().map_err(Failure::job)?;
        let runs = self.execute(|program| Script::new(run, program).follow(&bound, feed, watch))?;
        let outputs = |frames: Vec<Option<Frame>>| {
            bound.outputs(buffers, |at| Ok(frames[at].clone().expect("the script fetches it")))
        };
        runs.into_iter().map(outputs).collect()
    }

    /// Runs the program, and lets `script` drive it.
    fn execute<T>(&self, script: impl FnOnce(&mut Child) -> io::Result<T>) -> Result<T> {
        let log = tempfile::NamedTempFile::new_in(&self.folder).map_err(no_room)?;
        let run = || {
            let mut program = Command::new(self.folder.path().join(compile::PROGRAM));
            program.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.reopen()?);
            let mut child = program.spawn()?;
            let read = script(&mut child);
            Ok::<_, io::Error>((child.wait()?, read))
        };
        let failed = |why: &dyn std::fmt::Display| {
            Failure::job(format!("the C simulation of `{}` failed: {why}", self.manifest.design))
        };
        match run().map_err(|error| failed(&error))? {
            (status, read) if status.success() => read.map_err(|error| failed(&error)),
            (status, _) => match fs::read_to_string(log.path()).unwrap_or_default().trim() {
                "" => Err(failed(&status)),
                said => Err(failed(&said)),
            },
        }
    }
}

/// Runs the test bench that `gen` has written into `folder` on the stand-ins, and gives what it prints.
pub(crate) fn run_test_bench(generated: &Generated, folder: &Path) -> Result<String> {
    let (design, work) = (&generated.manifest.design, scratch()?);
    let main = format!("#include \"{design}_test.cpp\"\n");
    compile::write_main(generated, &main, work.path()).map_err(no_room)?;
    compile::compile(design, work.path(), &["-iquote", &folder.to_string_lossy()])?;
    let failed = |why: &str| Failure::job(format!("the test bench of `{design}` failed: {why}"));
    let run = Command::new(work.path().join(compile::PROGRAM)).current_dir(folder).output();
    let Output { status, stdout, stderr } = run.map_err(|error| failed(&error.to_string()))?;
    let said = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    if status.success() { Ok(said) } else { Err(failed(&format!("{status}\n{}", said.trim()))) }
}

fn scratch() -> Result<TempDir> {
    stencl_host::drafts::folder().map_err(no_room)
}

fn no_room(error: io::Error) -> Failure {
    Failure::job(format!("the C simulation cannot write its temporary files: {error}"))
}
