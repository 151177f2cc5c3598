//! A job's history and its next run's settings, as text and as CSV.

use super::{
    advice,
    dialect::{Dialect, flags},
    escape,
    figures::or_blank,
    sheet::{self, Column},
    table::Table,
    text::Text,
    words::{self, counted},
};
use crate::{
    Result,
    history::{Figures, Record, RecordedRun},
    study::{Change, NextRun},
};

/// A terminal shows so many of the latest runs.
const MOST_RUNS: usize = 30;

const COLUMNS: &[Column<RecordedRun>] = &[
    ("log", |run| run.log.clone()),
    ("application_id", |run| or_blank(run.application_id.as_ref())),
    ("started", |run| or_blank(run.started)),
    ("input_bytes", |run| run.input_bytes.0.to_string()),
    ("heap_bytes", |run| or_blank(run.heap_bytes.map(|heap| heap.0))),
    ("out_of_memory", |run| run.real.out_of_memory.to_string()),
    ("predicted_out_of_memory", |run| or_blank(run.predicted.map(|it| it.out_of_memory))),
    ("memory_bytes_spilled", |run| run.real.memory_bytes_spilled.0.to_string()),
    ("predicted_memory_bytes_spilled", |run| or_blank(run.predicted.map(|it| it.memory_bytes_spilled.0))),
    ("duration_seconds", |run| run.real.duration.as_secs().to_string()),
    ("predicted_duration_seconds", |run| or_blank(run.predicted.map(|it| it.duration.as_secs()))),
    ("right", |run| or_blank(run.right)),
    ("departing_stage", |run| or_blank(run.departure.as_ref().map(|it| &it.stage))),
    ("departure_times", |run| or_blank(run.departure.as_ref().map(|it| it.times))),
];

/// A row for each run.
pub fn csv(record: &Record) -> Result<String> {
    sheet::of_columns(COLUMNS, &record.runs)
}

/// The latest runs beside what was predicted of them, and what they show.
pub fn text(record: &Record) -> Text {
    let (earlier, shown) = record.runs.split_at(record.runs.len().saturating_sub(MOST_RUNS));
    let hidden = (!earlier.is_empty()).then(|| format!(", of which these are the last {MOST_RUNS}; --json has all"));
    let departures = earlier.iter().filter_map(RecordedRun::departure_in_words);
    let alone = (record.runs.len() < 2).then(|| "It takes a second run to learn from, or to predict.".to_owned());
    Text::default()
        .say(format!("{}   {}{}", words::name(&record.name), counted(record.runs.len(), "run"), or_blank(hidden)))
        .gap()
        .table(runs(shown))
        .gap()
        .list("- ", sentences(record.learnt.iter().cloned().chain(departures)))
        .say_all(alone)
}

fn sentences(all: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    all.map(|sentence| escape::label(&sentence, usize::MAX))
}

/// Runs, each beside its prediction.
pub fn runs(runs: &[RecordedRun]) -> Table {
    let mut table = Table::new(["log", "day", "input", "heap", "spill", "predicted", "time", "predicted", "right"]);
    let spill = |run: Figures| if run.out_of_memory { "OOM".to_owned() } else { run.memory_bytes_spilled.to_string() };
    for run in runs {
        table.row([
            escape::label(&run.log, 36),
            or_blank(run.started.map(|time| time.strftime("%Y-%m-%d"))),
            run.input_bytes.to_string(),
            or_blank(run.heap_bytes),
            spill(run.real),
            or_blank(run.predicted.map(spill)),
            run.real.duration.to_string(),
            or_blank(run.predicted.filter(|it| !it.out_of_memory).map(|it| it.duration)),
            or_blank(run.right.map(|right| if right { "yes" } else { "no" })),
        ]);
        table.note(run.departure_in_words());
    }
    table
}

/// All of the next run's settings and nothing else, for a script to pass on.
pub fn settings(next: &NextRun, dialect: Dialect) -> String {
    if dialect == Dialect::SparkSubmit {
        return flags(&next.conf).join(" ");
    }
    let setting = |(key, to): (&String, &String)| {
        let unchanged = || Change { key: key.clone(), from: None, to: to.clone(), reason: "As before.".to_owned() };
        next.changes.iter().find(|change| change.key == *key).cloned().unwrap_or_else(unchanged)
    };
    dialect.write(&next.conf.iter().map(setting).collect::<Vec<_>>(), next.platform)
}

/// The next run's settings, with the reasons for them.
pub fn next_run(next: &NextRun, dialect: Dialect) -> Text {
    let mut changes = Table::new(["setting", "latest run", "next run"]);
    for change in &next.changes {
        changes.row([&change.key, change.from.as_deref().unwrap_or("-"), &change.to]);
        changes.note([change.reason.clone()]);
    }
    let both = [("unchanged", &next.before), ("next run", &next.after)];
    let risks = next.after.risks.iter().map(|risk| format!("Risk: {}", risk.message));
    let settings =
        if dialect == Dialect::SparkSubmit { flags(&next.conf).join(" \\\n") } else { settings(next, dialect) };
    Text::default()
        .say(format!("{}   next run", words::name(&next.name)))
        .say(escape::label(&next.summary, usize::MAX))
        .gap()
        .lines(settings)
        .gap()
        .table(changes)
        .gap()
        .table(advice::side_by_side(&both[usize::from(next.changes.is_empty())..]))
        .gap()
        .say_all(sentences(risks.chain(next.notes.iter().map(|note| format!("Note: {note}")))))
}
