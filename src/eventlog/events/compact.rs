//! A way into `serde` for the JSON of tasks and blocks, which is most of any large log. It takes half the time of
//! `serde_json`, because it knows only what Spark mostly writes there: objects, plain strings, whole numbers, booleans
//! and empty lists, with no spaces. At anything else it gives up.

use std::{fmt, iter};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed, MapAccess, Visitor, value},
    forward_to_deserialize_any,
};

/// A task's end has four levels.
const DEEPEST: u32 = 8;

pub fn from_str<'a, T: Deserialize<'a>>(text: &'a str) -> Option<T> {
    let mut json = Compact { rest: text, depth: 0 };
    T::deserialize(&mut json).ok().filter(|_| json.rest.is_empty())
}

/// Up to 19 digits, which cannot overflow, and what follows them.
#[inline]
pub fn number(text: &str) -> Option<(u64, &str)> {
    let digits = text.bytes().take(19).take_while(u8::is_ascii_digit);
    let (length, number) =
        digits.fold((0, 0), |(length, number), digit| (length + 1, number * 10 + u64::from(digit - b'0')));
    (length > 0).then(|| (number, &text[length..]))
}

/// A string with no escapes, and what follows it.
#[inline]
pub fn string(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('"')?;
    let (string, rest) = inside.split_at(memchr::memchr2(b'"', b'\\', inside.as_bytes())?);
    Some((string, rest.strip_prefix('"')?))
}

struct Compact<'a> {
    rest: &'a str,
    depth: u32,
}

#[derive(Debug, thiserror::Error)]
#[error("not compact JSON")]
struct GiveUp;

impl de::Error for GiveUp {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self
    }
}

impl<'a> Compact<'a> {
    #[inline]
    fn skip(&mut self, word: &str) -> bool {
        self.rest.strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    #[inline]
    fn expect(&mut self, word: &str) -> Result<(), GiveUp> {
        self.skip(word).then_some(()).ok_or(GiveUp)
    }

    #[inline]
    fn take<T>(&mut self, read: impl Fn(&'a str) -> Option<(T, &'a str)>) -> Result<T, GiveUp> {
        let value;
        (value, self.rest) = read(self.rest).ok_or(GiveUp)?;
        Ok(value)
    }
}

impl<'a> Deserializer<'a> for &mut Compact<'a> {
    type Error = GiveUp;

    #[inline]
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, GiveUp> {
        match self.rest.as_bytes().first() {
            Some(b'0'..=b'9') => visitor.visit_u64(self.take(number)?),
            Some(b'"') => visitor.visit_borrowed_str(self.take(string)?),
            _ if self.depth < DEEPEST && self.skip("{") => {
                self.depth += 1;
                let object = visitor.visit_map(Fields { json: self, is_first: true });
                self.depth -= 1;
                object
            }
            _ if self.skip("false") => visitor.visit_bool(false),
            _ if self.skip("true") => visitor.visit_bool(true),
            _ if self.skip("[]") => visitor.visit_seq(value::SeqDeserializer::new(iter::empty::<()>())),
            _ => Err(GiveUp),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, GiveUp> {
        visitor.visit_some(self)
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct
        seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

struct Fields<'j, 'a> {
    json: &'j mut Compact<'a>,
    is_first: bool,
}

impl<'a> MapAccess<'a> for Fields<'_, 'a> {
    type Error = GiveUp;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'a>>(&mut self, seed: K) -> Result<Option<K::Value>, GiveUp> {
        if self.json.skip("}") {
            return Ok(None);
        }
        if !std::mem::take(&mut self.is_first) {
            self.json.expect(",")?;
        }
        seed.deserialize(value::BorrowedStrDeserializer::new(self.json.take(string)?)).map(Some)
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Result<V::Value, GiveUp> {
        self.json.expect(":")?;
        seed.deserialize(&mut *self.json)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    const EVENT: &str = r#"{"a":10,"é":{"c":"x y","d":true,"e":[],"f":{}},"g":false}"#;

    #[test]
    fn whatever_one_character_is_changed_to_it_agrees_with_serde_json_or_gives_up() {
        assert_eq!(from_str(EVENT), Some(serde_json::from_str::<Value>(EVENT).unwrap()));
        for (at, old) in EVENT.char_indices() {
            for new in
                ["", " ", "\"", "\\", ",", ":", "{", "}", "[", "]", "-", ".5", "e3", "null", "99999999999999999999"]
            {
                for kept in [at, at + old.len_utf8()] {
                    let text = [&EVENT[..at], new, &EVENT[kept..]].concat();
                    let quick = from_str::<Value>(&text);
                    assert!(quick.is_none() || quick == serde_json::from_str(&text).ok(), "{text}");
                }
            }
        }
    }

    #[test]
    fn it_gives_up_on_deep_nesting() {
        assert_eq!(from_str::<Value>(&r#"{"a":"#.repeat(1_000_000)), None);
    }
}
