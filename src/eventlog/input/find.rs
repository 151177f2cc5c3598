//! Tells logs from other files, and finds them in folders and zips.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

use zip::ZipArchive;

use super::{
    codec::{self, Content},
    meter::Meter,
    names,
};
use crate::{Error, Result};

/// Whether `path` is an event log, a zip or a folder, and so neither a scenario nor a file of settings.
///
/// It reads only the start of a file, and nothing from a pipe: `-` and other pipes count as logs.
pub fn looks_like_log(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    if !path.is_file() {
        return path == Path::new("-") || path.exists();
    }
    // A compressed file that is damaged is still better explained by the log reader.
    File::open(path).is_ok_and(codec::is_packed_or_events)
}

/// The logs in a folder and all below it, sorted. A rolling or Databricks folder counts as one.
pub fn find_logs(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let mut logs = Vec::new();
    let mut folders = vec![folder.as_ref().to_owned()];
    while let Some(folder) = folders.pop() {
        let entries = entries(&folder)?;
        if names::is_one_log(&folder.to_string_lossy(), &entries) {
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

/// The names in a folder, less hidden ones.
pub fn entries(folder: &Path) -> Result<Vec<String>> {
    let list = || -> io::Result<_> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    };
    let mut names: Vec<String> = list().map_err(|cause| Error::unreadable(folder, &cause))?;
    names.retain(|name| !names::is_hidden(name));
    Ok(names)
}

/// Whether a file found in a folder should be read. One that is named as a log is, so that its fault is told.
fn holds_log(path: &Path) -> bool {
    let (Ok(file), meter) = (File::open(path), Meter::default()) else { return false };
    match codec::unpack(meter.stored(&file), &meter).map(|(content, _)| content) {
        Ok(Content::Events) => true,
        Ok(Content::Zip) => ZipArchive::new(&file).is_ok_and(|mut zip| !logs_in(&mut zip, &meter).is_empty()),
        _ => path.file_name().is_some_and(|name| names::is_named_as_log(&name.to_string_lossy())),
    }
}

/// The index of each entry of a zip that is a log or a part of one, by its path.
pub fn logs_in<R: Read + Seek + Send>(zip: &mut ZipArchive<R>, meter: &Meter) -> BTreeMap<String, usize> {
    let logs = (0..zip.len()).filter_map(|index| {
        let entry = zip.by_index(index).ok().filter(|entry| entry.is_file())?;
        let name = entry.name().ok()?.replace('\\', "/");
        let is_log =
            || codec::unpack(meter.unpacked(entry), meter).is_ok_and(|(content, _)| content == Content::Events);
        (!name.split('/').any(names::is_hidden) && (names::is_part(&name) || is_log())).then_some((name, index))
    });
    logs.collect()
}
