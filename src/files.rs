//! Reading users' text files, and writing results whole or not at all.

use std::{
    fs,
    io::{self, Read, Write},
    path::Path,
    sync::RwLock,
};

use crate::{Bytes, Error, Result};

/// Scenarios and configuration files are far smaller; event logs are streamed and never come here.
const LARGEST_TEXT: Bytes = Bytes::mib(256);

/// Held for reading while temporary files exist. Whoever ends the process early first takes it for writing.
pub(crate) static WRITING: RwLock<()> = RwLock::new(());

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    decode(&path.display().to_string(), &read_bytes(path)?)
}

/// The bytes of a text file, or of standard input for `-`.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read = |source: &mut dyn Read| source.take(LARGEST_TEXT.0 + 1).read_to_end(&mut bytes);
    let done = if path == Path::new("-") {
        read(&mut io::stdin())
    } else {
        fs::File::open(path).and_then(|mut file| read(&mut file))
    };
    if done.map_err(|cause| Error::unreadable(path, &cause))? as u64 > LARGEST_TEXT.0 {
        return Err(Error::input(format!("{} is over {LARGEST_TEXT}, the limit for a text file", path.display())));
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
    let failed = |path: &Path, source| Error::Write { target: path.display().to_string(), source };
    let _writing = WRITING.read();
    let mut drafts = Vec::new();
    for (path, contents) in files {
        let path = path.as_ref();
        drafts.push((path, draft(path, contents.as_ref()).map_err(|source| failed(path, source))?));
    }
    drafts.into_iter().try_for_each(|(path, draft)| draft.persist(path).map_err(|cause| failed(path, cause.error)))
}

fn draft(path: &Path, contents: &[u8]) -> io::Result<tempfile::TempPath> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    // Temporary files are private; a result should get the user's usual permissions.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = builder.tempfile_in(folder)?;
    file.write_all(contents)?;
    Ok(file.into_temp_path())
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
        assert!(write_all(&[(old.clone(), "after"), (old.join("below-a-file"), "x")]).is_err());
        assert_eq!(fs::read_to_string(&old).unwrap(), "before");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
