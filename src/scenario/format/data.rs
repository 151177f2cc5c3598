//! `[data.NAME]`: how much there is, how it is divided, and whether it is cached.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Count, KeyId, Names, OperatorEntry, Powers, Share, Size, Span, StorageLevel};
use crate::notation::{Shorthand, any_case, both_forms, either_form, or_short_form};

/// A table, a shuffle or a cached result. Any two of `rows`, `size` and `row_size` give the third. What a
/// stage writes or `operators` compute needs none of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DatasetEntry {
    /// The table that it is read from. `--scale` takes this name for all the datasets that have it.
    pub table: Option<String>,
    /// How many rows.
    pub rows: Option<Count>,
    /// Uncompressed bytes: an Exchange's "data size" in the SQL tab.
    pub size: Option<Size>,
    /// Uncompressed bytes of the mean row.
    pub row_size: Option<Size>,
    /// Compressed bytes: "Shuffle Write" in the Stages tab.
    pub shuffle_size: Option<Size>,
    /// Compressed over uncompressed bytes, in place of `shuffle_size`.
    pub compression: Option<f64>,
    /// Distinct values of the key that it is shuffled by.
    pub keys: Option<Count>,
    /// How unevenly its keys are spread.
    pub skew: Option<Skew>,
    /// Bytes of its files: "Input" in the Stages tab. Spark's rule then gives the splits.
    pub file_size: Option<Size>,
    /// How many files.
    pub files: Option<Count>,
    /// Bytes of a row group or stripe in those files, which one task reads whole.
    pub row_group: Option<Size>,
    /// A fixed number of input splits, in place of `file_size`.
    pub splits: Option<Count>,
    /// How uneven the splits are.
    pub split_shape: Option<Shape>,
    /// How many partitions it is shuffled into: a number, or the setting that gives it.
    pub partitions: Option<Partitions>,
    /// How rows are dealt to those partitions.
    pub partitioning: Option<Partitioning>,
    /// Joins and shuffles with the same number go by the same columns.
    pub on: Option<KeyId>,
    /// Whether AQE may coalesce and split them; by default, if a SQL setting gives their count.
    pub adaptive: Option<bool>,
    /// Whether it is a `REBALANCE`, whose partitions AQE also cuts down to the advisory size.
    pub rebalance: Option<bool>,
    /// The size that its writer asks AQE for, in place of `spark.sql.adaptive.advisoryPartitionSizeInBytes`.
    pub advisory_size: Option<Size>,
    /// AQE's estimate of a partition over its true size.
    pub size_estimate: Option<f64>,
    /// What its records are, which decides the shuffle writer. By default its readers' operators say.
    pub records: Option<Records>,
    /// Combines records of one key before the shuffle, as `reduceByKey` does.
    pub combine: Option<bool>,
    /// Heap bytes of one record as Java objects.
    pub object_size: Option<Size>,
    /// How it is persisted.
    pub cache: Option<Cache>,
    /// Makes every join with it a broadcast join.
    pub broadcast: Option<bool>,
    /// Bytes of it as a broadcast value, without the page that a hashed relation starts with.
    pub broadcast_size: Option<Size>,
    /// Whether `--scale X` grows it; true if left out.
    pub grows: Option<bool>,
    /// Its figures that grow at a pace of their own.
    pub growth: Option<Powers>,
    /// Datasets that it is computed from in place.
    pub scan: Names,
    /// Datasets that it is computed from through a shuffle.
    pub read: Names,
    /// How it is computed from them, and computed again when a block is lost.
    pub operators: Vec<OperatorEntry>,
    /// Time across all tasks to compute it once.
    pub compute_time: Option<Span>,
    /// What an import had to assume.
    pub assumed: Names,
}

/// How rows are spread over keys. Heavy keys stay whole under any partition count.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Skew {
    /// Keys that each hold a share of all rows.
    pub hot_keys: Vec<HotKey>,
    /// The exponent of a Zipf law over the dataset's `keys`.
    pub zipf: Option<f64>,
    /// The deviation of the logarithm of partition sizes.
    pub lognormal: Option<f64>,
    /// The median task's size on the stage's page; goes with `max`.
    pub median: Option<Size>,
    /// The largest task's size, in the same terms.
    pub max: Option<Size>,
    /// Each partition's size without its hot keys, in any one unit.
    pub sizes: Vec<Size>,
    /// In place of `sizes`: evenly spaced quantiles, from the least to the greatest.
    pub quantiles: Vec<Size>,
    /// The partition count that these figures were seen under; by default the file's own.
    pub partitions: Option<Count>,
    /// Splits each heavy key this many ways.
    pub salt: Option<Count>,
}

