//! What each kind of plan node means for memory.

use std::sync::Arc;

use crate::eventlog::PlanNode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Marks a boundary, and does nothing to rows.
    Wrapper,
    /// Passes rows on, and holds no managed memory.
    Streaming,
    /// The same, but runs the application's own functions.
    UserCode,
    /// The same, in Python workers.
    Python,
    /// Ends a task's rows with a shuffle of its own that has no plan node.
    Limit,
    /// Reads files, or makes rows.
    Scan,
    /// Reads an RDD.
    RddScan,
    CacheScan,
    Exchange,
    /// How AQE reads the exchange below.
    AdaptiveRead,
    Broadcast,
    Subquery,
    Union,
    Coalesce,
    Sort,
    HashAggregate,
    ObjectAggregate,
    /// Its memory is that of the sort below it.
    SortAggregate,
    /// Buffers one group of rows at a time.
    Window,
    SortMergeJoin,
    ShuffledHashJoin,
    BroadcastJoin,
    NestedLoopJoin,
    /// Of two sides that hold no memory themselves.
    Cartesian,
    /// Streams two sorted inputs to the application's own function.
    CoGroup,
    /// May hold memory that the model does not know of.
    Unknown,
}

use Role::*;

pub fn role(node: &PlanNode) -> Role {
    match node.operator() {
        _ if node.is_wrapper() => Wrapper,
        name if name.contains("Subquery") => Subquery,
        "Project"
        | "Filter"
        | "ColumnarToRow"
        | "RowToColumnar"
        | "Expand"
        | "Generate"
        | "Sample"
        | "LocalLimit"
        | "GlobalLimit"
        | "WindowGroupLimit"
        | "CollectMetrics"
        | "EventTimeWatermark"
        | "MergeRows"
        | "InsertOnlyMerge"
        | "AttachDistributedSequence"
        | "BinBy"
        | "ConvertToSafe"
        | "ConvertToUnsafe"
        | "TungstenProject"
        | "RunningWindowFunction"
        | "Execute"
        | "WriteFiles"
        | "AppendData"
        | "OverwriteByExpression"
        | "OverwritePartitionsDynamic"
        | "ReplaceData"
        | "WriteDelta"
        | "WriteToDataSourceV2"
        | "CreateTableAsSelect"
        | "ReplaceTableAsSelect"
        | "AtomicCreateTableAsSelect"
        | "AtomicReplaceTableAsSelect"
        | "CommandResult"
        | "ExecutedCommand"
        | "DeltaInvariantChecker"
        | "InsertIntoHiveTable" => Streaming,
        "DeserializeToObject"
        | "SerializeFromObject"
        | "MapElements"
        | "MapPartitions"
        | "MapGroups"
        | "AppendColumns"
        | "AppendColumnsWithObject"
        | "ScriptTransformation"
        | "SparkScriptTransformation"
        | "TransformWithState"
        | "HiveScriptTransformation" => UserCode,
        "CoGroup" | "FlatMapCoGroupsInPandas" | "FlatMapCoGroupsInArrow" => CoGroup,
        "BatchEvalPython"
        | "ArrowEvalPython"
        | "BatchEvalPythonUDTF"
        | "ArrowEvalPythonUDTF"
        | "MapInPandas"
        | "MapInArrow"
        | "PythonMapInArrow"
        | "FlatMapGroupsInPandas"
        | "FlatMapGroupsInArrow"
        | "AggregateInPandas"
        | "TransformWithStateInPandas"
        | "TransformWithStateInPySpark"
        | "ArrowAggregatePython" => Python,
        "CollectLimit" | "CollectTail" | "TakeOrderedAndProject" | "Limit" | "DeltaOptimizedWriter" => Limit,
        "ExistingRDD" | "PhysicalRDD" | "ExternalRDDScan" | "UnionLoop" => RddScan,
        "Scan" if node.name.starts_with("Scan In-memory table") => CacheScan,
        "Scan" if node.description.contains("ExistingRDD") || node.description.contains("[obj#") => RddScan,
        "Scan" | "FileScan" | "BatchScan" | "MicroBatchScan" | "ContinuousScan" | "HiveTableScan" | "Range"
        | "LocalTableScan" | "OneRowRelation" | "EmptyRelation" | "DataSourceV2Scan" | "ScanV2" => Scan,
        "InMemoryTableScan" | "InMemoryColumnarTableScan" => CacheScan,
        "Exchange" | "ShuffleExchange" | "TungstenExchange" => Exchange,
        "AQEShuffleRead" | "CustomShuffleReader" => AdaptiveRead,
        "BroadcastExchange" => Broadcast,
        "Union" => Union,
        "Coalesce" | "GroupPartitions" => Coalesce,
        "Sort" | "TungstenSort" => Sort,
        "HashAggregate" | "TungstenAggregate" => HashAggregate,
        "ObjectHashAggregate" => ObjectAggregate,
        "SortAggregate" | "SortBasedAggregate" | "MergingSessions" => SortAggregate,
        "Window" | "WindowInPandas" | "ArrowWindowPython" | "UpdatingSessions" => Window,
        "SortMergeJoin" | "SortMergeOuterJoin" | "SortMergeAsOfJoin" => SortMergeJoin,
        "ShuffledHashJoin" => ShuffledHashJoin,
        "BroadcastHashJoin" | "BroadcastHashOuterJoin" => BroadcastJoin,
        "BroadcastNestedLoopJoin" => NestedLoopJoin,
        "CartesianProduct" if inputs(node).all(|side| only_streams(side)) => Cartesian,
        _ => Unknown,
    }
}

