//! What the entries of `table` become.

/// Makes a constant in `keys` for each entry, and `Settings` with a field for each `=>` and each of `@derived`.
macro_rules! settings {
    (
        $(
            $(#[$doc:meta])?
            $id:ident = $name:literal, $kind:expr $(, $rule:ident($($argument:expr),*))* $(=> $field:ident: $type:ty)?;
        )*
        @derived { $($(#[$derived_doc:meta])* $visibility:vis $derived:ident: $derived_type:ty,)* }
    ) => {
        /// Every setting that the model reads, with its kind, its default and the releases that have it.
        pub mod keys {
            use super::*;

            $(
                #[doc = concat!("`", $name, "`")]
                pub const $id: &Key = &Key::new($name, $kind)$(.$rule($($argument),*))*;
            )*
            /// All of them.
            pub const ALL: &[&Key] = &[$($id),*];
        }

        /// Every setting that the model reads, with defaults filled in. [`keys`] has Spark's names for them.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct Settings {
            $($(#[$derived_doc])* $visibility $derived: $derived_type,)*
            $($(#[$doc] pub $field: $type,)?)*
        }

        /// The fields of [`Settings`] that `resolve` works out.
        pub(super) struct Derived {
            $(pub $derived: $derived_type,)*
        }

        impl Settings {
            /// Reads each ordinary field from its key.
            pub(super) fn read(reader: Reader<'_>, derived: Derived) -> Result<Self> {
                Ok(Self {
                    $($derived: derived.$derived,)*
                    $($($field: reader.get(keys::$id)?,)?)*
                })
            }

            /// Keeps the ordinary fields, which are the same for every process.
            pub(super) fn with(&self, derived: Derived) -> Self {
                Self { $($derived: derived.$derived,)* ..self.clone() }
            }
        }
    };
}
pub(super) use settings;
