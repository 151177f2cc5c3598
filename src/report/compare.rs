//! A comparison as text and CSV.

use super::{
    escape,
    figures::{self, change, number, or_blank},
    sheet::{self, Column},
    table::Table,
    text::Text,
};
use crate::{
    Bytes, Result, Time,
    study::{Comparison, Figures, Side, StagePair},
};

/// Of more stages than this, a terminal shows those that differ most.
const MOST_STAGES: usize = 25;

/// A figure: its title, its value, and how a value is shown.
type Figure = (&'static str, fn(&Figures) -> u64, fn(u64) -> String);

const SIZE: fn(u64) -> String = |bytes| Bytes(bytes).to_string();
const TIME: fn(u64) -> String = |micros| Time(micros).to_string();
const COUNT: fn(u64) -> String = |count| number(count as f64);
const TASKS: Figure = ("tasks", |it| it.tasks, COUNT);
const FAILED: Figure = ("failed tasks", |it| it.failed_tasks, COUNT);
const SPILL: Figure = ("spill (memory)", |it| it.memory_bytes_spilled.0, SIZE);
const PEAK: Figure = ("largest task", |it| it.peak_task_bytes.0, SIZE);
const DURATION: Figure = ("time", |it| it.duration.0, TIME);
const TOTALS: [Figure; 8] = [
    TASKS,
    FAILED,
    SPILL,
    ("spill (disk)", |it| it.disk_bytes_spilled.0, SIZE),
    PEAK,
    ("shuffle written", |it| it.shuffle_bytes_written.unwrap_or_default().0, SIZE),
    ("GC time", |it| it.gc_time.0, TIME),
    DURATION,
];

const COLUMNS: &[Column<Figures>] = &[
    ("tasks", |it| it.tasks.to_string()),
    ("failed_tasks", |it| it.failed_tasks.to_string()),
    ("memory_bytes_spilled", |it| it.memory_bytes_spilled.0.to_string()),
    ("disk_bytes_spilled", |it| it.disk_bytes_spilled.0.to_string()),
    ("peak_task_bytes", |it| it.peak_task_bytes.0.to_string()),
    ("shuffle_bytes_written", |it| or_blank(it.shuffle_bytes_written.map(|size| size.0))),
    ("duration_seconds", |it| it.duration.as_secs().to_string()),
    ("gc_seconds", |it| it.gc_time.as_secs().to_string()),
];

/// The comparison for a terminal.
pub fn text(comparison: &Comparison) -> Text {
    let Comparison { a, b, .. } = comparison;
    let heading = |letter, side: &Side| {
        format!("{letter}  {} ({})", escape::label(&side.label, 200), if side.simulated { "simulated" } else { "real" })
    };
    let mut settings = Table::new(["setting", "A", "B"]);
    for pair in &comparison.settings {
        settings.row([&pair.key, pair.a.as_deref().unwrap_or("default"), pair.b.as_deref().unwrap_or("default")]);
    }
    let same = settings.rows.is_empty().then(|| "The modelled settings are the same.".to_owned());
    let all = comparison.stages.len();
    let rest = format!("These are the {MOST_STAGES} of {all} stages that differ most; --csv gives all.");
    let alone = comparison.stages.iter().filter(|pair| pair.a.is_none() || pair.b.is_none()).count();
    let text = Text::default().say(heading('A', a)).say(heading('B', b)).gap().table(settings).say_all(same).gap();
    text.table(totals(a, b))
        .gap()
        .table(stages(comparison))
        .gap()
        .say_all((all > MOST_STAGES).then_some(rest))
        .say_all((alone > 0).then(|| format!("{alone} of the stages ran on one side only.")))
}

fn totals(a: &Side, b: &Side) -> Table {
    let mut table = Table::new(["", "A", "B", "change"]);
    table.row(["result", &figures::word(&a.outcome), &figures::word(&b.outcome), ""]);
    if a.lost_executors + b.lost_executors > 0 {
        table.row(["lost executors", &COUNT(a.lost_executors), &COUNT(b.lost_executors), ""]);
    }
    for (title, value, shown) in TOTALS {
        let (first, second) = (value(&a.totals), value(&b.totals));
        if first.max(second) > 0 {
            table.row([title, &shown(first), &shown(second), &change(first as f64, second as f64)]);
        }
    }
    table
}

/// Each figure as `A > B`, or once where they agree.
pub fn stages(comparison: &Comparison) -> Table {
    let sides = [&comparison.a.totals, &comparison.b.totals];
    let columns: Vec<Figure> = [TASKS, FAILED, SPILL, PEAK, DURATION]
        .into_iter()
        .filter(|(_, value, _)| sides.iter().any(|side| value(side) > 0))
        .collect();
    // A difference weighs by its share of the whole run's figure.
    let weight = |pair: &StagePair| -> f64 {
        let gap = |(_, value, _): Figure| {
            let [a, b] = [pair.a, pair.b].map(|side| value(&side.unwrap_or_default()));
            a.abs_diff(b) as f64 / value(sides[0]).max(value(sides[1])).max(1) as f64
        };
        [FAILED, SPILL, DURATION].map(gap).iter().sum()
    };
    let mut shown: Vec<_> = comparison.stages.iter().enumerate().collect();
    shown.sort_by(|a, b| weight(b.1).total_cmp(&weight(a.1)));
    shown.truncate(MOST_STAGES);
    shown.sort_by_key(|(index, _)| *index);
    let mut table = Table::new(["stage (A -> B)"].into_iter().chain(columns.iter().map(|(title, ..)| *title)));
    for (_, pair) in shown {
        let cells = columns.iter().map(|(_, value, shown)| {
            let [a, b] = [pair.a, pair.b].map(|side| side.map_or_else(|| "-".to_owned(), |side| shown(value(&side))));
            if a == b { a } else { format!("{a} -> {b}") }
        });
        table.row([escape::label(&pair.name, 44)].into_iter().chain(cells));
    }
    table
}

/// A row for each stage, with each figure of both runs.
pub fn csv(comparison: &Comparison) -> Result<String> {
    let titles = COLUMNS.iter().flat_map(|(title, _)| [format!("a_{title}"), format!("b_{title}")]);
    let rows = comparison.stages.iter().map(|pair| {
        let cells = COLUMNS.iter().flat_map(|(_, cell)| [pair.a, pair.b].map(|side| or_blank(side.as_ref().map(cell))));
        [pair.name.clone()].into_iter().chain(cells).collect()
    });
    sheet::of_rows([["stage".to_owned()].into_iter().chain(titles).collect()].into_iter().chain(rows))
}
