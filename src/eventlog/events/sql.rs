//! Events about SQL executions.

use serde::Deserialize;

use super::values::{Count, SparkProperties};

/// The start of an execution, or a new version of its plan.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanEvent {
    pub execution_id: u64,
    pub root_execution_id: Option<Count>,
    pub description: Option<String>,
    pub physical_plan_description: Option<String>,
    pub spark_plan_info: Option<Node>,
    #[serde(default)]
    pub time: Count,
    #[serde(default)]
    pub modified_configs: SparkProperties,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    pub node_name: String,
    pub simple_string: String,
    pub children: Vec<Node>,
    pub metrics: Vec<NodeMetric>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeMetric {
    pub name: String,
    pub accumulator_id: Count,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct End {
    pub execution_id: u64,
    #[serde(default)]
    pub time: Count,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DriverMetrics {
    pub accum_updates: Vec<(Count, Count)>,
}
