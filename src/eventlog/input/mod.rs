//! From a path to the lines of each part of a log, in order.

mod codec;
mod find;
mod framing;
mod lines;
mod meter;
mod names;

use std::{fs::File, io, path::Path};

use codec::{Content, Stream};
pub use find::{find_logs, looks_like_log};
pub use lines::Lines;
use meter::Meter;
use zip::ZipArchive;

use super::{
    Notes,
    limits::{self, Limits},
};
use crate::{Error, Result};

type Visit<'v> = &'v mut dyn FnMut(Lines<'_>) -> Result<()>;

/// Hands each file of the log at `path` to `visit`, unpacked.
pub fn each_part(path: &Path, limits: Limits, visit: Visit<'_>) -> Result<Notes> {
    Opener { meter: &Meter::new(limits), visit }.any(path)
}

/// Opens each of the forms that a log comes in.
struct Opener<'a> {
    meter: &'a Meter,
    visit: Visit<'a>,
}

impl<'a> Opener<'a> {
    fn any(&mut self, path: &Path) -> Result<Notes> {
        if path == Path::new("-") {
            self.single("standard input", self.meter.stored(io::stdin()))
        } else if path.is_dir() {
            self.folder(path)
        } else {
            let name = path.display().to_string();
            names::refuse_compacted(&name)?;
            self.single(&name, self.open(path)?)
        }
    }

    fn open(&self, path: &Path) -> Result<Stream<'a>> {
        Ok(self.meter.stored(File::open(path).map_err(|cause| Error::unreadable(path, &cause))?))
    }

    fn single(&mut self, name: &str, bytes: Stream<'_>) -> Result<Notes> {
        let (content, text) = codec::unpack(bytes, self.meter).map_err(|cause| damaged(name, &cause))?;
        if content == Content::Zip {
            return self.zip(name, seekable(text).map_err(|cause| damaged(name, &cause))?);
        }
        content.require_events(name)?;
        (self.visit)(Lines::new(name, text, true, self.meter.limits.line))?;
        Ok(Notes { in_progress: names::is_in_progress(name), ..Notes::default() })
    }

    fn folder(&mut self, path: &Path) -> Result<Notes> {
        let (name, entries) = (path.display().to_string(), find::entries(path)?);
        if !names::is_one_log(&name, &entries) {
            return match find_logs(path)?.as_slice() {
                [] => Err(no_log(&name)),
                [only] => self.any(only),
                several => Err(several_logs(&name, several.len(), &several[0].display().to_string())),
            };
        }
        let parts = names::parts_in_order(&name, &entries)?;
        for (position, file) in parts.iter().enumerate() {
            let file = path.join(file);
            self.part(&file.display().to_string(), self.open(&file)?, position, parts.len())?;
        }
        Ok(Notes { in_progress: entries.iter().any(|name| names::is_in_progress(name)), ..Notes::default() })
    }

    fn zip(&mut self, name: &str, file: File) -> Result<Notes> {
        let bad_zip = |cause| Error::input(format!("{name} is a zip that is cut off or corrupt: {cause}"));
        let mut zip = ZipArchive::new(file).map_err(bad_zip)?;
        limits::check(zip.len() as u64, self.meter.limits.zip_entries, "files in a zip")?;
        let index_of = find::logs_in(&mut zip, self.meter);
        self.meter.check().map_err(|cause| damaged(name, &cause))?;
        let logs = names::group(index_of.keys());
        let Some((log, files)) = logs.last() else {
            // An entry that cannot be opened, such as an encrypted one, is the better explanation.
            (0..zip.len()).try_for_each(|index| zip.by_index(index).map(drop)).map_err(bad_zip)?;
            return Err(no_log(name));
        };
        if !names::are_attempts(logs.iter().map(|(log, _)| log.as_str())) {
            return Err(several_logs(name, logs.len(), &format!("{log}, once unzipped")));
        }
        let parts = names::parts_in_order(name, files)?;
        for (position, &file) in parts.iter().enumerate() {
            let entry = zip.by_index(index_of[file]).map_err(bad_zip)?;
            self.part(&format!("{file} in {name}"), self.meter.unpacked(entry), position, parts.len())?;
        }
        let in_progress = files.iter().any(|file| names::is_in_progress(file));
        Ok(Notes { in_progress, other_attempts: logs.len() - 1, ..Notes::default() })
    }

    /// Visits the part at `position` among `count`. Spark may have written nothing to the last one yet.
    fn part(&mut self, name: &str, bytes: Stream<'_>, position: usize, count: usize) -> Result<()> {
        let (content, text) = codec::unpack(bytes, self.meter).map_err(|cause| damaged(name, &cause))?;
        let is_last = position + 1 == count;
        let is_just_begun = is_last && position > 0 && matches!(content, Content::Empty | Content::CutOff);
        if !is_just_begun {
            content.require_events(name)?;
        }
        (self.visit)(Lines::new(name, text, is_last, self.meter.limits.line))
    }
}

/// A zip's index is at its end, and its bytes may come from a pipe or a decoder.
fn seekable(mut bytes: Stream<'_>) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut bytes, &mut file)?;
    Ok(file)
}

/// The error for a part that cannot be read to its end.
fn damaged(name: &str, cause: &io::Error) -> Error {
    Error::input(match cause.kind() {
        io::ErrorKind::UnexpectedEof => format!("{name} is cut off, so events are missing"),
        _ if cause.raw_os_error().is_some() => format!("cannot read {name}: {cause}"),
        io::ErrorKind::QuotaExceeded => format!("{name} {cause}"),
        _ => format!("{name} is corrupt: {cause}"),
    })
}

fn no_log(name: &str) -> Error {
    Error::input(format!("{name} holds no Spark event log"))
}

fn several_logs(name: &str, count: usize, first: &str) -> Error {
    Error::input(format!("{name} holds {count} event logs")).help(format!("pass one of them, such as {first}"))
}
