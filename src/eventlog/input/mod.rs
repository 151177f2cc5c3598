//! From a path to the text of each part of a log, in order.

mod codec;
mod framing;
mod names;

use std::{
    fs::{self, File},
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

use codec::{Content, Stream};
use zip::ZipArchive;

use super::Notes;
use crate::{Error, Result};

/// One file of a log, unpacked.
pub struct Part<'a> {
    pub name: &'a str,
    pub text: Stream<'a>,
    pub is_last: bool,
}

type Visit<'v> = &'v mut dyn FnMut(Part<'_>) -> Result<()>;

/// Hands each part of the log at `path` to `visit`.
pub fn each_part(path: &Path, visit: Visit<'_>) -> Result<Notes> {
    if path == Path::new("-") {
        single("standard input", Box::new(io::stdin().lock()), visit)
    } else if path.is_dir() {
        folder(path, visit)
    } else {
        let name = path.display().to_string();
        names::refuse_compacted(&name)?;
        single(&name, open(path)?, visit)
    }
}

/// Whether `path` is an event log, a zip or a folder, and so neither a scenario nor a file of settings.
///
/// It reads only the start of a file, and nothing from a pipe: `-` and other pipes count as logs.
pub fn looks_like_log(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    if !path.is_file() {
        return path == Path::new("-") || path.exists();
    }
    // A compressed file that is damaged is still better explained by the log reader.
    open(path).is_ok_and(|file| codec::is_packed_or_events(file))
}

/// The logs in a folder and all below it, sorted. A rolling or Databricks folder counts as one.
pub fn find_logs(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let mut logs = Vec::new();
    let mut folders = vec![folder.as_ref().to_owned()];
    while let Some(folder) = folders.pop() {
        let entries = entries(&folder)?;
        if names::is_one_log(&folder.to_string_lossy(), entries.iter().map(String::as_str)) {
            logs.push(folder);
            continue;
        }
        for path in entries.iter().map(|name| folder.join(name)) {
            if path.is_file() && holds_log(&path) {
                logs.push(path);
            } else if path.is_dir() && !path.is_symlink() {
                folders.push(path);
            }
        }
    }
    logs.sort();
    Ok(logs)
}

/// The error for a part that cannot be read to its end.
pub fn damaged(name: &str, cause: &io::Error) -> Error {
    Error::input(match cause.kind() {
        io::ErrorKind::UnexpectedEof => format!("{name} is cut off, so events are missing"),
        _ if cause.raw_os_error().is_some() => format!("cannot read {name}: {cause}"),
        _ => format!("{name} is corrupt: {cause}"),
    })
}

fn open(path: &Path) -> Result<Stream<'static>> {
    Ok(Box::new(File::open(path).map_err(|cause| Error::unreadable(path, &cause))?))
}

fn entries(folder: &Path) -> Result<Vec<String>> {
    let list = || -> io::Result<_> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    };
    let mut names: Vec<String> = list().map_err(|cause| Error::unreadable(folder, &cause))?;
    names.retain(|name| !names::is_hidden(name));
    Ok(names)
}

/// Whether a file found in a folder should be read. One that is named as a log is, so that its fault is told.
fn holds_log(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    match codec::unpack(Box::new(&file)).map(|(content, _)| content) {
        Ok(Content::Events) => true,
        Ok(Content::Zip) => ZipArchive::new(&file).is_ok_and(|mut zip| logs_in(&mut zip).next().is_some()),
        _ => path.file_name().is_some_and(|name| names::is_named_as_log(&name.to_string_lossy())),
    }
}

