//! `simulate report`: one file to send, on a job or on a fleet of logs.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use serde_json::json;

use super::{
    console::{self, Console},
    gate::GateArgs,
    input::InputArgs,
    many::{self, Logs},
    output,
    progress::with_progress,
    search::SearchArgs,
    work::ThreadArgs,
};
use crate::{
    Error, Result,
    engine::WhatIf,
    files,
    location::Input,
    report::{dialect, document::Document, fleet, summary, text::Text},
    scenario::Scenario,
    study::{self, Case, Forecast, TuneOptions},
};

#[derive(clap::Args)]
#[command(mut_arg("input", |arg| arg.help("A scenario file, an event log, a folder of logs, or - for a log or paths of logs on standard input")))]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,

    /// The file to write, a folder for it, or - for standard output [default: output/NAME/report.html]
    #[arg(short, long, value_name = "PATH")]
    out: Option<PathBuf>,

    /// How to write it [default: by the ending of --out, or html]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,

    #[command(flatten)]
    pub gate: GateArgs,

    #[command(flatten)]
    pub search: SearchArgs,

    #[command(flatten)]
    pub threads: ThreadArgs,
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

/// `command` is the line that is running, for the report to quote.
pub fn run(args: &Args, command: &str, console: Console) -> Result<ExitCode> {
    let options = args.search.options()?;
    args.check_out()?;
    args.threads.run(|| match Logs::of(&args.input)? {
        Logs::One(job) => {
            let (scenario, what_if) = args.input.load_from(&job, &[], console)?;
            let destination = args.destination(&scenario.name)?;
            let (document, headline, forecast) = on_job(&scenario, &what_if, &options, command)?;
            destination.save(&document)?;
            args.gate.conclude(destination.announce(&document, headline, console), &forecast, console)
        }
        logs => {
            let destination = args.destination("fleet")?;
            let (document, headline) = on_fleet(args, &logs.into_vec(), &options, command)?;
            destination.save(&document)?;
            destination.announce(&document, headline, console).map(|()| ExitCode::SUCCESS)
        }
    })
}

/// The report, its gist, and the job as it stands.
pub fn on_job(
    scenario: &Scenario,
    what_if: &WhatIf,
    options: &TuneOptions,
    command: &str,
) -> Result<(Document, Text, Forecast)> {
    let review = with_progress(None, "trials", |progress| study::review(scenario, what_if, options, progress))?;
    let changes = dialect::flags(&review.advice.conf).join(" \\\n");
    let headline = summary::headline(&review.forecast).say(&review.advice.summary).gap().lines(changes);
    Ok((Document::of_job(&review, command)?, headline, review.forecast))
}

/// The report and its gist.
pub fn on_fleet(args: &Args, logs: &[Input], options: &TuneOptions, command: &str) -> Result<(Document, Text)> {
    if args.gate.is_set() {
        return Err(Error::input("--fail-on judges one job, and cannot be used on many logs"));
    }
    let fleet = many::fleet(&args.input, logs, options)?;
    Ok((
        Document::of_fleet(&fleet, Case::baseline(!args.input.is_plain()), command)?,
        Text::default().say(fleet::headline(&fleet)),
    ))
}

/// Writes a report in the form that the ending of `path` asks for.
pub fn save(document: &Document, path: &Path) -> Result<()> {
    let unknown = || Error::input(format!("{} does not end in .html or .md", files::shown(path)));
    Destination { path: path.to_owned(), format: Format::of_file(path).ok_or_else(unknown)? }.save(document)
}

impl Args {
    /// Refuses, before any work, a name that would make a folder where a file was meant.
    fn check_out(&self) -> Result<()> {
        self.out.iter().filter(|out| files::is_address(out)).try_for_each(|out| files::check_writable(out))?;
        let Some(out) = self.out.as_deref().filter(|out| !out.is_dir() && !files::is_standard(out)) else {
            return Ok(());
        };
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
        let format = self.format.unwrap_or(Format::Html);
        let file = self.out.as_deref().filter(|out| !out.is_dir()).and_then(|out| Some((out, Format::of_file(out)?)));
        let (path, format) = match (self.out.as_deref(), file) {
            (Some(out), _) if files::is_standard(out) => return Ok(Destination { path: out.to_owned(), format }),
            (_, Some((file, format))) => {
                files::check_writable(file.parent().unwrap_or(file))?;
                (file.to_owned(), format)
            }
            (out, None) => {
                let file = if format == Format::Html { "report.html" } else { "report.md" };
                (output::folder(out, name)?.join(file), format)
            }
        };
        files::refuse_foreign(&path, None)?;
        Ok(Destination { path, format })
    }
}

struct Destination {
    path: PathBuf,
    format: Format,
}

impl Destination {
    fn save(&self, document: &Document) -> Result<()> {
        match self.format {
            _ if files::is_standard(&self.path) => Ok(()),
            Format::Html => files::write_all(&[(&self.path, document.html()?)]),
            Format::Markdown => files::write_all(&document.markdown(&self.path)?),
        }
    }

    /// Says where the report is, or prints it.
    fn announce(&self, document: &Document, headline: Text, console: Console) -> Result<()> {
        let path = self.path.to_string_lossy();
        match self.format {
            _ if !files::is_standard(&self.path) => {
                console.answer(&json!({ "path": path }), || headline.gap().say(format!("Wrote {path}")))
            }
            Format::Html => console::print(&document.html()?),
            Format::Markdown => console::print(&document.markdown_text(None)),
        }
    }
}
