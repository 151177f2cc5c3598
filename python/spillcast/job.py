"""A job, and the questions that can be asked of it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol, TypeVar, Union

from . import _core
from ._flags import flags
from ._sources import Sources
from .errors import GateError, InputError, SpillcastWarning
from .results import Advice, Forecast, History, Inspection, NextRun, Report, Result, Sweep


class OpenFile(Protocol):
    def read(self, size: int, /) -> bytes | str: ...


class Session(Protocol):
    @property
    def sparkContext(self) -> Any: ...


Source = Union[str, "os.PathLike[str]", OpenFile, Session]
Conf = Union[Mapping[str, object], Iterable[tuple[str, object]], None]
"""Spark's settings: a dict, or the pairs of `SparkConf.getAll()`."""
Scale = Union[float, Mapping[str, float], None]
"""A factor for all the data, or one for each named dataset."""

T = TypeVar("T")
R = TypeVar("R", bound=Result)


def load(source: Source | Iterable[Source], *, fleet: bool | None = None) -> Job:
    """Reads an event log, a scenario, or several runs of one job.

    `source` is a path, an address (`s3://`, `gs://`, `abfss://`, or a history server's as the browser shows it), an
    open file, a live `SparkSession`, or a list of them. A list is the history of one job. For a folder, a list of one,
    and a list in which no job has most of the logs, `tune` and `report` answer for a fleet; `fleet` decides that
    otherwise.
    """
    sources = Sources()
    is_list = not sources.is_one(source)
    given: Any = source if is_list else [source]
    located = [sources.of(one, read_again=is_list) for one in given]
    return Job(_reading(sources, lambda: _core.Subject(located, is_list, fleet)), sources)


def inspect(source: Source) -> Inspection:
    """What really happened to memory in one event log, as `simulate inspect` tells it. Nothing is simulated."""
    sources = Sources()
    return _concluded(Inspection, _reading(sources, lambda: _core.inspect(sources.of(source))), depth=3)


def _reading(sources: Sources, read: Callable[[], T]) -> T:
    try:
        return read()
    except InputError as error:
        raise error from sources.cause or error.__cause__


def _concluded(kind: type[R], answer: _core.Answer, depth: int) -> R:
    for warning in answer.warnings:
        warnings.warn(warning, SpillcastWarning, stacklevel=depth)
    result = kind(answer)
    if answer.breach is not None:
        raise GateError(answer.breach, result)
    return result


class Job:
    """What `load` gives: one job, or a fleet of logs. It never changes, and threads may share it.

    Each method takes the flags of its command as keyword arguments, with `_` for `-`: `seed=1`, `max_container="16g"`,
    `keep=["spark.executor.cores"]`, `set={"data.orders.skew.salt": 64}`, `force=True`.
    """

    def __init__(self, subject: _core.Subject, sources: Sources) -> None:
        self._subject = subject
        self._sources = sources

    @property
    def name(self) -> str:
        """The application's or the scenario's name, or `fleet`."""
        return self._subject.name

    @property
    def logs(self) -> list[str]:
        """The paths or addresses of what it was loaded from, without any credentials."""
        return self._subject.logs

    def simulate(self, conf: Conf = None, scale: Scale = 1, **options: object) -> Forecast:
        """What the job would do under the settings `conf`, on `scale` times the data.

        With `fail_on="spill"` or `fail_on="failure"` it raises `GateError` where the command would exit with 3.
        """
        return self._ask(Forecast, "simulate", conf, scale, options)

    def sweep(
        self, vary: Mapping[str, object] | None = None, conf: Conf = None, scale: Scale = 1, **options: object
    ) -> Sweep:
        """Tries every combination of the values in `vary`.

        A key is a setting, `"scale"` or a path into the scenario. Its values are a list, or a range such as
        `"4g..16g:2g"`. Without `vary`, the scenario's own sweep or the two memory fractions are tried.
        """
        return self._ask(Sweep, "sweep", conf, scale, {"vary": vary, **options})

    def tune(self, goal: str | None = None, conf: Conf = None, scale: Scale = 1, **options: object) -> Advice:
        """The smallest safe change that meets the `goal`: `"no-spill"`, `"no-failure"` or `"cost"`.

        For a fleet the result has `jobs`, `runs` and `capacity`.
        """
        return self._ask(Advice, "tune", conf, scale, {"goal": goal, **options})

    def report(self, conf: Conf = None, scale: Scale = 1, **options: object) -> Report:
        """The capacity-planning report, which shows inline in a notebook. It takes the options of `tune`."""
        return self._ask(Report, "report", conf, scale, options)

    def next_run(self, input_size: int | str | None = None, conf: Conf = None, **options: object) -> NextRun:
        """The cheapest safe settings for the next run, which reads `input_size`: bytes, or a size such as `"120g"`.

        Without a size, `on=date` or else the job's rhythm says what to expect. It takes the options of `tune`.
        """
        return self._ask(NextRun, "next", conf, 1, {"input_size": input_size, **options})

    def history(self, **options: object) -> History:
        """The job's runs, how well each was predicted from those before it, and how its data grows."""
        return self._ask(History, "history", None, 1, options)

    def save(self, path: str | os.PathLike[str], *, update: bool = False, force: bool = False) -> None:
        """Writes the job as a scenario file, as `simulate import` does.

        With `update` its logs are added to the history in that file, and what was edited there is kept.
        """
        for warning in _reading(self._sources, lambda: self._subject.save(path, update, force)):
            warnings.warn(warning, SpillcastWarning, stacklevel=2)

    def _ask(self, kind: type[R], command: str, conf: Conf, scale: Scale, options: Mapping[str, object]) -> R:
        words = flags({"conf": conf, "scale": None if scale == 1 else scale, **options})
        return _concluded(kind, self._subject.ask(command, words), depth=4)

    def __repr__(self) -> str:
        count = len(self.logs)
        if self._subject.is_fleet and count > 1:
            return f"<spillcast.Job: a fleet of {count} logs>"
        return f"<spillcast.Job {self.name!r}>"
