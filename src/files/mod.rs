//! What a path or an address names, and writing results whole or not at all.

mod disk;
mod ours;
mod write;

use std::{io, path::Path};

pub(crate) use crate::location::{decode, folder_name};
pub use crate::remote::downloaded;
use crate::{
    Bytes, Result,
    location::{self, Input, Pipe},
    remote::{self, Remote, Target},
};
pub(crate) use ours::{refuse_foreign, remove_ours};
pub(crate) use write::WRITING;
pub use write::{Batch, amend, check_writable, replace, write_all};

/// Whether a path stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether it is an address, such as `s3://bucket/log`, and no path.
pub fn is_address(path: &Path) -> bool {
    path.to_str().is_some_and(remote::is_address)
}

/// A path or an address as it may be shown: without credentials or a signature.
pub fn shown(path: impl AsRef<Path>) -> String {
    remote::shown(&path.as_ref().to_string_lossy())
}

/// What the user means by a path, an address or `-`. Nothing is read yet.
pub fn locate(path: impl AsRef<Path>) -> Input {
    Locator::default().locate(path)
}

/// Locates many inputs, which then share their connections and credentials.
#[derive(Default)]
pub struct Locator(Remote);

impl Locator {
    /// As [`locate`] does.
    pub fn locate(&mut self, path: impl AsRef<Path>) -> Input {
        let path = path.as_ref();
        match path.to_str().filter(|text| remote::is_address(text)).map(|address| self.0.locate(address)) {
            Some(Target::Remote(input)) => input,
            Some(Target::Local(path)) => disk::at(path),
            None if is_standard(path) => Pipe::input("standard input", io::stdin()),
            None => disk::at(path.to_owned()),
        }
    }
}

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    location::text(&locate(path))
}

/// The bytes of a file. `most` is the limit for its `kind`.
pub fn read_bytes(path: &Path, most: Bytes, kind: &str) -> Result<Vec<u8>> {
    location::bytes(&locate(path), most, kind)
}
