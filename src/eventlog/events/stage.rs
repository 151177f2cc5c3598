//! Events about jobs, stages and cached blocks.

use serde::Deserialize;

use super::{
    app::BlockManager,
    values::{Count, SparkProperties},
};
use crate::memory::StorageLevel;

#[derive(Deserialize)]
pub struct JobStart {
    #[serde(rename = "Job ID")]
    pub id: u32,
    #[serde(rename = "Submission Time", default)]
    pub time: Count,
    #[serde(rename = "Stage IDs", default)]
    pub stage_ids: Vec<u32>,
    #[serde(rename = "Properties", default)]
    pub properties: SparkProperties,
}

#[derive(Deserialize)]
pub struct JobEnd {
    #[serde(rename = "Job ID")]
    pub id: u32,
    #[serde(rename = "Completion Time", default)]
    pub time: Count,
    #[serde(rename = "Job Result")]
    pub result: JobOutcome,
}

#[derive(Deserialize)]
pub struct JobOutcome {
    #[serde(rename = "Result")]
    pub name: String,
    #[serde(rename = "Exception")]
    pub exception: Option<Exception>,
}

#[derive(Deserialize)]
pub struct Exception {
    #[serde(rename = "Message")]
    pub message: Option<String>,
}

#[derive(Deserialize)]
pub struct StageEvent {
    #[serde(rename = "Stage Info")]
    pub info: StageInfo,
}

#[derive(Deserialize)]
pub struct StageInfo {
    #[serde(rename = "Stage ID")]
    pub id: u32,
    #[serde(rename = "Stage Attempt ID", default)]
    pub attempt: Count,
    #[serde(rename = "Stage Name")]
    pub name: Option<String>,
    #[serde(rename = "Number of Tasks", default)]
    pub task_count: Count,
    #[serde(rename = "RDD Info", default)]
    pub rdds: Vec<RddInfo>,
    #[serde(rename = "Parent IDs", default)]
    pub parents: Vec<u32>,
    #[serde(rename = "Submission Time", default)]
    pub submitted: Count,
    #[serde(rename = "Completion Time", default)]
    pub completed: Count,
    #[serde(rename = "Failure Reason")]
    pub failure: Option<String>,
    #[serde(rename = "Resource Profile Id", default)]
    pub profile: Count,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RddInfo {
    #[serde(rename = "RDD ID")]
    pub id: u32,
    #[serde(rename = "Name")]
    pub name: Option<String>,
    /// JSON inside a string.
    #[serde(rename = "Scope")]
    scope: Option<String>,
    #[serde(rename = "Callsite")]
    pub call_site: Option<String>,
    #[serde(rename = "Parent IDs")]
    pub parents: Vec<u32>,
    #[serde(rename = "Storage Level")]
    pub level: Level,
    #[serde(rename = "Number of Partitions")]
    pub partitions: Count,
    #[serde(rename = "Number of Cached Partitions")]
    pub cached_partitions: Count,
    #[serde(rename = "Memory Size")]
    pub memory_size: Count,
    #[serde(rename = "Disk Size")]
    pub disk_size: Count,
}

#[derive(Deserialize)]
pub struct Scope {
    pub id: Count,
    pub name: String,
}

impl RddInfo {
    pub fn scope(&self) -> Option<Scope> {
        super::json(self.scope.as_deref()?)
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Level {
    #[serde(rename = "Use Memory")]
    pub memory: bool,
    #[serde(rename = "Use Disk")]
    pub disk: bool,
    #[serde(rename = "Use Off Heap")]
    off_heap: bool,
    #[serde(rename = "Deserialized")]
    deserialized: bool,
    #[serde(rename = "Replication")]
    replication: u8,
}

impl From<Level> for StorageLevel {
    fn from(Level { memory, disk, off_heap, deserialized, replication }: Level) -> Self {
        Self { memory, disk, off_heap, deserialized, replication }
    }
}

#[derive(Deserialize)]
pub struct BlockUpdated {
    #[serde(rename = "Block Updated Info")]
    pub info: BlockInfo,
}

#[derive(Deserialize)]
pub struct BlockInfo {
    #[serde(rename = "Block Manager ID")]
    pub manager: BlockManager,
    #[serde(rename = "Block ID")]
    pub id: String,
    #[serde(rename = "Storage Level")]
    level: Level,
    #[serde(rename = "Memory Size", default)]
    memory_size: Count,
    #[serde(rename = "Disk Size", default)]
    disk_size: Count,
}

impl BlockInfo {
    pub fn status(&self) -> BlockStatus {
        BlockStatus { level: self.level, memory_size: self.memory_size, disk_size: self.disk_size }
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct BlockStatus {
    #[serde(rename = "Storage Level")]
    pub level: Level,
    #[serde(rename = "Memory Size")]
    pub memory_size: Count,
    #[serde(rename = "Disk Size")]
    pub disk_size: Count,
}

#[derive(Deserialize)]
pub struct Unpersist {
    #[serde(rename = "RDD ID")]
    pub rdd: u32,
}
