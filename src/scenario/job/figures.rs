//! The figures that a job and its file hold alike. A new key of a dataset or a stage is added to its list here.

/// A dataset or its entry: the fields that are given, and all figures from `$from`, which is the other of the two.
macro_rules! dataset_figures {
    ($from:expr => $type:ident { $($given:tt)* }) => {
        $crate::scenario::job::figures::copy!($from => $type { $($given)* }
            table rows size row_size shuffle_size compression keys skew file_size files row_group splits split_shape
            partitions partitioning on adaptive rebalance advisory_size size_estimate records combine object_size cache
            broadcast broadcast_size grows growth compute_time assumed)
    };
}

/// The same for a stage.
macro_rules! stage_figures {
    ($from:expr => $type:ident { $($given:tt)* }) => {
        $crate::scenario::job::figures::copy!($from => $type { $($given)* }
            description output delay only_first total_time task_overhead warm_up time_spread disk_factor user_memory
            holds python python_memory python_row_size growth unmodelled assumed observed evidence)
    };
}

macro_rules! copy {
    ($from:expr => $type:ident { $($given:tt)* } $($field:ident)*) => {
        $type { $($field: $from.$field.clone(),)* $($given)* }
    };
}

pub(in crate::scenario) use {copy, dataset_figures, stage_figures};
