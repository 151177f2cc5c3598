//! How people write the values of a scenario: numbers with units, names in any case, and tables with a short form.

mod figure;
mod scalar;

use std::{fmt, marker::PhantomData};

use schemars::{Schema, json_schema};
use serde::{
    Deserializer,
    de::{
        self,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};

pub use figure::{Figure, Known};
pub use scalar::{Count, Names, Share, Size, Span};

/// A value with a short form, a number or text, and perhaps a long one, a table or list.
pub trait Shorthand: Sized {
    const EXPECTED: &str;

    fn short(text: &str) -> Result<Self, String>;

    fn long<'de, D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(de::Error::custom(format!("expected {}", Self::EXPECTED)))
    }
}

/// Unlike an untagged enum, this keeps the cause and the place of an error in either form.
pub fn either_form<'de, T: Shorthand, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    struct Visitor<T>(PhantomData<T>);

    impl<'de, T: Shorthand> de::Visitor<'de> for Visitor<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(T::EXPECTED)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            T::short(text).map_err(E::custom)
        }

        fn visit_bool<E: de::Error>(self, value: bool) -> Result<T, E> {
            self.visit_str(&value.to_string())
        }

        fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }

        fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }

        fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }

        fn visit_map<A: de::MapAccess<'de>>(self, table: A) -> Result<T, A::Error> {
            T::long(MapAccessDeserializer::new(table))
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<T, A::Error> {
            T::long(SeqAccessDeserializer::new(list))
        }
    }

    deserializer.deserialize_any(Visitor(PhantomData))
}

/// Gives a `#[serde(remote = "Self")]` type both of its forms.
macro_rules! both_forms {
    ($name:ident) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                crate::notation::either_form(deserializer)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }
    };
}
pub(crate) use both_forms;

/// Lets a schema accept the short form beside the long one.
pub fn or_short_form(schema: &mut Schema) {
    *schema = json_schema!({ "anyOf": [{ "type": ["string", "number", "boolean"] }, schema.clone()] });
}

/// The name of a choice or an operator as the format spells it: `Round_Robin` is `round-robin`.
pub fn kebab_case(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', ' '], "-")
}

/// Lets the choices of `#[serde(remote = "Self", rename_all = "kebab-case")]` enums be written in any case.
macro_rules! any_case {
    ($($name:ident),*) => {$(
        crate::notation::both_forms!($name);

        impl crate::notation::Shorthand for $name {
            const EXPECTED: &str = "a name in quotes";

            fn short(text: &str) -> Result<Self, String> {
                let name = serde::de::value::StringDeserializer::new(crate::notation::kebab_case(text));
                Self::deserialize(name).map_err(|cause: serde::de::value::Error| cause.to_string())
            }
        }
    )*};
}
pub(crate) use any_case;
