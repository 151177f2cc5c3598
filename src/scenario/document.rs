//! A scenario as a TOML tree that knows where each value was written, so that edits can be made before it is
//! checked and every message can point at a line.

use std::ops::Range;

use serde::Deserialize;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{
    Edit,
    format::{self, ScenarioFile},
};
use crate::{
    Error, Place, Result,
    error::did_you_mean,
    settings::{Conf, Origin},
};

type Value<'a> = Spanned<DeValue<'a>>;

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
    pub fn parse(file: &'a str, text: &'a str, edits: &'a [Edit]) -> Result<Self> {
        let lines = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let mut document = Self { file, text, lines, edits, root: empty_table(0..0) };
        let table = DeTable::parse(text).map_err(|cause| {
            document
                .error(&cause)
                .help("this is TOML: write `key = value`, with quotes around text such as \"4g\"".to_owned())
        })?;
        document.root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        for (index, edit) in edits.iter().enumerate() {
            let span = text.len() + index + 1..usize::MAX;
            match edit {
                Edit::Set(assignment) => document.set(assignment, &span),
                Edit::Variant(name) => document.apply_variant(name),
            }
            .map_err(|error| error.at(document.place(span)))?;
        }
        // A version is text even if it is written as a number.
        if let Some(version) = document.root().key("spark_version").value
            && let Some(text) = scalar_text(version.get_ref())
        {
            let version = Spanned::new(version.span(), DeValue::String(text.into()));
            graft(&mut document.root, &["spark_version"], version)?;
        }
        Ok(document)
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
        Cursor { document: self, value: Some(&self.root), span: None }
    }

    fn set(&mut self, assignment: &'a str, span: &Range<usize>) -> Result<()> {
        let Some((path, text)) = assignment.split_once('=') else {
            return Err(Error::input("an edit needs a value").help("write PATH=VALUE".to_owned()));
        };
        let text = text.trim();
        let value = match DeValue::parse(text) {
            Ok(value) => value.into_inner(),
            Err(cause) if text.starts_with(['[', '{', '"']) => return Err(Error::input(cause.message())),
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
        let start = self.lines[line - 1];
        Some(Place { line, ..Place::in_source(self.file, &self.text[start..], span.start - start..span.end - start) })
    }

    /// Turns "unknown field `x`, expected one of `a`, `b`" into a cause and a suggestion.
    fn error(&self, cause: &toml::de::Error) -> Error {
        let message =
            cause.message().replace("unknown field", "unknown key").replace("unknown variant", "unknown name");
        let error = match message.split_once("`, expected ").filter(|_| message.starts_with("unknown ")) {
            Some((unknown, expected)) => {
                let word = unknown.split_once('`').map_or(unknown, |(_, word)| word);
                let close = did_you_mean(word, expected.split('`').skip(1).step_by(2));
                Error::input(format!("{unknown}`")).help(close.unwrap_or_else(|| format!("expected {expected}")))
            }
            None => Error::input(message),
        };
        error.at(cause.span().and_then(|span| self.place(span)))
    }
}

/// A position in the document. If the value is missing, it points at the nearest one above.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    document: &'a Document<'a>,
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

    fn at(self, value: Option<&'a Value<'a>>) -> Self {
        Self { value, span: value.map(|value| (value.span().start, value.span().end)).or(self.span), ..self }
    }

    pub fn place(self) -> Option<Place> {
        self.span.and_then(|(start, end)| self.document.place(start..end))
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::input(message).at(self.place())
    }

    /// This table as Spark settings. Dotted keys need no quotes, and `spark.` may be left off.
    pub fn conf(self) -> Result<Conf> {
        let mut conf = Conf::new();
        for (path, value) in self.value.map(leaves).unwrap_or_default() {
            let prefix = if ["spark", "spillcast", "yarn"].contains(&path[0]) { "" } else { "spark." };
            let key = format!("{prefix}{}", path.join("."));
            let here = self.at(Some(value));
            let text = scalar_text(value.get_ref());
            let text = text.ok_or_else(|| here.error(format!("{key} must be text, a number, true or false")))?;
            conf.set(key, text, here.place().map_or(Origin::Flag, Origin::File));
        }
        Ok(conf)
    }
}

