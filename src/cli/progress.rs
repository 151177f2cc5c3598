//! Signs of life on standard error, if that is a terminal and the work does not end at once.

use std::{
    fmt,
    io::{self, IsTerminal},
    path::Path,
    sync::{
        LazyLock,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use crate::{files, study::Progress};

const DELAY: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(200);

/// The command's own line, and under it that of the step which it is at.
static LINES: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Runs a whole command under a clock.
pub fn with_clock<T>(work: impl FnOnce() -> T) -> T {
    LINES.set_draw_target(ProgressDrawTarget::stderr());
    show(&ProgressBar::hidden().with_style(style("{spinner} working for {elapsed}")), work)
}

/// Runs `work` under a bar. Without a `total` it only counts.
pub fn with_progress<T>(total: Option<usize>, unit: &str, work: impl FnOnce(Progress<'_>) -> T) -> T {
    let template = total.map_or("  {human_pos} {msg}", |_| "  {human_pos}/{human_len} {msg}, {eta} left {wide_bar}");
    let bar = ProgressBar::hidden().with_style(style(template)).with_message(unit.to_owned());
    total.into_iter().for_each(|total| bar.set_length(total as u64));
    show(&bar, || work(&|| bar.inc(1)))
}

/// Runs `read` under a count of what has been downloaded, if `source` is an address.
pub fn with_download<T>(source: &Path, read: impl FnOnce() -> T) -> T {
    if !files::is_address(source) {
        return read();
    }
    let before = files::downloaded();
    let so_far =
        move |_: &ProgressState, text: &mut dyn fmt::Write| _ = write!(text, "{}", files::downloaded() - before);
    show(&ProgressBar::hidden().with_style(style("  {so_far} downloaded").with_key("so_far", so_far)), read)
}

/// Takes the lines off the screen while something is printed.
pub fn aside<T>(print: impl FnOnce() -> T) -> T {
    LINES.suspend(print)
}

/// Takes them off for good, before the answer.
pub fn end() {
    _ = LINES.clear();
    LINES.set_draw_target(ProgressDrawTarget::hidden());
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are valid")
}

fn show<T>(bar: &ProgressBar, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        let goes_on = move |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        // The work does not depend on this thread, so it goes on if there is none to be had.
        _ = thread::Builder::new().spawn_scoped(scope, move || {
            if goes_on(DELAY) {
                LINES.add(bar.clone()).tick();
                while goes_on(TICK) {
                    bar.tick();
                }
                bar.finish_and_clear();
                LINES.remove(bar);
            }
        });
        work()
    })
}
