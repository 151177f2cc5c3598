//! A scenario as a TOML tree that knows where each value was written, so that edits can be made before it is
//! checked and every message can point at a line.

use std::ops::{Range, RangeInclusive};

use serde::Deserialize;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{
    Edit,
    format::{self, Figure, ScenarioFile, Size},
    spelling,
    tree::{Value, empty_table, graft, leaves, respan, unplaced},
};
use crate::{
    Error, Place, Result,
    error::did_you_mean,
    settings::{Conf, Origin, is_modelled},
};

self_cell::self_cell!(
    /// A file's name and text with their tree, which each set of edits starts from.
    pub struct Parsed {
        owner: (String, String),
        #[covariant]
        dependent: Document,
    }
    impl {Debug}
);

impl Parsed {
    pub fn of(file: &str, text: &str) -> Result<Self> {
        Self::try_new((file.to_owned(), text.to_owned()), |(file, text)| Document::parse(file, text))
    }

    pub fn file(&self) -> &str {
        &self.borrow_owner().0
    }

    pub fn edited<'a>(&'a self, edits: &'a [Edit]) -> Result<Document<'a>> {
        Document { edits, ..self.borrow_dependent().clone() }.edit()
    }
}

#[derive(Clone, Debug)]
pub struct Document<'a> {
    file: &'a str,
    text: &'a str,
    /// Where each line starts, so that finding a place does not count lines again.
    lines: Vec<usize>,
    /// Values from the edit at index `i` have a span that starts `i + 1` past the end of the text.
    edits: &'a [Edit],
    root: Value<'a>,
}

impl<'a> Document<'a> {
    fn parse(file: &'a str, text: &'a str) -> Result<Self> {
        let lines = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let mut document = Self { file, text, lines, edits: &[], root: empty_table(0..0) };
        let table = DeTable::parse(text).map_err(|cause| {
            document
                .error(&cause)
                .help("this is TOML: write `key = value`, with quotes around text such as \"4g\"".to_owned())
        })?;
        document.root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        spelling::standardize(&mut document.root);
        Ok(document)
    }

    /// The keys of a scenario that has no text, so that only what the edits bring has a place.
    pub fn of(keys: toml::Value, numbers: &'a [String], edits: &'a [Edit]) -> Result<Self> {
        Self { file: "", text: "", lines: Vec::new(), edits, root: unplaced(keys, &mut numbers.iter()) }.edit()
    }

    fn edit(mut self) -> Result<Self> {
        for (index, edit) in self.edits.iter().enumerate() {
            let span = self.text.len() + index + 1..usize::MAX;
            match edit {
                Edit::Set(assignment) => self.set(assignment, &span),
                Edit::Variant(name) => self.apply_variant(name),
            }
            .map_err(|error| error.at(self.place(span)))?;
        }
        // A version is text even if it is written as a number.
        if let Some(version) = self.root().key("spark_version").value
            && let Some(text) = scalar_text(version.get_ref())
        {
            let version = Spanned::new(version.span(), DeValue::String(text.into()));
            graft(&mut self.root, &["spark_version"], version)?;
        }
        Ok(self)
    }

    pub fn contents(&self) -> Result<ScenarioFile> {
        let stated = self.root().key("format");
        let version = stated.value.and_then(|value| scalar_text(value.get_ref()));
        if let Some(version) = version.filter(|version| *version != format::VERSION.to_string()) {
            let message =
                format!("this file is in format {version}, and this release reads format {}", format::VERSION);
            return Err(stated.error(message).help("a newer spillcast may read it".to_owned()));
        }
        let table = self.root.get_ref().as_table().cloned().unwrap_or_default();
        ScenarioFile::deserialize(toml::de::Deserializer::from(Spanned::new(0..0, table)))
            .map_err(|cause| self.error(&cause))
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor { document: Some(self), value: Some(&self.root), span: None }
    }

    fn set(&mut self, assignment: &'a str, span: &Range<usize>) -> Result<()> {
        let Some((path, text)) = assignment.split_once('=') else {
            return Err(Error::input("an edit needs a value").help("write PATH=VALUE".to_owned()));
        };
        let text = text.trim();
        let value = match DeValue::parse(text) {
            Ok(value) => value.into_inner(),
            Err(cause) if text.starts_with(['[', '{', '"']) => return Err(Self::worded(&cause)),
            // Text needs no quotes on a command line.
            Err(_) => DeValue::String(text.into()),
        };
        graft(&mut self.root, &path.split('.').map(str::trim).collect::<Vec<_>>(), respan(value, span))
    }

    fn apply_variant(&mut self, name: &str) -> Result<()> {
        let changes = self.root.get_ref().get("variant").and_then(|variants| variants.get_ref().get(name));
        let Some(changes) = changes.filter(|changes| changes.get_ref().is_table()).cloned() else {
            let variant = self.root().key("variant").key(name);
            return Err(variant.error(format!("the variant `{name}` must be a table of changes")));
        };
        leaves(&changes).into_iter().try_for_each(|(path, value)| {
            graft(&mut self.root, &path, value.clone()).map_err(|error| error.at(self.place(value.span())))
        })
    }

