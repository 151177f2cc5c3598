//! How large a line of JSON is, told without parsing it.

use memchr::memchr2;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// The most brackets that are open at once.
    pub depth: u64,
    /// Commas and opening brackets, since a value follows each.
    pub values: u64,
}

impl Extent {
    pub fn of(json: &str) -> Self {
        let (mut extent, mut open, mut rest) = (Self::default(), 0_u64, json.as_bytes());
        while let Some(byte) = rest.split_off_first() {
            match byte {
                b'"' => rest = after_string(rest),
                b',' => extent.values += 1,
                b'{' | b'[' => {
                    open += 1;
                    extent.values += 1;
                    extent.depth = extent.depth.max(open);
                }
                b'}' | b']' => open = open.saturating_sub(1),
                _ => {}
            }
        }
        extent
    }
}

fn after_string(mut inside: &[u8]) -> &[u8] {
    while let Some(at) = memchr2(b'"', b'\\', inside) {
        if inside[at] == b'"' {
            return &inside[at + 1..];
        }
        inside = inside.get(at + 2..).unwrap_or_default();
    }
    &[]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_commas_in_strings_do_not_count() {
        assert_eq!(Extent::of(r#"{"a":"[[\",\\","b":[1,2],"c":"{\"#), Extent { depth: 2, values: 5 });
    }
}
