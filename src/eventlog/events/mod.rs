//! One line of a log to one [`Event`], in the shapes that Spark's `JsonProtocol` writes from 1.x to 4.x.

pub mod app;
mod compact;
mod extent;
pub mod metrics;
pub mod sql;
pub mod stage;
pub mod task;
mod trim;
mod values;

use std::borrow::Cow;

use extent::Extent;
use serde::Deserialize;

use super::limits;
use crate::Result;

/// The events that bear on memory.
pub enum Event<'a> {
    LogStart(app::LogStart),
    Environment(app::Environment),
    AppStart(app::AppStart),
    AppEnd(app::AppEnd),
    Profile(app::Profile),
    ExecutorAdded(app::ExecutorAdded),
    ExecutorRemoved(app::ExecutorRemoved),
    BlockManagerAdded(app::BlockManagerAdded),
    JobStart(stage::JobStart),
    JobEnd(stage::JobEnd),
    StageSubmitted(stage::StageEvent),
    StageCompleted(stage::StageEvent),
    StagePeaks(Box<metrics::StagePeaks>),
    TaskStart,
    TaskEnd(Box<task::Ended>),
    BlockUpdated(stage::BlockUpdated),
    Unpersist(stage::Unpersist),
    SqlStart(Box<sql::PlanEvent<'a>>),
    SqlUpdate(Box<sql::PlanEvent<'a>>),
    SqlEnd(sql::End),
    DriverMetrics(sql::DriverMetrics),
    Streaming,
    /// A valid event that is of no use here.
    Other,
    /// A line that is not an event.
    Unreadable,
}

/// Parses whole lines.
pub fn parse_lines(mut text: &str) -> Result<Vec<Event<'_>>> {
    let (mut events, mut scratch) = (Vec::new(), String::new());
    loop {
        // Files that were joined each bring their byte order mark.
        text = text.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == '\u{feff}');
        if text.is_empty() {
            return Ok(events);
        }
        let (line, rest) = text.split_at(memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len()));
        events.push(parse(line.trim_ascii_end(), &mut scratch)?);
        text = rest;
    }
}

fn parse<'a>(line: &'a str, scratch: &mut String) -> Result<Event<'a>> {
    let Some(name) = event_name(line).filter(|_| line.ends_with('}')) else { return Ok(Event::Unreadable) };
    // A value of two bytes can take a hundred once it is parsed.
    if line.len() as u64 > limits::VALUES {
        limits::check(Extent::of(line).values, limits::VALUES, "JSON values in one line")?;
    }
    let name = name.strip_prefix("org.apache.spark.sql.execution.ui.").unwrap_or(&name);
    let event = match name.strip_prefix("SparkListener").unwrap_or(name) {
        "TaskStart" => Some(Event::TaskStart),
        "TaskEnd" => task::parse_end(line, scratch).map(Event::TaskEnd),
        "BlockUpdated" => frequent_json(line).map(Event::BlockUpdated),
        "LogStart" | "DBCEventLoggingListenerMetadata" => json(line).map(Event::LogStart),
        "EnvironmentUpdate" => json(line).map(Event::Environment),
        "ApplicationStart" => json(line).map(Event::AppStart),
        "ApplicationEnd" => json(line).map(Event::AppEnd),
        "ResourceProfileAdded" => json(line).map(Event::Profile),
        "ExecutorAdded" => json(line).map(Event::ExecutorAdded),
        "ExecutorRemoved" => json(line).map(Event::ExecutorRemoved),
        "BlockManagerAdded" => json(line).map(Event::BlockManagerAdded),
        "JobStart" => json(line).map(Event::JobStart),
        "JobEnd" => json(line).map(Event::JobEnd),
        "StageSubmitted" => json(line).map(Event::StageSubmitted),
        "StageCompleted" => json(line).map(Event::StageCompleted),
        "StageExecutorMetrics" => frequent_json(line).map(Event::StagePeaks),
        "UnpersistRDD" => json(line).map(Event::Unpersist),
        "SQLExecutionStart" => deep_json(line)?.map(Event::SqlStart),
        "SQLAdaptiveExecutionUpdate" => deep_json(line)?.map(Event::SqlUpdate),
        "SQLExecutionEnd" => json(line).map(Event::SqlEnd),
        "DriverAccumUpdates" => json(line).map(Event::DriverMetrics),
        other if other.contains("StreamingQueryListener") => Some(Event::Streaming),
        _ => Some(Event::Other),
    };
    Ok(event.unwrap_or(Event::Unreadable))
}

/// Spark writes the name first, so most lines need no parsing to be skipped. Other tools reorder keys.
fn event_name(line: &str) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Named {
        #[serde(rename = "Event")]
        name: String,
    }
    match line.strip_prefix(r#"{"Event":""#) {
        Some(rest) => memchr::memchr(b'"', rest.as_bytes()).map(|end| rest[..end].into()),
        None => json::<Named>(line).map(|named| named.name.into()),
    }
}

fn json<'a, T: Deserialize<'a>>(text: &'a str) -> Option<T> {
    serde_json::from_str(text).ok()
}

/// Parses an event that a log can hold millions of.
fn frequent_json<'a, T: Deserialize<'a>>(line: &'a str) -> Option<T> {
    compact::from_str(line).or_else(|| json(line))
}

/// Parses a plan, which can nest deeper than `serde_json` allows by default.
fn deep_json<'a, T: Deserialize<'a>>(line: &'a str) -> Result<Option<T>> {
    if let Some(event) = json(line) {
        return Ok(Some(event));
    }
    limits::check(Extent::of(line).depth, limits::NESTING, "levels of JSON in one SQL plan")?;
    let mut parser = serde_json::Deserializer::from_str(line);
    parser.disable_recursion_limit();
    Ok(T::deserialize(&mut parser).ok())
}
