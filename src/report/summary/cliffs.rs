//! The least memory that a job survives.

use super::failures::holder_name;
use crate::{
    report::{table::Table, words},
    study::{Cliff, Forecast},
};

/// A row for the heap, the overhead and the driver.
pub(crate) fn table(forecast: &Forecast) -> Option<Table> {
    let (cliffs, estimate) = (forecast.cliffs.as_ref()?, &forecast.estimate);
    let mut table = Table::new(["minimum without an OOM", "best case", "likely", "safe", "needed for"]);
    for (name, cliff) in
        [("executor heap", &cliffs.heap), ("memory overhead", &cliffs.overhead), ("driver heap", &cliffs.driver)]
    {
        let Some(Cliff { min, likely, max, holder, stage }) = cliff else { continue };
        let place = stage.map_or(String::new(), |stage| format!(" in {}", words::name(&estimate.stages[stage].name)));
        let cause = holder.map_or("Spark's minimum".to_owned(), |holder| holder_name(holder).to_owned() + &place);
        let max = max.map_or("unknown".to_owned(), |max| max.to_string());
        table.row([name.to_owned(), min.to_string(), likely.to_string(), max, cause]);
    }
    (!table.rows.is_empty()).then_some(table)
}

/// When streaming state will stop fitting.
pub(crate) fn state(forecast: &Forecast) -> Option<String> {
    let outlook = forecast.cliffs.as_ref()?.state.as_ref()?;
    let day = outlook.full_at.map_or(String::new(), |at| format!(", on {}", at.strftime("%Y-%m-%d")));
    Some(format!(
        "Streaming state grows by {} a batch. At that rate it fills the heap in batch {} after the log's last{day}.",
        outlook.bytes_per_batch,
        words::thousands(outlook.batches_left + 1)
    ))
}
