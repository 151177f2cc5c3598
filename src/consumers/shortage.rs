//! The facts behind a spill or a refusal.

use serde::Serialize;

use crate::Bytes;

/// Why a request for execution memory fell short.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Shortage {
    /// The operator that asked, such as "sort".
    pub operator: &'static str,
    /// What it asked for.
    pub asked: Bytes,
    /// What its task held.
    pub held: Bytes,
    /// The task's 1/N cap.
    pub cap: Bytes,
    /// That N: the tasks that held execution memory.
    pub active_tasks: u32,
    /// What the other tasks held.
    pub held_by_others: Bytes,
    /// What cached blocks and broadcasts held.
    pub storage: Bytes,
}
