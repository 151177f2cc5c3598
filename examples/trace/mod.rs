//! Traces of calls to Spark's memory manager, recorded from Spark's own classes.
//!
//! A trace is CSV without quoting: `key,value` settings, a header that starts with `op,`, then a line for each
//! call. Five columns are the call (`op,task,mode,name,bytes`). The rest are its results: the reply, the blocks
//! evicted, the spills (`consumer:asked:freed`), the task's execution memory, and the size and use of the
//! execution and storage pools, on the heap and then off it. Replaying reads only the first five.
//!
//! At most one task waits at a time, and a `wake` line, its retry, follows each call that notifies it.

mod parse;
mod player;

use std::fmt::Write;

pub use parse::Trace;
use parse::{Call, Op};
pub use player::Player;
use player::Reply;
use spillcast::memory::{MemoryMode, Pools};

/// The line of every call, with the model's results. It is an error if the trace wakes a task where the model
/// would not, or the reverse.
pub fn replay(trace: &Trace) -> Result<String, String> {
    let mut player = Player::new(trace);
    let mut lines = String::new();
    let mut wake_due = false;
    for (at, (call, text)) in trace.calls.iter().zip(&trace.texts).enumerate() {
        if wake_due != matches!(call.op, Op::Wake) {
            let model = if wake_due { "wakes a task" } else { "wakes nobody" };
            return Err(format!("line {}: the model {model} here, unlike the trace", trace.first_line + at));
        }
        let reply = player.apply(call);
        wake_due = player.manager.take_notified() && player.has_waiter() && reply != Reply::Wait;
        write_line(&mut lines, text, call, reply, &mut player).map_err(|error| error.to_string())?;
    }
    Ok(lines)
}

fn write_line(out: &mut String, text: &str, call: &Call, reply: Reply, player: &mut Player) -> std::fmt::Result {
    let evicted: Vec<_> = player.manager.drain_evicted().map(|stored| stored.block.to_string()).collect();
    let spills: Vec<_> = player.spills.drain(..).map(|spill| spill.to_string()).collect();
    let held: u64 = MemoryMode::ALL.iter().map(|&mode| player.manager.held(call.task, mode).0).sum();
    write!(out, "{text},{reply},{},{},{held}", evicted.join(" "), spills.join(" "))?;
    for mode in MemoryMode::ALL {
        let Pools { execution_pool, execution_used, storage_pool, storage_used } = player.manager.pools(mode);
        write!(out, ",{},{},{},{}", execution_pool.0, execution_used.0, storage_pool.0, storage_used.0)?;
    }
    writeln!(out)
}
