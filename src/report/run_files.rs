//! The CSV files and charts of one forecast. `docs/output.md` describes their columns.

use std::{io::Write, path::Path};

use rayon::prelude::*;
use serde::Serialize;

use super::{chart, escape, summary::failures};
use crate::{
    Result,
    files::Batch,
    outcome::{FailureKind, TaskEnd},
    study::Forecast,
};

/// Writes a CSV file, given the stages' names as cells. Rows go straight to disk: there may be millions.
type Sheet = fn(&mut dyn Write, &Forecast, &[String]) -> csv::Result<()>;

const SHEETS: [(&str, Sheet); 5] = [
    ("tasks.csv", tasks),
    ("spills.csv", spills),
    ("evictions.csv", evictions),
    ("stages.csv", stages),
    ("timeline.csv", timeline),
];

/// Writes every file in `folder`, or none.
pub fn write(forecast: &Forecast, folder: &Path) -> Result<()> {
    let names = stage_names(forecast);
    let batch = Batch::begin();
    let sheets = SHEETS.par_iter().map(|(name, sheet)| {
        let draft = batch.draft_with(&folder.join(name), |file| Ok(sheet(file, forecast, &names)?))?;
        Ok(vec![draft])
    });
    let charts = chart::OF_A_RUN.par_iter().map(|draw| {
        let files = draw(forecast, chart::Form::Wide)?.files(folder)?;
        files.iter().map(|(path, contents)| batch.draft(path, contents)).collect()
    });
    let drafts: Vec<Vec<_>> = sheets.chain(charts).collect::<Result<_>>()?;
    batch.put_in_place(drafts.into_iter().flatten().collect())
}

/// The text of the file `name`.csv, and nothing if there is no such file.
pub fn csv(forecast: &Forecast, name: &str) -> Result<String> {
    let (names, mut text) = (stage_names(forecast), Vec::new());
    let mut sheets = SHEETS.iter().filter(|(file, _)| file.strip_suffix(".csv") == Some(name));
    let written = sheets.try_for_each(|(_, sheet)| sheet(&mut text, forecast, &names));
    written.map_err(|cause| crate::Error::Internal(cause.to_string()))?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

fn stage_names(forecast: &Forecast) -> Vec<String> {
    forecast.estimate.stages.iter().map(|stage| escape::csv_cell(&stage.name)).collect()
}

/// The header is given apart from the rows, so that a file with no rows still has it.
fn sheet(file: &mut dyn Write, header: &str, mut rows: impl Iterator<Item = impl Serialize>) -> csv::Result<()> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).buffer_capacity(1 << 16).from_writer(file);
    writer.write_record(header.split(','))?;
    rows.try_for_each(|row| writer.serialize(row))?;
    Ok(writer.flush()?)
}

fn stages(file: &mut dyn Write, forecast: &Forecast, names: &[String]) -> csv::Result<()> {
    let header = "stage,modelled,tasks,failed_tasks,spilling_tasks,spills,memory_bytes_spilled,disk_bytes_spilled,\
                  median_need_bytes,max_need_bytes,peak_task_bytes,evicted_blocks,evicted_bytes,refused_blocks,\
                  recomputed_blocks,waits,wait_seconds,gc_seconds,task_seconds,longest_task_seconds,start_seconds,\
                  duration_seconds";
    let rows = forecast.estimate.stages.iter().enumerate().map(|(index, stage)| {
        let need = forecast.recording.demand.get(index).copied().unwrap_or_default();
        // An empty cell, where a zero would claim that the stage does not spill.
        let known = !stage.unmodelled || stage.spills > 0;
        (
            (&names[index], !stage.unmodelled, stage.tasks, stage.failed_tasks),
            (known.then_some(stage.spilling_tasks), known.then_some(stage.spills)),
            (known.then_some(stage.memory_bytes_spilled), known.then_some(stage.disk_bytes_spilled)),
            (need.median, need.max, stage.peak_task_bytes),
            (stage.evicted_blocks, stage.evicted_bytes, stage.refused_blocks, stage.recomputed_blocks),
            (stage.waits, stage.wait_time, stage.gc_time, stage.task_time, stage.longest_task),
            (stage.start, stage.duration),
        )
    });
    sheet(file, header, rows)
}

