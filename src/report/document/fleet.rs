//! The report on a folder of logs: savings, jobs at risk, and capacity by month.

use super::{Block, Document, Section, Tile, Tone, listed};
use crate::{
    Bytes, Result,
    report::{
        chart,
        dialect::flags,
        escape,
        figures::{self, Costs},
        fleet,
        table::Table,
        words::{self, counted, percent},
    },
    study::{Case, Finding, Fleet, FleetJob},
};

/// Rows of any table; with more, the page would pass 5 MB.
const MOST_ROWS: usize = 1_000;
const JOBS_FILE: &str = "jobs.csv of `simulate tune`";
const MOST_NAMED: usize = 3;

impl Document {
    /// The report on many logs, whose advice starts from `case`. `command` is shown as what made it.
    pub fn of_fleet(fleet: &Fleet, case: Case, command: &str) -> Result<Self> {
        let sections = vec![
            Section::new("Summary", first_screen(fleet, case)),
            Section::new("Savings", savings(fleet, case)?),
            Section::new("Jobs at risk", at_risk(fleet, case)),
            Section::new("Capacity by month", capacity(fleet, case)?),
            Section::new("How far to trust this", left_out(fleet)),
            Section::of_command(command),
        ];
        let subtitle = format!("{} in {}", counted(fleet.jobs.len(), "job"), counted(fleet.runs.len(), "event log"));
        Ok(Self { title: "Memory report: a fleet of Spark jobs".to_owned(), subtitle, sections })
    }
}

fn first_screen(fleet: &Fleet, case: Case) -> Vec<Block> {
    let jobs = &fleet.jobs;
    let is_clear = !jobs.iter().any(|job| job.at_risk || is_unjudged(job)) && skipped(fleet) == 0;
    let mut blocks = vec![
        Block::Verdict(if is_clear { Tone::Good } else { Tone::Caution }, fleet::saving(jobs)),
        Block::Fact("Cause", cause(jobs)),
    ];
    let what_if =
        "Every figure and change here starts from the what-if in the command below, and not from today's runs.";
    blocks.extend((case == Case::WhatIf).then(|| Block::Warning(what_if.to_owned())));
    let changed = || jobs.iter().filter(|job| !job.conf.is_empty());
    match changed().find(|job| job.at_risk).or_else(|| changed().next()) {
        None => blocks.push(Block::Fact("Change", "No change of settings is advised.".to_owned())),
        Some(job) => {
            let why = if job.at_risk { "which is at risk" } else { "which gains most" };
            let all = counted(changed().count(), "job");
            let start =
                format!("The next section has new settings for {all}. Start with {}, {why}:", words::name(&job.job));
            blocks.extend([Block::Fact("Change", start), Block::Copy(flags(&job.conf).join(" \\\n"))]);
        }
    }
    blocks.extend([Block::Figures(tiles(jobs, case)), Block::Fact("How sure", confidence(fleet))]);
    blocks
}

fn cause(jobs: &[FleetJob]) -> String {
    let named = |lead: &str, is: fn(&FleetJob) -> bool| {
        let names = words::list(jobs.iter().filter(|job| is(job)).map(|job| words::name(&job.job)), MOST_NAMED);
        (!names.is_empty()).then(|| format!("{lead}: {names}."))
    };
    let causes = [
        named("At risk, from too little memory for their data", |job| job.at_risk),
        named("Costing more than they need to", |job| job.saved_cost > 0.0),
    ];
    let causes: Vec<_> = causes.into_iter().flatten().collect();
    if causes.is_empty() { "No job was found to be at risk or to cost too much.".to_owned() } else { causes.join(" ") }
}

fn tiles(jobs: &[FleetJob], case: Case) -> Vec<Tile> {
    let (costs, sum) = (Costs::of_jobs(jobs), |figure: fn(&FleetJob) -> f64| jobs.iter().map(figure).sum::<f64>());
    let (cost, saved) = (sum(|job| job.cost), sum(|job| job.saved_cost));
    let worst = |label, figure: fn(&FleetJob) -> f64, shown: fn(f64) -> String| match jobs
        .iter()
        .filter(|job| figure(job) > 0.0)
        .max_by(|a, b| figure(a).total_cmp(&figure(b)))
    {
        Some(job) => Tile::new(label, shown(figure(job)), format!("in {}", words::name(&job.job))),
        None => Tile::new(label, "none", ""),
    };
    let runs = counted(sum(|job| job.runs as f64) as u64, "run");
    vec![
        Tile::new(
            if saved < 0.0 { "Net added cost" } else { "Net saving" },
            format!("{} ({})", costs.amount(saved.abs()), percent(saved.abs() / cost.max(f64::MIN_POSITIVE))),
            format!("{} {}, then {}", case.name(), costs.cell(cost), costs.cell(cost - saved)),
        ),
        worst("Worst slowdown", |job| job.slowdown.unwrap_or_default(), percent),
        worst("Most new spill", |job| job.added_spill_bytes as f64, |bytes| Bytes(bytes as u64).to_string()),
        Tile::new(
            "Jobs at risk",
            format!("{} of {}", jobs.iter().filter(|job| job.at_risk).count(), jobs.len()),
            format!("{} of {runs} failed", sum(|job| job.failed_runs as f64)),
        ),
    ]
}

