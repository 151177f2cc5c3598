//! The commands as calls, for the Python package. A call's flags go through the command's own parser and its answer is
//! the command's own JSON, so whatever a command gains, Python has too.

use std::{cell::RefCell, collections::HashMap, ffi::OsString, iter, path::Path, sync::OnceLock};

use clap::{CommandFactory, FromArgMatches};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{
    Cli, Command, import, input::InputArgs, invocation, many, next, report as report_command, run::RunArgs, sweep, tune,
};
use crate::{
    Error, Result, Time,
    engine::WhatIf,
    eventlog::{self, inspection::Inspection},
    history::{Cause, History, Record},
    location::Input,
    report::{self, chart, chart::Chart, dialect::Dialect, document::Document, run_files, summary, text::Text},
    scenario::Scenario,
    study::{Advice, Axis, Detail, Fleet, Forecast, LastReplay, NextRun, Sweep},
};

/// Flags that say where a command writes. A call writes nothing.
const OUTPUT_FLAGS: [&str; 4] = ["--out", "--no-files", "--rows", "--json"];

/// Logs or a scenario that have been loaded, to be asked many times.
pub struct Subject {
    /// What was given, as it may be shown.
    given: String,
    logs: Vec<Input>,
    /// Whether `tune` and `report` answer for each job among them, and not for one.
    is_fleet: bool,
    /// A fleet's is read only if it is asked for.
    history: OnceLock<Result<History>>,
    last_replay: LastReplay,
}

impl Subject {
    /// Unless `is_fleet` says otherwise, a folder is a fleet, and a list of several is one job if most of its logs are.
    pub fn load(inputs: Vec<Input>, is_list: bool, is_fleet: Option<bool>) -> Result<Self> {
        let given = inputs.first().ok_or_else(|| Error::input("the list holds no logs"))?.name();
        let in_folder = if is_list { None } else { many::found(&inputs[0])? };
        let is_fleet = is_fleet.or((in_folder.is_some() || is_list && inputs.len() == 1).then_some(true));
        let logs = in_folder.unwrap_or_else(|| if is_list { many::all_below(&inputs) } else { inputs });
        let (history, last_replay) = (OnceLock::new(), LastReplay::default());
        let subject = Self { given, logs, is_fleet: is_fleet == Some(true), history, last_replay };
        if subject.is_fleet {
            return Ok(subject);
        }
        let left_out = &subject.history()?.left_out;
        let others = left_out.iter().filter(|left| left.cause == Cause::AnotherJob).count();
        Ok(Self { is_fleet: is_fleet.is_none() && others >= subject.logs.len() - left_out.len(), ..subject })
    }

    pub fn name(&self) -> &str {
        let history = (!self.is_fleet || self.logs.len() == 1).then(|| self.history().ok()).flatten();
        history.map_or("fleet", |history| &history.scenario.name)
    }

    pub fn logs(&self) -> Vec<String> {
        self.logs.iter().map(|log| log.name()).collect()
    }

    pub fn is_fleet(&self) -> bool {
        self.is_fleet
    }

    /// Writes the job's scenario file, or with `update` adds the logs to the one that is there. Gives the warnings.
    pub fn save(&self, path: &Path, update: bool, force: bool) -> Result<Vec<String>> {
        let learn = |file: Option<&Input>| match file {
            Some(file) => History::update(file, &self.logs, History::TRACKED),
            None => self.history().cloned(),
        };
        Ok(import::save(path, update, force, learn)?.warnings())
    }

    /// Answers `simulate`, `sweep`, `tune`, `report`, `next` or `history`. Each flag is one word, as in `--seed=1`.
    pub fn ask(&self, command: &str, flags: &[String]) -> Result<Answer> {
        let start = iter::once("simulate").chain((command != "simulate").then_some(command));
        let words: Vec<OsString> =
            start.chain(flags.iter().map(String::as_str)).chain(["--", &self.given]).map(OsString::from).collect();
        let cli = parse(&words)?;
        match &cli.command {
            None => self.simulate(&cli.input, &cli.run),
            Some(Command::Sweep(args)) => args.threads.run(|| self.sweep(args)),
            Some(Command::Tune(args)) => args.threads.run(|| self.tune(args)),
            Some(Command::Report(args)) => args.threads.run(|| self.report(args, &invocation::shown(&words))),
            Some(Command::Next(args)) => args.threads.run(|| self.next_run(args)),
            Some(Command::History(args)) => self.record(args.track.runs),
            Some(_) => Err(Error::Internal(format!("`{command}` is no call"))),
        }
    }

    fn history(&self) -> Result<&History> {
        if self.history.get().is_none() {
            // An interrupt is not kept, so that the next call tries again.
            match History::read(&self.logs, History::TRACKED) {
                Err(Error::Stopped) => return Err(Error::Stopped),
                read => _ = self.history.set(read),
            }
        }
        self.history.wait().as_ref().map_err(Error::repeated)
    }