fn tasks(file: &mut dyn Write, forecast: &Forecast, names: &[String]) -> csv::Result<()> {
    let header = "stage,task,attempt,executor,end,launch_seconds,finish_seconds,wait_seconds,rows,need_bytes,\
                  peak_bytes,cap_bytes,memory_bytes_spilled,disk_bytes_spilled";
    let rows = forecast.recording.tasks.iter().map(|task| {
        let end = match task.end {
            TaskEnd::Success => "success",
            // Scripts match these values, so they do not follow the summary's wording.
            TaskEnd::Failed(FailureKind::JavaHeapSpace) => "Java heap space (exit 52)",
            TaskEnd::Failed(FailureKind::ContainerKilled) => "container killed (exit 137)",
            TaskEnd::Failed(FailureKind::DriverOutOfMemory) => "driver out of memory",
            TaskEnd::Failed(FailureKind::ExecutorRemoved) => "executor taken away",
            TaskEnd::Failed(kind) => failures::name(kind),
            TaskEnd::Killed => "killed",
        };
        let known = !forecast.estimate.stages[task.stage as usize].unmodelled || !task.memory_spill.is_zero();
        (
            (&names[task.stage as usize], task.index, task.attempt, task.executor, end),
            (task.launch, task.finish, task.waited, task.rows, task.need, task.peak, task.cap),
            (known.then_some(task.memory_spill), known.then_some(task.disk_spill)),
        )
    });
    sheet(file, header, rows)
}

fn spills(file: &mut dyn Write, forecast: &Forecast, names: &[String]) -> csv::Result<()> {
    let header = "seconds,stage,task,executor,operator,memory_bytes,disk_bytes,asked_by,asked_bytes,held_bytes,\
                  cap_bytes,active_tasks,held_by_others_bytes,storage_bytes";
    let rows = forecast.recording.spills.iter().map(|spill| {
        let cause = spill.cause;
        (
            (spill.at, &names[spill.stage as usize], spill.index, spill.executor),
            (spill.operator, spill.memory, spill.disk),
            (cause.operator, cause.asked, cause.held, cause.cap),
            (cause.active_tasks, cause.held_by_others, cause.storage),
        )
    });
    sheet(file, header, rows)
}

fn evictions(file: &mut dyn Write, forecast: &Forecast, names: &[String]) -> csv::Result<()> {
    let datasets: Vec<_> = forecast.recording.datasets.iter().map(|name| escape::csv_cell(name)).collect();
    let rows = forecast.recording.evictions.iter().map(|block| {
        let (stage, dataset) = (&names[block.stage as usize], &datasets[block.dataset as usize]);
        (block.at, stage, block.executor, dataset, block.partition, block.size, block.to_disk)
    });
    sheet(file, "seconds,stage,executor,dataset,partition,bytes,to_disk", rows)
}

fn timeline(file: &mut dyn Write, forecast: &Forecast, _: &[String]) -> csv::Result<()> {
    let header = "seconds,executor,tasks,execution_bytes,storage_bytes,free_bytes,storage_pool_bytes,\
                  off_heap_execution_bytes,off_heap_storage_bytes,off_heap_storage_pool_bytes,heap_bytes,\
                  local_disk_bytes";
    let rows = forecast.recording.timeline.iter().map(|sample| {
        let free = forecast.estimate.layout.unified.saturating_sub(sample.execution + sample.storage);
        (
            (sample.at, sample.executor, sample.tasks, sample.execution, sample.storage, free, sample.storage_pool),
            (sample.off_heap_execution, sample.off_heap_storage, sample.off_heap_storage_pool),
            (sample.heap, sample.local_disk),
        )
    });
    sheet(file, header, rows)
}
