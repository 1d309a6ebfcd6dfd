//! A sweep's folder.
//!
//! Its one source of truth is a journal that only grows, with a JSON record on each line. Any number
//! of processes may add to it, under a lock. One that is killed leaves at most half a line, which the
//! next one drops. The reports are made from the journal, and can be made again.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::front;
use super::point::{Figure, Point, Status};
use super::study::Study;
use crate::failure::Failure;
use crate::files::FileError;

const JOURNAL: &str = "sweep.jsonl";
const FORMAT_VERSION: u32 = 1;
/// How every journal starts.
const START: &[u8] = br#"{"format":"#;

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

/// All that is known of the sweep in one folder.
#[derive(Debug)]
pub struct Journal {
    folder: PathBuf,
    /// It is made with the first record, so that a sweep that is refused leaves nothing.
    file: Option<File>,
    /// How much of the journal has been read.
    bytes: u64,
    lines: usize,
    study: Option<Arc<Study>>,
    /// The points of all runs. One that a later run asks for again needs no new work.
    known: IndexMap<String, Point>,
    /// The last run that had each point.
    studies: HashMap<String, Arc<Study>>,
    /// The ids of the last run's points.
    listed: IndexSet<String>,
}

impl Journal {
    /// Whether `folder` holds a sweep.
    pub(crate) fn is_in(folder: &Path) -> bool {
        folder.join(JOURNAL).is_file()
    }

