//! Spark settings from the files that people keep them in.

use std::path::Path;

use crate::{
    Error, Result, files,
    settings::{Conf, Origin},
};

/// The settings in a file.
pub fn read(path: &Path) -> Result<Conf> {
    let mut conf = Conf::new();
    let text = files::read_text(path)?;
    let pairs = java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8)
        .read_into(|key, value| conf.set(key, value.trim(), Origin::Flag));
    pairs.map_err(|cause| Error::input(format!("{}: {cause}", path.display())))?;
    Ok(conf)
}

/// The two sides of `--conf KEY=VALUE`.
pub(crate) fn key_and_value(pair: &str) -> Result<(&str, &str)> {
    match pair.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => Ok((key.trim(), value)),
        _ => {
            // What follows the key may be a secret.
            let key = pair.split([' ', ':', '=']).next().unwrap_or_default();
            let help = "write KEY=VALUE as one word, with no blanks around the `=`".to_owned();
            Err(Error::input(format!("--conf {key} has no value")).help(help))
        }
    }
}
