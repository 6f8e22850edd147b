"""What the encoders made of a video. Scoring, search and training read this, so no video is encoded twice."""

import io
import json
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from mmvad.errors import MmvadError
from mmvad.report import Gap, Region, Stage, Utterance

FORMAT_VERSION = 1


class Departure(BaseModel):
    """How far one second departs from its camera's normal."""

    score: float
    region: Region | None = None
    why: str = ""
    thing: str = ""


@dataclass(frozen=True)
class Features:
    """Arrays have one row per second. A second that was not looked at repeats the look before it."""

    duration_s: float
    frame: np.ndarray
    """The number of the examined frame that stands for this second, or -1 where there is no picture."""
    frame_time_s: np.ndarray
    region: np.ndarray
    """The box around the movement; NaN where there is none."""
    whole: np.ndarray
    crop: np.ndarray
    """The embedding of the region, or of the whole frame where there is none."""
    motion: np.ndarray
    sound: np.ndarray
    """Seconds by tracks by embedding; zero where a track is silent."""
    transcript: list[Utterance]
    gaps: list[Gap]
    stages: dict[str, Stage]
    departures: list[Departure] = field(default_factory=list)
    """One for each second, where the video was compared with a learned scene."""

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def seen(self) -> np.ndarray:
        return self.frame >= 0

    @cached_property
    def views(self) -> np.ndarray:
        """The mean of the two embeddings."""
        return (self.whole.astype(np.float32) + self.crop) / 2

    def end_of(self, second: int) -> float:
        return self.duration_s if second >= len(self) - 1 else float(second + 1)

    def region_at(self, second: int) -> Region | None:
        left, top, right, bottom = self.region[second].tolist()
        return None if np.isnan(left) else (left, top, right, bottom)

    def arrays(self) -> dict[str, np.ndarray]:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = self.arrays()
        # Repeated looks are stored once.
        for name in ("whole", "crop"):
            fresh = np.r_[True, (arrays[name][1:] != arrays[name][:-1]).any(axis=1)]
            arrays[name], arrays[f"{name}_row"] = arrays[name][fresh], np.cumsum(fresh, dtype=np.int32) - 1
        rest = {
            "version": FORMAT_VERSION,
            "duration_s": self.duration_s,
            "transcript": [said.model_dump() for said in self.transcript],
            "gaps": [gap.model_dump() for gap in self.gaps],
            "stages": {name: stage.model_dump() for name, stage in self.stages.items()},
            "departures": [departure.model_dump() for departure in self.departures],
        }
        buffer = io.BytesIO()
        np.savez_compressed(buffer, rest=np.frombuffer(json.dumps(rest).encode(), np.uint8), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
        rest = json.loads(arrays.pop("rest").tobytes())
        if rest["version"] > FORMAT_VERSION:
            raise MmvadError("These features were stored by a newer mmvad; upgrade it.")
        for name in ("whole", "crop"):
            arrays[name] = arrays[name][arrays.pop(f"{name}_row")]
        return cls(
            duration_s=rest["duration_s"],
            transcript=[Utterance(**said) for said in rest["transcript"]],
            gaps=[Gap(**gap) for gap in rest["gaps"]],
            stages={name: Stage(**stage) for name, stage in rest["stages"].items()},
            departures=[Departure(**departure) for departure in rest["departures"]],
            **arrays,
        )
