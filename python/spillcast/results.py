"""Answers: the command's JSON as attributes, its CSV files as frames, and its charts and pages in a notebook."""

from __future__ import annotations

import base64
import html
import io
import json
import os
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _core

if TYPE_CHECKING:
    import pandas


class Record(dict[str, Any]):
    """A JSON object: a dict whose keys are attributes too."""

    def __getattribute__(self, name: str) -> Any:
        # A key goes before a method of its name, as an axis's `values` does.
        return self[name] if name in self else super().__getattribute__(name)

    def __dir__(self) -> list[str]:
        return [*self, *super().__dir__()]


_DECODER = json.JSONDecoder(object_pairs_hook=Record)


class Chart:
    """One chart. A notebook shows it."""

    def __init__(self, chart: _core.Chart) -> None:
        self._chart = chart

    @property
    def svg(self) -> str:
        """The text of an SVG file."""
        return self._chart.svg

    @cached_property
    def png(self) -> bytes:
        """The bytes of a PNG file."""
        return self._chart.png()

    def _repr_png_(self) -> bytes:
        return self.png

    def _repr_html_(self) -> str:
        image = base64.b64encode(self.png).decode()
        title = html.escape(self._chart.title)
        return f'<img src="data:image/png;base64,{image}" alt="{title}" style="width:100%;max-width:900px">'

    def __repr__(self) -> str:
        return f"<spillcast.Chart {self._chart.title!r}>"


class Result:
    """An answer, with the keys of the command's JSON as attributes. Printed, it is the command's summary."""

    def __init__(self, answer: _core.Answer) -> None:
        self._answer = answer

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`, as plain data that can be stored or sent."""
        data: dict[str, Any] = json.loads(self._answer.json)
        return data

    def to_pandas(self, table: str | None = None) -> pandas.DataFrame:
        """One of the command's CSV files as a frame, by default the first of these.

        - `simulate`: `"stages"`, `"tasks"`, `"spills"`, `"evictions"`, `"timeline"`
        - `sweep`: `"sweep"`, with a row for each point
        - `tune` on a fleet: `"jobs"`, `"runs"`, `"capacity"`
        - `history`: `"runs"`
        """
        try:
            import pandas
        except ImportError as cause:
            raise ImportError("frames need pandas: pip install pandas") from cause
        text = io.StringIO(self._answer.csv(table))
        # Only an empty cell is unknown: a stage may be called "null".
        return pandas.read_csv(text, keep_default_na=False, na_values=[""])

    @cached_property
    def charts(self) -> dict[str, Chart]:
        """The command's charts, by the names of their files."""
        return {chart.name: Chart(chart) for chart in self._answer.charts()}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            value = self.__dict__[name] = self[name]
        except KeyError:
            raise AttributeError(f"this {type(self).__name__} has no `{name}`; it has {', '.join(self)}") from None
        return value

    def __getitem__(self, key: str) -> Any:
        text = self._answer.field(key)
        if text is None:
            raise KeyError(key)
        return _DECODER.decode(text)

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_dict())

    def __dir__(self) -> list[str]:
        return [*self, *super().__dir__()]

    def __repr__(self) -> str:
        return self._answer.text()

    def _repr_html_(self) -> str:
        chart = "".join(chart._repr_html_() for chart in list(self.charts.values())[:1])
        return f'<pre style="white-space:pre-wrap">{html.escape(repr(self))}</pre>{chart}'


class Forecast(Result):
    """One what-if. These are its most used keys; `dir()` lists all."""

    outcome: str
    memory_bytes_spilled: int
    disk_bytes_spilled: int
    duration_seconds: float
    stages: list[Record]
    risks: list[Record]


class Sweep(Result):
    """A grid of what-ifs. `best` is an index into `points`, and a row of `to_pandas()`."""

    points: list[Record]
    best: int | None


class Advice(Result):
    """What to change. `conf` can go straight to Spark, or to `Job.simulate`."""

    finding: str
    summary: str
    conf: dict[str, str]
    before: Record
    after: Record


class NextRun(Result):
    """What to submit a job with. `conf` has all the settings that advice may change, and can go straight to Spark."""

    action: str
    summary: str
    conf: dict[str, str]
    changes: list[Record]


class History(Result):
    """A job's runs beside what was predicted of them. `to_pandas()` has a row for each."""

    runs: list[Record]
    track_record: Record
    tables: list[Record]
    learnt: list[str]
    left_out: list[Record]


class Inspection(Result):
    """What a log says really happened."""

    outcome: str
    memory_bytes_spilled: int
    failures: list[Record]


class Report(Result):
    """The capacity-planning report."""

    @cached_property
    def html(self) -> str:
        """The page, which needs no other file."""
        return self._answer.html()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it as `.html`, or as `.md` with its charts beside it. It replaces only an earlier report."""
        self._answer.save(path)

    def _repr_html_(self) -> str:
        # In a frame its styles stay its own. The base keeps its links to its sections within that frame.
        page = html.escape(self.html.replace("<head>", '<head><base href="about:srcdoc">', 1))
        return f'<iframe srcdoc="{page}" sandbox="allow-scripts" style="width:100%;height:720px;border:0"></iframe>'
