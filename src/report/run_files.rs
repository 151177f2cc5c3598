//! The CSV files and charts of one forecast. `docs/output.md` describes their columns.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use super::{chart, escape, summary::failures};
use crate::{Error, Result, outcome::TaskEnd, study::Forecast};

type File = (PathBuf, Vec<u8>);

/// Every file for `folder`, ready for [`crate::files::write_all`].
pub fn all(forecast: &Forecast, folder: &Path) -> Result<Vec<File>> {
    type Sheet = fn(&Forecast, &[String]) -> csv::Result<Vec<u8>>;
    let sheets: [(&str, Sheet); 5] =
        [("stages", stages), ("tasks", tasks), ("spills", spills), ("evictions", evictions), ("timeline", timeline)];
    let names: Vec<_> = forecast.estimate.stages.iter().map(|stage| escape::csv_cell(&stage.name)).collect();
    let sheets = sheets.par_iter().map(|(name, sheet)| {
        let bytes = sheet(forecast, &names).map_err(|cause| Error::Internal(cause.to_string()))?;
        Ok(vec![(folder.join(format!("{name}.csv")), bytes)])
    });
    let charts = [chart::timeline, chart::spill_by_stage, chart::demand];
    let charts = charts.par_iter().map(|draw| Ok(draw(forecast)?.files(folder)?.to_vec()));
    let groups: Vec<Vec<File>> = charts.chain(sheets).collect::<Result<_>>()?;
    Ok(groups.into_iter().flatten().collect())
}

/// The header is given apart from the rows, so that a file with no rows still has it.
fn sheet(header: &str, rows: impl Iterator<Item = impl Serialize>) -> csv::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    writer.write_record(header.split(','))?;
    rows.into_iter().try_for_each(|row| writer.serialize(row))?;
    writer.into_inner().map_err(|cause| cause.into_error().into())
}

fn stages(forecast: &Forecast, names: &[String]) -> csv::Result<Vec<u8>> {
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
    sheet(header, rows)
}

fn tasks(forecast: &Forecast, names: &[String]) -> csv::Result<Vec<u8>> {
    let header = "stage,task,attempt,executor,end,launch_seconds,finish_seconds,wait_seconds,rows,need_bytes,\
                  peak_bytes,cap_bytes,memory_bytes_spilled,disk_bytes_spilled";
    let rows = forecast.recording.tasks.iter().map(|task| {
        let end = match task.end {
            TaskEnd::Success => "success",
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
    sheet(header, rows)
}

fn spills(forecast: &Forecast, names: &[String]) -> csv::Result<Vec<u8>> {
    let header = "seconds,stage,task,executor,operator,memory_bytes,disk_bytes,asked_by,asked_bytes,held_bytes,\
                  cap_bytes,active_tasks,held_by_others_bytes,storage_bytes";
    let rows = forecast.recording.spills.iter().map(|spill| {
        let cause = spill.cause;
        (
            (spill.at, &names[spill.stage as usize], spill.index, spill.executor),
            (spill.operator, spill.memory, spill.disk),
            (
                cause.operator,
                cause.asked,
                cause.held,
                cause.cap,
                cause.active_tasks,
                cause.held_by_others,
                cause.storage,
            ),
        )
    });
    sheet(header, rows)
}

fn evictions(forecast: &Forecast, names: &[String]) -> csv::Result<Vec<u8>> {
    let datasets: Vec<_> = forecast.recording.datasets.iter().map(|name| escape::csv_cell(name)).collect();
    let rows = forecast.recording.evictions.iter().map(|block| {
        let (stage, dataset) = (&names[block.stage as usize], &datasets[block.dataset as usize]);
        (block.at, stage, block.executor, dataset, block.partition, block.size, block.to_disk)
    });
    sheet("seconds,stage,executor,dataset,partition,bytes,to_disk", rows)
}

fn timeline(forecast: &Forecast, _: &[String]) -> csv::Result<Vec<u8>> {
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
    sheet(header, rows)
}
