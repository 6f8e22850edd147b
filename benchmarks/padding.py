"""Whether harmless cuts around a weak incident hide it, and whether many harmless cuts add up to an event.

python -m benchmarks.padding DATA WORK_FOLDER
"""

import sys
from itertools import chain, islice
from pathlib import Path

import numpy as np

from benchmarks import data, made
from mmvad import Analyzer
from mmvad.training.evaluation import report_of

_SIZE = (480, 270)
_CUTS_EACH_SIDE = 2


def weak_incidents(folder: Path, work: Path) -> None:
    analyzer, random = Analyzer(explain=False, speech=False), np.random.default_rng(0)
    examples = [one for name in ("cctv_fights", "traffic") for one in data.examples(folder, name)]
    scores = {one: report_of(scan, analyzer).score or 0 for one, scan in data.scanned(examples, analyzer)}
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


def harmless_compilation(folder: Path, work: Path) -> None:
    analyzer = Analyzer(explain=False, speech=False)
    harmless = [one.path for one in data.examples(folder, "wild") if not one.labels]
    frames = chain.from_iterable(made.frames_of(path, _SIZE) for path in harmless)
    report = analyzer.analyze(made.write(work / "harmless.mp4", frames, "ultrafast"))
    unverified = sum(check.outcome == "unverified" for event in report.events for check in event.checks)
    print(f"{len(harmless)} clips, {report.duration_s:.0f} s: {len(report.events)} events, {unverified} unverified")


if __name__ == "__main__":
    weak_incidents(Path(sys.argv[1]), Path(sys.argv[2]))
    harmless_compilation(Path(sys.argv[1]), Path(sys.argv[2]))
