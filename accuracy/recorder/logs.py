"""What an event log says of a run. It is read here apart from spillcast's own reader, which is under test."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import zstandard

Event = dict[str, Any]


class Figures(NamedTuple):
    """The columns of runs.csv between `run` and `settings`."""

    spark: str
    outcome: str
    failed_tasks: int
    memory_spill: int
    disk_spill: int
    cached: int
    seconds: float


def read(path: Path) -> list[Event]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write(events: list[Event], path: Path) -> None:
    """Writes a log without the recording machine's paths and properties."""
    for environment in of_kind(events, "EnvironmentUpdate"):
        system = environment["System Properties"].items()
        kept = {
            key: value for key, value in system if key.startswith(("java.vm.", "java.version", "os.name", "os.arch"))
        }
        environment.update({"System Properties": kept, "Hadoop Properties": {}, "Classpath Entries": {}})
    text = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)
    folders = r"(?:(?<=file:)|(?<=[\s\"\[=]))/+(?:[\w.-]+/)+"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(zstandard.compress(re.sub(folders, "/data/", text).encode(), 15))


def of_kind(events: list[Event], kind: str) -> list[Event]:
    return [event for event in events if event["Event"] == f"SparkListener{kind}"]


def has_failed(events: list[Event]) -> bool:
    # AQE cancels a stage that it no longer needs, and the log calls that a failed job too.
    messages = [end["Job Result"].get("Exception", {}).get("Message", "") for end in of_kind(events, "JobEnd")]
    return any("Job aborted" in message for message in messages)


def cached_bytes(events: list[Event]) -> int:
    """The RDD blocks that are in memory at the end."""
    in_memory: dict[tuple[str, str], int] = {}
    for update in of_kind(events, "BlockUpdated"):
        block = update["Block Updated Info"]
        size = block["Memory Size"] if block["Storage Level"]["Use Memory"] else 0
        in_memory[block["Block ID"], block["Block Manager ID"]["Executor ID"]] = size
    dropped = tuple(f"rdd_{event['RDD ID']}_" for event in of_kind(events, "UnpersistRDD"))
    return sum(
        size for (name, _), size in in_memory.items() if name.startswith("rdd_") and not name.startswith(dropped)
    )


def figures(events: list[Event]) -> Figures:
    tasks = of_kind(events, "TaskEnd")
    metrics = [task["Task Metrics"] for task in tasks if task.get("Task Metrics")]
    first, last = of_kind(events, "JobStart")[0], of_kind(events, "JobEnd")[-1]
    return Figures(
        spark=events[0]["Spark Version"],
        outcome="failed" if has_failed(events) else "succeeded",
        failed_tasks=sum(task["Task End Reason"]["Reason"] not in {"Success", "TaskKilled"} for task in tasks),
        memory_spill=sum(task["Memory Bytes Spilled"] for task in metrics),
        disk_spill=sum(task["Disk Bytes Spilled"] for task in metrics),
        cached=cached_bytes(events),
        seconds=(last["Completion Time"] - first["Submission Time"]) / 1000,
    )
