//! A sweep's folder.
//!
//! Its one source of truth is a journal that only grows, with a JSON record on each line. Any number
//! of processes may add to it, under a lock. One that is killed leaves at most half a line, which the
//! next one drops. The reports are made from the journal, and can be made again.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::{Figure, Point, Status, Study, front, reports};
use crate::files::FileError;

const JOURNAL: &str = "sweep.jsonl";
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    /// The first line.
    Format(u32),
    /// A run of `sweep` starts, with these of the earlier points.
    Begin { study: Box<Study>, kept: Vec<String> },
    /// A point joins the sweep, or replaces the one with its id.
    Point(Point),
}

pub(crate) struct Sweep {
    folder: PathBuf,
    journal: File,
    /// How much of the journal has been read.
    bytes: u64,
    lines: usize,
    study: Option<Study>,
    /// The points of all runs. One that a later run asks for again needs no new work.
    known: IndexMap<String, Point>,
    /// The ids of the last run's points.
    listed: IndexSet<String>,
}

impl Sweep {
    /// Whether `folder` holds a sweep.
    pub(crate) fn is_in(folder: &Path) -> bool {
        folder.join(JOURNAL).is_file()
    }

    /// Opens the sweep in `folder`.
    pub(crate) fn open(folder: &Path) -> Result<Self, FileError> {
        let sweep = Self::is_in(folder).then(|| Self::create(folder)).transpose()?;
        let none = || FileError::new(folder, "it holds no sweep; `sweep --out` makes one");
        sweep.filter(|sweep| sweep.study.is_some()).ok_or_else(none)
    }

    /// Opens `folder` for [`Self::begin`], with whatever earlier runs have left in it.
    pub(crate) fn create(folder: &Path) -> Result<Self, FileError> {
        fs::create_dir_all(folder)
            .map_err(|error| FileError::new(folder, format!("it cannot be a folder: {error}")))?;
        let path = folder.join(JOURNAL);
        let journal = File::options().read(true).append(true).create(true).open(&path);
        let mut sweep = Self {
            folder: folder.to_owned(),
            journal: journal.map_err(|error| FileError::new(&path, error))?,
            bytes: 0,
            lines: 0,
            study: None,
            known: IndexMap::new(),
            listed: IndexSet::new(),
        };
        sweep.append(|sweep| (sweep.lines == 0).then_some(Record::Format(FORMAT_VERSION)))?;
        Ok(sweep)
    }

