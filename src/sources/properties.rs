//! `spark-defaults.conf`: a Java properties file in UTF-8, with its values trimmed (`Utils.getPropertiesFromFile`).

use encoding_rs::{Encoding, UTF_8};
use java_properties::{LineContent, PropertiesIter};

use super::{
    found::{Rank, Source},
    platform,
};
use crate::{Result, files};

pub(super) fn read_saved(bytes: &[u8], source: &mut Source<'_>) -> Result<()> {
    let text = files::decode(source.name, bytes)?.replace("\r\n", "\n").replace('\r', "\n");
    warn_of_windows(Encoding::for_bom(bytes).map(|(encoding, _)| encoding), &text, source);
    read(&text, source)
}

fn read(text: &str, source: &mut Source<'_>) -> Result<()> {
    // The parser would look for escapes in comments too, and trip over a path such as C:\users.
    let uncommented = without_comments(text);
    for line in PropertiesIter::new_with_encoding(uncommented.as_bytes(), UTF_8) {
        let line = line.map_err(|cause| {
            let refusal =
                source.error(cause.line_number().unwrap_or(1), "a backslash starts an escape that is not valid");
            refusal.help("write a backslash as \\\\".to_owned())
        })?;
        let LineContent::KVPair(key, value) = line.content() else { continue };
        // Dataproc's `spark:spark.executor.memory=4g` splits at its first colon.
        let prefixed = value.split_once(['=', ':']).filter(|_| ["spark", "yarn"].contains(&key.as_str()));
        match prefixed {
            Some((name, value)) => platform::set(source, &format!("{key}:{}", name.trim()), value, line.line_number()),
            None => source.set(Rank::Properties, key, value.trim_matches(|c| c <= ' '), line.line_number()),
        }
    }
    Ok(())
}

fn without_comments(text: &str) -> String {
    let (mut kept, mut continued) = (String::new(), false);
    for line in text.lines() {
        if continued || !line.trim_start().starts_with(['#', '!']) {
            kept.push_str(line);
            continued = line.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
        }
        kept.push('\n');
    }
    kept
}

/// Java takes CRLF in its stride, but not a byte order `mark`.
fn warn_of_windows(mark: Option<&'static Encoding>, text: &str, source: &mut Source<'_>) {
    let harm = match mark {
        Some(encoding) if encoding != UTF_8 => "is saved as UTF-16, so Spark itself would ignore every setting in it",
        Some(_) if text.trim_start_matches([' ', '\t']).starts_with("spark") => {
            "starts with a byte order mark, so Spark itself would ignore the setting on its first line"
        }
        _ => return,
    };
    source.warn(format!("{} {harm}; save it as UTF-8 without a byte order mark", source.name));
}
