//! The names of numbered pictures, such as `frame%04d.png`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

/// A file name with `%d` or `%0Nd` in it.
#[derive(Clone)]
pub(super) struct Pattern {
    path: PathBuf,
    prefix: String,
    digits: usize,
    suffix: String,
}

impl Pattern {
    /// A file that exists is no pattern, whatever its name.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str().filter(|_| !path.exists())?;
        let at = |(start, _): (usize, &str)| {
            let (width, suffix) = name[start + 1..].split_once('d')?;
            let digits = match width {
                "" => 0,
                _ => width.strip_prefix('0')?.parse::<u8>().ok()?.into(),
            };
            Some(Self {
                path: path.to_owned(),
                prefix: name[..start].to_owned(),
                digits,
                suffix: suffix.to_owned(),
            })
        };
        name.match_indices('%').find_map(at)
    }

    pub fn path(&self, number: u64) -> PathBuf {
        self.path.with_file_name(self.name(number))
    }

    /// The numbers of the files that exist, in order.
    pub fn numbers(&self) -> io::Result<Vec<u64>> {
        let number = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let number =
                name.strip_prefix(&self.prefix)?.strip_suffix(&self.suffix)?.parse().ok()?;
            (self.name(number) == name).then_some(number)
        };
        let mut numbers: Vec<u64> =
            fs::read_dir(self.path.with_file_name("."))?.flatten().filter_map(number).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    fn name(&self, number: u64) -> String {
        let Self { prefix, digits, suffix, .. } = self;
        format!("{prefix}{number:0digits$}{suffix}")
    }
}