    /// Starts a run, whose reports have the points with the `kept` ids and those that are added.
    pub(crate) fn begin(&mut self, study: Study, kept: Vec<String>) -> Result<(), FileError> {
        self.append(|_| [Record::Begin { study: study.into(), kept }])
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where a point's vendor builds go.
    pub(crate) fn folder_of(&self, id: &str) -> PathBuf {
        self.folder.join("points").join(id)
    }

    pub(crate) fn study(&self) -> &Study {
        self.study.as_ref().expect("a run has begun")
    }

    /// The points of the last run, as they stood when the journal was last touched.
    pub(crate) fn points(&self) -> impl Iterator<Item = &Point> {
        self.listed.iter().filter_map(|id| self.known.get(id))
    }

    /// The points of all runs.
    pub(crate) fn all_points(&self) -> impl Iterator<Item = &Point> {
        self.known.values()
    }

    /// A point of any run.
    pub(crate) fn point(&self, id: &str) -> Option<&Point> {
        self.known.get(id)
    }

    /// The sound points that no other beats in time, area and error at once, the fastest first.
    pub(crate) fn front(&self) -> Vec<&Point> {
        front::of(self.points())
    }

    /// The sound points, the fastest first.
    pub(crate) fn by_speed(&self) -> Vec<&Point> {
        let mut sound: Vec<_> = self.points().filter(|point| point.status == Status::Ok).collect();
        sound.sort_by_key(|point| point.value(Figure::Seconds).map(f64::to_bits));
        sound
    }

    /// The fastest sound point, of those whose time has the best evidence.
    pub(crate) fn best(&self) -> Option<&Point> {
        let evidence = |point: &Point| point.figure(Figure::Seconds).map(|(_, how)| how);
        let surest =
            self.points().filter(|point| point.status == Status::Ok).map(evidence).max()?;
        front::of(self.points().filter(|point| evidence(point) == surest)).first().copied()
    }

    pub(crate) fn add(&mut self, points: impl IntoIterator<Item = Point>) -> Result<(), FileError> {
        self.append(|_| points.into_iter().map(Record::Point))
    }

    /// Changes a point of the last run, as it stands now. No other process changes it meanwhile.
    pub(crate) fn update<T>(
        &mut self,
        id: &str,
        change: impl FnOnce(&mut Point) -> T,
    ) -> Result<T, FileError> {
        let mut outcome = None;
        self.append(|sweep| {
            let mut point = sweep.point(id).filter(|_| sweep.listed.contains(id))?.clone();
            outcome = Some(change(&mut point));
            Some(Record::Point(point))
        })?;
        outcome
            .ok_or_else(|| FileError::new(&self.folder, format!("its sweep has no point {id:?}")))
    }

    /// Writes the reports again, and gives their paths.
    pub(crate) fn write_reports(&mut self) -> Result<Vec<PathBuf>, FileError> {
        self.locked(|sweep| reports::write(sweep))
    }

    fn append<R>(&mut self, records: impl FnOnce(&Self) -> R) -> Result<(), FileError>
    where
        R: IntoIterator<Item = Record>,
    {
        self.locked(|sweep| {
            let records: Vec<_> = records(sweep).into_iter().collect();
            let line = |record| serde_json::to_string(record).expect("it is plain data") + "\n";
            let text: String = records.iter().map(line).collect();
            let written = sweep.journal.write_all(text.as_bytes());
            written.and_then(|()| sweep.journal.sync_data()).map_err(|e| sweep.error(e))?;
            sweep.bytes += text.len() as u64;
            sweep.lines += records.len();
            records
                .into_iter()
                .try_for_each(|record| sweep.apply(record))
                .map_err(|e| sweep.error(e))
        })
    }

    /// Does `work` alone, after reading what others have added.
    fn locked<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, FileError>,
    ) -> Result<T, FileError> {
        self.journal.lock().map_err(|error| self.error(error))?;
        let outcome = self.catch_up().map_err(|error| self.error(error)).and_then(|()| work(self));
        self.journal.unlock().map_err(|error| self.error(error))?;
        outcome
    }

    fn catch_up(&mut self) -> io::Result<()> {
        let mut news = Vec::new();
        self.journal.seek(SeekFrom::Start(self.bytes))?;
        self.journal.read_to_end(&mut news)?;
        for line in news.split_inclusive(|&byte| byte == b'\n') {
            let record = serde_json::from_slice(line);
            if !line.ends_with(b"\n") {
                if record.is_err() {
                    return self.journal.set_len(self.bytes);
                }
                // An editor may have dropped the end of a whole record's line.
                self.journal.write_all(b"\n")?;
                self.bytes += 1;
            }
            self.lines += 1;
            if !line.trim_ascii().is_empty() {
                let damaged = |e| io::Error::other(format!("line {} is damaged: {e}", self.lines));
                self.apply(record.map_err(damaged)?)?;
            }
            self.bytes += line.len() as u64;
        }
        Ok(())
    }

    fn apply(&mut self, record: Record) -> io::Result<()> {
        match record {
            Record::Format(FORMAT_VERSION) => {}
            Record::Format(other) => {
                let reason =
                    format!("it has format {other}, and this stencl reads {FORMAT_VERSION}");
                return Err(io::Error::other(reason));
            }
            Record::Begin { study, kept } => {
                (self.study, self.listed) = (Some(*study), kept.into_iter().collect());
            }
            Record::Point(point) => {
                self.listed.insert(point.id.clone());
                self.known.insert(point.id.clone(), point);
            }
        }
        Ok(())
    }

    fn error(&self, cause: io::Error) -> FileError {
        FileError::new(&self.folder.join(JOURNAL), cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_damage_to_a_journal_panics() {
        let folder = tempfile::tempdir().unwrap();
        let sample = include_bytes!("../../tests/stored/sweep-1/sweep.jsonl");
        crate::mutate::survives_mutants(sample, 300, move |bytes| {
            fs::write(folder.path().join(JOURNAL), bytes).unwrap();
            Sweep::open(folder.path()).and_then(|mut sweep| sweep.write_reports()).is_ok()
        });
    }
}