    /// As [`InputArgs::pose`], with a warning for each log that is left out.
    fn pose(&self, input: &InputArgs, axes: &[Axis]) -> Result<(Scenario, WhatIf, Vec<String>)> {
        let (scenario, what_if, warnings) = input.pose(|| Ok(self.history()?.scenario.clone()), axes)?;
        Ok((scenario, what_if, [self.left_out()?, warnings].concat()))
    }

    fn left_out(&self) -> Result<Vec<String>> {
        Ok(self.history()?.left_out.iter().map(|left| left.note.clone()).collect())
    }

    fn next_run(&self, args: &next::Args) -> Result<Answer> {
        let (next, warnings) = args.answer(|| Ok(self.history()?.scenario.clone()))?;
        let (json, dialect, warnings) = (json(&next)?, args.dialect(&next), [self.left_out()?, warnings].concat());
        Ok(Answer { json, warnings, breach: None, content: Content::NextRun(Box::new(next), dialect) })
    }

    fn record(&self, tracked: usize) -> Result<Answer> {
        let is_read = tracked == History::TRACKED || self.logs.len() == 1;
        let record = if is_read { self.history()?.record() } else { History::read(&self.logs, tracked)?.record() };
        let warnings = record.left_out.iter().map(|left| left.note.clone()).collect();
        Ok(Answer { json: json(&record)?, warnings, breach: None, content: Content::Record(Box::new(record)) })
    }

    fn simulate(&self, input: &InputArgs, args: &RunArgs) -> Result<Answer> {
        let (scenario, what_if, warnings) = self.pose(input, &[])?;
        let forecast = Forecast::after(&self.last_replay, scenario, what_if, Detail::Totals)?;
        let (json, breach) = (json(&summary::json(&forecast))?, args.gate.breach(&forecast));
        Ok(Answer { json, warnings, breach, content: Content::Forecast(Box::new(forecast), args.step) })
    }

    fn sweep(&self, args: &sweep::Args) -> Result<Answer> {
        let axes = args.axes()?;
        let (scenario, what_if, warnings) = self.pose(&args.input, &axes)?;
        let sweep = sweep::sweep(&scenario, &what_if, axes)?;
        Ok(Answer { json: json(&sweep)?, warnings, breach: None, content: Content::Sweep(Box::new(sweep)) })
    }

    fn tune(&self, args: &tune::Args) -> Result<Answer> {
        let options = args.search.options()?;
        if self.is_fleet {
            let fleet = many::fleet(&args.input, &self.logs, &options)?;
            return Ok(Answer {
                json: json(&fleet)?,
                warnings: Vec::new(),
                breach: None,
                content: Content::Fleet(fleet),
            });
        }
        let (scenario, what_if, warnings) = self.pose(&args.input, &options.axes)?;
        let advice = tune::advise(&scenario, &what_if, &options)?;
        let (json, dialect) = (json(&advice)?, args.dialect(&advice));
        Ok(Answer { json, warnings, breach: None, content: Content::Advice(Box::new(advice), dialect) })
    }

    fn report(&self, args: &report_command::Args, command: &str) -> Result<Answer> {
        let options = args.search.options()?;
        let (document, headline, warnings, breach) = match self.is_fleet.then_some(&self.logs) {
            Some(logs) => {
                let (document, headline) = report_command::on_fleet(args, logs, &options, command)?;
                (document, headline, Vec::new(), None)
            }
            None => {
                let (scenario, what_if, warnings) = self.pose(&args.input, &[])?;
                let (document, headline, forecast) = report_command::on_job(&scenario, &what_if, &options, command)?;
                (document, headline, warnings, args.gate.breach(&forecast))
            }
        };
        let json = json(&serde_json::json!({ "headline": headline.to_string() }))?;
        Ok(Answer { json, warnings, breach, content: Content::Report(document, headline) })
    }
}

/// What `simulate inspect` answers.
pub fn inspect(log: &Input) -> Result<Answer> {
    let inspection = Inspection::new(&eventlog::read_from(log)?);
    let (json, warnings) = (json(&inspection)?, inspection.warnings.clone());
    Ok(Answer { json, warnings, breach: None, content: Content::Inspection(Box::new(inspection)) })
}

fn parse(words: &[OsString]) -> Result<Cli> {
    thread_local! {
        /// Building it takes longer than a small what-if.
        static PARSER: RefCell<clap::Command> = RefCell::new(Cli::command());
    }
    let flags = words.iter().filter_map(|word| word.to_str()?.split('=').next());
    if let Some(flag) = flags.into_iter().find(|flag| OUTPUT_FLAGS.contains(flag)) {
        return Err(Error::input(format!("a call writes no files, so it takes no `{}`", keyword(flag))));
    }
    let matches = PARSER.with_borrow_mut(|parser| parser.try_get_matches_from_mut(words));
    matches.and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches)).map_err(|complaint| {
        let text = complaint.render().to_string();
        let lines = text.lines().take_while(|line| !line.starts_with("Usage") && !line.starts_with("For more"));
        let lines = lines.filter(|line| !line.is_empty() && !line.contains("to pass '"));
        let lines = lines.map(|line| line.split_whitespace().skip_while(|word| *word == "error:").map(keyword));
        Error::input(lines.map(|words| words.collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join("; "))
    })
}

