//! A fleet as text, as JSON lines and as CSV.

use std::path::{Path, PathBuf};

use super::{
    dialect::flags,
    escape,
    figures::{self, Costs, number, or_blank, word},
    sheet::{self, Column},
    table::Table,
    text::Text,
    words::{self, counted, percent},
};
use crate::{
    Bytes, Error, Result,
    study::{Finding, Fleet, FleetJob, FleetRun, Month, Tuned, Values},
};

/// A terminal shows this many jobs, and this many logs that could not be read.
const MOST_JOBS: usize = 20;
const MOST_ERRORS: usize = 5;

const RUN_COLUMNS: &[Column<Tuned>] = &[
    ("job", |run| run.job.clone()),
    ("started", |run| or_blank(run.started)),
    ("data_bytes", |run| run.data_bytes.0.to_string()),
    ("finding", |run| word(&run.finding)),
    ("outcome", |run| word(&run.before.outcome)),
    ("memory_bytes_spilled", |run| run.before.memory_bytes_spilled.0.to_string()),
    ("advised_memory_bytes_spilled", |run| run.after.memory_bytes_spilled.0.to_string()),
    ("duration_seconds", |run| run.before.duration.as_secs().to_string()),
    ("advised_duration_seconds", |run| or_blank(run.after.whole.then(|| run.after.duration.as_secs()))),
    ("gib_hours", |run| run.before.gib_hours.to_string()),
    ("advised_gib_hours", |run| or_blank(run.after.whole.then_some(run.after.gib_hours))),
    ("saved_gib_hours", |run| run.saved_gib_hours.to_string()),
    ("advised_money", |run| or_blank(run.after.money.filter(|_| run.after.whole))),
    ("holds_to_scale", |run| or_blank(run.headroom.map(|headroom| headroom.holds_to))),
    ("node", |run| or_blank(run.node.as_ref())),
    ("conf", |run| pairs(&run.conf)),
    ("summary", |run| run.summary.clone()),
    ("cost_unit", |run| word(&run.cost_unit)),
    ("cost", |run| run.before.cost.to_string()),
    ("saved_cost", |run| run.saved_cost.to_string()),
    ("risks", |run| figures::risks(&run.risks)),
    ("notes", |run| run.notes.join(" ")),
    ("application_id", |run| or_blank(run.application_id.as_ref())),
];

const JOB_COLUMNS: &[Column<FleetJob>] = &[
    ("job", |job| job.job.clone()),
    ("runs", |job| job.runs.to_string()),
    ("failed_runs", |job| job.failed_runs.to_string()),
    ("finding", |job| word(&job.finding)),
    ("holds_on", |job| job.holds_on.to_string()),
    ("gib_hours", |job| job.gib_hours.to_string()),
    ("saved_gib_hours", |job| job.saved_gib_hours.to_string()),
    ("saved_core_hours", |job| job.saved_core_hours.to_string()),
    ("runs_per_month", |job| or_blank(job.runs_per_month)),
    ("growth_per_month", |job| or_blank(job.growth_per_month)),
    ("at_risk", |job| job.at_risk.to_string()),
    ("today_holds_until", |job| or_blank(job.today_holds_until)),
    ("advice_holds_until", |job| or_blank(job.advice_holds_until)),
    ("node", |job| or_blank(job.node.as_ref())),
    ("conf", |job| pairs(&job.conf)),
    ("sized_for", |job| job.sized_for.clone()),
    ("summary", |job| job.summary.clone()),
    ("cost_unit", |job| word(&job.cost_unit)),
    ("cost", |job| job.cost.to_string()),
    ("saved_cost", |job| job.saved_cost.to_string()),
    ("slowdown", |job| or_blank(job.slowdown)),
    ("added_spill_bytes", |job| job.added_spill_bytes.to_string()),
    ("risks", |job| figures::risks(&job.risks)),
    ("notes", |job| job.notes.join(" ")),
    ("learnt", |job| job.learnt.join(" ")),
    ("application_id", |job| or_blank(job.application_id.as_ref())),
];

