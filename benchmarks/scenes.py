"""Learned scenes on UCSD Ped2, and the same settings on a second camera.

python -m benchmarks.scenes DATA
"""

import sys
import tempfile
from itertools import islice
from pathlib import Path

from benchmarks import data, made
from mmvad import Analyzer
from mmvad.training.metrics import Outcome, measure
from mmvad.training.scenes import learn_scene


def ped2(folder: Path, analyzer: Analyzer) -> None:
    examples = data.examples(folder, "ped2")
    normal, tests = [one.path for one in examples if not one.labels], [one for one in examples if one.labels]
    settings = {
        "normal videos": (normal, False),
        "the test videos alone, unlabelled": ([one.path for one in tests], True),
    }
    for name, (paths, unlabelled) in settings.items():
        analyzer.scene = learn_scene(paths, analyzer, unlabelled)
        outcomes = [Outcome(one, analyzer.analyze(one.path)) for one in tests]
        auc = measure(outcomes, analyzer.policy).figures["frame_auc"]
        events = [event for one in outcomes for event in one.report.events]
        print(f"Learned from {name}: frame AUC {auc}; {sum(bool(one.report.events) for one in outcomes)} videos raised")
        print(
            analyzer.scene.rules,
            *(f"{event.label}: {event.explanation}" for event in events[:14]),
            sep="\n",
            flush=True,
        )


def second_camera(folder: Path, analyzer: Analyzer, work: Path) -> None:
    """Learned from the first two thirds of a video, tried on the rest as it is and at three times its speed."""
    for name in ("011", "013"):
        frames = list(made.frames_of(folder / "uploads" / "normal" / f"{name}.mp4", (480, 270)))
        split = len(frames) * 2 // 3
        analyzer.scene = learn_scene([made.write(work / f"{name}.mp4", frames[:split], "ultrafast")], analyzer)
        for step in (1, 3):
            report = analyzer.analyze(
                made.write(work / f"{name}-{step}.mp4", islice(frames, split, None, step), "ultrafast")
            )
            print(f"normal/{name}, learned from {split // made.FPS} s, at {step}x: {report.verdict}. {report.summary}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        quick = Analyzer(explain=False, speech=False)
        ped2(Path(sys.argv[1]), quick)
        second_camera(Path(sys.argv[1]), quick, Path(scratch))
