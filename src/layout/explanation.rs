//! An explanation as plain data, the same for Spark and for Flink.

use serde::Serialize;

use crate::Bytes;

/// Where a process's memory goes, and why: a tree of figures with remarks on it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    /// Which process, on what.
    pub title: String,
    /// All of its memory.
    pub root: Figure,
    /// Facts that the tree has no place for.
    pub notes: Vec<String>,
    /// Settings that do not do what they seem to.
    pub warnings: Vec<String>,
}

/// One amount of memory.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Figure {
    /// What it is for.
    pub name: String,
    /// How much it is.
    pub bytes: Bytes,
    /// How that is worked out.
    pub formula: String,
    /// Where the settings in the formula came from.
    pub origin: Option<String>,
    /// Amounts within it, side by side. One that no longer fits beside those before it is another way to
    /// divide the same memory.
    pub parts: Vec<Figure>,
}

impl Figure {
    /// A figure with no origin and no parts.
    pub fn new(name: impl Into<String>, bytes: Bytes, formula: impl Into<String>) -> Self {
        Self { name: name.into(), bytes, formula: formula.into(), origin: None, parts: Vec::new() }
    }

    /// Says where its settings came from.
    #[must_use]
    pub fn from(self, origin: impl Into<Option<String>>) -> Self {
        Self { origin: origin.into(), ..self }
    }

    /// Adds parts.
    #[must_use]
    pub fn with(mut self, parts: impl IntoIterator<Item = Self>) -> Self {
        self.parts.extend(parts);
        self
    }

    /// The first figure with this name, searching from the top down.
    pub fn find(&self, name: &str) -> Option<&Self> {
        if self.name == name { Some(self) } else { self.parts.iter().find_map(|part| part.find(name)) }
    }
}
