//! Cuts the bulk out of a task's end before it is parsed, which halves the time to read a log.
//!
//! Each cut looks for Spark's exact spelling, quotes included, so it cannot match inside a string.
//! What is spelt otherwise stays in the line, and the JSON parser gives the same result more slowly.

use std::sync::LazyLock;

use memchr::{memchr, memmem::Finder};

use super::compact::{number, string};

static ACCUMULABLES: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""Accumulables":["#));
/// Flat objects of numbers that say nothing: metrics from no sample, and counters of push-based shuffle.
static UNUSED: LazyLock<[Finder; 2]> = LazyLock::new(|| {
    [r#","Task Executor Metrics":{"JVMHeapMemory":0,"#, r#","Push Based Shuffle":{"#].map(Finder::new)
});

/// The line without unused objects, and without the accumulators that were handed to `take` as id, name and update.
/// It is put together in `trimmed`.
pub fn task_end<'a>(line: &'a str, trimmed: &'a mut String, mut take: impl FnMut(u64, &str, u64)) -> &'a str {
    let Some(at) = ACCUMULABLES.find(line.as_bytes()) else { return line };
    let (head, mut rest) = line.split_at(at + ACCUMULABLES.needle().len());
    while let Some((id, name, update, after)) = plain_accumulator(rest) {
        take(id, name, update);
        rest = after.strip_prefix(',').unwrap_or(after);
    }
    trimmed.clear();
    trimmed.push_str(head);
    for unused in &*UNUSED {
        if let Some(start) = unused.find(rest.as_bytes())
            && let Some(after) = after_flat_object(&rest[start + unused.needle().len()..])
        {
            trimmed.push_str(&rest[..start]);
            rest = after;
        }
    }
    trimmed.push_str(rest);
    trimmed
}

/// Reads `{"ID":7,"Name":"spill size","Update":"12",...}`, and gives what follows too.
fn plain_accumulator(text: &str) -> Option<(u64, &str, u64, &str)> {
    let (id, text) = number(text.strip_prefix(r#"{"ID":"#)?)?;
    let (name, text) = string(text.strip_prefix(r#","Name":"#)?)?;
    let (update, text) = value(text.strip_prefix(r#","Update":"#)?)?;
    let (_, text) = value(text.strip_prefix(r#","Value":"#)?)?;
    Some((id, name, update, after_flat_object(text)?))
}

/// A whole number, which SQL metrics put in quotes. A negative one stands for no value.
fn value(text: &str) -> Option<(u64, &str)> {
    let signed = |text| match str::strip_prefix(text, '-') {
        Some(digits) => number(digits).map(|(_, rest)| (0, rest)),
        None => number(text),
    };
    match text.strip_prefix('"') {
        Some(quoted) => signed(quoted).and_then(|(number, rest)| Some((number, rest.strip_prefix('"')?))),
        None => signed(text),
    }
}

fn after_flat_object(inside: &str) -> Option<&str> {
    memchr(b'}', inside.as_bytes()).map(|end| &inside[end + 1..])
}
