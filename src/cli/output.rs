//! Where the commands write.

use std::path::{Path, PathBuf};

use crate::{Error, Result, files};

/// `--out`, or else `output/NAME`. It is tried at once, so that no long work is lost to it.
pub fn folder(out: Option<&Path>, name: &str) -> Result<PathBuf> {
    let folder = out.map_or_else(|| Path::new("output").join(files::folder_name(name)), Path::to_owned);
    files::check_writable(&folder)?;
    Ok(folder)
}

/// A scenario file may hold the user's own edits, so only `--force` replaces it.
pub fn refuse_existing(path: &Path, force: bool) -> Result<()> {
    if path.symlink_metadata().is_ok() && !force {
        let help = "pass --force to replace it".to_owned();
        return Err(Error::input(format!("{} exists already", path.display())).help(help));
    }
    Ok(())
}
