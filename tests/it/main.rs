//! Behaviour tests, in one binary with a file for each topic.

mod addresses;
mod architecture;
#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod chromium;
mod common;
mod compare;
mod cost;
mod engine;
mod eventlog;
mod fleet;
mod flink;
mod fuzz;
mod getting_started;
mod growth;
mod holders;
mod infer;
mod inspect;
mod joins;
mod layout;
mod log_files;
mod logs;
mod manager;
mod overwriting;
mod piped;
mod platforms;
mod price_lists;
mod programs;
mod properties;
mod recorded;
mod report;
mod run_files;
mod safety;
mod scenarios;
mod server;
mod settings;
mod sources;
mod stored;
mod streams;
mod summary;
mod sweep;
mod takes;
mod traces;
mod transcripts;
mod tune;