    /// Opens the sweep in `folder`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Failure> {
        let folder = folder.as_ref();
        let sweep = Self::is_in(folder).then(|| Self::at(folder)).transpose()?;
        let none = || FileError::new(folder, "it holds no sweep; `sweep --out` makes one");
        Ok(sweep.filter(|sweep| sweep.study.is_some()).ok_or_else(none)?)
    }

    /// Opens `folder` for [`Self::begin`], with whatever earlier runs have left in it.
    pub(crate) fn at(folder: &Path) -> Result<Self, FileError> {
        let mut sweep = Self {
            folder: folder.to_owned(),
            file: None,
            bytes: 0,
            lines: 0,
            study: None,
            known: IndexMap::new(),
            studies: HashMap::new(),
            listed: IndexSet::new(),
        };
        if Self::is_in(folder) {
            sweep.locked(|_| Ok(()))?;
        }
        Ok(sweep)
    }

    /// Starts a run, whose reports have the points with the `kept` ids and those that are added.
    pub(crate) fn begin(&mut self, study: Study, kept: Vec<String>) -> Result<(), FileError> {
        self.append(|sweep| {
            let format = (sweep.lines == 0).then_some(Record::Format(FORMAT_VERSION));
            format.into_iter().chain([Record::Begin { study: study.into(), kept }])
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where a point's vendor builds go.
    pub fn folder_of(&self, id: &str) -> PathBuf {
        self.folder.join("points").join(id)
    }

    pub(crate) fn study(&self) -> &Study {
        self.study.as_ref().expect("a run has begun")
    }

    /// Whether the last run was of a board.
    pub(crate) fn is_of_board(&self) -> bool {
        self.study.as_ref().is_some_and(|study| study.board.is_some())
    }

    /// What the point `id` was last swept with.
    pub(crate) fn study_of(&self, id: &str) -> &Study {
        self.studies.get(id).map_or_else(|| self.study(), Arc::as_ref)
    }

    /// The points of the last run, as they stood when the journal was last touched.
    pub fn points(&self) -> impl Iterator<Item = &Point> {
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

    /// The Pareto front of time, footprint and error, the fastest first. It leaves out each point that
    /// gains under 2% on a smaller one.
    pub fn front(&self) -> Vec<&Point> {
        front::of(self.points(), &self.study().goal)
    }

    /// The sound points that meet the goal, the best first.
    pub(crate) fn ranked(&self) -> Vec<&Point> {
        front::ranked(&Vec::from_iter(self.points()), &self.study().goal)
    }

    /// The sound points, the fastest first.
    pub(crate) fn by_speed(&self) -> Vec<&Point> {
        let mut sound: Vec<_> = self.points().filter(|point| point.status == Status::Ok).collect();
        sound.sort_by_key(|point| point.value(Figure::Seconds).map(f64::to_bits));
        sound
    }

    /// The smallest sound point that meets the goal, or without one the fastest of the front. Only the
    /// points whose time has the best evidence take part.
    pub fn best(&self) -> Option<&Point> {
        let evidence = |point: &Point| point.figure(Figure::Seconds).map(|(_, how)| how);
        let goal = &self.study().goal;
        let is_eligible = |point: &&Point| point.status == Status::Ok && goal.is_met_by(point);
        let mut eligible: Vec<_> = self.points().filter(is_eligible).collect();
        let surest = eligible.iter().copied().map(evidence).max()?;
        eligible.retain(|point| evidence(point) == surest);
        front::ranked(&eligible, goal).first().copied()
    }

    pub(crate) fn add(&mut self, points: impl IntoIterator<Item = Point>) -> Result<(), FileError> {
        self.append(|_| points.into_iter().map(Record::Point))
    }

    /// Changes a point of any run, as it stands now. No other process changes it meanwhile.
    pub(crate) fn update<T>(
        &mut self,
        id: &str,
        change: impl FnOnce(&mut Point) -> T,
    ) -> Result<T, FileError> {
        let mut outcome = None;
        self.append(|sweep| {
            let Some(old) = sweep.point(id) else { return Vec::new() };
            let mut point = old.clone();
            outcome = Some(change(&mut point));
            let begin = |study: &Study, kept| Record::Begin { study: study.clone().into(), kept };
            match point {
                point if point == *old => Vec::new(),
                point if sweep.listed.contains(id) => vec![Record::Point(point)],
                // A build may end after a later run has left its point out. That run stays the last.
                point => vec![
                    begin(sweep.study_of(id), Vec::new()),
                    Record::Point(point),
                    begin(sweep.study(), sweep.listed.iter().cloned().collect()),
                ],
            }
        })?;
        outcome
            .ok_or_else(|| FileError::new(&self.folder, format!("its sweep has no point {id:?}")))
    }

    fn append<R>(&mut self, records: impl FnOnce(&Self) -> R) -> Result<(), FileError>
    where
        R: IntoIterator<Item = Record>,
    {
        self.locked(|sweep| {
            let records: Vec<_> = records(sweep).into_iter().collect();
            let line = |record| serde_json::to_string(record).expect("it is plain data") + "\n";
            let text: String = records.iter().map(line).collect();
            let mut journal = sweep.file();
            let written = journal.write_all(text.as_bytes());
            written.and_then(|()| journal.sync_data()).map_err(|e| sweep.error(e))?;
            sweep.bytes += text.len() as u64;
            sweep.lines += records.len();
            records
                .into_iter()
                .try_for_each(|record| sweep.apply(record))
                .map_err(|e| sweep.error(e))
        })
    }

    /// Does `work` alone, after reading what others have added.
    pub(super) fn locked<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, FileError>,
    ) -> Result<T, FileError> {
        if self.file.is_none() {
            let no_folder = |e| FileError::new(&self.folder, format!("it cannot be a folder: {e}"));
            fs::create_dir_all(&self.folder).map_err(no_folder)?;
            let path = self.folder.join(JOURNAL);
            let journal = File::options().read(true).append(true).create(true).open(path);
            self.file = Some(journal.map_err(|error| self.error(error))?);
        }
        self.file().lock().map_err(|error| self.error(error))?;
        let outcome = self.catch_up().map_err(|error| self.error(error)).and_then(|()| work(self));
        self.file().unlock().map_err(|error| self.error(error))?;
        outcome
    }

    fn file(&self) -> &File {
        self.file.as_ref().expect("it is opened before it is locked")
    }

    fn catch_up(&mut self) -> io::Result<()> {
        let mut news = Vec::new();
        self.file().seek(SeekFrom::Start(self.bytes))?;
        self.file().read_to_end(&mut news)?;
        if self.bytes == 0 && news.trim_ascii_start().iter().zip(START).any(|(a, b)| a != b) {
            return Err(io::Error::other("it is not the journal of a sweep"));
        }
        for line in news.split_inclusive(|&byte| byte == b'\n') {
            let record = serde_json::from_slice(line);
            let is_open = !line.ends_with(b"\n");
            if is_open && record.is_err() && is_torn(line) {
                return self.file().set_len(self.bytes);
            }
            if is_open && record.is_ok() {
                // An editor may have dropped the end of a whole record's line.
                self.file().write_all(b"\n")?;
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
                let study: Arc<Study> = study.into();
                self.studies.extend(kept.iter().map(|id| (id.clone(), study.clone())));
                (self.study, self.listed) = (Some(study), kept.into_iter().collect());
            }
            Record::Point(point) => {
                self.studies.extend(self.study.clone().map(|study| (point.id.clone(), study)));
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

/// Whether a last `line` is all that a killed sweep wrote of one record. Lines that were joined are not.
fn is_torn(line: &[u8]) -> bool {
    let first = serde_json::Deserializer::from_slice(line).into_iter::<IgnoredAny>().next();
    first.is_none_or(|first| first.is_err())
}
