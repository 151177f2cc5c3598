//! `simulate report`: one file to send, on a job or on a fleet of logs.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use serde_json::json;

use super::{
    console::Console,
    gate::GateArgs,
    input::InputArgs,
    invocation, output,
    search::SearchArgs,
    work::{ThreadArgs, with_progress},
};
use crate::{
    Error, Result, files,
    report::{dialect, document::Document, fleet, summary},
    study::{self, TuneOptions},
};

#[derive(clap::Args)]
#[command(mut_arg("input", |arg| arg.help("A scenario file, an event log, or a folder of logs")))]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,

    /// The file to write, or a folder for it [default: output/NAME/report.html]
    #[arg(short, long, value_name = "PATH")]
    out: Option<PathBuf>,

    /// How to write it [default: by the ending of --out, or html]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,

    #[command(flatten)]
    gate: GateArgs,

    #[command(flatten)]
    search: SearchArgs,

    #[command(flatten)]
    threads: ThreadArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// One page that needs no other file
    Html,
    /// Markdown with PNG files beside it
    #[value(alias = "md")]
    Markdown,
}

impl Format {
    fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "html" | "htm" => Some(Self::Html),
            "md" | "markdown" => Some(Self::Markdown),
            _ => None,
        }
    }
}

pub fn run(args: &Args, console: Console) -> Result<ExitCode> {
    let options = args.search.options()?;
    args.check_out()?;
    args.threads.run(|| match args.input.logs()? {
        Some(logs) => of_fleet(args, &logs, &options, console).map(|()| ExitCode::SUCCESS),
        None => of_job(args, &options, console),
    })
}

fn of_job(args: &Args, options: &TuneOptions, console: Console) -> Result<ExitCode> {
    let (scenario, what_if) = args.input.load(console)?;
    let destination = args.destination(&scenario.name)?;
    let review = with_progress(None, "trials", |progress| study::review(&scenario, &what_if, options, progress))?;
    destination.write(&Document::of_job(&review, &invocation::shown())?)?;
    let changes: String = dialect::flags(&review.advice.conf).iter().map(|flag| format!("\n  {flag}")).collect();
    let headline = format!("{}\n{}{changes}", summary::headline(&review.forecast), review.advice.summary);
    args.gate.conclude(announce(&destination.path, &headline, console), &review.forecast.estimate, console)
}

fn of_fleet(args: &Args, logs: &[PathBuf], options: &TuneOptions, console: Console) -> Result<()> {
    if args.gate.is_set() {
        return Err(Error::input("--fail-on judges one job, and cannot be used on many logs"));
    }
    let what_if = args.input.what_if_for_many()?;
    let destination = args.destination("fleet")?;
    let fleet = with_progress(Some(logs.len()), "logs", |progress| study::fleet(logs, &what_if, options, progress))?;
    if let (None, Some(cause)) = (fleet.jobs.first(), fleet.runs.iter().find_map(|run| run.error.as_ref())) {
        return Err(Error::input(format!(
            "no log in {} could be used; the first: {cause}",
            args.input.path().display()
        )));
    }
    destination.write(&Document::of_fleet(&fleet, &invocation::shown())?)?;
    announce(&destination.path, &fleet::headline(&fleet), console)
}

fn announce(path: &Path, headline: &str, console: Console) -> Result<()> {
    console.answer(&json!({ "path": path.to_string_lossy() }), || format!("{headline}\nWrote {}", path.display()))
}

impl Args {
    /// Refuses, before any work, a name that would make a folder where a file was meant.
    fn check_out(&self) -> Result<()> {
        let Some(out) = self.out.as_deref().filter(|out| !out.is_dir()) else { return Ok(()) };
        let is_word = |ending: &std::ffi::OsStr| ending.as_encoded_bytes().iter().all(u8::is_ascii_alphabetic);
        let problem = match (Format::of_file(out), self.format) {
            (Some(ending), Some(format)) if ending != format => "does not end as --format asks",
            (None, _) if out.is_file() || out.extension().is_some_and(is_word) => {
                "is neither a folder nor a report's name"
            }
            _ => return Ok(()),
        };
        let help = "end the name in .html or .md; for a PDF, print the page from a browser".to_owned();
        Err(Error::input(format!("{} {problem}", out.display())).help(help))
    }

    /// The file to write for the job `name`.
    fn destination(&self, name: &str) -> Result<Destination> {
        if let Some(out) = self.out.as_deref().filter(|out| !out.is_dir())
            && let Some(format) = Format::of_file(out)
        {
            files::check_writable(out.parent().unwrap_or(out))?;
            return Ok(Destination { path: out.to_owned(), format });
        }
        let format = self.format.unwrap_or(Format::Html);
        let file = if format == Format::Html { "report.html" } else { "report.md" };
        Ok(Destination { path: output::folder(self.out.as_deref(), name)?.join(file), format })
    }
}

struct Destination {
    path: PathBuf,
    format: Format,
}

impl Destination {
    fn write(&self, document: &Document) -> Result<()> {
        match self.format {
            Format::Html => files::write(&self.path, document.html()?),
            Format::Markdown => files::write_all(&document.markdown(&self.path)?),
        }
    }
}
