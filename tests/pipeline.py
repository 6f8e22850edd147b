"""Run the pipeline on observations that a test has put together."""

from dataclasses import replace
from typing import NamedTuple

from mmvad.media.frames import _ticks
from mmvad.signals.observations import Observations, Signal
from mmvad.signals.scanner import Scan


def analysis_of(analyzer, scan, **more):
    """The last step's."""
    *_, analysis = analyzer.run(replace(scan, **more))
    return analysis


def report_of(analyzer, scan, **more):
    return analysis_of(analyzer, scan, **more).report


class EditedFrames(NamedTuple):
    pieces: tuple

    def read(self, start_s, end_s, fps, **more):
        for tick in _ticks(start_s, min(end_s, len(self.pieces)), fps):
            scan, second = self.pieces[int(tick)]
            for frame in scan.frames.read(second + tick % 1, second + tick % 1 + 1e-3, fps, **more):
                yield frame._replace(time_s=tick)


def edited(*pieces):
    """A silent video of these seconds, each given as its scan and its number."""
    signals = {}
    for name in ("picture", "motion"):
        rows = [
            row | {"start_s": at, "end_s": at + 1} | ({"time_s": at + row["time_s"] % 1} if "time_s" in row else {})
            for at, (scan, second) in enumerate(pieces)
            for row in scan.observations[name].during(second, second + 1).rows()
        ]
        signals[name] = Signal.of("edited", rows)
    return Scan("edited", Observations(len(pieces), len(pieces), signals), EditedFrames(pieces))


def taking(scan, seconds):
    return edited(*((scan, second) for second in seconds))
