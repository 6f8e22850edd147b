"""Run the pipeline on observations that a test has put together."""

from mmvad.signals.observations import Observations, Signal
from mmvad.signals.scanner import Scan


def analysis_of(analyzer, scan, **more):
    """The last step's."""
    *_, analysis = analyzer.run(scan if isinstance(scan, Scan) else Scan("clip", scan, **more))
    return analysis


def report_of(analyzer, scan, **more):
    return analysis_of(analyzer, scan, **more).report


def edited(*pieces):
    """A silent video of these seconds, each given as its observations and its number."""
    signals = {}
    for name in ("picture", "motion"):
        rows = [
            row | {"start_s": at, "end_s": at + 1} | ({"time_s": at + 0.5} if "time_s" in row else {})
            for at, (observations, second) in enumerate(pieces)
            for row in observations[name].during(second, second + 1).rows()
        ]
        signals[name] = Signal.of("edited", rows)
    return Observations(len(pieces), len(pieces), signals)


def taking(observations, seconds):
    return edited(*((observations, second) for second in seconds))
