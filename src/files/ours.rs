//! Tells an earlier result, which a new one may replace, from a file of the user's own. The contents decide, so nothing
//! is kept beside the results, and those of earlier releases are known too.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use crate::{Error, Result};

/// The mark of a report is in its last section.
const LARGEST_REPORT: u64 = 256 << 20;
const HEAD_BYTES: u64 = 4 << 10;

/// Refuses to lose a file at `path` that spillcast did not write. `new` holds what is to replace it, if that is ready.
pub fn refuse_foreign(path: &Path, new: Option<&Path>) -> Result<()> {
    if !path.is_file() || is_ours(path, new) {
        return Ok(());
    }
    let message = format!("{} is there already, and spillcast did not write it", path.display());
    Err(Error::input(message).help("move it away, or write somewhere else".to_owned()))
}

/// Removes those of `paths` that are earlier results. Most are not there at all.
pub fn remove_ours(paths: impl Iterator<Item = PathBuf>) {
    let ours: Vec<_> = paths.filter(|path| path.is_file() && is_ours(path, None)).collect();
    ours.iter().for_each(|path| _ = fs::remove_file(path));
}

fn is_ours(path: &Path, new: Option<&Path>) -> bool {
    let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let new = new.map(|new| start(new, HEAD_BYTES)).unwrap_or_default();
    let text = |most| String::from_utf8_lossy(&start(path, most)).into_owned();
    let is_report = |text: &str| text.contains("The command that made this") && text.contains("Made by spillcast");
    match ending.as_str() {
        // As `mktemp` leaves it.
        _ if path.metadata().is_ok_and(|file| file.len() == 0) => true,
        "html" | "htm" => is_report(&text(LARGEST_REPORT)),
        // A page that a report was pasted into has a title of its own, or goes on after it.
        "md" | "markdown" => {
            let text = text(LARGEST_REPORT);
            let titles =
                text.split("```").step_by(2).flat_map(str::lines).filter(|line| line.starts_with("# ")).count();
            is_report(&text) && text.starts_with("# ") && titles == 1 && text.trim_end().ends_with("```")
        }
        "svg" => is_chart(path),
        "png" => is_chart(&path.with_extension("svg")) || is_drawn_alike(&start(path, HEAD_BYTES), &new),
        "csv" => has_our_columns(&text(HEAD_BYTES), &String::from_utf8_lossy(&new)),
        "jsonl" => text(HEAD_BYTES).starts_with("{\"log\":") && text(HEAD_BYTES).contains(",\"error\":"),
        _ => start(path, HEAD_BYTES) == new,
    }
}

/// A file that cannot be read shows nothing of ours.
fn start(path: &Path, most: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    _ = File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes));
    bytes
}

fn is_chart(svg: &Path) -> bool {
    let head = String::from_utf8_lossy(&start(svg, HEAD_BYTES)).into_owned();
    head.starts_with("<svg width=") && head.contains("font-family=\"DejaVu Sans, Verdana, sans-serif\"")
}

/// Two PNG files of one width and kind of pixel, whose pixels follow the header with no note of who made them.
fn is_drawn_alike(old: &[u8], new: &[u8]) -> bool {
    [0..20, 24..29, 37..41].into_iter().all(|part| old.get(part.clone()).is_some_and(|old| Some(old) == new.get(part)))
}

/// Releases add columns and each sweep has its own axes, so most of the old table's titles are enough.
fn has_our_columns(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|table| table.lines().next().unwrap_or_default().split(',').collect::<Vec<_>>());
    let shared = old.iter().filter(|title| new.contains(title)).count();
    4 * shared >= 3 * old.len() && 2 * shared >= new.len()
}
