//! Event logs of our own making: small ones event by event, and large ones from a seed.
//!
//! This file uses nothing else from the tests, so that a benchmark can include it with `#[path]`.

#![allow(dead_code)] // Each user takes a different part.

use std::io::{self, Write};

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use serde_json::{Value, json};

pub const MIB: u64 = 1 << 20;
const START: u64 = 1_700_000_000_000;
const SQL: &str = "org.apache.spark.sql.execution.ui.SparkListener";

/// Writes events as Spark does, and keeps a clock. A task or stage belongs to the last job and stage begun.
pub struct Log<W = Vec<u8>> {
    out: W,
    now: u64,
    jobs: u32,
    tasks: u64,
    stage: Value,
    execution: Option<u64>,
}

impl Log {
    /// A log in memory that opens with the version, the settings and the start of an application.
    pub fn new(version: &str, settings: &[(&str, &str)]) -> Self {
        let mut log = Self::to(Vec::new());
        log.open(version, settings);
        log
    }

    /// The lines so far.
    pub fn text(&self) -> String {
        String::from_utf8(self.out.clone()).unwrap()
    }
}

impl<W: Write> Log<W> {
    /// An empty log.
    pub fn to(out: W) -> Self {
        Self { out, now: START, jobs: 0, tasks: 0, stage: Value::Null, execution: None }
    }

    pub fn open(&mut self, version: &str, settings: &[(&str, &str)]) -> &mut Self {
        let settings: Value = settings.iter().copied().collect();
        self.event("SparkListenerLogStart", json!({"Spark Version": version}))
            .event(
                "SparkListenerEnvironmentUpdate",
                json!({
                    "JVM Information": {"Java Version": "17.0.9 (Eclipse Adoptium)"}, "Spark Properties": settings,
                }),
            )
            .event("SparkListenerApplicationStart", json!({"App Name": "demo", "App ID": "app-1", "Timestamp": START}))
    }

    /// Any event, from its name and its other fields.
    pub fn event(&mut self, name: &str, fields: Value) -> &mut Self {
        self.line(&merged(json!({"Event": name}), fields).to_string())
    }

    pub fn line(&mut self, text: &str) -> &mut Self {
        writeln!(self.out, "{text}").unwrap();
        self
    }

    /// Moves the clock on.
    pub fn wait(&mut self, millis: u64) -> &mut Self {
        self.now += millis;
        self
    }

    pub fn executor(&mut self, id: &str, cores: u32, unified: u64) -> &mut Self {
        let now = self.now;
        self.event(
            "SparkListenerExecutorAdded",
            json!({
                "Timestamp": now, "Executor ID": id, "Executor Info": {"Host": "worker", "Total Cores": cores},
            }),
        )
        .event(
            "SparkListenerBlockManagerAdded",
            json!({
                "Block Manager ID": {"Executor ID": id, "Host": "worker"}, "Maximum Memory": unified, "Timestamp": now,
                "Maximum Onheap Memory": unified, "Maximum Offheap Memory": 0,
            }),
        )
    }

    pub fn remove_executor(&mut self, id: &str, reason: &str) -> &mut Self {
        let fields = json!({"Timestamp": self.now, "Executor ID": id, "Removed Reason": reason});
        self.event("SparkListenerExecutorRemoved", fields)
    }

    /// Starts a SQL execution, which later jobs belong to. See [`node`].
    pub fn query(&mut self, id: u64, plan: &Value, explained: &str) -> &mut Self {
        self.execution = Some(id);
        let fields = json!({
            "executionId": id, "description": "save at etl.py:40", "physicalPlanDescription": explained,
            "sparkPlanInfo": plan, "time": self.now,
        });
        self.event(&format!("{SQL}SQLExecutionStart"), fields)
    }

    pub fn replan(&mut self, plan: &Value) -> &mut Self {
        let fields = json!({"executionId": self.execution, "physicalPlanDescription": "", "sparkPlanInfo": plan});
        self.event(&format!("{SQL}SQLAdaptiveExecutionUpdate"), fields)
    }

    pub fn driver_metrics(&mut self, updates: &[(u64, u64)]) -> &mut Self {
        self.event(&format!("{SQL}DriverAccumUpdates"), json!({"executionId": self.execution, "accumUpdates": updates}))
    }

    pub fn end_query(&mut self) -> &mut Self {
        let fields = json!({"executionId": self.execution.take(), "time": self.now});
        self.event(&format!("{SQL}SQLExecutionEnd"), fields)
    }

