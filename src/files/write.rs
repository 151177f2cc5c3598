//! Writing results whole or not at all.

use std::{
    fs::{self, File},
    io::{self, Write},
    marker::PhantomData,
    path::{Path, PathBuf},
    sync::{LockResult, RwLock, RwLockReadGuard},
};

use tempfile::{NamedTempFile, TempPath};

use super::refuse_foreign;
use crate::{Error, Result};

/// Held for reading while temporary files exist. Whoever ends the process early first takes it for writing.
pub(crate) static WRITING: RwLock<()> = RwLock::new(());

/// Writes a file over whatever is there, and the folders above it. Readers see the old contents or the new, never a part.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    Batch::begin().draft(path, contents.as_ref())?.put_in_place()
}

/// Replaces a user's file that held the text `before`, unless it has changed since. It keeps its permissions, and a
/// link to it stays a link.
pub fn amend(path: &Path, before: &str, contents: impl AsRef<[u8]>) -> Result<()> {
    let (target, batch) = (path.canonicalize().map_err(|cause| unwritable(path, cause))?, Batch::begin());
    let draft = batch.draft_with(&target, |file| {
        file.set_permissions(target.metadata()?.permissions())?;
        file.write_all(contents.as_ref())?;
        file.sync_all()
    })?;
    if super::read_text(&target)? != before {
        let message = format!("{} was changed while it was being updated, and is left as it is", path.display());
        return Err(Error::input(message).help("run the command again".to_owned()));
    }
    draft.put_in_place()
}

/// Writes several results, and replaces none until all are on disk.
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

impl Draft<'_> {
    fn put_in_place(self) -> Result<()> {
        self.temporary.persist(&self.path).map_err(|cause| unwritable(&self.path, cause.error))
    }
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
        refuse_address(path)?;
        let mut file = temporary_beside(path).map_err(|cause| unwritable(path, cause))?;
        fill(file.as_file_mut()).map_err(|cause| unwritable(path, cause))?;
        Ok(Draft { path: path.to_owned(), temporary: file.into_temp_path(), batch: PhantomData })
    }

    /// Gives each draft its name, unless a file of the user's own has one of those names.
    pub fn put_in_place(&self, drafts: Vec<Draft<'_>>) -> Result<()> {
        drafts.iter().try_for_each(|draft| refuse_foreign(&draft.path, Some(&draft.temporary)))?;
        drafts.into_iter().try_for_each(Draft::put_in_place)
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
    refuse_address(folder)?;
    let existing = folder.ancestors().map(or_current).find(|above| above.exists()).unwrap_or(folder);
    let _writing = WRITING.read();
    let trial = tempfile::Builder::new().make_in(existing, |name| File::create_new(name));
    trial.map(drop).map_err(|cause| unwritable(or_current(folder), cause))
}

/// It would make a local folder called `s3:`.
fn refuse_address(path: &Path) -> Result<()> {
    if super::is_address(path) {
        let help = "write to a local path, or pipe `-o -` to the cloud's own tool".to_owned();
        return Err(Error::input(format!("results cannot be written to an address: {}", super::shown(path))).help(help));
    }
    Ok(())
}

fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

fn unwritable(path: &Path, source: io::Error) -> Error {
    Error::Write { target: path.display().to_string(), source }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_file_is_replaced_unless_all_can_be_written() {
        let folder = tempfile::tempdir().unwrap();
        let old = folder.path().join("old");
        replace(&old, "before").unwrap();
        fs::create_dir(folder.path().join("a-folder")).unwrap();
        for unwritable in [old.join("below-a-file"), folder.path().join("a-folder")] {
            assert!(write_all(&[(old.clone(), "after"), (unwritable, "x")]).is_err());
            assert_eq!(fs::read_to_string(&old).unwrap(), "before");
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
        }
    }
}
