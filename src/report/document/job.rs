//! The report on one job, in the order in which someone who must be convinced asks.

use super::{Block, Document, Section, first_screen, listed, sliders};
use crate::{
    Result,
    report::{
        advice, chart, escape,
        figures::Costs,
        layout,
        summary::{causes, cliffs, compare, failures, joins, stages, trust, verdict},
        table::Table,
        words::{self, counted},
    },
    study::{Case, Finding, Forecast, Review, Sweep},
};

/// Rows of the table of stages; with more, the page would pass 5 MB.
const MOST_STAGES: usize = 3_000;
const MOST_FAILURES: usize = 8;
const MOST_EXPLAINED: usize = 5;
const MOST_JOINS: usize = 15;

impl Document {
    /// The report on one job. `command` is shown as what made it.
    pub fn of_job(review: &Review, command: &str) -> Result<Self> {
        let forecast = &review.forecast;
        let sections = vec![
            Section::new("Summary", first_screen::blocks(review)),
            Section::new("The advice in detail", advised(review)),
            Section::new("Spills and failures", troubles(forecast)?),
            Section::new("Where the memory goes", memory_map(review)?),
            Section::new("Memory over time", over_time(forecast)?),
            Section::new("Other heap sizes", heap_sizes(review)?),
            Section::new("As the data grows", growth(review)?),
            Section::new("The memory fractions", fractions(review)?),
            Section::new("How far to trust this", evidence(forecast)),
            Section::of_command(command),
        ];
        let file = &forecast.scenario.file;
        let id = file.observed.as_ref().and_then(|run| run.application_id.as_deref());
        let about = file.description.as_deref().into_iter().chain(id).map(|text| escape::label(text, 300));
        let cluster = verdict::cluster(&forecast.estimate);
        let cluster = if forecast.is_what_if() { format!("what-if on {cluster}") } else { cluster };
        let title = format!("Memory report: {}", escape::label(&forecast.scenario.name, 100));
        Ok(Self { title, subtitle: about.chain([cluster]).collect::<Vec<_>>().join(" | "), sections })
    }
}

fn text(paragraph: impl Into<String>) -> Block {
    Block::Text(paragraph.into())
}

/// Says whose figures a section shows, where they are not today's.
fn whose(forecast: &Forecast) -> Option<Block> {
    forecast.is_what_if().then(|| text("This section shows the what-if, and not today's run."))
}

fn advised(review: &Review) -> Vec<Block> {
    let Review { advice, forecast, .. } = review;
    let runs: Vec<_> = review.runs().into_iter().map(|(case, run)| (case.name(), run)).collect();
    let mut blocks = Vec::from_iter((!advice.changes.is_empty()).then(|| Block::Plain(advice::changes(advice))));
    blocks.push(text(match forecast.replay {
        Some(_) => "One run of the job. Today's figures come from the model too, as it replays the real run:",
        None => "One run of the job:",
    }));
    blocks.push(Block::Plain(advice::side_by_side(&runs)));
    if !advice.nodes.is_empty() {
        blocks.extend([text("The best use of each type of node:"), Block::Table(advice::nodes(advice))]);
    }
    if let Some(remedies) = advice::remedies(advice) {
        blocks.extend([text("Changes to the job's code, beside settings alone:"), Block::Plain(remedies)]);
    }
    let remarks: Vec<_> = advice::risks(advice).chain(advice.notes.iter().cloned()).collect();
    blocks.extend((!remarks.is_empty()).then_some(Block::List(remarks)));
    if let Some(variants) = compare::variants(forecast) {
        blocks.extend([text("The scenario's own variants, before any advice:"), Block::Table(variants)]);
    }
    blocks
}

