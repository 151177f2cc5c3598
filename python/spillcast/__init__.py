"""Predicts what a Spark job will spill, evict or die of under any memory settings.

    import spillcast

    job = spillcast.load("s3://logs/spark/application_1700000000000_0042")
    job.simulate({"spark.executor.memory": "8g"}, scale=2).memory_bytes_spilled
    job.sweep({"spark.executor.memory": ["4g", "8g", "16g"]}).to_pandas()
    job.tune(goal="no-spill").conf
    spillcast.load(["monday.zstd", "tuesday.zstd"]).next_run(input_size="120g").conf

Each call is the `simulate` command of its name: it takes that command's flags as keyword arguments, and its result has
the keys of that command's JSON as attributes.
"""

from ._core import VERSION as __version__
from .errors import (
    AccessDeniedError,
    Error,
    GateError,
    InputError,
    NotFoundError,
    SpillcastWarning,
    TimedOutError,
    TransferError,
)
from .job import Job, inspect, load
from .results import Advice, Chart, Forecast, History, Inspection, NextRun, Record, Report, Result, Sweep

__all__ = [
    "AccessDeniedError",
    "Advice",
    "Chart",
    "Error",
    "Forecast",
    "GateError",
    "History",
    "InputError",
    "Inspection",
    "Job",
    "NextRun",
    "NotFoundError",
    "Record",
    "Report",
    "Result",
    "SpillcastWarning",
    "Sweep",
    "TimedOutError",
    "TransferError",
    "__version__",
    "inspect",
    "load",
]
