"""What was observed in a video, signal by signal. Every later stage reads this, so no video is encoded twice."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from mmvad.errors import MmvadError
from mmvad.media.seeking import SeekPoint
from mmvad.report import Gap, Stage

FORMAT_VERSION = 2
# In place of a model's name: the file has no track for this signal; its stage failed part of the way.
NO_TRACK = ""
UNFINISHED = "unfinished"

Row = dict[str, Any]


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


@dataclass(frozen=True)
class Signal:
    """One model's timed observations, as a table. Each has `start_s` and `end_s`; any column in `_s` is a time."""

    model: str = NO_TRACK
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        columns = {"start_s": np.zeros(0), "end_s": np.zeros(0), **self.columns}
        object.__setattr__(self, "columns", {name: read_only(one) for name, one in columns.items()})

    @classmethod
    def of(cls, model: str, rows: Sequence[Row]) -> Self:
        def column(name: str) -> np.ndarray:
            kind = float if name.endswith("_s") else object if isinstance(rows[0][name], bytes) else None
            return np.array([row[name] for row in rows], kind)

        return cls(model, {name: column(name) for name in (rows[0] if rows else ())})

    def __len__(self) -> int:
        return len(self["start_s"])

    def __getitem__(self, column: str) -> np.ndarray:
        return self.columns[column]

    def rows(self) -> list[Row]:
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*self.columns.values(), strict=True)]

    def where(self, chosen: np.ndarray) -> Self:
        return replace(self, columns={name: column[chosen] for name, column in self.columns.items()})

    def during(self, start_s: float, end_s: float) -> Self:
        return self.where((self["start_s"] < end_s) & (self["end_s"] > start_s))

    def shifted(self, offset_s: float) -> Self:
        times = {name: (column + offset_s).clip(min=0) for name, column in self.columns.items() if name.endswith("_s")}
        return replace(self, columns={**self.columns, **times})

    def without(self, column: str) -> Self:
        return replace(self, columns={name: one for name, one in self.columns.items() if name != column})

    def row_by_second(self, seconds: int) -> np.ndarray:
        """The row that covers each second, or -1. The rows must be in order of time."""
        starts = np.arange(seconds)
        rows = np.searchsorted(self["start_s"], starts, side="right") - 1
        return np.where(np.r_[self["end_s"], 0][rows] > starts, rows, -1)

    def by_second(self, column: str, seconds: int, blank: Any) -> np.ndarray:
        """`blank` stands where no row covers a second. It has a row's shape, or else a shape that fits any."""
        if not len(self) or column not in self.columns:
            return read_only(np.full((seconds, *np.shape(blank)), blank))
        rows = self.row_by_second(seconds)
        values = self[column][rows]
        values[rows < 0] = blank
        return read_only(values)

    def to_bytes(self) -> bytes:
        return _packed(self.columns)

    @classmethod
    def from_bytes(cls, model: str, data: bytes) -> Self:
        return cls(model, unpacked(data))


@dataclass(frozen=True)
class Observations:
    duration_s: float
    seconds: int
    """How many seconds are scored. A last sliver counts as part of the one before."""
    signals: Mapping[str, Signal]
    gaps: tuple[Gap, ...] = ()
    stages: Mapping[str, Stage] = field(default_factory=dict)
    seek_points: tuple[SeekPoint, ...] | None = None

    def __getitem__(self, name: str) -> Signal:
        return self.signals.get(name, Signal())

    def made_by(self, name: str, model: str) -> Signal:
        """The signal if this model made it, or else an empty one."""
        return self[name] if self[name].model == model else Signal(model)

    def with_signal(self, name: str, signal: Signal) -> Self:
        return replace(self, signals={**self.signals, name: signal})

    def end_of(self, second: int) -> float:
        return self.duration_s if second >= self.seconds - 1 else float(second + 1)

    def header(self) -> str:
        """Everything but the signals, as JSON."""
        return json.dumps(
            {
                "version": FORMAT_VERSION,
                "duration_s": self.duration_s,
                "seconds": self.seconds,
                "gaps": [gap.model_dump() for gap in self.gaps],
                "stages": {name: stage.model_dump() for name, stage in self.stages.items()},
                "seek_points": self.seek_points,
            }
        )

    @classmethod
    def from_header(cls, header: str | bytes, signals: Mapping[str, Signal]) -> Self:
        fields = json.loads(header)
        if fields["version"] > FORMAT_VERSION:
            raise MmvadError("These observations were stored by a newer mmvad; upgrade it.")
        points = fields.get("seek_points")
        return cls(
            fields["duration_s"],
            fields["seconds"],
            signals,
            gaps=tuple(Gap(**gap) for gap in fields["gaps"]),
            stages={name: Stage(**stage) for name, stage in fields["stages"].items()},
            seek_points=None if points is None else tuple(SeekPoint(*point) for point in points),
        )

    def to_bytes(self) -> bytes:
        arrays = {"header": np.array(self.header().encode())}
        for name, signal in self.signals.items():
            arrays |= {name: np.array(signal.model)} | {f"{name}/{key}": one for key, one in signal.columns.items()}
        return _packed(arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = unpacked(data)
        header = arrays.pop("header").item()

        def columns(name: str) -> dict[str, np.ndarray]:
            return {key.partition("/")[2]: one for key, one in arrays.items() if key.startswith(f"{name}/")}

        return cls.from_header(
            header, {name: Signal(model.item(), columns(name)) for name, model in arrays.items() if "/" not in name}
        )


def _packed(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def unpacked(data: bytes) -> dict[str, np.ndarray]:
    return dict(np.load(io.BytesIO(data), allow_pickle=False))
