//! The two ends of a run, which time it from its first read to its last write.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// Shared by both ends.
#[derive(Clone, Default)]
pub struct Clock(Arc<Mutex<(Option<Instant>, Option<Instant>)>>);

impl Clock {
    pub fn seconds(&self) -> f64 {
        let (start, end) = *self.0.lock().unwrap();
        (end.unwrap() - start.unwrap()).as_secs_f64()
    }
}

/// So many bytes of a file, from its start again whenever it ends. With no file, it only counts.
pub struct Input {
    file: Option<File>,
    left: usize,
    clock: Option<Clock>,
}

impl Input {
    pub fn new(path: Option<&Path>, bytes: usize, clock: &Clock) -> Self {
        Self {
            file: path.map(|path| File::open(path).unwrap()),
            left: bytes,
            clock: Some(clock.clone()),
        }
    }
}

impl Read for Input {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if let Some(clock) = self.clock.take() {
            clock.0.lock().unwrap().0 = Some(Instant::now());
        }
        let mut count = bytes.len().min(self.left);
        if let (Some(file), 1..) = (&mut self.file, count) {
            count = match file.read(&mut bytes[..count])? {
                0 => file.rewind().and_then(|()| file.read(&mut bytes[..count]))?,
                read => read,
            };
        }
        self.left -= count;
        Ok(count)
    }
}

/// Overwrites a file, from its start again whenever it is full. With no file, it only counts.
pub struct Output {
    file: Option<File>,
    capacity: usize,
    written: usize,
    total: usize,
    clock: Clock,
}

impl Output {
    pub fn new(path: Option<&Path>, total: usize, clock: &Clock) -> Self {
        let file = path.map(|path| File::options().write(true).open(path).unwrap());
        let capacity =
            file.as_ref().map_or(usize::MAX, |file| file.metadata().unwrap().len() as usize);
        Self { file, capacity, written: 0, total, clock: clock.clone() }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(file) = &mut self.file {
            if self.written.is_multiple_of(self.capacity) {
                file.rewind()?;
            }
            file.write_all(bytes)?;
        }
        self.written += bytes.len();
        if self.written == self.total {
            self.clock.0.lock().unwrap().1 = Some(Instant::now());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
