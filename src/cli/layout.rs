//! `simulate layout`: where a process's memory goes under some settings, and which settings fit a demand.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{
    conf::ConfArgs,
    console::{self, Console},
    flink::FlinkArgs,
};
use crate::{
    Bytes, Error, Result, files,
    flink::Wanted,
    layout::{
        self, Explanation,
        fit::{self, Fit, NodeSize},
    },
    report::{self, chart::Form, text::Text},
    settings::{Conf, Process},
};

#[derive(clap::Args)]
pub struct Args {
    /// spark-defaults.conf, a spark-submit script, spark-env.sh, EMR, Databricks or Dataproc JSON, a
    /// SparkApplication, a scenario or an event log; `-` reads pasted text
    file: Option<PathBuf>,

    #[command(flatten)]
    conf: ConfArgs,

    /// Explain the driver instead of an executor
    #[arg(long, conflicts_with_all = ["node_memory", "task_memory"])]
    driver: bool,

    /// Find executors that fill a node which offers them this much memory
    #[arg(long, value_name = "SIZE", requires = "node_cores", value_parser = size_with_unit)]
    node_memory: Option<Bytes>,

    /// The cores that the node offers
    #[arg(long, value_name = "N", requires = "node_memory")]
    node_cores: Option<u32>,

    /// Find settings that give each task this much execution memory
    #[arg(long, value_name = "SIZE", value_parser = size_with_unit)]
    task_memory: Option<Bytes>,

    /// Draw the layout in this .svg or .png file; - prints the SVG alone
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,

    /// Draw it as layout.svg and layout.png in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    flink: FlinkArgs,
}

/// `--node-memory 64` would be bytes, which nobody means.
fn size_with_unit(text: &str) -> Result<Bytes, String> {
    if text.trim().parse::<f64>().is_ok() {
        Err(format!("give a unit, as in {text}g or {text}m"))
    } else {
        text.parse()
    }
}

pub fn run(args: &Args, console: Console) -> Result<()> {
    if let Some(target) = args.flink.target() {
        let wanted =
            Wanted { node_memory: args.node_memory, node_cores: args.node_cores, slot_managed: args.task_memory };
        let layout = args.flink.layout(&target, args.file.as_deref(), &args.conf.conf, wanted)?;
        let (result, advice) = (report::layout::flink_json(&layout), report::layout::flink_changes(&layout));
        return present(args, console, &layout.explanation, result, advice);
    }
    let mut conf = args.conf.load_over(args.file.as_deref())?;
    let fits = fits(args, &conf)?;
    if let Some(advised) = fits.first() {
        conf.merge(&advised.conf);
    }
    let process = if args.driver { Process::Driver } else { Process::Executor };
    let explanation = layout::explain_process(&conf, process)?;
    let result = report::layout::json(&conf, process, &explanation, &fits)?;
    let advice = report::layout::fits(&fits);
    present(args, console, &explanation, result, advice)
}

fn fits(args: &Args, conf: &Conf) -> Result<Vec<Fit>> {
    match (args.node_memory.zip(args.node_cores), args.task_memory) {
        (Some((memory, cores)), share) => fit::for_node(conf, NodeSize { memory, cores }, share),
        (None, Some(share)) => Ok(vec![fit::for_share(conf, share)?]),
        (None, None) => Ok(Vec::new()),
    }
}

/// Draws the charts that were asked for, and gives the answer with `advice` above its text.
fn present(args: &Args, console: Console, explanation: &Explanation, result: Value, advice: Text) -> Result<()> {
    console.warn_all(&explanation.warnings);
    if args.chart.iter().chain(&args.out).any(|path| files::is_standard(path)) {
        return console::print(&report::chart::layout(explanation, Form::Wide)?.svg);
    }
    let charts = charts(args, explanation)?;
    files::write_all(&charts)?;
    let written = charts.iter().map(|(path, _)| format!("Wrote {}", path.display()));
    console.answer(&result, || advice.gap().then(report::layout::text(explanation)).say_all(written))
}

fn charts(args: &Args, explanation: &Explanation) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut files = Vec::new();
    if let Some(folder) = &args.out {
        files.extend(report::chart::layout(explanation, Form::Wide)?.files(folder)?);
    }
    if let Some(path) = &args.chart {
        files.push((path.clone(), chart_file(path, explanation)?));
    }
    Ok(files)
}

fn chart_file(path: &Path, explanation: &Explanation) -> Result<Vec<u8>> {
    let chart = report::chart::layout(explanation, Form::Wide)?;
    match path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
        Some("svg") => Ok(chart.svg.into_bytes()),
        Some("png") => chart.png(),
        _ => Err(Error::input(format!("the chart's name, {}, must end in .svg or .png", path.display()))),
    }
}