const MONTH_COLUMNS: &[Column<Month>] = &[
    ("month", |month| month.month.strftime("%Y-%m").to_string()),
    ("gib_hours", |month| month.gib_hours.to_string()),
    ("advised_gib_hours", |month| month.advised_gib_hours.to_string()),
    ("core_hours", |month| month.core_hours.to_string()),
    ("advised_core_hours", |month| month.advised_core_hours.to_string()),
    ("jobs_past_today", |month| month.jobs_past_today.to_string()),
    ("jobs_past_advice", |month| month.jobs_past_advice.to_string()),
    ("cost", |month| month.cost.to_string()),
    ("advised_cost", |month| month.advised_cost.to_string()),
];

/// How a fleet's rows are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Rows {
    /// A JSON object on each line
    #[value(alias = "json")]
    Jsonl,
    /// CSV under a line of titles
    Csv,
}

impl Rows {
    /// What comes before the first row, with its line break.
    pub fn header(self) -> Result<String> {
        let titles = ["log"].into_iter().chain(RUN_COLUMNS.iter().map(|(title, _)| *title)).chain(["error"]);
        sheet::of_rows((self == Self::Csv).then(|| titles.map(str::to_owned).collect()))
    }

    /// One log's row, with its line break.
    pub fn row(self, run: &FleetRun) -> Result<String> {
        if self == Self::Jsonl {
            let json = serde_json::to_string(run).map_err(|cause| Error::Internal(cause.to_string()))?;
            return Ok(format!("{}\n", escape::json(&json)));
        }
        let cells = RUN_COLUMNS.iter().map(|(_, cell)| or_blank(run.tuned.as_ref().map(cell)));
        sheet::of_rows([[run.log.clone()].into_iter().chain(cells).chain([or_blank(run.error.as_ref())]).collect()])
    }
}

fn pairs(conf: &Values) -> String {
    conf.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
}

/// `runs.jsonl`, `runs.csv`, `jobs.csv` and `capacity.csv`, ready for [`crate::files::write_all`].
pub fn files(fleet: &Fleet, folder: &Path) -> Result<Vec<(PathBuf, String)>> {
    let runs = |rows: Rows| [rows.header()].into_iter().chain(fleet.runs.iter().map(|run| rows.row(run))).collect();
    let contents: [(_, Result<String>); 4] = [
        ("runs.jsonl", runs(Rows::Jsonl)),
        ("runs.csv", runs(Rows::Csv)),
        ("jobs.csv", sheet::of_columns(JOB_COLUMNS, &fleet.jobs)),
        ("capacity.csv", sheet::of_columns(MONTH_COLUMNS, &fleet.capacity)),
    ];
    contents.into_iter().map(|(name, text)| Ok((folder.join(name), text?))).collect()
}

/// The summary for a terminal.
pub fn text(fleet: &Fleet) -> Text {
    let shown = &fleet.jobs[..fleet.jobs.len().min(MOST_JOBS)];
    let more =
        |count: usize, thing, file| (count > 0).then(|| format!("and {}; {file} has all", counted(count, thing)));
    let errors = fleet.runs.iter().filter_map(|run| Some(format!("Skipped {}: {}", run.log, run.error.as_ref()?)));
    let more_errors = more(errors.clone().count().saturating_sub(MOST_ERRORS), "more skipped log", "runs.csv");
    let text = Text::default().say(headline(fleet)).gap().table(jobs(shown));
    text.say_all(more(fleet.jobs.len() - shown.len(), "more job", "jobs.csv"))
        .gap()
        .table(capacity(fleet))
        .gap()
        .say_all(errors.take(MOST_ERRORS).map(|line| escape::label(&line, 300)).chain(more_errors))
}

/// The fleet's size, saving and risks in a sentence or two.
pub fn headline(fleet: &Fleet) -> String {
    format!(
        "{} in {} ({} skipped), {} at risk. {}",
        counted(fleet.jobs.len(), "job"),
        counted(fleet.runs.len(), "log"),
        fleet.runs.iter().filter(|run| run.error.is_some()).count(),
        fleet.jobs.iter().filter(|job| job.at_risk).count(),
        saving(&fleet.jobs)
    )
}