    pub fn job(&mut self, stages: &[u32], settings: &[(&str, &str)]) -> &mut Self {
        let mut properties: Value = settings.iter().copied().collect();
        if let Some(id) = self.execution {
            properties["spark.sql.execution.id"] = id.to_string().into();
        }
        let fields =
            json!({"Job ID": self.jobs, "Submission Time": self.now, "Stage IDs": stages, "Properties": properties});
        self.jobs += 1;
        self.event("SparkListenerJobStart", fields)
    }

    /// Ends the last job, with the message of its failure if it failed.
    pub fn end_job(&mut self, failure: Option<&str>) -> &mut Self {
        let result = match failure {
            None => json!({"Result": "JobSucceeded"}),
            Some(message) => json!({"Result": "JobFailed", "Exception": {"Message": message}}),
        };
        self.event(
            "SparkListenerJobEnd",
            json!({"Job ID": self.jobs - 1, "Completion Time": self.now, "Job Result": result}),
        )
    }

    /// Submits a stage. `more` replaces fields of its `Stage Info`, such as `RDD Info` (see [`rdd`]).
    pub fn stage(&mut self, id: u32, tasks: usize, more: Value) -> &mut Self {
        let info = json!({
            "Stage ID": id, "Stage Attempt ID": 0, "Stage Name": "count at etl.py:12", "Number of Tasks": tasks,
            "RDD Info": [], "Parent IDs": [], "Submission Time": self.now,
        });
        self.stage = merged(info, more);
        self.event("SparkListenerStageSubmitted", json!({"Stage Info": self.stage}))
    }

    pub fn end_stage(&mut self) -> &mut Self {
        let info = merged(self.stage.clone(), json!({"Completion Time": self.now}));
        self.event("SparkListenerStageCompleted", json!({"Stage Info": info}))
    }

    /// Runs a task now, and moves the clock to its end.
    pub fn task(&mut self, index: usize, task: &Task) -> &mut Self {
        let stage = json!({"Stage ID": self.stage["Stage ID"], "Stage Attempt ID": self.stage["Stage Attempt ID"]});
        let mut end = merged(stage.clone(), task.0.clone());
        let finish = self.now + end["Task Metrics"]["Executor Run Time"].as_u64().unwrap_or(0);
        let times = json!({"Task ID": self.tasks, "Index": index, "Launch Time": self.now, "Finish Time": finish});
        end["Task Info"] = merged(end["Task Info"].take(), times);
        (self.now, self.tasks) = (finish, self.tasks + 1);
        self.event("SparkListenerTaskStart", stage).event("SparkListenerTaskEnd", end)
    }

    /// A whole job of one stage.
    pub fn run(&mut self, stage: u32, more: Value, tasks: &[Task]) -> &mut Self {
        self.job(&[stage], &[]).stage(stage, tasks.len(), more);
        for (index, task) in tasks.iter().enumerate() {
            self.task(index, task);
        }
        self.end_stage().end_job(None)
    }

    /// A block update. An eviction has a `level` without memory, and the size that was dropped.
    pub fn block(&mut self, executor: &str, id: &str, level: &str, memory: u64, disk: u64) -> &mut Self {
        self.event(
            "SparkListenerBlockUpdated",
            json!({"Block Updated Info": {
                "Block Manager ID": {"Executor ID": executor}, "Block ID": id, "Storage Level": storage_level(level),
                "Memory Size": memory, "Disk Size": disk,
            }}),
        )
    }

    pub fn unpersist(&mut self, rdd: u32) -> &mut Self {
        self.event("SparkListenerUnpersistRDD", json!({"RDD ID": rdd}))
    }

    pub fn end(&mut self) -> &mut Self {
        self.event("SparkListenerApplicationEnd", json!({"Timestamp": self.now}))
    }
}

/// `base` with the fields of `more` laid over it, at every depth.
fn merged(mut base: Value, more: Value) -> Value {
    match more {
        Value::Object(fields) if base.is_object() => {
            for (key, value) in fields {
                base[&key] = merged(base[&key].take(), value);
            }
            base
        }
        other => other,
    }
}

/// A task's end: by default a success of one second on executor 1.
#[derive(Clone)]
pub struct Task(Value);

impl Task {
    pub fn new() -> Self {
        Self(json!({
            "Task Type": "ResultTask", "Task End Reason": {"Reason": "Success"},
            "Task Info": {"Attempt": 0, "Executor ID": "1", "Locality": "PROCESS_LOCAL", "Accumulables": []},
            "Task Metrics": {"Executor Run Time": 1000, "Executor CPU Time": 900_000_000},
        }))
    }