/// A key with many rows. A bare share, such as "8%", will do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(transform = or_short_form)]
pub struct HotKey {
    /// Its share of the dataset's rows.
    pub share: Share,
    /// Its partition, among the skew's `partitions`.
    pub partition: Option<Count>,
}

both_forms!(HotKey);

impl Shorthand for HotKey {
    const EXPECTED: &str = "a share such as \"8%\"";

    fn short(text: &str) -> Result<Self, String> {
        Ok(Self { share: text.parse()?, partition: None })
    }

    fn long<'de, D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        Self::deserialize(table)
    }
}

/// The relative sizes of input splits, in any one unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shape {
    /// Each split's size, in order.
    pub sizes: Vec<Size>,
    /// In place of `sizes`: evenly spaced quantiles, from the least to the greatest.
    pub quantiles: Vec<Size>,
    /// Splits that stand out from the quantiles, each as `[index, size]`.
    pub largest: Vec<(Count, Size)>,
}

/// A rule for a shuffle's partition count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, JsonSchema)]
#[schemars(with = "Count")]
pub enum Partitions {
    /// A number in the job's code.
    Fixed(u64),
    /// `spark.sql.shuffle.partitions`
    Sql,
    /// `spark.default.parallelism`, or if that is unset the partition count of the map stage.
    Parallelism,
}

const SQL_PARTITIONS: &str = "spark.sql.shuffle.partitions";
const PARALLELISM: &str = "spark.default.parallelism";

impl Shorthand for Partitions {
    const EXPECTED: &str = "a count, \"spark.sql.shuffle.partitions\" or \"spark.default.parallelism\"";

    fn short(text: &str) -> Result<Self, String> {
        match (text.trim().to_lowercase().as_str(), text.parse()) {
            (SQL_PARTITIONS, _) => Ok(Self::Sql),
            (PARALLELISM, _) => Ok(Self::Parallelism),
            (_, Ok(Count(count @ 1..))) => Ok(Self::Fixed(count)),
            _ => Err(format!("{text:?} gives no partitions; write {}", Self::EXPECTED)),
        }
    }
}

impl<'de> Deserialize<'de> for Partitions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        either_form(deserializer)
    }
}

impl Serialize for Partitions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Fixed(count) => serializer.serialize_u64(*count),
            Self::Sql => serializer.serialize_str(SQL_PARTITIONS),
            Self::Parallelism => serializer.serialize_str(PARALLELISM),
        }
    }
}

/// How a shuffle deals rows to partitions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
pub enum Partitioning {
    /// By the key's hash.
    #[default]
    Hash,
    /// By sampled bounds, as for a global sort.
    Range,
    /// In turn, as `repartition(n)` does, after a hidden sort.
    RoundRobin,
}

/// What a dataset's records are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
pub enum Records {
    /// Rows of a DataFrame.
    #[default]
    Rows,
    /// An RDD's objects, written by `spark.serializer`.
    Objects,
    /// An RDD's primitives or strings, which get Kryo unasked.
    Primitives,
}

any_case!(Partitioning, Records);

/// How a dataset is persisted. A bare level, `true` or `false` will do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[schemars(transform = or_short_form)]
pub struct Cache {
    /// By default MEMORY_AND_DISK for a DataFrame and MEMORY_ONLY for an RDD.
    #[schemars(with = "Option<String>")]
    pub level: Option<StorageLevel>,
    /// Its size when all of it is in memory, deserialized, as in the Storage tab.
    pub size: Option<Size>,
    /// Its size when all of it is serialized, in memory or on disk.
    pub serialized_size: Option<Size>,
    /// Whether that size is under `spark.rdd.compress`. If this is stated, the size follows that setting.
    pub compressed: Option<bool>,
    /// How many elements it has: column batches for a DataFrame, records for an RDD.
    pub elements: Option<Count>,
}

both_forms!(Cache);

impl Shorthand for Cache {
    const EXPECTED: &str = "a storage level, or a table such as { level = \"MEMORY_ONLY\", size = \"20g\" }";

    fn short(text: &str) -> Result<Self, String> {
        let level = match text.trim().to_lowercase().as_str() {
            "true" => None,
            "false" => Some(StorageLevel::NONE),
            _ => Some(text.parse()?),
        };
        Ok(Self { level, ..Self::default() })
    }

    fn long<'de, D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        Self::deserialize(table)
    }
}
