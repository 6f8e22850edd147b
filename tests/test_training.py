"""Training and evaluation."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import mmvad
from mmvad.detect.proposal import propose
from mmvad.report import Event, TimelinePoint
from mmvad.training import learning
from mmvad.training.cache import with_scans
from mmvad.training.curriculum import clip_of
from mmvad.training.datasets import read_examples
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
        learning.train(list(library.decided())[:6], quick)


def decided_library(analyzer, folder, decisions):
    """`decisions` gives each path's action, or the label to give it."""
    library = mmvad.Library(folder / "library")
    library.analyzer = analyzer
    for path, action in decisions.items():
        [added] = library.add(path)
        is_action = action in ("confirm", "dismiss")
        library.decide(added.video_id, action if is_action else "relabel", "reviewer 1", label=action)
    return library


def with_head(variant, training, folder):
    (folder / "head.safetensors").write_bytes(training.head.to_bytes())
    return variant(head=folder / "head.safetensors")


def test_what_a_team_corrected_comes_out_right_and_no_worse_head_is_kept(quick, variant, labelled, clips, tmp_path):
    """One of the fires is dismissed and one calm clip called a theft, which no weights can learn."""
    odd_fire = footage.write(tmp_path / "odd.mp4", [frame[:, ::-1] // 2 for frame in footage.fire(2, seed=9)])
    decisions = {labelled / "Fires" / f"{seed}.mp4": "confirm" for seed in range(3)}
    decisions |= {labelled / "normal" / f"{seed}.mp4": "dismiss" for seed in range(3)}
    library = decided_library(quick, tmp_path, decisions | {odd_fire: "dismiss", clips / "flower.mp4": "theft"})
    assert library.report(odd_fire).events
    training = learning.train(library.decided(), quick)
    trained = with_head(variant, training, tmp_path)
    assert trained.analyze(odd_fire).verdict == "clear" and not training.still_wrong
    assert [event.label for event in trained.analyze(clips / "flower.mp4").events] == ["theft"]
    assert "fire" in [event.label for event in trained.analyze(clips / "fire.mp4").events]
    assert trained.analyze(clips / "temple.mp4").verdict == "clear"


def test_weights_that_measure_worse_are_not_kept(quick, labelled, monkeypatch):
    def spoilt(start, *_):
        return replace(start, shared=-start.shared)

    monkeypatch.setattr("mmvad.training.trainer.fit", spoilt)
    examples = [one for one in read_examples(labelled, quick.policy) if one.labels != ("code 7",)]
    training = learning.train(with_scans(examples, quick), quick)
    assert training.refitted.is_worse_than(training.before) and training.head.digest == quick.head.digest


@pytest.mark.parametrize("action", ["confirm", "dismiss"])
def test_a_decision_on_boxing_teaches_nothing_about_fights(quick, data, tmp_path, action):
    library = decided_library(quick, tmp_path, {data / "uploads/combat_sport/001.mp4": action})
    [(example, scan)] = library.decided()
    scan = learning.with_training_looks(example, scan, quick.scorer)
    clip = clip_of(example, propose(scan, quick.scorer))
    assert (example.labels, quick.policy.labels[0].name, clip.targets[0]) == (("combat sport",), "fight", 0)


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
