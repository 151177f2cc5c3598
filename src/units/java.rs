//! Java's rules for text, which Spark's and Flink's settings both follow.

use super::Bytes;

/// `String.trim`, which leaves a no-break space in place.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// The digits that `text` starts with, and the rest.
pub fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// A size in a JVM option such as `-Xmx`: a whole number, and at most one letter.
pub fn option_size(text: &str) -> Option<Bytes> {
    let (digits, unit) = split_digits(text);
    let power = ["", "k", "m", "g", "t"].iter().position(|known| known.eq_ignore_ascii_case(unit))?;
    let bytes = digits.parse::<i64>().ok()?.checked_mul(1 << (10 * power))?;
    Some(Bytes(bytes as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_jvm_takes_digits_and_one_letter() {
        assert_eq!(["1g", "1024M", "1073741824"].map(option_size), [Some(Bytes::gib(1)); 3]);
        assert_eq!(["", "g", "+1g", "1gb", "1.5g", "8388608t"].map(option_size), [None; 6]);
    }
}