/// Whether rows reach a node from a scan or a shuffle without being held.
fn only_streams(node: &PlanNode) -> bool {
    matches!(role(below(node, &[Wrapper, Streaming, AdaptiveRead])), Scan | Exchange)
}

impl Role {
    pub fn is_equi_join(self) -> bool {
        matches!(self, SortMergeJoin | ShuffledHashJoin | BroadcastJoin)
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, HashAggregate | ObjectAggregate | SortAggregate)
    }
}

pub fn runs_python(node: &PlanNode) -> bool {
    ["Python", "InPandas", "InArrow"].iter().any(|word| node.operator().contains(word))
}

/// Whether the node calls functions that may keep any amount on the heap.
pub fn runs_user_code(node: &PlanNode) -> bool {
    let mentions = |words: &[&str]| words.iter().any(|word| node.description.contains(word));
    let calls_udf = mentions(&["UDF", "udf", "ScalaAggregator"]) && !mentions(&["pythonUDF"]);
    // Sketches have a fixed size, and the planner adds Bloom filters to plain joins by itself.
    let is_sketch =
        || mentions(&["bloom_filter_agg", "percentile_approx", "approx_percentile", "hll_", "count_min_sketch"]);
    let grows = role(node) == ObjectAggregate && (!is_sketch() || mentions(&["collect_", "percentile("]));
    (grows || calls_udf || matches!(role(node), UserCode | RddScan | CoGroup)) && !runs_python(node)
}

/// A node's children, less its subqueries.
pub fn inputs(node: &PlanNode) -> impl Iterator<Item = &Arc<PlanNode>> {
    node.children.iter().filter(|child| role(child) != Subquery)
}

/// The first node from here down that is not in one of these roles.
pub fn below<'a>(mut node: &'a PlanNode, passed: &[Role]) -> &'a PlanNode {
    while let Some(child) = inputs(node).next().filter(|_| passed.contains(&role(node))) {
        node = child;
    }
    node
}

/// Whether the node has an aggregate whose buffer holds a whole group's values.
pub fn collects(node: &PlanNode) -> bool {
    const COLLECTING: [&str; 6] = ["collect_", "array_agg(", "listagg(", "median(", "mode(", "percentile("];
    let mentions = |words: &[&str]| words.iter().any(|word| node.description.contains(word));
    let is_sketch = mentions(&["approx_percentile("]) && !mentions(&COLLECTING[..COLLECTING.len() - 1]);
    (role(node).is_aggregate() || role(node) == Window) && mentions(&COLLECTING) && !is_sketch
}
