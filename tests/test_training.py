"""Training and evaluation, on made footage and (with MMVAD_DATA) on real clips."""

import csv
import json
import shutil

import numpy as np
import pytest

import mmvad
from mmvad.report import Event, TimelinePoint
from mmvad.training import workflows
from mmvad.training.examples import Example
from mmvad.training.metrics import Outcome, equal_error_rate, measure
from tests import footage


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """`code 7` means nothing to the encoder, so only training can find it."""
    folder = tmp_path_factory.mktemp("labelled")
    for seed in range(6):
        for label, frames in (
            ("Code 7", footage.pan("flower", 2, seed)),
            ("normal", footage.pan("china", 2, seed)),
            ("Fires", footage.fire(2, seed)),
        ):
            (folder / label).mkdir(exist_ok=True)
            footage.write(folder / label / f"{seed}.mp4", frames)
    return folder


def test_a_head_trained_on_few_videos_finds_the_new_label_and_keeps_the_rest(cli, variant, labelled, clips, tmp_path):
    for label in ("Code 7", "normal"):
        shutil.copytree(labelled / label, tmp_path / "few" / label)
    result = cli("train", tmp_path / "few", "--out", tmp_path / "head.safetensors")
    assert result.returncode == 0 and "held-out groups: 1.000" in result.stdout, result.stderr
    trained = variant(head=tmp_path / "head.safetensors")
    events = trained.analyze(clips / "fire.mp4", labels=["a dog"]).events
    assert [(one.label, one.start_s, one.verdict) for one in events] == [("code 7", 0, "flag"), ("fire", 4, "flag")]
    assert trained.analyze(clips / "temple.mp4").verdict == "clear"


def test_a_library_learns_from_decisions(quick, labelled, tmp_path):
    library = mmvad.Library(tmp_path / "library")
    library.analyzer = quick
    for added in library.add([labelled / "Fires", labelled / "normal"]):
        library.decide(added.video_id, "confirm" if added.verdict == "flag" else "dismiss", "reviewer 1")
    assert [example.labels for example, _ in library.decided()] == [("fire",)] * 6 + [()] * 6
    with pytest.raises(mmvad.MmvadError, match="harmful and harmless"):
        workflows.train(list(library.decided())[:6], quick)


def test_evaluate_lists_misses_and_draws_curves(cli, labelled, tmp_path):
    result = cli("evaluate", labelled, "--json", "--curves", tmp_path / "curves.png")
    evaluation = json.loads(result.stdout)
    assert (evaluation["figures"]["recall_raised"]["value"], evaluation["figures"]["false_alarms_raised"]["value"]) == (
        0.5,
        0,
    )
    assert {one["expected"] for one in evaluation["misses"]} == {"code 7"}
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_figures_against_a_worked_example():
    def outcome(index, labels, scores, spans=()):
        events = [Event(start_s=0, end_s=1, label="riot", score=max(scores), verdict="review", severity="low")] * (
            max(scores) >= 0.5
        )
        timeline = [TimelinePoint(start_s=at, end_s=at + 1, score=score) for at, score in enumerate(scores)]
        report = mmvad.Report(
            source="",
            verdict="review" if events else "clear",
            score=max(scores),
            summary="",
            duration_s=len(scores),
            events=events,
            timeline=timeline,
        )
        return Outcome(Example(str(index), labels, str(index), spans), report)

    outcomes = [
        outcome(0, ("fight",), [0.1, 0.7], ((1, 2),)),
        outcome(1, ("fire",), [0.3]),
        outcome(2, (), [0.6]),
        outcome(3, (), [0.2]),
    ]
    evaluation = measure(outcomes, mmvad.Policy.default(), false_alarm_rate=0)
    values = {name: figure.value for name, figure in evaluation.figures.items()}
    expected = {
        "clip_auc": 0.75,
        "clip_ap": 5 / 6,
        "recall_raised": 0.5,
        "false_alarms_raised": 0.5,
        "label_right": 0,
        "label_right_or_kindred": 1,
        "frame_auc": 1,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected)
    assert 0.6 < evaluation.suggestion.threshold < 0.62 and evaluation.suggestion.recall == 0.5
    assert equal_error_rate(np.array([1, 1, 0, 0]), np.array([0.7, 0.3, 0.6, 0.2])) == 0.5


@pytest.mark.parametrize(
    ("clip", "verdict", "label"),
    [
        ("uploads/fight/023.mp4", "flag", "fight"),
        ("uploads/fire/009.mp4", "flag", "fire"),
        ("uploads/crash/004.mp4", "flag", "crash"),
        ("uploads/combat_sport/001.mp4", "review", "fight"),
        ("sounds/gunshot/sesa_train_gunshot_001.ogg", "review", "shooting"),
    ],
)
def test_real_incidents(quick, data, clip, verdict, label):
    report = quick.analyze(data / clip)
    assert (report.verdict, max(report.events, key=lambda event: event.score).label) == (verdict, label)


def test_every_real_format_is_read_whole(quick, data):
    for row in csv.DictReader((data / "formats" / "index.csv").read_text().splitlines()):
        report = quick.analyze(data / "formats" / row["path"])
        # The road in the second is a known false alarm.
        may_be_raised = row["path"] in ("multi_track_subs.mp4", "resolution_change_vp9.ivf")
        assert report.verdict == "clear" or (may_be_raised and report.verdict == "review"), report.summary + row["path"]
        assert bool(report.unexamined) == (row["path"] == "multi_track_subs.mp4"), report.summary + row["path"]
