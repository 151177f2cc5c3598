//! One dataset: its sizes made to agree, and its defaults filled in.

use super::{Cursor, checked_powers, count, size, skew};
use crate::{
    Result, fitted, limits,
    operators::Resize,
    scenario::{
        format::{Count, Partitions, Records, Span, StorageLevel},
        job::Dataset,
        model::{Data, Persistence, Splits, Step},
    },
    settings::Conf,
};

/// What the rest of the job says about a dataset.
pub struct Uses {
    pub recipe: Vec<Step>,
    pub writer: Option<usize>,
    pub records: Records,
}

pub fn compile(dataset: &Dataset, uses: Uses, conf: &Conf, at: Cursor<'_>) -> Result<Data> {
    let name = dataset.name.as_str();
    if uses.writer.is_some() && !uses.recipe.is_empty() {
        let help = "take out the stage's `write`, or this dataset's inputs".to_owned();
        return Err(at.error(format!("`{name}` is both written by a stage and computed from other data")).help(help));
    }
    let compression = at.within("compression", dataset.compression, 0.0..=1e3)?;
    let mut stated = stated_rows(dataset, at)?;
    if uses.writer.is_none() && uses.recipe.is_empty() {
        stated = source_rows(name, dataset, stated, at)?;
    }
    let is_rdd = dataset.combine == Some(true) || dataset.object_size.is_some();
    let records = dataset.records.unwrap_or(if is_rdd { Records::Objects } else { uses.records });
    let is_sql = records == Records::Rows;
    let partitions = dataset.partitions.unwrap_or(if is_sql { Partitions::Sql } else { Partitions::Parallelism });
    let splits = splits(dataset, at)?;
    let cache = dataset.cache.as_ref().map(|cache| Persistence {
        level: cache.level.unwrap_or(if is_sql { StorageLevel::MEMORY_AND_DISK } else { StorageLevel::MEMORY_ONLY }),
        size: size(cache.size),
        serialized_size: size(cache.serialized_size),
        compressed: cache.compressed,
        elements: count(cache.elements),
    });
    Ok(Data {
        name: name.into(),
        table: dataset.table.as_deref().map(Into::into),
        stated,
        size: size(dataset.size),
        shuffle_size: size(dataset.shuffle_size),
        compression,
        keys: count(dataset.keys),
        key_law: skew::key_law(dataset, partitions, conf, at.key("skew"))?,
        splits,
        split_weights: skew::split_weights(dataset, at.key("split_shape"))?,
        partitions,
        partitioning: dataset.partitioning.unwrap_or_default(),
        adaptive: dataset.adaptive.unwrap_or(partitions == Partitions::Sql),
        rebalance: dataset.rebalance == Some(true),
        advisory_size: at.within("advisory_size", size(dataset.advisory_size), 1.0..=f64::INFINITY)?,
        size_estimate: at
            .within("size_estimate", dataset.size_estimate, 0.1..=10.0)?
            .unwrap_or(fitted::MAP_STATUS_ESTIMATE),
        records,
        combine: dataset.combine.unwrap_or(false),
        object_size: at.row_size("object_size", dataset.object_size)?,
        timed: cache.is_some() || dataset.compute_time.is_some() || !uses.recipe.is_empty(),
        cache: cache.filter(|cache| cache.level.is_cached()),
        broadcast_size: size(dataset.broadcast_size),
        grows: dataset.grows.unwrap_or(true),
        power: checked_powers(dataset.growth.as_ref(), at.key("growth"))?,
        is_collected: false,
        recipe: uses.recipe,
        writer: uses.writer,
        compute_time: dataset.compute_time.map(|Span(time)| time),
    })
}

/// Any two of rows, size and row size give the third.
fn stated_rows(dataset: &Dataset, at: Cursor<'_>) -> Result<Resize> {
    let (rows, total) = (count(dataset.rows), size(dataset.size));
    let stated = match (rows, total, at.row_size("row_size", dataset.row_size)?) {
        (Some(rows), Some(total), Some(each)) if (rows * each - total).abs() > 0.05 * total => {
            let help = "state only two of rows, size and row_size".to_owned();
            return Err(at.key("size").error("size is not rows times row_size").help(help));
        }
        (Some(rows), Some(total), None) => Resize { rows: Some(rows), row_size: Some(total / rows.max(1.0)) },
        (None, Some(total), Some(each)) => Resize { rows: Some((total / each.max(1.0)).round()), row_size: Some(each) },
        (rows, _, row_size) => Resize { rows, row_size },
    };
    if stated.row_size.is_some_and(|each| each > f64::from(i32::MAX)) {
        return Err(at.key("size").error("this makes each row over 2 GiB, which is more than Spark can hold"));
    }
    Ok(stated)
}

/// A source has no steps to take its rows from, so any of its sizes must do.
fn source_rows(name: &str, dataset: &Dataset, stated: Resize, at: Cursor<'_>) -> Result<Resize> {
    let packed = size(dataset.shuffle_size.or(dataset.file_size));
    let unpacked = packed.map(|packed| packed / dataset.compression.unwrap_or(fitted::COMPRESSION).max(1e-3));
    let in_memory = dataset.cache.as_ref().and_then(|cache| cache.size.or(cache.serialized_size));
    let total = size(dataset.size).or(unpacked).or(size(in_memory.or(dataset.broadcast_size)));
    let implied = stated.rows.zip(total).map(|(rows, total)| (total / rows.max(1.0)).min(f64::from(i32::MAX)));
    let row_size = stated.row_size.or(implied).unwrap_or(fitted::ROW_SIZE);
    let Some(rows) = stated.rows.or(total.map(|total| (total / row_size.max(1.0)).ceil())) else {
        let help = "state its rows or size, or have a stage write it".to_owned();
        return Err(at.error(format!("nothing says how large `{name}` is")).help(help));
    };
    Ok(Resize { rows: Some(rows), row_size: Some(row_size) })
}

fn splits(dataset: &Dataset, at: Cursor<'_>) -> Result<Splits> {
    let listed = dataset.split_shape.as_ref().map(|shape| shape.sizes.len() as u64).filter(|listed| *listed > 0);
    match (dataset.splits, dataset.file_size, listed) {
        (Some(_), Some(_), _) => Err(at.key("splits").error("state splits or file_size, but not both")),
        (Some(Count(0)), ..) => Err(at.key("splits").error("a dataset has at least one split")),
        (Some(Count(splits)), ..) | (None, None, Some(splits)) => {
            limits::PARTITIONS.check(splits).map_err(|error| error.at(at.key("splits").place()))?;
            Ok(Splits::Fixed(splits))
        }
        (None, total, _) => Ok(Splits::Files {
            size: size(total),
            files: dataset.files.map(|files| files.0.max(1)),
            row_group: size(dataset.row_group),
        }),
    }
}
