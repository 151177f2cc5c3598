//! Axes: `KEY=X,Y,Z`, `KEY=A..B:STEP` and `KEY=A..B:x2`.

use std::str::FromStr;

use serde::Serialize;

use super::{
    grid::check_size,
    subject::{SCALE, Subject},
};
use crate::{
    Bytes, Error, Result, Time,
    engine::WhatIf,
    error::did_you_mean,
    scenario::{Scenario, standard_path},
    settings::{Key, Kind, Settings, keys},
};

/// A range without a step gets about this many.
const DEFAULT_STEPS: f64 = 8.0;
const SCENARIO_TABLES: [&str; 4] = ["data.", "stage.", "job.", "cluster."];

/// Something to vary, and the values that it takes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Axis {
    /// A modelled setting, `scale`, or a path into the scenario such as `data.orders.skew.salt`.
    pub key: String,
    /// As Spark reads them. Never empty.
    pub values: Vec<String>,
    /// The value that it has today, if that is known.
    pub today: Option<String>,
    #[serde(skip)]
    kind: Kind,
}

impl FromStr for Axis {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((key, values)) = text.split_once('=') else {
            let key = text.split_whitespace().next().unwrap_or_default();
            return Err(Error::input(format!("the axis `{key}` has no values")).help(forms()));
        };
        Self::new(key.trim(), values)
    }
}

fn forms() -> String {
    "write KEY=X,Y,Z for a list, KEY=A..B:STEP for a range, or KEY=A..B:x2 to double".to_owned()
}

impl Axis {
    /// An axis over a list of values and ranges, such as `1g,2g..8g:2g`.
    pub fn new(key: &str, values: &str) -> Result<Self> {
        let key = &standard_key(key);
        let kind = kind_of(key, values)?;
        let mut axis = Self { key: key.to_owned(), values: Vec::new(), today: None, kind };
        for item in items(values) {
            match item.split_once("..").filter(|_| kind != Kind::JavaOptions) {
                Some((from, rest)) => axis.values.extend(axis.range(from, rest)?),
                None => axis.values.push(axis.value(item)?),
            }
            check_size(axis.values.len() as f64)?;
        }
        let mut seen = std::collections::HashSet::new();
        axis.values.retain(|value| seen.insert(value.clone()));
        if axis.values.is_empty() {
            return Err(Error::input(format!("the axis `{key}` has no values")).help(forms()));
        }
        Ok(axis)
    }

    /// The axes of a scenario's `[sweep]` table, or without one the two fractions of its memory manager.
    pub fn defaults(scenario: &Scenario, what_if: &WhatIf) -> Result<Vec<Self>> {
        if !scenario.file.sweep.is_empty() {
            return from_table("", &scenario.file.sweep);
        }
        Self::fractions(scenario, what_if, |today| format!("0.1..0.9:0.1,{}", today.unwrap_or(0.5)))
    }

    /// The two fractions in equal steps of 0.2 around today's values.
    pub(super) fn few_fractions(scenario: &Scenario, what_if: &WhatIf) -> Result<Vec<Self>> {
        Self::fractions(scenario, what_if, |today| {
            let today = today.unwrap_or(0.5);
            let others =
                (-4..=4).map(|step| today + 0.2 * f64::from(step)).filter(|value| (0.05..0.95).contains(value));
            others.chain([today]).map(|value| value.to_string()).collect::<Vec<_>>().join(",")
        })
    }

    /// The two fractions of the scenario's memory manager at the `values` that go with today's.
    fn fractions(scenario: &Scenario, what_if: &WhatIf, values: fn(Option<f64>) -> String) -> Result<Vec<Self>> {
        let subject = Subject::new(scenario, what_if);
        let settings = Settings::resolve(&subject.conf())?;
        let fractions = match settings.legacy {
            None => [keys::MEMORY_FRACTION, keys::STORAGE_FRACTION],
            Some(_) => [keys::LEGACY_SHUFFLE_FRACTION, keys::LEGACY_STORAGE_FRACTION],
        };
        let with_today = |key: &Key| {
            let today = subject.value_of(key, &settings).and_then(|today| today.parse().ok());
            let mut axis = Self::new(key.name, &values(today))?;
            axis.values.sort();
            Ok(axis)
        };
        fractions.into_iter().map(with_today).collect()
    }