fn confidence(fleet: &Fleet) -> String {
    let count = |is: fn(&FleetJob) -> bool| fleet.jobs.iter().filter(|job| is(job)).count();
    let doubts = [
        (count(is_unjudged), "No advice could be given for", "job"),
        (count(|job| !job.risks.is_empty()), "An OOM cannot be ruled out in", "job"),
        (
            count(|job| !job.conf.is_empty() && job.holds_on < job.runs),
            "The advice is proven on only some runs of",
            "job",
        ),
        (skipped(fleet), "The figures leave out", "unreadable log"),
    ];
    let doubts = doubts.into_iter().filter(|(count, ..)| *count > 0);
    let doubts: String = doubts.map(|(count, lead, thing)| format!(" {lead} {}.", counted(count, thing))).collect();
    format!("Each log was replayed, and gets advice only if the replay matches it.{doubts}")
}

fn is_unjudged(job: &FleetJob) -> bool {
    matches!(job.finding, Finding::Unreliable | Finding::NotAboutMemory)
}

fn skipped(fleet: &Fleet) -> usize {
    fleet.runs.iter().filter(|run| run.error.is_some()).count()
}

fn savings(fleet: &Fleet, case: Case) -> Result<Vec<Block>> {
    let lead = "Each job's figures are totals over its runs that succeeded. Its advice is sized for the log that is \
                named, and the caveats are about that log.";
    let top = vec![Block::Text(lead.to_owned())];
    let chart = vec![Block::chart(|form| chart::fleet_savings(&fleet.jobs, case, form))?];
    Ok([top, listed(fleet::jobs(&fleet.jobs), MOST_ROWS, JOBS_FILE), chart].concat())
}

fn at_risk(fleet: &Fleet, case: Case) -> Vec<Block> {
    let mut jobs: Vec<_> = fleet.jobs.iter().filter(|job| job.at_risk).collect();
    jobs.sort_by_key(|job| (job.failed_runs == 0, job.today_holds_until));
    let mut table = Table::new(["job", "failed runs", &format!("{} hold until", case.settings())]);
    for job in &jobs {
        let until = figures::or_blank(job.today_holds_until);
        table.row([words::name(&job.job), format!("{} of {}", job.failed_runs, job.runs), until]);
        match job.conf.is_empty() {
            true => table.note([fleet::finding(job)]),
            false => table.code(flags(&job.conf).join(" ")),
        }
    }
    let meaning = "its latest run ran out of memory, or its settings miss the goal with 20% more data, or will within \
                   180 days at its rate of growth";
    let lead = if jobs.is_empty() { "None was found. A job is at risk if" } else { "A job is at risk if" };
    let table = listed(table.without_empty_columns(&[""], &[]), MOST_ROWS, JOBS_FILE);
    [vec![Block::Text(format!("{lead} {meaning}."))], table].concat()
}

fn capacity(fleet: &Fleet, case: Case) -> Result<Vec<Block>> {
    if fleet.capacity.is_empty() {
        let why =
            "No job has runs that span a day or more, so these logs do not show how often jobs run or how they grow.";
        return Ok(vec![Block::Text(why.to_owned())]);
    }
    let lead = "What the recurring jobs will use if they run as often, and grow as fast, as in these logs.";
    let chart = Block::chart(|form| chart::fleet_capacity(fleet, case, form))?;
    Ok(vec![Block::Text(lead.to_owned()), chart, Block::Plain(fleet::capacity(fleet))])
}

fn left_out(fleet: &Fleet) -> Vec<Block> {
    let mut table = Table::new(["job or log", "why it has no advice"]);
    fleet.jobs.iter().filter(|job| is_unjudged(job)).for_each(|job| table.row([&words::name(&job.job), &job.summary]));
    for run in &fleet.runs {
        run.error.iter().for_each(|error| table.row([escape::label(&run.log, 200), escape::label(error, 400)]));
    }
    let lead = "Without --allow-risks, the advice takes away only memory that a log shows to be spare. A report on one \
                log gives its assumptions and its prices.";
    [vec![Block::Text(lead.to_owned())], listed(table, MOST_ROWS, "runs.csv of `simulate tune`")].concat()
}