fn single(name: &str, bytes: Stream<'_>, visit: Visit<'_>) -> Result<Notes> {
    let (content, mut text) = codec::unpack(bytes).map_err(|cause| damaged(name, &cause))?;
    if content == Content::Zip {
        // A zip's index is at its end, and this may be a pipe.
        let mut copy = || {
            let mut file = tempfile::tempfile()?;
            io::copy(&mut text.by_ref().take(super::limits::UNPACKED.0), &mut file).map(|_| file)
        };
        return archive(name, copy().map_err(|cause| damaged(name, &cause))?, visit);
    }
    content.require_events(name)?;
    visit(Part { name, text, is_last: true })?;
    Ok(Notes { in_progress: names::is_in_progress(name), ..Notes::default() })
}

/// Visits the part at `position` among `count`. Spark may have written nothing to the last one yet.
fn part(name: &str, bytes: Stream<'_>, position: usize, count: usize, visit: Visit<'_>) -> Result<()> {
    let (content, text) = codec::unpack(bytes).map_err(|cause| damaged(name, &cause))?;
    let is_last = position + 1 == count;
    if position == 0 || !(is_last && matches!(content, Content::Empty | Content::CutOff)) {
        content.require_events(name)?;
    }
    visit(Part { name, text, is_last })
}

fn folder(path: &Path, visit: Visit<'_>) -> Result<Notes> {
    let (name, entries) = (path.display().to_string(), entries(path)?);
    if !names::is_one_log(&name, entries.iter().map(String::as_str)) {
        return match find_logs(path)?.as_slice() {
            [] => Err(Error::input(format!("{name} holds no Spark event log"))),
            [only] => each_part(only, visit),
            several => Err(several_logs(&name, several.len(), &several[0].display().to_string())),
        };
    }
    let parts = names::parts_in_order(&name, &entries)?;
    for (position, file) in parts.iter().enumerate() {
        let file = path.join(file);
        part(&file.display().to_string(), open(&file)?, position, parts.len(), visit)?;
    }
    Ok(Notes { in_progress: entries.iter().any(|name| names::is_in_progress(name)), ..Notes::default() })
}

fn several_logs(name: &str, count: usize, first: &str) -> Error {
    Error::input(format!("{name} holds {count} event logs")).help(format!("pass one of them, such as {first}"))
}

/// The entries of a zip that are logs or parts of one.
fn logs_in<R: Read + Seek>(zip: &mut ZipArchive<R>) -> impl Iterator<Item = (String, usize)> {
    (0..zip.len()).filter_map(|index| {
        let entry = zip.by_index(index).ok().filter(|entry| entry.is_file())?;
        let name = entry.name().ok()?.replace('\\', "/");
        let is_log = || codec::unpack(Box::new(entry)).is_ok_and(|(content, _)| content == Content::Events);
        (!name.split('/').any(names::is_hidden) && (names::is_part(&name) || is_log())).then_some((name, index))
    })
}

fn archive(name: &str, file: File, visit: Visit<'_>) -> Result<Notes> {
    let bad_zip = |cause| Error::input(format!("{name} is a zip that is cut off or corrupt: {cause}"));
    let mut zip = ZipArchive::new(file).map_err(bad_zip)?;
    let index_of: std::collections::BTreeMap<String, usize> = logs_in(&mut zip).collect();
    let logs = names::group(index_of.keys());
    let Some((log, files)) = logs.last() else {
        (0..zip.len()).try_for_each(|index| zip.by_index(index).map(drop)).map_err(bad_zip)?;
        return Err(Error::input(format!("{name} holds no Spark event log")));
    };
    if !names::are_attempts(logs.iter().map(|(log, _)| log.as_str())) {
        return Err(several_logs(name, logs.len(), &format!("{log}, once unzipped")));
    }
    let parts = names::parts_in_order(name, files)?;
    for (position, &file) in parts.iter().enumerate() {
        let entry = zip.by_index(index_of[file]).map_err(bad_zip)?;
        part(&format!("{file} in {name}"), Box::new(entry), position, parts.len(), visit)?;
    }
    let in_progress = files.iter().any(|file| names::is_in_progress(file));
    Ok(Notes { in_progress, other_attempts: logs.len() - 1, ..Notes::default() })
}
