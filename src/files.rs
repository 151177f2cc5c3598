//! Reading users' text files, and writing results whole or not at all.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    marker::PhantomData,
    path::{Path, PathBuf},
    sync::{LockResult, RwLock, RwLockReadGuard},
};

use tempfile::{NamedTempFile, TempPath};

use crate::{Bytes, Error, Result};

/// Scenarios and configuration files are far smaller; event logs are streamed and never come here.
const LARGEST_TEXT: Bytes = Bytes::mib(256);

/// Held for reading while temporary files exist. Whoever ends the process early first takes it for writing.
pub(crate) static WRITING: RwLock<()> = RwLock::new(());

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    decode(&path.display().to_string(), &read_bytes(path, LARGEST_TEXT, "a text file")?)
}

/// The bytes of a file, or of standard input for `-`. `most` is the limit for its `kind`.
pub fn read_bytes(path: &Path, most: Bytes, kind: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read = |source: &mut dyn Read| source.take(most.0 + 1).read_to_end(&mut bytes);
    let done = if path == Path::new("-") {
        read(&mut io::stdin())
    } else {
        File::open(path).and_then(|mut file| read(&mut file))
    };
    if done.map_err(|cause| Error::unreadable(path, &cause))? as u64 > most.0 {
        return Err(Error::input(format!("{} is over {most}, the limit for {kind}", path.display())));
    }
    Ok(bytes)
}

/// The text of the file `name`, without its byte order mark.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::input(format!("{name} is not UTF-8 text")).help("save it as UTF-8".to_owned())),
    }
}

/// Writes a file, and the folders above it. Readers see the old contents or the new, never a part.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_all(&[(path, contents)])
}

/// Writes several files, and replaces none until all are on disk.
pub fn write_all(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<()> {
    let batch = Batch::begin();
    let drafts: Result<_> =
        files.iter().map(|(path, contents)| batch.draft(path.as_ref(), contents.as_ref())).collect();
    batch.put_in_place(drafts?)
}

/// Files that are written beside their places, and replace nothing until all are on disk.
pub struct Batch {
    _writing: LockResult<RwLockReadGuard<'static, ()>>,
}

/// A whole file that is not in its place yet. Dropping it removes it.
pub struct Draft<'batch> {
    path: PathBuf,
    temporary: TempPath,
    batch: PhantomData<&'batch Batch>,
}

impl Batch {
    /// From now until the batch ends, an interrupt waits.
    pub fn begin() -> Self {
        Self { _writing: WRITING.read() }
    }

    /// Writes a draft of `path`, and the folders above it.
    pub fn draft(&self, path: &Path, contents: &[u8]) -> Result<Draft<'_>> {
        self.draft_with(path, |file| file.write_all(contents))
    }

    /// The same for contents too large to hold in memory.
    pub fn draft_with(&self, path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<Draft<'_>> {
        let mut file = temporary_beside(path).map_err(|cause| unwritable(path, cause))?;
        fill(file.as_file_mut()).map_err(|cause| unwritable(path, cause))?;
        Ok(Draft { path: path.to_owned(), temporary: file.into_temp_path(), batch: PhantomData })
    }

    /// Gives each draft its name.
    pub fn put_in_place(&self, drafts: Vec<Draft<'_>>) -> Result<()> {
        for Draft { path, temporary, .. } in drafts {
            temporary.persist(&path).map_err(|cause| unwritable(&path, cause.error))?;
        }
        Ok(())
    }
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    // Renaming would fail on a folder once other files are in place, and would replace a device or a pipe.
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is there already, and is not a plain file"));
    }
    let folder = or_current(path.parent().unwrap_or(path));
    fs::create_dir_all(folder)?;
    // The builder's own files are private, and its errors name them. A result gets the user's usual permissions.
    tempfile::Builder::new().make_in(folder, |name| File::create_new(name))
}

/// Fails as writing in `folder` would, and leaves nothing behind. It is for use before long work.
pub fn check_writable(folder: &Path) -> Result<()> {
    let existing = folder.ancestors().map(or_current).find(|above| above.exists()).unwrap_or(folder);
    let _writing = WRITING.read();
    let trial = tempfile::Builder::new().make_in(existing, |name| File::create_new(name));
    trial.map(drop).map_err(|cause| unwritable(or_current(folder), cause))
}

fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

fn unwritable(path: &Path, source: io::Error) -> Error {
    Error::Write { target: path.display().to_string(), source }
}

/// A name from a scenario or log as one harmless path component.
pub fn folder_name(name: &str) -> String {
    let kept = name.chars().take(60).map(|c| if c.is_alphanumeric() || "-_.".contains(c) { c } else { '-' });
    match kept.collect::<String>().trim_matches(['-', '.']) {
        "" => "job".to_owned(),
        name => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_the_output_folder() {
        assert_eq!(folder_name("../../etc/passwd"), "etc-passwd");
        assert_eq!(folder_name(".."), "job");
        assert_eq!(folder_name("C:\\x"), "C--x");
    }

    #[test]
    fn no_file_is_replaced_unless_all_can_be_written() {
        let folder = tempfile::tempdir().unwrap();
        let old = folder.path().join("old");
        write(&old, "before").unwrap();
        fs::create_dir(folder.path().join("a-folder")).unwrap();
        for unwritable in [old.join("below-a-file"), folder.path().join("a-folder")] {
            assert!(write_all(&[(old.clone(), "after"), (unwritable, "x")]).is_err());
            assert_eq!(fs::read_to_string(&old).unwrap(), "before");
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
        }
    }
}