/// What the advice saves on some jobs and adds on others.
pub(crate) fn saving(jobs: &[FleetJob]) -> String {
    let (costs, sum) = (Costs::of_jobs(jobs), |figure: fn(&FleetJob) -> f64| jobs.iter().map(figure).sum::<f64>());
    let (saved, added) = (sum(|job| job.saved_cost.max(0.0)), sum(|job| (-job.saved_cost).max(0.0)));
    let cost = sum(|job| job.cost);
    let saves = match saved {
        0.0 => "nothing".to_owned(),
        _ => format!("{} ({})", costs.amount(saved), percent(saved / cost)),
    };
    let adds = (added > 0.0).then(|| format!(", and adds {} where jobs need more memory", costs.amount(added)));
    format!("The advice saves {saves} of the {} that these runs cost{}.", costs.amount(cost), or_blank(adds))
}

/// Each job's figures over all its runs, and under them its log, its advice and its caveats.
pub fn jobs(jobs: &[FleetJob]) -> Table {
    let costs = Costs::of_jobs(jobs);
    let figures = [costs.title(), "saved", "slowdown", "new spill", "monthly growth", "advice holds until"];
    let mut table = Table::new(["job", "runs", "failed runs"].into_iter().chain(figures));
    let or_none = |text: Option<String>| text.filter(|text| !text.is_empty()).unwrap_or_else(|| "none".to_owned());
    for job in jobs {
        let whole = |slowdown: f64| {
            let new_spill = (job.added_spill_bytes > 0).then(|| Bytes(job.added_spill_bytes as u64).to_string());
            let time = or_none(Some(figures::change(1.0, 1.0 + slowdown)));
            [costs.cell(job.cost), costs.cell(job.saved_cost), time, or_none(new_spill)]
        };
        // Without a run that ended there is nothing to add up.
        let totals = job.slowdown.map_or_else(|| ["unknown"; 4].map(str::to_owned), whole);
        let outlook = [
            job.growth_per_month.map_or("-".to_owned(), |share| format!("{}%", number(share * 100.0))),
            job.advice_holds_until.map_or("-".to_owned(), |day| day.to_string()),
        ];
        let runs = [escape::label(&job.job, 40), job.runs.to_string(), job.failed_runs.to_string()];
        table.row(runs.into_iter().chain(totals).chain(outlook));
        let id = job.application_id.as_ref().map(|id| format!(", application {}", escape::label(id, 80)));
        table.note([format!("Log {}{}", escape::label(&job.sized_for, 300), or_blank(id)), finding(job)]);
        if !job.conf.is_empty() {
            table.code(flags(&job.conf).join(" "));
        }
        let risks = job.risks.iter().map(|risk| &risk.message);
        table.note(risks.chain(&job.notes).map(|caveat| format!("Caveat: {}", escape::label(caveat, 600))));
    }
    table.without_empty_columns(&["-"], &[])
}

/// What to do about a job. It quotes no saving: that of one run may go the other way than the row's total.
pub(crate) fn finding(job: &FleetJob) -> String {
    let from = job.today_holds_until.map(|day| format!(" from {day}"));
    let risk = job.at_risk.then(|| format!("At risk{}. ", or_blank(from)));
    let node = job.node.as_ref().map(|node| format!(", on nodes of type {}", words::name(node)));
    let holds = (job.holds_on < job.runs).then(|| format!(" (proven on {} of {} runs)", job.holds_on, job.runs));
    let finding = match job.finding {
        Finding::Change => format!("Change the settings{}{}.", or_blank(node), or_blank(holds)),
        Finding::AlreadyRight => "No change is worth making.".to_owned(),
        _ => job.summary.clone(),
    };
    or_blank(risk) + &finding
}

/// What the recurring jobs will take, month by month.
pub fn capacity(fleet: &Fleet) -> Table {
    let titles = ["cost", "GiB-hours", "core-hours", "jobs outgrown"].map(|title| [title, "with advice"]);
    let mut table = Table::new(["month"].into_iter().chain(titles.into_iter().flatten()));
    for month in &fleet.capacity {
        let costs = [month.cost, month.advised_cost].map(|cost| Costs::of_jobs(&fleet.jobs).cell(cost));
        let figures = [
            month.gib_hours,
            month.advised_gib_hours,
            month.core_hours,
            month.advised_core_hours,
            month.jobs_past_today as f64,
            month.jobs_past_advice as f64,
        ];
        table.row([month.month.strftime("%Y-%m").to_string()].into_iter().chain(costs).chain(figures.map(number)));
    }
    table
}
