//! Behaviour tests, in one binary with a file for each topic.

mod common;
mod eventlog;
mod inspect;
mod log_files;
mod logs;
mod manager;
mod traces;
