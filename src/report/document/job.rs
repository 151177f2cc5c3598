//! The report on one job, in the order in which someone who must be convinced asks.

use super::{Block, Document, Section, Tone, what_if};
use crate::{
    Result,
    outcome::{Estimate, Verdict},
    report::{
        advice, chart,
        dialect::Dialect,
        escape, figures, layout,
        summary::{causes, cliffs, compare, failures, joins, stages, trust, verdict},
        table::Table,
        words::{self, counted},
    },
    study::{Advice, Finding, Forecast, Review, Sweep},
};

const MOST_STAGES: usize = 15;
/// Rows of the table of all stages; with more, the page would pass 5 MB.
const MOST_LISTED: usize = 5_000;
const MOST_FAILURES: usize = 8;
const MOST_EXPLAINED: usize = 5;
const MOST_ASSUMPTIONS: usize = 12;

impl Document {
    /// The report on one job. `command` is shown as what made it.
    pub fn of_job(review: &Review, command: &str) -> Result<Self> {
        let forecast = &review.forecast;
        let sections = vec![
            Section::new("Verdict", [outcome(forecast), advised(&review.advice), variants(forecast)].concat()),
            Section::new("Where the memory goes", memory_map(review)?),
            Section::new("Memory over time", over_time(forecast)?),
            Section::new("Spills and failures", troubles(forecast)?),
            Section::new("The memory fractions", fractions(review)?),
            Section::new("Memory against spill, time and cost", heap_sizes(review)?),
            Section::new("Growth headroom", growth(review)?),
            Section::new("How far to trust this", evidence(forecast)),
            Section::of_command(command),
        ];
        let title = format!("Memory report: {}", escape::label(&forecast.scenario.name, 100));
        let about =
            forecast.scenario.file.description.as_ref().map(|about| format!("{} | ", escape::label(about, 300)));
        Ok(Self { title, subtitle: about.unwrap_or_default() + &verdict::cluster(&forecast.estimate), sections })
    }
}

fn outcome(forecast: &Forecast) -> Vec<Block> {
    let (estimate, doubts) = (&forecast.estimate, verdict::doubts(forecast));
    let troubled = estimate.spills() || estimate.range.failed_tasks.max > 0 || estimate.is_partly_unmodelled();
    let tone = match estimate.range.failed_replicas {
        0 if estimate.totals.outcome == Verdict::Unknown => Tone::Bad,
        0 if troubled || !doubts.is_empty() => Tone::Caution,
        0 => Tone::Good,
        _ => Tone::Bad,
    };
    let verdict = Block::Verdict(tone, verdict::sentence(forecast));
    let cost = Block::Text(verdict::cost(forecast) + ".");
    let cliffs = cliffs::table(forecast).map(Block::Plain).into_iter().chain(cliffs::state(forecast).map(Block::Text));
    [verdict].into_iter().chain(doubts.into_iter().map(Block::Warning)).chain([cost]).chain(cliffs).collect()
}

fn advised(advice: &Advice) -> Vec<Block> {
    let mut blocks = vec![Block::Text(advice.summary.clone())];
    if advice.finding == Finding::Change {
        blocks.extend(advice.after.is_whole().then(|| Block::Figures(saving(advice))));
        if !advice.changes.is_empty() {
            blocks.push(Block::Code(Dialect::of(advice.platform).write(&advice.changes, advice.platform)));
            blocks.push(Block::Plain(advice::changes(advice)));
        }
        blocks.push(Block::Plain(advice::side_by_side(&[("today", &advice.before), ("advised", &advice.after)])));
    }
    blocks.extend((!advice.nodes.is_empty()).then(|| Block::Table(advice::nodes(advice))));
    blocks.extend(advice::remedies(advice).map(Block::Plain));
    let risks = advice::risks(advice).filter(|_| advice.finding == Finding::Change);
    let remarks: Vec<_> = risks.chain(advice.notes.iter().cloned()).collect();
    blocks.extend((!remarks.is_empty()).then_some(Block::List(remarks)));
    blocks
}

