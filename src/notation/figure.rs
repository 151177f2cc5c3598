//! A size with how well it is known.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Shorthand, Size, any_case, either_form, or_short_form};
use crate::units::{Bounded, Guess};

/// A size, and the bounds within which it is known. A bare size is exact.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(transform = or_short_form)]
pub struct Figure {
    /// The likeliest value.
    pub likely: Size,
    /// The least that it can be; zero if left out.
    pub min: Option<Size>,
    /// The most; without limit if left out.
    pub max: Option<Size>,
    /// How an import came by it.
    pub known: Option<Known>,
}

/// How an import came by a figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
pub enum Known {
    /// A metric of the real run shows it, as nearly as its bounds say.
    Measured,
    /// It was moved until a replay took the memory that the real run did.
    Fitted,
    /// The log does not show it.
    Assumed,
}

any_case!(Known);

impl Figure {
    /// Its least and its greatest value.
    pub fn bounds(self) -> (f64, f64) {
        (self.min.map_or(0.0, f64::from), self.max.map_or(f64::INFINITY, f64::from))
    }

    /// Whether its bounds leave no doubt.
    pub fn is_exact(self) -> bool {
        self.bounded().is_exact()
    }

    pub(crate) fn bounded(self) -> Bounded {
        let (min, max) = self.bounds();
        Bounded { min, likely: self.likely.0, max }
    }

    pub(crate) fn at(self, guess: Guess) -> f64 {
        self.bounded().at(guess)
    }
}

impl From<Size> for Figure {
    fn from(size: Size) -> Self {
        Self { likely: size, min: Some(size), max: Some(size), known: None }
    }
}

impl From<Figure> for f64 {
    /// The likeliest value.
    fn from(figure: Figure) -> Self {
        figure.likely.0
    }
}

impl Shorthand for Figure {
    const EXPECTED: &str = "a size, or a table such as { likely = \"8m\", min = \"5m\", max = \"20m\" }";

    fn short(text: &str) -> Result<Self, String> {
        text.parse::<Size>().map(Self::from)
    }

    fn long<'de, D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        Self::deserialize(table)
    }
}

impl<'de> Deserialize<'de> for Figure {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        either_form(deserializer)
    }
}

impl Serialize for Figure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if *self == self.likely.into() { self.likely.serialize(serializer) } else { Self::serialize(self, serializer) }
    }
}
