//! Rebuilds the table and the chart of `docs/accuracy.md`, and lists the worst misses.
//!
//! `cargo run --example accuracy`

#[allow(dead_code, reason = "the tests use the rest")]
mod score;

use std::io::{self, Write};

use score::{Pair, Prediction, Result, Set, project_file};
use spillcast::{Bytes, Time, files, report::chart};

const WORST: usize = 10;

fn main() -> Result<()> {
    let mut predictions = score::predictions(|_| true)?;
    let table = score::table(&predictions)?;
    write_table(&table)?;
    // The unseen set comes first, and is drawn on top.
    let points: Vec<_> = predictions.iter().rev().map(point).collect();
    files::replace(&project_file("docs/accuracy.png"), chart::accuracy(&points)?.png()?)?;

    let mut out = io::stdout();
    writeln!(out, "{table}\nThe worst misses in memory spill:")?;
    predictions.sort_by_key(|one| std::cmp::Reverse(one.memory_spill().map(|pair| pair.miss() as u64)));
    for Prediction { source, real, estimate } in predictions.iter().take(WORST) {
        let (run, predicted) = (&real[0], estimate.totals.memory_bytes_spilled);
        let spilled = Bytes(run.memory_spill as u64);
        writeln!(out, "  {:?} {}, {source} to {}: Spark {spilled}, model {predicted}", run.set, run.job, run.run)?;
    }
    Ok(())
}

/// Replaces the paragraph that starts with the same heading row.
fn write_table(table: &str) -> Result<()> {
    let path = project_file("docs/accuracy.md");
    let page = files::read_text(&path)?;
    let heading = table.lines().next().unwrap_or_default();
    let old =
        page.split("\n\n").find(|paragraph| paragraph.starts_with(heading)).ok_or("the page has no such table")?;
    Ok(files::amend(&path, &page, page.replace(old, table.trim_end()))?)
}

fn point(prediction: &Prediction) -> chart::Prediction {
    let both = |pair: Pair| [pair.real(), pair.predicted];
    let bytes = |pair: Pair| both(pair).map(|figure| Bytes(figure as u64));
    chart::Prediction {
        is_blind: prediction.real[0].set == Set::Unseen,
        memory_spill: prediction.memory_spill().map(bytes),
        disk_spill: prediction.disk_spill().map(bytes),
        duration: prediction.seconds().map(|pair| both(pair).map(Time::from_secs)),
    }
}
