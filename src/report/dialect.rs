//! Settings to change, written for the place where the user keeps them.

use serde_json::json;

use super::escape;
use crate::{
    Bytes,
    settings::keys,
    study::{Change, Values},
};

/// A way to write Spark's settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Dialect {
    /// Flags for spark-submit
    #[default]
    #[value(alias = "submit")]
    SparkSubmit,
    /// Lines for spark-defaults.conf
    #[value(alias = "defaults", alias = "spark-defaults.conf")]
    SparkDefaults,
    /// An EMR configuration
    Emr,
    /// Part of a Databricks cluster's JSON
    Databricks,
    /// Part of a SparkApplication for the Kubernetes operator
    #[value(alias = "kubernetes")]
    SparkApplication,
}

impl Dialect {
    /// Text to paste. Reasons are comments where the form has them.
    pub fn write(self, changes: &[Change]) -> String {
        let conf = Values::from_iter(changes.iter().map(|change| (change.key.clone(), change.to.clone())));
        let lines = |line: fn(&Change) -> String| changes.iter().map(line).collect::<Vec<_>>();
        match self {
            Self::SparkSubmit => flags(&conf).join(" \\\n"),
            Self::SparkDefaults => lines(|change| {
                format!("{}\n{} {}", comment(change), change.key, one_line(&change.to).replace('\\', "\\\\"))
            })
            .join("\n"),
            Self::Emr => format!("{:#}", json!([{ "Classification": "spark-defaults", "Properties": conf }])),
            Self::Databricks => format!("{:#}", json!({ "spark_conf": conf })),
            Self::SparkApplication => spark_application(changes),
        }
    }
}

/// `--conf KEY=VALUE` for each setting, quoted for a shell.
pub fn flags(conf: &Values) -> Vec<String> {
    // The quoting would take `=` for a special character, which in an argument it is not.
    conf.iter()
        .map(|(key, value)| format!("--conf {}={}", shell_words::quote(key), shell_words::quote(value)))
        .collect()
}

fn one_line(text: &str) -> String {
    escape::label(text, usize::MAX)
}

fn comment(change: &Change) -> String {
    format!("# {}", one_line(&change.reason))
}

/// The operator writes its own fields over `sparkConf`, so settings that have a field go there.
fn spark_application(changes: &[Change]) -> String {
    let (mut executor, mut conf) = (String::new(), String::new());
    for change in changes {
        let fields = [
            (keys::EXECUTOR_INSTANCES, "instances"),
            (keys::EXECUTOR_CORES, "cores"),
            (keys::EXECUTOR_MEMORY, "memory"),
            (keys::EXECUTOR_OVERHEAD, "memoryOverhead"),
        ];
        let quoted = json!(change.to).to_string();
        let (section, name, value) = match fields.into_iter().find(|(key, _)| key.name == change.key) {
            Some((_, field)) if change.to.parse::<u32>().is_ok() => (&mut executor, field, change.to.clone()),
            Some((_, field)) if change.to.parse::<Bytes>().is_ok() => (&mut executor, field, quoted),
            _ => (&mut conf, change.key.as_str(), quoted),
        };
        *section += &format!("\n    {name}: {value}  {}", comment(change));
    }
    let sections = [("executor", executor), ("sparkConf", conf)].into_iter().filter(|(_, lines)| !lines.is_empty());
    sections.fold("spec:".to_owned(), |text, (name, lines)| format!("{text}\n  {name}:{lines}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_what_was_advised() {
        let conf = Values::from([("spark.master".to_owned(), "local[*]; echo '$HOME'".to_owned())]);
        let words = shell_words::split(&flags(&conf)[0]).unwrap();
        assert_eq!(words, ["--conf", "spark.master=local[*]; echo '$HOME'"]);
    }
}
