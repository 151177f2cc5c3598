//! The command that is running, fit to be shown to others.

use std::ffi::OsString;

use clap::{Arg, ArgMatches, CommandFactory, parser::ValueSource};

use super::Cli;
use crate::{files, settings::Key};

const HIDDEN: &str = "(hidden)";
/// Flags that change nothing in a result.
const IDLE: [&str; 3] = ["json", "threads", "out"];

/// The subcommand as one shell line, with no more of any setting than the model reads.
pub fn shown(arguments: &[OsString]) -> String {
    let cli = Cli::command();
    let all = cli.clone().get_matches_from(arguments);
    let mut words = vec![cli.get_name().to_owned()];
    if let Some((name, matches)) = all.subcommand() {
        words.push(name.to_owned());
        let arguments = cli.find_subcommand(name).into_iter().flat_map(clap::Command::get_arguments);
        let (mut inputs, flags): (Vec<_>, Vec<_>) = arguments.partition(|argument| argument.is_positional());
        inputs.sort_by_key(|input| input.get_index());
        words.extend(inputs.into_iter().chain(flags).flat_map(|argument| typed(argument, matches)));
    }
    shell_words::join(words)
}

/// The words that gave `argument`, however they were spelt.
fn typed(argument: &Arg, matches: &ArgMatches) -> Vec<String> {
    let id = argument.get_id().as_str();
    if IDLE.contains(&id) || matches.value_source(id) != Some(ValueSource::CommandLine) {
        return Vec::new();
    }
    let flag = argument.get_long().map(|long| format!("--{long}"));
    if !argument.get_action().takes_values() {
        return Vec::from_iter(flag);
    }
    let values = matches.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy());
    let safe = |value: &str| match id {
        "conf" | "vary" => setting(value),
        // A path into a scenario can reach its settings, or a table that holds them.
        "set" if value.contains("spark") => setting(value),
        _ => files::shown(value),
    };
    values.flat_map(|value| flag.clone().into_iter().chain([safe(&value)])).collect()
}

fn setting(pair: &str) -> String {
    let (key, value) = pair.split_once('=').unwrap_or((HIDDEN, ""));
    let value = Key::named(key.trim()).map_or(HIDDEN.to_owned(), |key| key.shown(value));
    format!("{key}={value}")
}