    /// Lays any fields over the event's.
    pub fn with(self, fields: Value) -> Self {
        Self(merged(self.0, fields))
    }

    pub fn metrics(self, fields: Value) -> Self {
        self.with(json!({"Task Metrics": fields}))
    }

    pub fn without_metrics(mut self) -> Self {
        self.0.as_object_mut().unwrap().remove("Task Metrics");
        self
    }

    pub fn on(self, executor: &str) -> Self {
        self.with(json!({"Task Info": {"Executor ID": executor}}))
    }

    pub fn reads_shuffle(self, rows: u64, bytes: u64) -> Self {
        self.metrics(json!({"Shuffle Read Metrics": {"Local Bytes Read": bytes, "Total Records Read": rows}}))
    }

    pub fn writes_shuffle(self, rows: u64, bytes: u64) -> Self {
        self.with(json!({"Task Type": "ShuffleMapTask"})).metrics(
            json!({"Shuffle Write Metrics": {"Shuffle Bytes Written": bytes, "Shuffle Records Written": rows}}),
        )
    }

    pub fn spills(self, memory: u64, disk: u64) -> Self {
        self.metrics(json!({"Memory Bytes Spilled": memory, "Disk Bytes Spilled": disk}))
    }

    /// Updates a SQL metric.
    pub fn updates(self, id: u64, name: &str, value: u64) -> Self {
        self.accumulator(json!({"ID": id, "Name": name, "Update": value.to_string(), "Value": "1", "Metadata": "sql"}))
    }

    pub fn accumulator(mut self, entry: Value) -> Self {
        self.0["Task Info"]["Accumulables"].as_array_mut().unwrap().push(entry);
        self
    }

    pub fn ends(self, reason: &str) -> Self {
        self.with(json!({"Task End Reason": {"Reason": reason}}))
    }

    pub fn throws(self, class: &str, message: &str) -> Self {
        self.ends("ExceptionFailure").with(json!({"Task End Reason": {"Class Name": class, "Description": message}}))
    }

    pub fn loses_executor(self, reason: &str) -> Self {
        self.ends("ExecutorLostFailure").with(json!({"Task End Reason": {"Loss Reason": reason}})).without_metrics()
    }
}

/// A plan node from its `simpleString`, whose first word is its name, and its metrics' ids and names.
pub fn node(description: &str, metrics: &[(u64, &str)], children: impl IntoIterator<Item = Value>) -> Value {
    let metrics: Vec<_> = metrics.iter().map(|(id, name)| json!({"name": name, "accumulatorId": id})).collect();
    let mut node = json!({"nodeName": description.split(' ').next(), "simpleString": description, "metrics": metrics});
    node["children"] = children.into_iter().collect();
    node
}

/// An entry of `RDD Info`, computed from the RDD before it. `level` is a name such as `MEMORY_ONLY` or `NONE`.
pub fn rdd(id: u32, scope: &str, partitions: usize, level: &str) -> Value {
    json!({
        "RDD ID": id, "Name": "MapPartitionsRDD", "Scope": json!({"id": id.to_string(), "name": scope}).to_string(),
        "Callsite": format!("{scope} at etl.py:7"), "Parent IDs": Vec::from_iter(id.checked_sub(1)),
        "Storage Level": storage_level(level), "Number of Partitions": partitions,
    })
}

pub fn storage_level(name: &str) -> Value {
    let memory = name.contains("MEMORY");
    json!({
        "Use Disk": name.contains("DISK"), "Use Memory": memory, "Deserialized": memory && !name.contains("SER"),
        "Replication": 1,
    })
}

/// A large log: SQL queries that each scan, then sort through a chain of exchanges. Tasks look as Spark 3.5 logs them.
#[derive(Clone, Copy, Debug)]
pub struct Large {
    pub seed: u64,
    /// In all, spread evenly over the stages.
    pub tasks: u64,
    pub stages: u32,
    /// Of four cores and 8 GiB.
    pub executors: u32,
    /// Idle nodes of about 1 kB added to each version of each plan, with new accumulators every time.
    pub plan_nodes: u64,
    /// Adaptive updates before each stage.
    pub replans: u32,
    /// Cached blocks, stored and evicted during an RDD job at the end that has as many more tasks.
    pub blocks: u64,
}

impl Default for Large {
    fn default() -> Self {
        Self { seed: 1, tasks: 10_000, stages: 50, executors: 20, plan_nodes: 0, replans: 1, blocks: 0 }
    }
}