    /// The values as numbers, if all are.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        let plain = |value: &String| value.parse().ok().filter(|number: &f64| number.is_finite());
        self.values.iter().map(|value| self.number(value).or_else(|| plain(value))).collect()
    }

    /// Where today's value falls: at an index into `values`, or between two.
    pub fn todays_position(&self) -> Option<f64> {
        let today = self.today.as_deref()?;
        if let Some(index) = self.todays_index() {
            return Some(index as f64);
        }
        let today = self.number(today)?;
        self.values.windows(2).enumerate().find_map(|(index, pair)| {
            let (from, to) = (self.number(&pair[0])?, self.number(&pair[1])?);
            Some((today - from) / (to - from)).filter(|part| (0.0..=1.0).contains(part)).map(|part| index as f64 + part)
        })
    }

    /// The index of today's value, if it is one of `values`.
    pub fn todays_index(&self) -> Option<usize> {
        let today = self.value(self.today.as_deref()?).ok()?;
        self.values.iter().position(|value| value.eq_ignore_ascii_case(&today))
    }

    /// A value fit to print: JVM options and addresses may hold passwords.
    pub(super) fn shown(&self, value: &str) -> String {
        Key::named(&self.key).map_or_else(|| value.to_owned(), |key| key.shown(value))
    }

    pub(super) fn is_setting(&self) -> bool {
        Key::named(&self.key).is_some()
    }

    pub(super) fn find_today(&mut self, subject: &Subject, settings: &Settings) {
        self.today = match Key::named(&self.key) {
            Some(key) => subject.value_of(key, settings),
            None => (self.key == SCALE).then(|| "1".to_owned()),
        };
    }

    /// A value as a number: bytes for a size, and milliseconds for a time.
    pub(super) fn number(&self, text: &str) -> Option<f64> {
        let bare = text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        match (self.kind, bare) {
            (Kind::Size { bare: unit }, Some(count)) => Some(count * unit.0 as f64),
            (Kind::Size { .. }, None) => text.parse::<Bytes>().ok().map(|size| size.0 as f64),
            (Kind::Time { bare: unit }, Some(count)) => Some(count * unit.as_secs() * 1e3),
            (Kind::Time { .. }, None) => text.parse::<Time>().ok().map(|time| time.as_secs() * 1e3),
            (Kind::Count | Kind::Fraction | Kind::Number, _) => bare,
            _ => None,
        }
    }

    fn spell(&self, number: f64) -> String {
        match self.kind {
            Kind::Size { .. } if number < 0.0 => "-1".to_owned(),
            Kind::Size { .. } if number >= Bytes::mib(16).0 as f64 => {
                Bytes::mib(Bytes(number.round() as u64).whole_mib()).spark_spelling()
            }
            Kind::Size { .. } => Bytes(number.round() as u64).spark_spelling(),
            Kind::Time { .. } if number % 1e3 == 0.0 => format!("{}s", number / 1e3),
            Kind::Time { .. } => format!("{number:.0}ms"),
            Kind::Count => format!("{number:.0}"),
            // Three steps of 0.1 are 0.3 to a reader.
            _ => ((number * 1e9).round() / 1e9).to_string(),
        }
    }

    fn required_number(&self, text: &str) -> Result<f64> {
        let (fits, wanted): (fn(&f64) -> bool, _) = match self.kind {
            _ if self.key == SCALE => (|number| *number >= 1e-9, "a number above zero"),
            Kind::Size { .. } => (|_| true, "a size such as 512m or 4g"),
            Kind::Time { .. } => (|_| true, "a time such as 500ms or 3s"),
            Kind::Count => (|number| number.fract() == 0.0, "a whole number"),
            Kind::Fraction | Kind::Number => (|_| true, "a number"),
            _ => return Err(Error::input(format!("{} takes a list of values, not a range", self.key))),
        };
        let wrong = || Error::input(format!("`{}` on the axis {} is not {wanted}", text.trim(), self.key));
        self.number(text).filter(fits).ok_or_else(|| wrong().help(forms()))
    }

    /// Refuses text of the wrong form. A well-formed value that Spark would refuse is left to mark its points.
    fn value(&self, text: &str) -> Result<String> {
        let words: &[&str] = match self.kind {
            Kind::Bool => &["true", "false"],
            Kind::Choice(words) => words,
            Kind::Text | Kind::JavaOptions => return Ok(text.to_owned()),
            _ => return Ok(self.spell(self.required_number(text)?)),
        };
        let known = words.iter().find(|word| word.eq_ignore_ascii_case(text));
        let wrong = || Error::input(format!("`{text}` on the axis {} is not one of {}", self.key, words.join(", ")));
        known.map(|word| (*word).to_owned()).ok_or_else(wrong)
    }

    fn range(&self, from: &str, rest: &str) -> Result<Vec<String>> {
        let refuse = |cause: &str| Error::input(format!("the range {from}..{rest} of {} {cause}", self.key));
        let (to, step) = rest.split_once(':').map_or((rest, None), |(to, step)| (to, Some(step.trim())));
        let (first, last) = (self.required_number(from)?, self.required_number(to)?);
        if last < first {
            return Err(refuse("runs backward").help(format!("write {}..{}", to.trim(), from.trim())));
        }
        let ratio = step.and_then(|step| step.strip_prefix(['x', 'X', '*']));
        let (steps, value): (f64, Box<dyn Fn(f64) -> f64>) = if let Some(ratio) = ratio {
            let ratio = ratio.parse::<f64>().ok().filter(|ratio| ratio.is_finite() && *ratio > 1.0 && first > 0.0);
            let ratio = ratio.ok_or_else(|| refuse("needs a factor above 1 and a start above zero"))?;
            (libm::log(last / first) / libm::log(ratio), Box::new(move |index| first * libm::pow(ratio, index)))
        } else {
            let step = step.map_or_else(|| Ok(self.round_step(last - first)), |step| self.required_number(step))?;
            if step <= 0.0 {
                return Err(refuse("needs a step above zero"));
            }
            ((last - first) / step, Box::new(move |index| first + step * index))
        };
        let count = (steps + 1e-9).floor() + 1.0;
        check_size(count)?;
        Ok((0..count as u32).map(|index| self.spell(value(index.into()))).collect())
    }

    /// A step that a person would choose: a power of two for sizes, and otherwise 1, 2 or 5 times a power of ten.
    fn round_step(&self, span: f64) -> f64 {
        let rough = (span / DEFAULT_STEPS).max(1e-9);
        if matches!(self.kind, Kind::Size { .. }) {
            return libm::exp2(libm::log2(rough).round()).max(1.0);
        }
        let power = libm::exp10(libm::log10(rough).floor());
        let step = [5.0, 2.0].into_iter().find(|times| times * power <= rough).unwrap_or(1.0) * power;
        if matches!(self.kind, Kind::Count | Kind::Time { .. }) { step.max(1.0) } else { step }
    }
}

