//! All that reaches the terminal passes here, so no escape code in a user's text gets through.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Serialize;
use terminal_size::{Width, terminal_size_of};

use super::progress::{self, aside};
use crate::{
    BadInput, Error, Result,
    report::{
        escape,
        text::{self, PLAIN_COLUMNS, Text},
    },
};

const BAD_INPUT: u8 = 2;

/// Where a command's answer goes.
#[derive(Clone, Copy)]
pub struct Console {
    pub json: bool,
}

impl Console {
    /// Prints `result` under `--json`, and otherwise the text, as wide as the terminal.
    pub fn answer<T: Into<Text>>(self, result: &impl Serialize, text: impl FnOnce() -> T) -> Result<()> {
        if self.json {
            let json = serde_json::to_string_pretty(result).map_err(|cause| Error::Internal(cause.to_string()))?;
            progress::end();
            print(&escape::json(&json))
        } else {
            let columns = terminal_size_of(io::stdout()).map_or(PLAIN_COLUMNS, |(Width(columns), _)| columns.into());
            let text = text().into().fit(columns);
            progress::end();
            print(&text)
        }
    }

    /// Tells the user something beside the answer, on standard error.
    pub fn warn(self, message: &str) {
        // Nothing more can be said if standard error is closed.
        let _ = aside(|| writeln!(io::stderr(), "warning: {}", remark("warning: ", message)));
    }

    pub fn warn_all(self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.warn(warning));
    }
}

/// Prints lines on standard output.
pub fn print(text: &str) -> Result<()> {
    aside(|| writeln!(io::stdout(), "{}", escape::terminal(text.trim_end())))
        .map_err(|source| Error::Write { target: "standard output".to_owned(), source })
}

/// Reports an error, and gives its exit code.
pub fn fail(error: &Error) -> ExitCode {
    let (text, code) = match error {
        // The reader, such as `head`, has all that it wants.
        Error::Write { source, .. } if source.kind() == io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        Error::Input(bad) => (diagnostic(bad), ExitCode::from(BAD_INPUT)),
        other => (format!("error: {}", remark("error: ", &other.to_string())), ExitCode::FAILURE),
    };
    let _ = writeln!(anstream::stderr(), "{text}");
    code
}

/// A message that follows `label` on standard error. In a file it stays on one line, for those who search logs.
fn remark(label: &str, message: &str) -> String {
    let columns = terminal_size_of(io::stderr()).map_or(usize::MAX, |(Width(columns), _)| columns.into());
    text::fill(message, textwrap::Options::new(columns.saturating_sub(label.len())))
}

fn diagnostic(bad: &BadInput) -> String {
    let mut group = Group::with_title(Level::ERROR.primary_title(remark("error: ", &bad.message)));
    if let Some(place) = &bad.place {
        // The renderer replaces control characters in the quoted line itself.
        let line = Snippet::source(&place.text).line_start(place.line).path(escape::terminal(&place.file));
        group = group.element(line.annotation(AnnotationKind::Primary.span(place.span.clone())));
    }
    if let Some(help) = &bad.help {
        group = group.element(Level::HELP.message(remark("     = help: ", help)));
    }
    Renderer::styled().render(&[group])
}