const STAGES_IN_QUERY: u32 = 5;
const ROW_BYTES: u64 = 64;
const UNIFIED: u64 = (8192 - 300) * MIB * 6 / 10;
/// A stage's accumulators are this far apart from the next one's.
const IDS_IN_STAGE: u64 = 10;
const METRICS: [&str; 7] = [
    "number of output rows",
    "peak memory",
    "spill size",
    "sort time",
    "data size",
    "shuffle records written",
    "records read",
];

impl Large {
    /// Writes the log as plain text. Wrap `out` in a buffer or an encoder.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        let mut log = Log::to(out);
        let instances = self.executors.to_string();
        log.open(
            "3.5.3",
            &[
                ("spark.master", "yarn"),
                ("spark.executor.memory", "8g"),
                ("spark.executor.cores", "4"),
                ("spark.executor.instances", &instances),
                ("spark.sql.adaptive.coalescePartitions.enabled", "false"),
                ("spark.sql.shuffle.partitions", &self.width().to_string()),
            ],
        );
        for executor in 1..=self.executors {
            log.executor(&executor.to_string(), 4, UNIFIED);
        }
        let mut spare_ids = u64::from(self.stages + 1) * IDS_IN_STAGE..;
        for first in (0..self.stages).step_by(STAGES_IN_QUERY as usize) {
            let stages = first..(first + STAGES_IN_QUERY).min(self.stages);
            log.query(first.into(), &self.plan(stages.clone(), &mut spare_ids), "");
            for stage in stages.clone() {
                for _ in 0..self.replans {
                    log.replan(&self.plan(stages.clone(), &mut spare_ids));
                }
                log.job(&[stage], &[]).stage(stage, self.width() as usize, json!({}));
                self.write_tasks(&mut log, stage, self.width(), &mut random, |_, _, rows| {
                    sql_updates(stage, stage == first, stage + 1 == stages.end, rows)
                })?;
                log.end_stage().end_job(None);
            }
            log.end_query();
        }
        if self.blocks > 0 {
            self.write_cache_job(&mut log, &mut random)?;
        }
        log.end().out.flush()
    }

    fn width(&self) -> u64 {
        (self.tasks / u64::from(self.stages)).max(1)
    }

    fn plan(&self, stages: std::ops::Range<u32>, spare_ids: &mut impl Iterator<Item = u64>) -> Value {
        let exchange = format!("Exchange hashpartitioning(k#1L, {}), ENSURE_REQUIREMENTS", self.width());
        let mut plan = Value::Null;
        for stage in stages.clone() {
            let metrics: Vec<_> = (u64::from(stage) * IDS_IN_STAGE..).zip(METRICS).collect();
            plan = if stage == stages.start {
                node("Scan parquet [k#1L,v#2]", &metrics[..1], [])
            } else {
                node("Sort [k#1L ASC NULLS FIRST], false, 0", &metrics[1..4], [plan])
            };
            if stage + 1 < stages.end {
                plan = node(&exchange, &metrics[4..], [plan]);
            }
        }
        let idle = spare_ids.take(self.plan_nodes as usize);
        let idle = idle
            .map(|id| node(&format!("LocalTableScan [{}]", format!("c#{id},").repeat(120)), &[(id, METRICS[0])], []));
        if self.plan_nodes == 0 { plan } else { node("Union", &[], [plan].into_iter().chain(idle)) }
    }

    fn write_cache_job<W: Write>(&self, log: &mut Log<W>, random: &mut ChaCha8Rng) -> io::Result<()> {
        const BLOCK: u64 = 64 * MIB;
        let executors = u64::from(self.executors);
        let room = UNIFIED / BLOCK * executors;
        let half = self.blocks.div_ceil(2);
        // A block never evicts one of its own RDD, so two take turns.
        for id in [0, 1] {
            let stage = self.stages + id;
            let cached = json!({"RDD Info": [rdd(id * 2, "map", half as usize, "MEMORY_ONLY")]});
            log.job(&[stage], &[]).stage(stage, half as usize, cached);
            self.write_tasks(log, stage, half, random, |log, index, _| {
                let executor = (index % executors + 1).to_string();
                if id == 1 && index < room {
                    log.block(&executor, &format!("rdd_0_{index}"), "NONE", BLOCK, 0);
                }
                log.block(&executor, &format!("rdd_{}_{index}", id * 2), "MEMORY_ONLY", BLOCK, 0);
                Shape { updates: Vec::new(), scans: true, writes: false }
            })?;
            log.end_stage().end_job(None);
        }
        Ok(())
    }

    /// Writes a stage's tasks in waves. They are formatted directly, since a million `Value`s would take a minute.
    fn write_tasks<W: Write>(
        &self,
        log: &mut Log<W>,
        stage: u32,
        count: u64,
        random: &mut ChaCha8Rng,
        mut shape: impl FnMut(&mut Log<W>, u64, u64) -> Shape,
    ) -> io::Result<()> {
        let slots = u64::from(self.executors) * 4;
        for index in 0..count {
            let rows = random.random_range(900_000..1_100_000);
            let Shape { updates, scans, writes } = shape(log, index, rows);
            let (millis, bytes, executor) = (rows / 500, rows * 20, index % u64::from(self.executors) + 1);
            let (id, launch, finish) = (log.tasks, log.now, log.now + millis + 5);
            let [input, read, written] = [scans, !scans, writes].map(u64::from);
            let peak = read * rows * (ROW_BYTES + 20);
            let sql = updates.iter().map(|(id, name, value)| {
                format!(r#"{{"ID":{id},"Name":"{name}","Update":"{value}","Value":"{value}","Internal":true,"Count Failed Values":true,"Metadata":"sql"}},"#)
            });
            let internal = ["executorDeserializeTime", "executorRunTime", "executorCpuTime", "resultSize", "jvmGCTime"].map(|name| {
                format!(r#"{{"ID":9,"Name":"internal.metrics.{name}","Update":{millis},"Value":{rows},"Internal":true,"Count Failed Values":true}}"#)
            });
            let head = format!(r#""Stage ID":{stage},"Stage Attempt ID":0"#);
            let info = format!(
                r#""Task Info":{{"Task ID":{id},"Index":{index},"Attempt":0,"Partition ID":{index},"Launch Time":{launch},"Executor ID":"{executor}","Host":"worker","Locality":"PROCESS_LOCAL","Speculative":false,"Getting Result Time":0"#
            );
            writeln!(
                log.out,
                r#"{{"Event":"SparkListenerTaskStart",{head},{info},"Finish Time":0,"Accumulables":[]}}}}"#
            )?;
            writeln!(
                log.out,
                concat!(
                    r#"{{"Event":"SparkListenerTaskEnd",{},"Task Type":"{}","Task End Reason":{{"Reason":"Success"}},{},"#,
                    r#""Finish Time":{},"Failed":false,"Killed":false,"Accumulables":[{}{}]}},"Task Metrics":{{"#,
                    r#""Executor Deserialize Time":4,"Executor Run Time":{},"Executor CPU Time":{},"Peak Execution Memory":{},"#,
                    r#""Result Size":2746,"JVM GC Time":{},"Memory Bytes Spilled":0,"Disk Bytes Spilled":0,"#,
                    r#""Shuffle Read Metrics":{{"Fetch Wait Time":0,"Remote Bytes Read":{},"Local Bytes Read":0,"Total Records Read":{}}},"#,
                    r#""Shuffle Write Metrics":{{"Shuffle Bytes Written":{},"Shuffle Write Time":{},"Shuffle Records Written":{}}},"#,
                    r#""Input Metrics":{{"Bytes Read":{},"Records Read":{}}},"Output Metrics":{{"Bytes Written":0,"Records Written":0}},"#,
                    r#""Updated Blocks":[]}}}}"#,
                ),
                head,
                if writes { "ShuffleMapTask" } else { "ResultTask" },
                info,
                finish,
                sql.collect::<String>(),
                internal.join(","),
                millis,
                rows * 1_800,
                peak,
                millis / 50,
                read * bytes,
                read * rows,
                written * bytes,
                written * rows * 30,
                written * rows,
                input * bytes,
                input * rows,
            )?;
            log.tasks += 1;
            if (index + 1).is_multiple_of(slots) || index + 1 == count {
                log.now += 2_210;
            }
        }
        Ok(())
    }
}

/// What a generated task does.
struct Shape {
    updates: Vec<(u64, &'static str, u64)>,
    scans: bool,
    writes: bool,
}

fn sql_updates(stage: u32, scans: bool, is_last: bool, rows: u64) -> Shape {
    let base = u64::from(stage) * IDS_IN_STAGE;
    let own = |metric: usize, value| (base + metric as u64, METRICS[metric], value);
    let mut updates = if scans {
        vec![own(0, rows)]
    } else {
        vec![(base - IDS_IN_STAGE + 6, METRICS[6], rows), own(1, rows * (ROW_BYTES + 20)), own(3, rows / 5_000)]
    };
    if !is_last {
        updates.extend([own(4, rows * ROW_BYTES), own(5, rows)]);
    }
    Shape { updates, scans, writes: !is_last }
}
