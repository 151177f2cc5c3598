//! The format's own keys may be written in any case, with `-` or `_`. The names that users give stay as they are.

use std::borrow::Cow;

use toml::{Spanned, de::DeValue};

use crate::notation::kebab_case;

/// What the keys at one level of a scenario are.
#[derive(Clone, Copy)]
enum Level {
    Keys,
    /// Datasets, or the items of a list of stages, jobs or losses.
    Names,
    /// A list of operators.
    Operators,
    /// One of them, which is a table with its name as the only key.
    Operator,
    /// Spark's settings, or paths that are standardized when they are followed.
    Foreign,
}

impl Level {
    fn spell(self, key: &str) -> Cow<'_, str> {
        match self {
            Self::Keys if key.contains(|c: char| !c.is_ascii_lowercase() && c != '_') => {
                kebab_case(key).replace('-', "_").into()
            }
            Self::Operator => kebab_case(key).into(),
            _ => key.into(),
        }
    }

    fn below(self, key: &str) -> Self {
        match (self, key) {
            (Self::Foreign, _) | (Self::Keys, "spark" | "variant" | "sweep") => Self::Foreign,
            (Self::Keys, "data" | "stage" | "job") => Self::Names,
            (Self::Keys, "operators" | "via") => Self::Operators,
            (Self::Operators, _) => Self::Operator,
            (Self::Keys | Self::Names | Self::Operator, _) => Self::Keys,
        }
    }
}

/// Respells every key of a scenario. One whose standard spelling is there too stays, to be refused as unknown.
pub fn standardize(root: &mut Spanned<DeValue<'_>>) {
    respell(root, Level::Keys);
}

fn respell(value: &mut Spanned<DeValue<'_>>, level: Level) {
    match (value.get_mut(), level) {
        (_, Level::Foreign) => {}
        (DeValue::Array(items), _) => items.as_mut().iter_mut().for_each(|item| respell(item, level.below(""))),
        (DeValue::Table(table), _) => {
            let odd: Vec<_> =
                table.keys().filter(|key| level.spell(key.get_ref()) != *key.get_ref()).cloned().collect();
            for key in odd {
                let standard = Spanned::new(key.span(), level.spell(key.get_ref()).into_owned().into());
                if !table.contains_key(&standard)
                    && let Some(value) = table.remove(&key)
                {
                    table.insert(standard, value);
                }
            }
            table.iter_mut().for_each(|(key, value)| respell(value, level.below(key.get_ref())));
        }
        _ => {}
    }
}

/// A path into a scenario, respelled likewise.
pub struct Path {
    pub steps: Vec<String>,
    /// How many steps lead to a table of Spark's settings, if it enters one.
    pub settings_at: Option<usize>,
    /// What is at its end.
    end: Level,
}

impl Path {
    pub fn new<'a>(written: impl IntoIterator<Item = &'a str>) -> Self {
        let mut path = Self { steps: Vec::new(), settings_at: None, end: Level::Keys };
        for step in written {
            let step = path.end.spell(step).into_owned();
            if matches!(path.end, Level::Keys) && step == "spark" {
                path.settings_at = Some(path.steps.len() + 1);
            }
            path.end = path.end.below(&step);
            path.steps.push(step);
        }
        path
    }

    /// Respells the keys within a value that is to go there.
    pub fn standardize(&self, value: &mut Spanned<DeValue<'_>>) {
        respell(value, self.end);
    }
}
