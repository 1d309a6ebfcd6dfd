//! Files that hold many frames: Y4M and raw YUV video, and numbered pictures.

mod format;
mod pattern;
mod reader;
mod samples;
mod sink;
mod source;
mod writer;

use std::path::Path;

pub(crate) use format::{PixelFormat, VideoFormat};
pub(crate) use sink::Sink;
pub(crate) use source::Source;

/// The name that stands for stdin or stdout.
pub(crate) const PIPE: &str = "-";

/// Whether `path` names a video or a picture sequence, and not one picture.
pub(crate) fn is_moving(path: &Path) -> bool {
    is_video(path) || pattern::Pattern::of(path).is_some()
}

fn is_video(path: &Path) -> bool {
    path == Path::new(PIPE) || has_extension(path, "y4m") || has_extension(path, "yuv")
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