/// `scale` and paths into the scenario may be in any case, as in its file.
fn standard_key(key: &str) -> String {
    let path = standard_path(key);
    let is_known = path == SCALE || Key::named(&path).is_some() || is_path(&path);
    if is_known { path } else { key.to_owned() }
}

fn is_path(key: &str) -> bool {
    SCENARIO_TABLES.iter().any(|table| key.starts_with(table))
}

fn kind_of(key: &str, values: &str) -> Result<Kind> {
    if let Some(key) = Key::named(key) {
        return Ok(key.kind);
    }
    if key == SCALE {
        return Ok(Kind::Number);
    }
    if is_path(key) {
        // The scenario checks its own values; only a range needs to know what they are.
        let first = values.split_once("..").map(|(first, _)| first.rsplit(',').next().unwrap_or(first).trim());
        return Ok(match first {
            Some(first) if first.parse::<f64>().is_ok() => Kind::Number,
            Some(first) if first.parse::<Bytes>().is_ok() => Kind::Size { bare: Bytes(1) },
            _ => Kind::Text,
        });
    }
    Err(unknown_setting("cannot vary", key)
        .help("an axis is a modelled setting, `scale` or a scenario's path".to_owned()))
}

/// An error for a name that is not a modelled setting, with the one that was probably meant.
pub(super) fn unknown_setting(attempt: &str, name: &str) -> Error {
    let names = || keys::ALL.iter().map(|key| key.name).chain([SCALE]);
    let ending = format!(".{}", name.to_lowercase());
    let longer = names().find(|known| known.to_lowercase().ends_with(&ending));
    let help = longer.map(|known| format!("did you mean `{known}`?")).or_else(|| did_you_mean(name, names()));
    Error::input(format!("{attempt} `{name}`: it is not a setting that the model reads")).help(help)
}