    fn place(&self, span: Range<usize>) -> Option<Place> {
        if let Some(index) = span.start.checked_sub(self.text.len() + 1) {
            let Edit::Set(text) = self.edits.get(index)? else { return None };
            return Some(Place::in_source("--set", text, 0..text.len()));
        }
        let line = self.lines.partition_point(|start| *start <= span.start);
        let start = self.lines[line.checked_sub(1)?];
        Some(Place { line, ..Place::in_source(self.file, &self.text[start..], span.start - start..span.end - start) })
    }

    fn error(&self, cause: &toml::de::Error) -> Error {
        Self::worded(cause).at(cause.span().and_then(|span| self.place(span)))
    }

    /// Turns "unknown field `x`, expected one of `a`, `b`" into a cause and a suggestion.
    fn worded(cause: &toml::de::Error) -> Error {
        let message =
            cause.message().replace("unknown field", "unknown key").replace("unknown variant", "unknown name");
        match message.split_once("`, expected ").filter(|_| message.starts_with("unknown ")) {
            Some((unknown, expected)) => {
                let word = unknown.split_once('`').map_or(unknown, |(_, word)| word);
                let close = did_you_mean(word, expected.split('`').skip(1).step_by(2));
                Error::input(format!("{unknown}`")).help(close.unwrap_or_else(|| format!("expected {expected}")))
            }
            // The limit is the parser's own.
            None if message.contains("recursion") => {
                Error::input("nested more than 80 levels deep, which is the limit")
            }
            None => Error::input(message),
        }
    }
}

/// A position in the document. If the value is missing, it points at the nearest one above.
/// The default is in none, for a job that was not read from a file.
#[derive(Clone, Copy, Default)]
pub struct Cursor<'a> {
    document: Option<&'a Document<'a>>,
    value: Option<&'a Value<'a>>,
    span: Option<(usize, usize)>,
}

impl<'a> Cursor<'a> {
    pub fn key(self, key: &str) -> Self {
        self.at(self.value.and_then(|value| value.get_ref().get(key)))
    }

    pub fn index(self, index: usize) -> Self {
        self.at(self.value.and_then(|value| value.get_ref().get(index)))
    }

    pub fn dataset(self, name: &str) -> Self {
        self.key("data").key(name)
    }

    /// The table of a `[[job]]`, or this one if it has its stages at the top.
    pub fn action(self, index: usize) -> Self {
        Some(self.key("job").index(index)).filter(|job| job.value.is_some()).unwrap_or(self)
    }

    fn at(self, value: Option<&'a Value<'a>>) -> Self {
        Self { value, span: value.map(|value| (value.span().start, value.span().end)).or(self.span), ..self }
    }

    pub fn place(self) -> Option<Place> {
        self.span.and_then(|(start, end)| self.document?.place(start..end))
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::input(message).at(self.place())
    }

    /// Where a setting here comes from. One that has no place was imported.
    pub fn origin(self) -> Origin {
        self.place().map_or(Origin::EventLog, Origin::File)
    }

    /// The value of `key` in this table, if it is in range.
    pub fn within(self, key: &str, value: Option<f64>, range: RangeInclusive<f64>) -> Result<Option<f64>> {
        match value {
            Some(value) if !range.contains(&value) => {
                let most = range.end().is_finite().then(|| format!(" and at most {}", range.end()));
                let help = format!("it must be at least {}{}", range.start(), most.unwrap_or_default());
                Err(self.key(key).error(format!("{key} = {value} is out of range")).help(help))
            }
            _ => Ok(value),
        }
    }

    /// Bytes of one row or record, which Spark keeps in an array.
    pub fn row_size(self, key: &str, value: Option<Size>) -> Result<Option<f64>> {
        self.within(key, value.map(f64::from), 0.0..=f64::from(i32::MAX))
    }

    /// The same, for one that may have bounds. Both are then needed.
    pub fn bounded_row_size(self, key: &str, value: Option<Figure>) -> Result<()> {
        let Some(figure) = value else { return Ok(()) };
        self.row_size(key, Some(figure.likely))?;
        let (min, max) = figure.bounds();
        if min <= figure.likely.0 && figure.likely.0 <= max && max <= f64::from(i32::MAX) {
            return Ok(());
        }
        let help = "state `min`, `likely` and `max` in that order, and under 2 GiB".to_owned();
        Err(self.key(key).error(format!("the bounds of {key} do not hold its likely value")).help(help))
    }

    /// This table as Spark settings. Dotted keys need no quotes, and `spark.` may be left off.
    pub fn conf(self) -> Result<Conf> {
        let mut conf = Conf::new();
        for (path, value) in self.value.map(leaves).unwrap_or_default() {
            let prefix = if ["spark", "spillcast", "yarn"].contains(&path[0]) || is_modelled(&path.join(".")) {
                ""
            } else {
                "spark."
            };
            let key = format!("{prefix}{}", path.join("."));
            let here = self.at(Some(value));
            let text = scalar_text(value.get_ref());
            let text = text.ok_or_else(|| here.error(format!("{key} must be text, a number, true or false")))?;
            conf.set(key, text, here.origin());
        }
        Ok(conf)
    }
}

fn scalar_text(value: &DeValue<'_>) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.trim().to_owned()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        DeValue::Boolean(value) => Some(value.to_string()),
        _ => None,
    }
}
