//! Filters raw YUV video through a design, with a stream.

use std::io::{ErrorKind, Read, Write};

use stencl_host::{Device, Manifest, Options, Program, Size, Stream, TaskResult};

pub fn filter(
    device: &str,
    manifest: &Manifest,
    source: &str,
    planes: [Size; 3],
    options: &Options,
    mut input: impl Read + Send + 'static,
    mut output: impl Write,
) -> TaskResult {
    let program = Program::from_source(&Device::find(device)?, manifest, source)?;
    Stream::new(&[program], &planes, 4, options)?.run(
        move |frame| {
            for plane in 0..3 {
                match input.read_exact(frame.bytes("src", plane)?) {
                    Err(end) if end.kind() == ErrorKind::UnexpectedEof => return Ok(false),
                    other => other?,
                }
            }
            Ok(true)
        },
        |frame| (0..3).try_for_each(|plane| Ok(output.write_all(frame.bytes("dst", plane)?)?)),
    )?;
    Ok(())
}