fn empty_table<'a>(span: Range<usize>) -> Value<'a> {
    Spanned::new(span, DeValue::Table(DeTable::new()))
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

/// Every value below a table that is no table itself, with its path. A quoted key with dots is a path too.
fn leaves<'v, 'a>(table: &'v Value<'a>) -> Vec<(Vec<&'v str>, &'v Value<'a>)> {
    let entries = table.get_ref().as_table().into_iter().flatten();
    let below = entries.flat_map(|(key, value)| {
        let found = if value.get_ref().is_table() { leaves(value) } else { vec![(Vec::new(), value)] };
        found.into_iter().map(|(path, leaf)| (key.get_ref().split('.').chain(path).collect(), leaf))
    });
    below.collect()
}

fn respan<'a>(value: DeValue<'a>, span: &Range<usize>) -> Value<'a> {
    let value = match value {
        DeValue::Array(items) => {
            DeValue::Array(items.into_iter().map(|item| respan(item.into_inner(), span)).collect())
        }
        DeValue::Table(table) => {
            let entry = |(key, value): (Spanned<_>, Value<'a>)| {
                (Spanned::new(span.clone(), key.into_inner()), respan(value.into_inner(), span))
            };
            DeValue::Table(table.into_iter().map(entry).collect())
        }
        scalar => scalar,
    };
    Spanned::new(span.clone(), value)
}

/// Puts `value` at `path`. Lists are entered by an item's name or index, and `stage.NAME` looks in every job.
fn graft<'a>(root: &mut Value<'a>, path: &[&str], value: Value<'a>) -> Result<()> {
    const DEEPEST_PATH: usize = 32;
    if path.len() > DEEPEST_PATH {
        return Err(Error::input(format!("a path has at most {DEEPEST_PATH} parts")));
    }
    let jobs = root.get_ref().get("job").and_then(|jobs| jobs.get_ref().as_array());
    if let (["stage", name, ..], Some(jobs)) = (path, jobs) {
        let names = |job| stage_names(job).collect::<Vec<_>>();
        let Some(job) = jobs.iter().position(|job| names(job).contains(name)) else {
            return Err(missing("stage", name, jobs.iter().flat_map(names)));
        };
        return graft(root, &[&["job", &job.to_string()], path].concat(), value);
    }
    // An edit may fill in a dataset, but one that makes a new one by a slip would change nothing unnoticed.
    if let (["data", name, _, ..], Some(DeValue::Table(data))) =
        (path, root.get_ref().get("data").map(Spanned::get_ref))
        && !data.contains_key(*name)
        && let Some(help) = did_you_mean(name, data.keys().map(|key| key.get_ref().as_ref()))
    {
        return Err(Error::input(format!("there is no dataset `{name}`")).help(help));
    }
    let mut node = root;
    for (depth, step) in path.iter().enumerate() {
        node = enter(node, depth.checked_sub(1).map_or("", |above| path[above]), step, value.span())?;
        // A setting is one key, whether its dots were quoted or not.
        if *step == "spark" && depth + 1 < path.len() {
            let rest = path[depth + 1..].strip_prefix(&["spark"]).unwrap_or(&path[depth + 1..]).join(".");
            let key = if rest.starts_with("spillcast.") { rest } else { format!("spark.{rest}") };
            node = enter(node, "spark", &key, value.span())?;
            break;
        }
    }
    *node = value;
    Ok(())
}

fn stage_names<'v>(job: &'v Value<'_>) -> impl Iterator<Item = &'v str> {
    job.get_ref().get("stage").and_then(|stages| stages.get_ref().as_array()).into_iter().flatten().filter_map(name_of)
}

fn name_of<'v>(item: &'v Value<'_>) -> Option<&'v str> {
    item.get_ref().get("name")?.get_ref().as_str()
}

fn missing<'v>(what: &str, name: &str, known: impl Iterator<Item = &'v str>) -> Error {
    Error::input(format!("there is no {what} `{name}`")).help(did_you_mean(name, known))
}

/// The child `step` of `node`, which is called `parent`. A missing table is made.
fn enter<'v, 'a>(node: &'v mut Value<'a>, parent: &str, step: &str, span: Range<usize>) -> Result<&'v mut Value<'a>> {
    let key = |name: &str| Spanned::new(span.clone(), name.to_owned().into());
    if !node.get_ref().is_table() && !node.get_ref().is_array() {
        // `cache = "MEMORY_ONLY"` is short for a table, whose level must outlive an edit of its size.
        let short = std::mem::replace(node, empty_table(span.clone()));
        if parent == "cache" && short.get_ref().is_str() {
            *enter(node, parent, "level", span.clone())? = short;
        }
    }
    match node.get_mut() {
        DeValue::Array(items) => {
            let index = step.parse().ok().filter(|index| *index < items.len());
            match items.iter().position(|item| name_of(item) == Some(step)).or(index) {
                Some(index) => Ok(&mut items.as_mut()[index]),
                None => Err(missing(parent, step, items.iter().filter_map(name_of))),
            }
        }
        DeValue::Table(table) => Ok(table.entry(key(step)).or_insert_with(|| empty_table(span.clone()))),
        _ => unreachable!("a scalar was replaced by a table"),
    }
}