/// Splits at the commas outside brackets, since `local-cluster[2,4,1024]` is one value.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = list.split(move |c| {
        depth += i64::from(matches!(c, '[' | '{')) - i64::from(matches!(c, ']' | '}'));
        c == ',' && depth == 0
    });
    parts.map(str::trim).filter(|item| !item.is_empty())
}

fn from_table(prefix: &str, table: &toml::Table) -> Result<Vec<Axis>> {
    let text = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut axes = Vec::new();
    for (name, value) in table {
        let key = format!("{prefix}{name}");
        match value {
            toml::Value::Table(inner) => axes.extend(from_table(&format!("{key}."), inner)?),
            toml::Value::Array(list) => {
                axes.push(Axis::new(&key, &list.iter().map(text).collect::<Vec<_>>().join(","))?)
            }
            single => axes.push(Axis::new(&key, &text(single))?),
        }
    }
    Ok(axes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> String {
        text.parse::<Axis>().unwrap().values.join(" ")
    }

    #[test]
    fn ranges_keep_their_units_and_reach_their_end() {
        assert_eq!(values("spark.memory.fraction=0.1..0.5:0.1"), "0.1 0.2 0.3 0.4 0.5");
        assert_eq!(values("spark.executor.memory=1g..2g:512m,1.5 GiB,700"), "1g 1536m 2g 700m");
        assert_eq!(values("spark.sql.shuffle.partitions=100..800:x2"), "100 200 400 800");
        assert_eq!(values("spark.executor.cores=1..4"), "1 2 3 4");
        assert_eq!(values("spark.locality.wait=0..1s:500ms"), "0s 500ms 1s");
        assert_eq!(values("spark.master=local-cluster[1,2,700], yarn"), "local-cluster[1,2,700] yarn");
    }

    #[test]
    fn a_path_in_another_case_is_the_same_axis() {
        let axes = ["data.Orders.row_size=1,2", "Data.Orders.Row-Size=3,4"].map(|text| text.parse::<Axis>().unwrap());
        assert!(Axis::grid_size(&axes).unwrap_err().to_string().contains("data.Orders.row_size is varied twice"));
    }

    #[test]
    fn today_lies_on_a_value_or_between_two() {
        let mut axis: Axis = "spark.executor.memory=1g,2g,4g".parse().unwrap();
        for (today, position) in [("2048m", Some(1.0)), ("3g", Some(1.5)), ("8g", None)] {
            axis.today = Some(today.to_owned());
            assert_eq!(axis.todays_position(), position, "{today}");
        }
    }
}
