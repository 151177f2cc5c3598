//! `simulate completions`

use clap::CommandFactory;

use super::{Cli, console::Console};
use crate::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  simulate completions bash > ~/.local/share/bash-completion/completions/simulate")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, console: Console) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "simulate", &mut script);
    let script = String::from_utf8_lossy(&script);
    console.answer(&serde_json::json!({ "script": script }), || script.to_string())
}