fn troubles(forecast: &Forecast) -> Result<Vec<Block>> {
    let estimate = &forecast.estimate;
    let mut blocks = Vec::from_iter(whose(forecast));
    blocks.push(text(verdict::sentence(forecast) + "."));
    blocks.extend(verdict::doubts(forecast).into_iter().map(Block::Warning));
    let more = |all: usize, most: usize, thing| {
        (all > most).then(|| text(format!("The table below has {}.", counted(all - most, thing))))
    };
    blocks.extend(failures::all(forecast).into_iter().take(MOST_FAILURES).map(Block::Finding));
    blocks.extend(more(estimate.failures.len(), MOST_FAILURES, "further failure"));
    blocks.extend(causes::of_worst_spills(forecast, MOST_EXPLAINED).into_iter().map(Block::Finding));
    blocks.extend(more(forecast.diagnosis.spills.len(), MOST_EXPLAINED, "further spilling stage"));
    blocks.extend(joins::changes(estimate, MOST_JOINS).map(Block::Finding));
    blocks.push(text(
        "Stages that fail, spill or hold most memory come first. A task's need is the execution memory that it would \
         use without a limit, and its peak is what it got.",
    ));
    let stages = stages::table(forecast, &stages::by_importance(estimate), stages::Width::Page);
    blocks.extend(listed(stages, MOST_STAGES, "stages.csv of `simulate INPUT`"));
    let spilled_for_real = forecast.scenario.file.observed.as_ref().is_some_and(|run| run.memory_spill.0 > 0.0);
    if estimate.spills() || spilled_for_real {
        blocks.push(Block::chart(|form| chart::spill_by_stage(forecast, form))?);
    }
    if forecast.recording.demand.iter().any(|demand| !demand.max.is_zero()) {
        blocks.push(Block::chart(|form| chart::demand(forecast, form))?);
    }
    blocks.extend(cliffs::table(forecast).map(Block::Plain));
    blocks.extend(cliffs::state(forecast).map(Block::Text));
    Ok(blocks)
}

fn memory_map(review: &Review) -> Result<Vec<Block>> {
    let (forecast, explanation) = (&review.forecast, &review.layout);
    let tree = Block::Tree(layout::table_of_sizes(&explanation.root));
    let blocks = [
        text(verdict::layout(&forecast.estimate) + "."),
        Block::chart(|form| chart::layout(explanation, form))?,
        Block::Appendix("How each figure is worked out".to_owned(), Box::new(tree)),
        Block::List(explanation.notes.clone()),
    ];
    Ok(whose(forecast).into_iter().chain(blocks).collect())
}

fn over_time(forecast: &Forecast) -> Result<Vec<Block>> {
    let reading = if forecast.estimate.settings.legacy.is_some() {
        "Under the legacy manager, execution (sorts, joins and aggregates) and storage (cached blocks) each have a \
         fixed pool. A task spills when its share of the execution pool runs out, however much else is free."
    } else {
        "Execution (sorts, joins and aggregates) and storage (cached blocks) share one pool. Execution can evict \
         blocks down to the protected region, and a task spills when its share of the rest runs out."
    };
    let chart = Block::chart(|form| chart::timeline(forecast, form))?;
    let cache = verdict::cache(&forecast.estimate).map(|cache| text(cache + "."));
    Ok(whose(forecast).into_iter().chain([text(reading)]).chain(cache).chain([chart]).collect())
}

fn heap_sizes(review: &Review) -> Result<Vec<Block>> {
    let lead = "Along a line only the heap changes, and the other settings stay. Spills come in steps, so a larger heap \
                does not always spill less.";
    curves(review, &review.heaps, lead.to_owned(), "heap-curves", "Spill, time and cost by heap size")
}

fn growth(review: &Review) -> Result<Vec<Block>> {
    let advice = &review.advice;
    let settings = Case::baseline(advice.is_what_if).settings();
    let before = advice.headroom_before.filter(|_| advice.finding == Finding::Change);
    let before = before.map(|headroom| match headroom.modelled_to {
        ..1.0 => format!("{} already miss the goal.", words::capital(settings)),
        _ => advice::reach(settings, headroom),
    });
    let is_scaled = review.forecast.what_if.scale.all != 1.0;
    let scales =
        is_scaled.then(|| "These are multiples of the what-if's data, and the chart's are of today's.".to_owned());
    let lead: Vec<_> = before.into_iter().chain(advice::growth(advice)).chain(scales).collect();
    curves(review, &review.growth, lead.join(" "), "growth-curves", "Spill, time and cost as the data grows")
}