/// `--max-container` as Python spells it.
fn keyword(word: &str) -> String {
    if word.trim_start_matches('\'').starts_with("--") {
        word.replacen("--", "", 1).replace('-', "_")
    } else {
        word.to_owned()
    }
}

fn json(result: &impl Serialize) -> Result<String> {
    serde_json::to_string(result).map_err(|cause| Error::Internal(cause.to_string()))
}

/// What a command would have printed, and what it would have written if that is asked for.
pub struct Answer {
    pub json: String,
    pub warnings: Vec<String>,
    /// Why `--fail-on` closes the gate, if it does.
    pub breach: Option<String>,
    content: Content,
}

enum Content {
    Forecast(Box<Forecast>, Option<Time>),
    Sweep(Box<Sweep>),
    Advice(Box<Advice>, Dialect),
    Fleet(Fleet),
    NextRun(Box<NextRun>, Dialect),
    Record(Box<Record>),
    Report(Document, Text),
    Inspection(Box<Inspection>),
}

impl Answer {
    /// The JSON of one key. Python takes longer to parse a whole answer than a small job takes to simulate.
    pub fn field(&self, key: &str) -> Option<&str> {
        let fields: HashMap<&str, &RawValue> = serde_json::from_str(&self.json).ok()?;
        fields.get(key).map(|&value| value.get())
    }

    pub fn text(&self) -> Result<String> {
        let text = match &self.content {
            Content::Forecast(forecast, step) => summary::text(&recorded(forecast, *step)?.with_cliffs()?),
            Content::Sweep(sweep) => report::sweep::text(sweep),
            Content::Advice(advice, dialect) => report::advice::text(advice, *dialect),
            Content::Fleet(fleet) => report::fleet::text(fleet),
            Content::NextRun(next, dialect) => report::history::next_run(next, *dialect),
            Content::Record(record) => report::history::text(record),
            Content::Report(_, headline) => headline.clone(),
            Content::Inspection(inspection) => report::inspect::text(inspection),
        };
        Ok(report::escape::terminal(text.to_string().trim_end()).into_owned())
    }

    /// The CSV file of this name, without its ending, or the main one.
    pub fn csv(&self, table: Option<&str>) -> Result<String> {
        let pick = |names: &[&'static str]| {
            let found = names.iter().find(|name| table.is_none_or(|table| table == **name));
            let help = (!names.is_empty()).then(|| format!("it has: {}", names.join(", ")));
            found.copied().ok_or_else(|| Error::input("this result has no such table").help(help))
        };
        match &self.content {
            Content::Forecast(forecast, step) => {
                let name = pick(&["stages", "tasks", "spills", "evictions", "timeline"])?;
                run_files::csv(&recorded(forecast, *step)?, name)
            }
            Content::Sweep(sweep) => pick(&["sweep"]).and_then(|_| report::sweep::csv(sweep)),
            Content::Record(record) => pick(&["runs"]).and_then(|_| report::history::csv(record)),
            Content::Fleet(fleet) => {
                let name = Path::new(pick(&["jobs", "runs", "capacity"])?).with_extension("csv");
                let files = report::fleet::files(fleet, Path::new(""))?;
                Ok(files.into_iter().filter(|(path, _)| *path == name).map(|(_, text)| text).collect())
            }
            _ => pick(&[]).map(str::to_owned),
        }
    }

    pub fn charts(&self) -> Result<Vec<Chart>> {
        match &self.content {
            Content::Forecast(forecast, step) => {
                let forecast = recorded(forecast, *step)?;
                chart::OF_A_RUN.par_iter().map(|draw| draw(&forecast, chart::Form::Wide)).collect()
            }
            Content::Sweep(sweep) => chart::sweep_charts(sweep),
            _ => Ok(Vec::new()),
        }
    }

    pub fn html(&self) -> Result<String> {
        self.document()?.html()
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        report_command::save(self.document()?, path)
    }

    fn document(&self) -> Result<&Document> {
        if let Content::Report(document, _) = &self.content {
            Ok(document)
        } else {
            Err(Error::input("this is no report"))
        }
    }
}

/// A what-if is answered without its tasks and timeline. The same seed gives the same run again, with them.
fn recorded(forecast: &Forecast, step: Option<Time>) -> Result<Forecast> {
    let (_, recording) = crate::engine::record(&forecast.scenario, &forecast.what_if, step)?;
    Ok(Forecast { recording, ..forecast.clone() })
}
