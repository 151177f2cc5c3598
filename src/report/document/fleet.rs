//! The report on a folder of logs: savings, jobs at risk, and capacity by month.

use super::{Block, Document, Section, Tone};
use crate::{
    Result,
    report::{
        chart,
        dialect::flags,
        escape, figures, fleet,
        table::Table,
        words::{self, counted, figure, percent},
    },
    study::{Finding, Fleet, FleetJob},
};

/// Rows that stand open. The rest are folded away.
const MOST_SHOWN: usize = 20;
/// Rows of any table; with more, the page would pass 5 MB.
const MOST_LISTED: usize = 2_000;

impl Document {
    /// The report on many logs. `command` is shown as what made it.
    pub fn of_fleet(fleet: &Fleet, command: &str) -> Result<Self> {
        let sections = vec![
            Section::new("Verdict", verdict(fleet)),
            Section::new("Savings", savings(fleet)?),
            Section::new("Jobs at risk", at_risk(fleet)),
            Section::new("Capacity by month", capacity(fleet)?),
            Section::new("How far to trust this", left_out(fleet)),
            Section::of_command(command),
        ];
        let subtitle = format!("{} in {}", counted(fleet.jobs.len(), "job"), counted(fleet.runs.len(), "event log"));
        Ok(Self { title: "Memory report: a fleet of Spark jobs".to_owned(), subtitle, sections })
    }
}

fn verdict(fleet: &Fleet) -> Vec<Block> {
    let sum = |figure: fn(&FleetJob) -> f64| fleet.jobs.iter().map(figure).sum::<f64>();
    let (used, saved) = (sum(|job| job.cost), sum(|job| job.saved_cost.max(0.0)));
    let unit = figures::Costs::of_jobs(&fleet.jobs).unit();
    let cores = sum(|job| job.saved_core_hours);
    let at_risk = fleet.jobs.iter().filter(|job| job.at_risk).count();
    let unjudged = fleet.jobs.iter().filter(|job| is_unjudged(job)).count();
    let title = format!("Cost ({unit})");
    let figures = [
        (title.as_str(), figure(used)),
        ("To save", format!("{} ({})", figure(saved), percent(saved / used.max(f64::MIN_POSITIVE)))),
        (if cores < 0.0 { "Core-hours added" } else { "Core-hours to save" }, figure(cores.abs())),
        ("Jobs at risk", format!("{at_risk} of {}", fleet.jobs.len())),
    ];
    let is_clear = at_risk + unjudged == 0 && fleet.runs.iter().all(|run| run.error.is_none());
    vec![
        Block::Verdict(if is_clear { Tone::Good } else { Tone::Caution }, fleet::headline(fleet)),
        Block::Figures(figures.map(|(label, figure)| (label.to_owned(), figure)).to_vec()),
    ]
}

fn is_unjudged(job: &FleetJob) -> bool {
    matches!(job.finding, Finding::Unreliable | Finding::NotAboutMemory)
}

/// The first rows, and under them all of the table if it is longer.
fn listed(mut table: Table, things: &str) -> Vec<Block> {
    let all = table.rows.len();
    table.rows.truncate(MOST_LISTED);
    let first = Table { rows: table.rows.iter().take(MOST_SHOWN).cloned().collect(), ..table.clone() };
    let caption = format!("{} of {} {things}", words::thousands(table.rows.len() as u64), words::thousands(all as u64));
    let rest = (all > MOST_SHOWN).then(|| Block::Appendix(caption, Box::new(Block::Table(table))));
    (all > 0).then_some(Block::Table(first)).into_iter().chain(rest).collect()
}

fn savings(fleet: &Fleet) -> Result<Vec<Block>> {
    let mut changes = Table::new(["job", "change", "effect", "caveats"]);
    for job in fleet.jobs.iter().filter(|job| !job.conf.is_empty()) {
        let node = job.node.as_ref().map_or(String::new(), |node| format!(" (on {})", words::name(node)));
        changes.row([
            words::name(&job.job),
            flags(&job.conf).join(" ") + &node,
            job.summary.clone(),
            [figures::risks(&job.risks), job.notes.join(" ")].join(" "),
        ]);
    }
    let lead =
        "Each job's advice is sized for its hardest run, and the saving is what it would have come to over these logs.";
    let top = vec![Block::Text(lead.to_owned()), Block::Chart(chart::fleet_savings(&fleet.jobs)?)];
    Ok([top, listed(fleet::jobs(&fleet.jobs), "jobs"), listed(changes, "changes")].concat())
}

fn at_risk(fleet: &Fleet) -> Vec<Block> {
    let mut jobs: Vec<_> = fleet.jobs.iter().filter(|job| job.at_risk).collect();
    jobs.sort_by_key(|job| (job.failed_runs == 0, job.today_holds_until));
    let mut table = Table::new(["job", "failed runs", "today's settings hold until", "what to do"]);
    for job in &jobs {
        let until = job.today_holds_until.map_or("-".to_owned(), |day| day.to_string());
        table.row([words::name(&job.job), format!("{} of {}", job.failed_runs, job.runs), until, job.summary.clone()]);
    }
    let meaning = "its latest settings miss the goal with 20% more data, or will within 180 days at its rate of growth";
    let lead = if jobs.is_empty() { "None was found. A job is at risk if" } else { "A job is at risk if" };
    [vec![Block::Text(format!("{lead} {meaning}."))], listed(table, "jobs")].concat()
}

fn capacity(fleet: &Fleet) -> Result<Vec<Block>> {
    if fleet.capacity.is_empty() {
        let why =
            "No job has runs that span a day or more, so these logs do not show how often jobs run or how they grow.";
        return Ok(vec![Block::Text(why.to_owned())]);
    }
    let lead = "What the recurring jobs will take if they run as often, and grow as fast, as in these logs.";
    let chart = Block::Chart(chart::fleet_capacity(fleet)?);
    Ok(vec![Block::Text(lead.to_owned()), chart, Block::Table(fleet::capacity(fleet))])
}

fn left_out(fleet: &Fleet) -> Vec<Block> {
    let mut table = Table::new(["job or log", "why it has no advice"]);
    fleet.jobs.iter().filter(|job| is_unjudged(job)).for_each(|job| table.row([&words::name(&job.job), &job.summary]));
    for run in &fleet.runs {
        run.error.iter().for_each(|error| table.row([escape::label(&run.log, 200), escape::label(error, 400)]));
    }
    let lead = "Each log was replayed under its own settings, and gets advice only if the replay matches it. Memory \
                that the model cannot see keeps the room that it had. A report on one log gives its assumptions.";
    [vec![Block::Text(lead.to_owned())], listed(table, "without advice")].concat()
}