fn curves(review: &Review, sweeps: &[(Case, Sweep)], lead: String, name: &str, title: &str) -> Result<Vec<Block>> {
    let cases: Vec<_> = sweeps.iter().map(|(case, sweep)| (*case, sweep)).collect();
    let chart = Block::chart(|form| chart::case_curves(&cases, name, title, form))?;
    let lead = (!lead.is_empty()).then_some(Block::Text(lead));
    Ok(lead.into_iter().chain(gaps(review)).chain([chart, Block::Sliders(sliders::of(&cases))]).collect())
}

fn fractions(review: &Review) -> Result<Vec<Block>> {
    let (sweep, case) = (&review.fractions, Case::baseline(review.advice.is_what_if));
    let lead = text(format!(
        "Each cell is the whole job with one pair of fractions, and otherwise {}. A larger pool mostly spills less, \
         and leaves less heap for user objects.",
        case.settings()
    ));
    let spills = sweep.points.iter().flat_map(|point| &point.run).any(|run| !run.totals.memory_bytes_spilled.is_zero());
    let map = Block::chart(|form| chart::heat_map(sweep, if spills { "spill" } else { "cost" }, "fractions", form))?;
    Ok([lead].into_iter().chain(gaps(review)).chain([map, Block::Sliders(sliders::of(&[(case, sweep)]))]).collect())
}

/// What a sweep's figures leave out.
fn gaps(review: &Review) -> impl Iterator<Item = Block> {
    let gaps = [
        (
            review.forecast.estimate.is_partly_unmodelled(),
            "These spill figures leave out the stages that are not modelled.",
        ),
        (!review.advice.before.is_whole(), "These figures cover only the part of the job that its log shows."),
    ];
    gaps.into_iter().filter(|(applies, _)| *applies).map(|(_, gap)| Block::Warning(gap.to_owned()))
}

fn evidence(forecast: &Forecast) -> Vec<Block> {
    let source = match forecast.replay {
        Some(_) => "The job was read from the event log of a real run, which was then replayed under its own settings.",
        None => "The job was described in a scenario file, and no real run was compared with it.",
    };
    let runs = match forecast.estimate.range.replicas {
        1 => "The figures come from one simulated run.".to_owned(),
        count => format!(
            "{count} runs were simulated, which differ in their tasks' timing and placement, and in any sizes that are \
             not known exactly. Tables and charts show the likeliest."
        ),
    };
    let (pricing, cost) = (forecast.what_if.pricing, forecast.estimate.totals.cost);
    let prices = cost.nodes.is_none().then(|| {
        let [core, gib] = [pricing.core_hour, pricing.gib_hour].map(|price| Costs::of(&cost).in_money().cell(price));
        format!(
            "Costs are at {core} a core-hour and {gib} a GiB-hour, the driver's included. --core-price and --gib-price \
             take yours."
        )
    });
    let mut blocks = vec![text(format!("{source} {runs}"))];
    blocks.extend(compare::with_real_run(forecast).map(Block::Plain));
    let facts = [verdict::cost(forecast) + "."].into_iter().chain(prices).collect();
    blocks.push(Block::List([trust::replay(forecast), trust::limits(forecast, usize::MAX), facts].concat()));
    let mut conf = forecast.scenario.conf.clone();
    conf.merge(&forecast.what_if.conf);
    let mut settings = Table::new(["setting", "value"]);
    conf.shown().filter(|(_, value)| !value.is_empty()).for_each(|(key, value)| settings.row([key, &value]));
    if !settings.rows.is_empty() {
        blocks.push(Block::Appendix("The settings that were modelled".to_owned(), Box::new(Block::Table(settings))));
    }
    blocks
}
