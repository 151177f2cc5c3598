//! `simulate compare`: two logs, two scenarios, or one job under two sets of settings.

use std::path::Path;

use super::{
    console::{self, Console},
    input::{self, InputArgs},
};
use crate::{
    Error, Result, eventlog, files, report,
    study::{self, Side},
};

#[derive(clap::Args)]
#[command(mut_arg("input", |arg| arg.value_name("A")))]
#[command(mut_arg("more", |arg| arg.value_name("B").num_args(1).action(clap::ArgAction::Set).help(
    "Another log or scenario, or a file of settings to try on A. Two logs with no other option are compared as they \
     really ran; anything else is simulated, and the options below apply to both sides"
)))]
pub struct Args {
    #[command(flatten)]
    a: InputArgs,

    /// A setting for the second side only; repeat for more
    #[arg(long, value_name = "KEY=VALUE")]
    with: Vec<String>,

    /// A variant of the scenario for the second side only
    #[arg(long, value_name = "NAME")]
    with_variant: Option<String>,

    /// Print every stage as CSV
    #[arg(long)]
    csv: bool,
}

pub fn run(args: &Args, console: Console) -> Result<()> {
    let (first, b) = (args.a.path(), args.a.more.first());
    let a = InputArgs { more: Vec::new(), ..args.a.clone() };
    let is_changed = !args.with.is_empty() || args.with_variant.is_some();
    if b.is_none() && !is_changed {
        let help = "name a second log, scenario or file of settings, or add --with KEY=VALUE".to_owned();
        return Err(Error::input("there is nothing to compare it with").help(help));
    }
    let real = |log: &Path| input::read_log(log, console).map(|observed| Side::observed(&files::shown(log), &observed));
    let simulated = |label: &str, input: &InputArgs| {
        let (scenario, what_if) = input.load(console)?;
        Side::simulated(label, &scenario, &what_if)
    };
    let comparison = match b {
        Some(second) if args.a.is_plain() && !is_changed && [first, second].iter().all(eventlog::looks_like_log) => {
            study::compare(real(first)?, real(second)?)
        }
        _ => {
            let (label, second) = second_side(args);
            study::compare(simulated(&files::shown(first), &a)?, simulated(&label, &second)?)
        }
    };
    if args.csv && !console.json {
        return console::print(&report::compare::csv(&comparison)?);
    }
    console.answer(&comparison, || report::compare::text(&comparison))
}

fn is_job(path: &Path) -> bool {
    eventlog::looks_like_log(path) || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
}

/// Its label and its input.
fn second_side(args: &Args) -> (String, InputArgs) {
    let mut second = InputArgs { more: Vec::new(), ..args.a.clone() };
    let mut changes = Vec::new();
    match args.a.more.first() {
        Some(job) if is_job(job) => second.input = Some(job.clone()),
        Some(settings) => {
            second.conf.properties_file.push(settings.clone());
            changes.push(files::shown(settings));
        }
        None => {}
    }
    second.conf.conf.extend(args.with.iter().cloned());
    second.variant = args.with_variant.clone().or(second.variant);
    changes.extend(args.with_variant.iter().map(|name| format!("variant {name}")));
    // Values may be secrets; the table of settings shows those that are modelled.
    changes.extend((!args.with.is_empty()).then(|| "other settings".to_owned()));
    let with = if changes.is_empty() { String::new() } else { format!(" with {}", changes.join(" and ")) };
    (format!("{}{with}", files::shown(second.path())), second)
}
