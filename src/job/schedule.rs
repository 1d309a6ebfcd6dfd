//! Settings in a file, as a sweep saves its best and `--schedule` reads it.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use stencl_manifest::{Size, Target};
use toml::{Table, Value};

use crate::files::FileError;
use crate::settings::Settings;

const FORMAT_VERSION: u32 = 1;

pub(crate) struct ScheduleFile {
    pub design: String,
    pub board: Option<String>,
    pub target: Option<Target>,
    /// The frame size that is baked into the kernels. Defaults such as `max_width` follow from it.
    pub size: Option<Size>,
    pub settings: Settings,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    format: u32,
    design: String,
    board: Option<String>,
    target: Option<Target>,
    size: Option<String>,
    #[serde(default)]
    settings: Table,
}

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

impl ScheduleFile {
    pub(crate) fn read(path: &Path) -> Result<Self, FileError> {
        let text = fs::read_to_string(path).map_err(|error| FileError::new(path, error))?;
        Self::parse(&text).map_err(|reason| FileError::new(path, reason))
    }

    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let malformed = |error: toml::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = before.split(|&byte| byte == b'\n').count();
            format!("it is no schedule: line {line}: {}", error.message())
        };
        let Versioned { format } = toml::from_str(text).map_err(malformed)?;
        if format != FORMAT_VERSION {
            return Err(format!("it has format {format}, and this stencl reads {FORMAT_VERSION}"));
        }
        let Stored { design, board, target, size, settings: table, .. } =
            toml::from_str(text).map_err(malformed)?;
        let mut settings = Settings::new();
        flatten("", table, &mut settings)?;
        let size = size.map(|text| text.parse()).transpose().map_err(|e| format!("`size`: {e}"))?;
        Ok(Self { design, board, target, size, settings })
    }

    pub(crate) fn into_text(self, comment: &str) -> String {
        let value = |text: String| match text.parse::<i64>() {
            Ok(number) if number.to_string() == text => Value::Integer(number),
            _ => Value::String(text),
        };
        let Self { design, board, target, size, settings } = self;
        let size = size.map(|size| size.to_string());
        let settings = settings.into_iter().map(|(key, text)| (key, value(text))).collect();
        let stored = Stored { format: FORMAT_VERSION, design, board, target, size, settings };
        let text = toml::to_string(&stored).expect("it is plain data");
        format!("# {}\n{text}", comment.replace(char::is_control, " "))
    }
}

/// TOML takes `blur.rows = 8` for a table called `blur`.
fn flatten(prefix: &str, table: Table, settings: &mut Settings) -> Result<(), String> {
    for (key, value) in table {
        let key = format!("{prefix}{key}");
        match value {
            Value::Table(table) => flatten(&format!("{key}."), table, settings)?,
            Value::Array(_) => return Err(format!("`{key}` takes one value, not a list")),
            Value::String(text) => drop(settings.insert(key, text)),
            other => drop(settings.insert(key, other.to_string())),
        }
    }
    Ok(())
}
