//! What the long commands share: threads and a progress bar.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::{Error, Result};

#[derive(clap::Args)]
pub struct ThreadArgs {
    /// How many threads to use; the result is the same on any number [default: one for each processor]
    #[arg(long, short = 'j', value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl ThreadArgs {
    pub fn run<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0).into()).build();
        pool.map_err(|cause| Error::input(format!("cannot start threads: {cause}")).help("lower --threads".to_owned()))?
            .install(work)
    }
}

/// Runs `work` under a bar on standard error, if that is a terminal. Without a `total` it only counts.
pub fn with_progress<T>(total: Option<usize>, unit: &str, work: impl FnOnce(crate::study::Progress<'_>) -> T) -> T {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total as u64), "{wide_bar} {human_pos}/{human_len} {msg}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {human_pos} {msg}, {elapsed}"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar = bar.with_style(style).with_message(unit.to_owned());
    bar.enable_steady_tick(Duration::from_millis(200));
    let result = work(&|| bar.inc(1));
    bar.finish_and_clear();
    result
}
