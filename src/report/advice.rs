//! The tuner's advice as text and tables.

use super::{
    dialect::{Dialect, flags},
    escape,
    figures::{self, Costs, change, number, or_blank},
    table::Table,
    text::Text,
    words,
};
use crate::{
    Bytes, Time,
    outcome::{Totals, Verdict},
    study::{Advice, Case, Finding, Flaw, Headroom, JobChange, Remedy, Run},
};

/// A figure to set side by side: its title, its value, and how a value is shown.
type Row = (&'static str, fn(&Totals) -> Option<f64>, fn(f64) -> String);

const SIZE: fn(f64) -> String = |bytes| Bytes(bytes as u64).to_string();
const ROWS: [Row; 8] = [
    ("failed tasks", |run| Some(run.failed_tasks as f64), number),
    ("spill (memory)", |run| Some(run.memory_bytes_spilled.0 as f64), SIZE),
    ("spill (disk)", |run| Some(run.disk_bytes_spilled.0 as f64), SIZE),
    ("cached in memory", |run| Some(run.cached_memory_bytes.0 as f64), SIZE),
    ("evicted blocks", |run| Some(run.evicted_blocks as f64), number),
    ("time", |run| Some(run.duration.as_secs()), |seconds| Time::from_secs(seconds).to_string()),
    ("GiB-hours", |run| Some(run.cost.gib_hours), number),
    ("core-hours", |run| Some(run.cost.core_hours), number),
];

/// The whole answer for a terminal, with the settings written in `dialect`.
pub fn text(advice: &Advice, dialect: Dialect) -> Text {
    let mut text = Text::default()
        .say(format!("{}   goal: {}", escape::label(&advice.name, 80), figures::word(&advice.goal)))
        .say(escape::label(&advice.summary, usize::MAX))
        .gap();
    if !advice.changes.is_empty() {
        text = text.lines(dialect.write(&advice.changes, advice.platform)).gap().table(changes(advice)).gap();
    }
    text = match advice.finding {
        Finding::Change => text.table(side_by_side(&[
            (Case::baseline(advice.is_what_if).name(), &advice.before),
            ("advised", &advice.after),
        ])),
        Finding::Unreliable | Finding::NotAboutMemory => text.say("Add --force to get advice anyway."),
        Finding::AlreadyRight | Finding::NoSettingHelps => text,
    };
    let notes = advice.notes.iter().map(|note| format!("Note: {}", escape::label(note, usize::MAX)));
    let remarks = growth(advice).into_iter().chain(risks(advice)).chain(notes);
    text.gap().table(nodes(advice)).gap().table(remedies(advice)).gap().say_all(remarks)
}

/// Each setting to change, with its reason.
pub fn changes(advice: &Advice) -> Table {
    let mut table = Table::new(["setting", Case::baseline(advice.is_what_if).name(), "advised"]);
    for change in &advice.changes {
        table.row([&change.key, change.from.as_deref().unwrap_or("-"), &change.to]);
        table.note([change.reason.clone()]);
    }
    table
}

/// Runs under their titles, and the change from the first to the last.
pub fn side_by_side(runs: &[(&str, &Run)]) -> Table {
    let against = if runs.len() > 2 { format!("against {}", runs[0].0) } else { "change".to_owned() };
    let mut table = Table::new([""].into_iter().chain(runs.iter().map(|(title, _)| *title)).chain([&*against]));
    let (Some((_, first)), Some((_, last))) = (runs.first(), runs.last()) else { return table };
    let mut add = |title: &str, cell: &dyn Fn(&Run) -> String, change: String| {
        table.row([title.to_owned()].into_iter().chain(runs.iter().map(|(_, run)| cell(run))).chain([change]));
    };
    add("result", &figures::ending, String::new());
    add("containers", &containers, String::new());
    // A run that is cut short is no measure of one that ends.
    let comparable = [first, last].iter().all(|run| run.totals.outcome == Verdict::Succeeded);
    let mut add_figure = |title, read: fn(&Totals) -> Option<f64>, shown: &dyn Fn(&Run, f64) -> String| {
        let [from, to] = [first, last].map(|run| read(&run.totals).unwrap_or_default());
        let cell = |run: &Run| read(&run.totals).map_or("-".to_owned(), |value| shown(run, value));
        if runs.iter().any(|(_, run)| read(&run.totals) > Some(0.0)) {
            add(title, &cell, if comparable { change(from, to) } else { String::new() });
        }
    };
    if !last.risks.iter().any(|risk| risk.died) {
        for (title, read, shown) in ROWS {
            let bound = if title.starts_with("spill") && last.unmodelled_stages > 0 { "+" } else { "" };
            add_figure(title, read, &|_, value| shown(value) + bound);
        }
        add_figure("cost", |run| run.cost.money, &|run, money| Costs::of(&run.totals.cost).in_money().cell(money));
    }
    table.without_empty_columns(&[""], &[])
}

/// The best use of each type of node.
pub fn nodes(advice: &Advice) -> Table {
    let mut table = Table::new(["node", "count", "executors each", "cores", "heap", "spill", "time", "cost", ""]);
    for choice in &advice.nodes {
        let cells = choice.run.as_ref().filter(|run| run.succeeds()).map_or_else(Default::default, |run| {
            let totals = &run.totals;
            [
                or_blank(totals.cost.nodes),
                choice.executors_per_node.to_string(),
                run.executor_cores.to_string(),
                run.heap_bytes.to_string(),
                totals.memory_bytes_spilled.to_string(),
                totals.duration.to_string(),
                figures::cost(totals),
            ]
        });
        let remark = match choice.flaw {
            Some(Flaw::Refused) => "no executor fits".to_owned(),
            Some(flaw) => format!("not safe: it {}", flaw.phrase()),
            None => String::new(),
        };
        table.row([escape::label(&choice.name, 40)].into_iter().chain(cells).chain([remark]));
    }
    table
}

/// How much the data can grow before the advice fails, in a sentence.
pub fn growth(advice: &Advice) -> Option<String> {
    let headroom = advice.headroom.filter(|headroom| headroom.modelled_to >= 1.0)?;
    let settings = if advice.finding == Finding::Change {
        Case::Advised.settings()
    } else {
        Case::baseline(advice.is_what_if).settings()
    };
    Some(reach(settings, headroom))
}

/// How far the data can grow with `settings`, such as "today's settings".
pub(crate) fn reach(settings: &str, headroom: Headroom) -> String {
    let Headroom { holds_to, then, modelled_to, modelled_then } = headroom;
    let modelled = modelled_then.map(|flaw| format!(" Beyond {}x the job {}.", number(modelled_to), flaw.phrase()));
    let known = format!("With {settings}, the data can grow to {}x its size", number(holds_to));
    match (then, or_blank(modelled)) {
        (Some(Flaw::Unproven), modelled) => match holds_to {
            ..1.1 => format!("With {settings}, an OOM cannot be ruled out if the data grows.{modelled}"),
            _ => format!("{known}; with more, an OOM cannot be ruled out.{modelled}"),
        },
        (Some(flaw), _) => format!("{known}; beyond that the job {}.", flaw.phrase()),
        (None, _) => format!("{known}, the most that was tried."),
    }
}

/// What the model cannot rule out under the advice.
pub fn risks(advice: &Advice) -> impl Iterator<Item = String> {
    advice.after.risks.iter().map(|risk| format!("Risk: {}", escape::label(&risk.message, usize::MAX)))
}

/// Changes to the job beside settings alone, the best first, if there are any.
pub fn remedies(advice: &Advice) -> Option<Table> {
    let cost = Costs::of(&advice.after.totals.cost).title();
    let mut table = Table::new(["option", "containers", "spill", "time", cost, "change"]);
    for Remedy { change: what, conf, after, .. } in &advice.remedies {
        let saving = if advice.before.succeeds() { change(advice.before.cost(), after.cost()) } else { String::new() };
        let totals = &after.totals;
        let figures =
            [totals.memory_bytes_spilled.to_string(), totals.duration.to_string(), figures::cost(totals), saving];
        table.row([escape::label(&what.to_string(), 60), containers(after)].into_iter().chain(figures));
        if let JobChange::Salt { hot_key_share, .. } = what {
            let share = words::percent(*hot_key_share);
            table
                .note([format!("Data skew: one key holds {share} of its stage's input, and no setting splits a key.")]);
        }
        match what {
            JobChange::None => {}
            _ if conf.is_empty() => table.note(["Leave the settings as they are.".to_owned()]),
            _ => table.code(flags(conf).join(" ")),
        }
    }
    let table = table.without_empty_columns(&[""], &[]);
    advice.remedies.iter().any(|remedy| remedy.change != JobChange::None).then_some(table)
}

fn containers(run: &Run) -> String {
    format!("{} x {}-core, {}", run.totals.peak_executors, run.executor_cores, run.allocated_bytes)
}
