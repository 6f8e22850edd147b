"""Whether harmless cuts around a weak incident hide it, and whether many harmless cuts add up to an event.

python -m benchmarks.padding DATA WORK_FOLDER
"""

import sys
from itertools import chain, islice
from pathlib import Path

import numpy as np

from benchmarks import data, made
from mmvad import Analyzer
from mmvad.signals.observations import Observations, Row, Signal

_SIZE = (480, 270)
_CUTS_EACH_SIDE = 2


def weak_incidents(folder: Path, work: Path) -> None:
    analyzer, random = Analyzer(explain=False, speech=False), np.random.default_rng(0)
    examples = [one for name in ("cctv_fights", "traffic") for one in data.examples(folder, name)]
    scores = {one: data.report_of(seen, analyzer).score or 0 for one, seen in data.encoded(examples, analyzer)}
    # Other fixed cameras are the hardest padding, since they look the most like the incident.
    harmless = [one.path for one, score in scores.items() if not one.labels and score < 0.05]
    weak = [one.path for one, score in scores.items() if one.labels and 0.5 <= score < 0.9]

    def padding() -> list[np.ndarray]:
        cuts = (made.frames_of(path, _SIZE) for path in random.choice(harmless, _CUTS_EACH_SIDE))
        return list(chain.from_iterable(islice(cut, int(random.uniform(1, 2) * made.FPS)) for cut in cuts))

    pairs = []
    for number, path in enumerate(weak):
        incident, before = list(made.frames_of(path, _SIZE)), padding()
        alone = analyzer.analyze(made.write(work / f"{number}-alone.mp4", incident))
        padded = analyzer.analyze(made.write(work / f"{number}-padded.mp4", before + incident + padding()))
        start_s, end_s = len(before) / made.FPS, (len(before) + len(incident)) / made.FPS
        if alone.events:
            during = (point.score for point in padded.timeline if point.end_s > start_s and point.start_s < end_s)
            pairs.append((alone.score or 0, max(during)))
    own, among_cuts = np.array(pairs).T
    changes = np.percentile(among_cuts - own, [10, 50, 90]).round(2)
    print(
        f"Of {len(own)} weak incidents, {(among_cuts >= 0.5).sum()} are still raised. Changes at 10/50/90%: {changes}"
    )


def harmless_compilation(folder: Path) -> None:
    analyzer = Analyzer(explain=False, speech=False)
    harmless = [one for one in data.examples(folder, "wild") if not one.labels]
    clips = [observations for _, observations in data.encoded(harmless, analyzer)]
    clear = [one for one in clips if not data.report_of(one, analyzer).events]
    for name, parts in (("All", clips), ("Those that are clear alone", clear)):
        report = data.report_of(_joined(parts), analyzer)
        print(f"{name}: {len(parts)} clips, {report.duration_s:.0f} s, {len(report.events)} events")


def _joined(parts: list[Observations]) -> Observations:
    """Their pictures, one after another."""
    rows: dict[str, list[Row]] = {"picture": [], "motion": []}
    length = 0
    for part in parts:
        for name, own in rows.items():
            own += part[name].shifted(length).rows()
        length += part.seconds
    return Observations(length, length, {name: Signal.of("joined", own) for name, own in rows.items()})


if __name__ == "__main__":
    weak_incidents(Path(sys.argv[1]), Path(sys.argv[2]))
    harmless_compilation(Path(sys.argv[1]))