/// What the advice buys. A run that is cut short is no measure of one that ends, so it gives no saving.
fn saving(Advice { before, after, .. }: &Advice) -> Vec<(String, String)> {
    let unit = figures::Costs::of(&after.totals.cost).unit();
    let against = |figure: String, today: f64, advised: f64| match figures::change(today, advised) {
        change if change.is_empty() || before.totals.outcome == Verdict::Failed => figure,
        change => format!("{figure} ({change})"),
    };
    let spills = [before, after].map(|run| run.totals.memory_bytes_spilled);
    let times = [before, after].map(|run| run.totals.duration);
    let saved = before.cost() - after.cost();
    let mut figures = Vec::new();
    if before.succeeds() && before.totals.cost.nodes.is_some() == after.totals.cost.nodes.is_some() {
        let title = format!("{} on each run ({unit})", if saved < 0.0 { "Added" } else { "Saved" });
        figures.push((title, words::figure(saved.abs())));
    }
    figures.extend([
        (format!("Advised cost ({unit})"), against(words::figure(after.cost()), before.cost(), after.cost())),
        ("Advised time".to_owned(), against(times[1].to_string(), times[0].as_secs(), times[1].as_secs())),
    ]);
    if spills.iter().any(|spill| !spill.is_zero()) {
        let spill = against(spills[1].to_string(), spills[0].0 as f64, spills[1].0 as f64);
        figures.push(("Advised spill".to_owned(), spill));
    }
    figures
}

fn variants(forecast: &Forecast) -> Vec<Block> {
    let lead = Block::Text("The scenario's own variants, before any advice:".to_owned());
    compare::variants(forecast).map_or(Vec::new(), |table| vec![lead, Block::Table(table)])
}

fn memory_map(review: &Review) -> Result<Vec<Block>> {
    let (forecast, explanation) = (&review.forecast, &review.layout);
    Ok(vec![
        Block::Text(verdict::layout(&forecast.estimate) + "."),
        Block::Chart(chart::layout(explanation)?),
        Block::Appendix(
            "How each figure is worked out".to_owned(),
            Box::new(Block::Tree(layout::table(&explanation.root))),
        ),
        Block::List(explanation.notes.clone()),
    ])
}

fn over_time(forecast: &Forecast) -> Result<Vec<Block>> {
    let reading = if forecast.estimate.settings.legacy.is_some() {
        "Under the legacy manager, execution (sorts, joins and aggregates) and storage (cached blocks) each have a \
         fixed pool. A task spills when its share of the execution pool runs out, however much else is free."
    } else {
        "Execution (sorts, joins and aggregates) and storage (cached blocks) share one pool. Execution can evict \
         blocks down to the protected region, and a task spills when its share of the rest runs out."
    };
    let cache = verdict::cache(&forecast.estimate).map(|cache| Block::Text(cache + "."));
    Ok([Block::Text(reading.to_owned()), Block::Chart(chart::timeline(forecast)?)].into_iter().chain(cache).collect())
}

fn troubles(forecast: &Forecast) -> Result<Vec<Block>> {
    let estimate = &forecast.estimate;
    let failures = failures::all(forecast);
    let rest = failures.len().saturating_sub(MOST_FAILURES);
    let mut blocks: Vec<_> = failures.into_iter().take(MOST_FAILURES).map(Block::Finding).collect();
    blocks.extend((rest > 0).then(|| Block::Text(format!("The table counts {}.", counted(rest, "further failure")))));
    blocks.extend(causes::of_worst_spills(forecast, MOST_EXPLAINED).into_iter().map(Block::Finding));
    if blocks.is_empty() {
        let scope = if estimate.is_partly_unmodelled() { "that the model can see into " } else { "" };
        blocks.push(Block::Text(format!("In the median run, no stage {scope}spills or fails.")));
    }
    blocks.extend(joins::changes(estimate, MOST_STAGES).map(Block::Finding));
    let all = stages::by_importance(estimate);
    let table = |most: usize| Block::Table(stages::table(forecast, &all[..most.min(all.len())], stages::Width::Page));
    blocks.push(table(MOST_STAGES));
    if estimate.stages.len() > MOST_STAGES {
        let caption = match estimate.stages.len() {
            all @ ..=MOST_LISTED => format!("All {}", counted(all, "stage")),
            all => format!("The most important {MOST_LISTED} of {}", counted(all, "stage")),
        };
        blocks.push(Block::Appendix(caption, Box::new(table(MOST_LISTED))));
    }
    let spilled_for_real = forecast.scenario.file.observed.as_ref().is_some_and(|run| run.memory_spill.0 > 0.0);
    if estimate.spills() || spilled_for_real {
        blocks.push(Block::Chart(chart::spill_by_stage(forecast)?));
    }
    if forecast.recording.demand.iter().any(|demand| !demand.max.is_zero()) {
        blocks.push(Block::Chart(chart::demand(forecast)?));
    }
    Ok(blocks)
}

