//! Behaviour tests, in one binary with a file for each topic.

mod common;
mod manager;
mod traces;
