//! Jobs, stages and tasks.

use std::collections::btree_map::Entry;

use super::{Fold, app::Owner};
use crate::eventlog::{
    Failure, Job, JobResult, MetricColumn, Peaks, Rdd, Stage, TaskEnd,
    events::{
        metrics::StagePeaks,
        stage::{JobEnd, JobStart, RddInfo, StageInfo},
        task::{Ended, Update},
    },
    text::shortened,
};
use crate::memory::StorageLevel;

impl Fold {
    pub(super) fn job_start(&mut self, start: JobStart) {
        let index = self.observed.jobs.len();
        self.job_at.insert(start.id, index);
        self.listed_stages += start.stage_ids.len();
        for &stage in &start.stage_ids {
            self.jobs_of_stage.entry(stage).or_default().push(index);
        }
        let properties = start.properties.0;
        let job = Job {
            id: start.id,
            start: start.time.instant(),
            stage_ids: start.stage_ids,
            sql_execution: properties.get("spark.sql.execution.id").and_then(|id| id.parse().ok()),
            description: properties.get("spark.job.description").map(|text| shortened(text).to_owned()),
            pool: properties.get("spark.scheduler.pool").cloned(),
            properties: self.changes(properties, Owner::Job),
            ..Job::default()
        };
        self.observed.jobs.push(job);
    }

    pub(super) fn job_end(&mut self, end: JobEnd) {
        let Some(&index) = self.job_at.get(&end.id) else { return };
        let job = &mut self.observed.jobs[index];
        job.end = end.time.instant();
        job.result = if end.result.name == "JobSucceeded" {
            JobResult::Succeeded
        } else {
            let message = end.result.exception.and_then(|exception| exception.message);
            JobResult::Failed(Failure::from_message(&message.unwrap_or_default()))
        };
    }

    /// The index of a stage attempt. A task may be the first to name it, if events were dropped.
    fn stage_index(&mut self, id: u32, attempt: u32) -> usize {
        *self.stage_at.entry((id, attempt)).or_insert_with(|| {
            // `DAGScheduler` runs a shared stage for the oldest job that still needs it.
            let job = self.jobs_of_stage.get_mut(&id).and_then(|jobs| {
                let last = jobs.last().copied();
                jobs.retain(|&job| self.observed.jobs[job].result == JobResult::Unfinished);
                jobs.first().copied().or(last)
            });
            self.observed.stages.push(Stage { id, attempt, job, ..Stage::default() });
            self.observed.stages.len() - 1
        })
    }

    pub(super) fn stage_info(&mut self, info: StageInfo, ended: bool) {
        let index = self.stage_index(info.id, info.attempt.small());
        let stage = &mut self.observed.stages[index];
        stage.name = shortened(&info.name.unwrap_or_default()).to_owned();
        stage.parents = info.parents;
        stage.task_count = info.task_count.small();
        stage.profile = info.profile.small();
        stage.submitted = info.submitted.instant().or(stage.submitted);
        if stage.rdd_ids.is_empty() {
            stage.rdd_ids = info.rdds.iter().map(|rdd| rdd.id).collect();
            stage.rdd_ids.sort_unstable();
            let levels = info.rdds.iter().map(|rdd| (rdd.id, StorageLevel::from(rdd.level)));
            stage.cached = levels.filter(|(_, level)| level.is_cached()).collect();
            stage.cached.sort_unstable_by_key(|(id, _)| *id);
        }
        if ended {
            stage.ended = true;
            stage.completed = info.completed.instant();
            stage.failure = info.failure.as_deref().map(Failure::from_message);
            stage.tasks.shrink();
            stage.accumulators.shrink_to_fit();
            stage.accumulators.iter_mut().for_each(|(_, column)| column.shrink());
        }
        info.rdds.into_iter().for_each(|rdd| self.rdd_info(rdd));
    }

    fn rdd_info(&mut self, info: RddInfo) {
        let rdd = match self.observed.rdds.entry(info.id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let scope = info.scope();
                let mut shared = |name: &str| self.names.shared(shortened(name));
                place.insert(Rdd {
                    id: info.id,
                    name: shared(info.name.as_deref().unwrap_or_default()),
                    scope: scope.as_ref().map(|scope| shared(&scope.name)),
                    scope_id: scope.map(|scope| scope.id.small()),
                    call_site: info.call_site.as_deref().map(shared),
                    parents: info.parents,
                    partitions: info.partitions.small(),
                    ..Rdd::default()
                })
            }
        };
        let level = StorageLevel::from(info.level);
        if level.is_cached() {
            rdd.level = level;
        }
        rdd.cached_partitions = rdd.cached_partitions.max(info.cached_partitions.small());
        rdd.memory_size = rdd.memory_size.max(info.memory_size.bytes());
        rdd.disk_size = rdd.disk_size.max(info.disk_size.bytes());
    }

    pub(super) fn stage_peaks(&mut self, event: &StagePeaks) {
        let peaks = Peaks::from(event.metrics);
        let executor = self.executor(&event.executor);
        executor.peaks.merge(&peaks);
        let runs_tasks = !executor.is_driver() || executor.cores.is_some();
        if runs_tasks && let Some(&index) = self.stage_at.get(&(event.stage, event.stage_attempt.small())) {
            self.observed.stages[index].peaks.merge(&peaks);
        }
    }

    pub(super) fn task_end(&mut self, ended: &mut Ended) {
        let executor = self.executor_index(&ended.executor);
        ended.task.executor = executor;
        self.observed.executors[executor as usize].peaks.merge(&ended.peaks);
        for block in &ended.blocks {
            self.blocks.reported_by_task(executor, &block.id, block.status);
        }
        self.task_ends += 1;
        self.resubmissions += u64::from(ended.task.end == TaskEnd::Resubmitted);

        let index = self.stage_index(ended.stage, ended.stage_attempt);
        self.accumulate(index, &ended.updates);
        let stage = &mut self.observed.stages[index];
        stage.tasks.push(&ended.task);
        stage.writes_shuffle |= ended.writes_shuffle;
        stage.peaks.merge(&ended.peaks);
        let is_new = |failure: &Failure| stage.task_failures.iter().all(|known| known.kind != failure.kind);
        if let Some(failure) = ended.failure.take().filter(is_new) {
            stage.task_failures.push(failure);
        }
    }

    /// Adds the accumulator updates of the next task of the stage at `index`.
    fn accumulate(&mut self, index: usize, updates: &[Update]) {
        let Stage { accumulators, tasks, .. } = &mut self.observed.stages[index];
        let mut column = 0;
        for update in updates {
            // A stage's tasks list their accumulators in one order, so the next column is mostly the right one.
            if accumulators.get(column).is_none_or(|(id, _)| *id != update.id) {
                column = *self.column_at.entry((index, update.id)).or_insert_with(|| {
                    self.plans.mark_used(update.id);
                    accumulators.push((update.id, MetricColumn::new(update.metric)));
                    accumulators.len() - 1
                });
            }
            accumulators[column].1.push(tasks.len(), update.value);
            column += 1;
        }
    }
}
