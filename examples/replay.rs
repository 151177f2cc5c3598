//! Replays a trace of calls to Spark's memory manager on `spillcast::memory`.
//!
//! ```text
//! cargo run --release --example replay < trace.csv          prints each call with the model's results
//! cargo run --release --example replay -- --time trace.csv  prints the calls answered in a second
//! ```
//!
//! `trace/mod.rs` describes the format.

mod trace;

use std::{
    error::Error,
    fs,
    hint::black_box,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    time::Instant,
};

use clap::Parser;
use trace::{Player, Trace};

/// Replays a trace of calls to Spark's memory manager on the model.
#[derive(Parser)]
struct Arguments {
    /// The trace, uncompressed [default: standard input]
    file: Option<PathBuf>,
    /// Print the calls answered in a second, parsing excluded, instead of their results
    #[arg(long)]
    time: bool,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let text = match arguments.file {
        Some(path) => fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?,
        None => io::read_to_string(io::stdin())?,
    };
    let trace = Trace::parse(&text)?;
    // Replaying also checks the trace's waits, so it comes before timing too.
    let lines = trace::replay(&trace)?;
    let output = if arguments.time { format!("{:.0} calls/s\n", calls_per_second(&trace)) } else { lines };
    Ok(io::stdout().write_all(output.as_bytes())?)
}

/// The median of five rounds, each on a fresh manager.
fn calls_per_second(trace: &Trace) -> f64 {
    let mut rates = [(); 5].map(|()| {
        let mut player = Player::new(trace);
        let start = Instant::now();
        for call in &trace.calls {
            black_box(player.apply(call));
            player.manager.drain_evicted();
            player.spills.clear();
        }
        trace.calls.len() as f64 / start.elapsed().as_secs_f64()
    });
    rates.sort_by(f64::total_cmp);
    rates[rates.len() / 2]
}
