"""Runs jobs on real Spark, each on new executors, and keeps what they did. `record` starts it.

A line of the plan is `JOB RUN KEY=VALUE...`. It must give the executors' instances, cores and memory, and
`spark.recorder.scale`, which is the scale factor of the tables.
"""

import csv
import os
import sys
import tempfile
import time
from pathlib import Path

from pyspark.sql import SparkSession

import jobs
import logs

ACCURACY = Path(__file__).parent.parent
# Predictions start from the logs of these runs.
SOURCES = ("base", "roomy", "small")
LOGGING = {
    "spark.eventLog.enabled": "true",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
    "spark.eventLog.logBlockUpdates.enabled": "true",
    "spark.eventLog.logStageExecutorMetrics": "true",
    "spark.executor.metrics.pollingInterval": "100ms",
    "spark.ui.enabled": "false",
    "spark.log.level": "ERROR",
}


def start(job: str, settings: dict[str, str], folder: Path) -> SparkSession:
    executors, memory = int(settings["spark.executor.instances"]), settings["spark.executor.memory"]
    worker_mib = int(memory[:-1]) << (10 if memory.endswith("g") else 0)
    places = {"spark.eventLog.dir": folder.as_uri(), "spark.sql.warehouse.dir": os.environ["SCRATCH"]}
    master = f"local-cluster[{executors},{settings['spark.executor.cores']},{worker_mib}]"
    spark = SparkSession.builder.appName(job).master(master).config(map={**LOGGING, **places, **settings}).getOrCreate()
    # The driver is among them.
    while jobs.java_context(spark).sc().getExecutorMemoryStatus().size() <= executors:
        time.sleep(0.1)
    return spark


def record(job: str, settings: dict[str, str]) -> list[logs.Event]:
    code = jobs.named(job)
    with tempfile.TemporaryDirectory() as folder:
        spark = start(job, settings, Path(folder))
        try:
            code(spark)
        except Exception as error:
            # A job that fails is a recording like any other.
            print(f"{job}: {error}", file=sys.stderr)
            has_raised = True
        else:
            has_raised = False
        spark.stop()
        events = logs.read(next(Path(folder).glob("app-*")))
    if has_raised and not logs.has_failed(events):
        sys.exit(f"{job} raised an error, though none of its Spark jobs failed")
    return events


def main(group: str, plan: Path) -> None:
    for line in plan.read_text().splitlines():
        job, run, *settings = line.split()
        events = record(job, dict(setting.split("=", 1) for setting in settings))
        if run in SOURCES:
            logs.write(events, ACCURACY / "logs" / group / job / f"{run}.zstd")
        with (ACCURACY / "runs.csv").open("a", newline="") as table:
            csv.writer(table, lineterminator="\n").writerow(
                [group, job, run, *logs.figures(events), " ".join(settings)]
            )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