fn fractions(review: &Review) -> Result<Vec<Block>> {
    let lead = "Each cell is the whole job under one pair of fractions, with all else as today. A larger pool mostly \
                spills less, and leaves less heap for the job's own objects.";
    let mut runs = review.fractions.points.iter().flat_map(|point| &point.run);
    let spills = runs.any(|run| !run.totals.memory_bytes_spilled.is_zero());
    let wanted: &[_] = if spills { &["sweep-spill", "sweep-cost"] } else { &["sweep-cost"] };
    swept(&review.forecast.estimate, &review.fractions, lead, wanted, "fractions")
}

fn heap_sizes(review: &Review) -> Result<Vec<Block>> {
    let lead = "The same job on other heaps, with all else as today. Spills come in steps, so a larger heap does not \
                always spill less.";
    swept(&review.forecast.estimate, &review.heaps, lead, &["sweep-curves"], "heap")
}

fn growth(review: &Review) -> Result<Vec<Block>> {
    let advice = &review.advice;
    let changed = advice.finding == Finding::Change;
    let today = advice.headroom_before.filter(|_| changed).map(|today| match today.modelled_to {
        ..1.0 => "Today's settings do not meet the goal on today's data.".to_owned(),
        _ => advice::reach("today's settings", today),
    });
    let settings = if changed { "the advised" } else { "today's" };
    let shown = format!("Below, the data grows under {settings} settings; a scale of 1 is today's data.");
    let lead: Vec<_> = today.into_iter().chain(advice::growth(advice)).chain([shown]).collect();
    swept(&review.forecast.estimate, &review.growth, &lead.join(" "), &["sweep-curves"], "growth")
}

/// A sweep's sliders and the `wanted` ones of its charts, whose names then start with `prefix`.
fn swept(estimate: &Estimate, sweep: &Sweep, lead: &str, wanted: &[&str], prefix: &str) -> Result<Vec<Block>> {
    let blind = estimate.is_partly_unmodelled();
    let mut blocks = vec![Block::Text(lead.to_owned())];
    if blind {
        blocks.push(Block::Warning("These figures leave out the stages that the model cannot see into.".to_owned()));
    }
    for chart in chart::sweep_charts(sweep)?.into_iter().filter(|chart| wanted.contains(&chart.name.as_str())) {
        blocks.push(Block::Chart(chart::Chart { name: chart.name.replace("sweep", prefix), ..chart }));
    }
    blocks.push(Block::WhatIf(what_if::of(sweep, blind)));
    Ok(blocks)
}

fn evidence(forecast: &Forecast) -> Vec<Block> {
    let replicas = &forecast.estimate.range;
    let source = match forecast.replay {
        Some(_) => {
            "The job's demand was read from the event log of a real run, and that run was replayed under its own settings."
        }
        None => "The job's demand was stated in a scenario file, and no real run was compared with it.",
    };
    let races = match replicas.replicas {
        1 => "The figures come from one simulated run.".to_owned(),
        count => format!(
            "Tasks race for memory, so {count} runs were simulated that differ in timing and placement. They took {}; \
             tables and charts show the median run.",
            words::time_range(replicas.duration)
        ),
    };
    let mut blocks = vec![Block::Text(format!("{source} {races}"))];
    blocks.extend(compare::with_real_run(forecast).map(Block::Plain));
    blocks.push(Block::List([trust::replay(forecast), trust::limits(forecast, MOST_ASSUMPTIONS)].concat()));
    let mut conf = forecast.scenario.conf.clone();
    conf.merge(&forecast.what_if.conf);
    let mut settings = Table::new(["setting", "value"]);
    conf.shown().filter(|(_, value)| !value.is_empty()).for_each(|(key, value)| settings.row([key, &value]));
    if !settings.rows.is_empty() {
        blocks.push(Block::Appendix("The settings that were modelled".to_owned(), Box::new(Block::Table(settings))));
    }
    blocks
}
