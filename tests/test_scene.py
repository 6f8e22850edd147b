import json

import cv2
import numpy as np
import pytest

from mmvad.errors import UsageError
from mmvad.signals.scene.file import Scene
from mmvad.training.evaluation import evaluate
from mmvad.training.scenes import learn_scene, rank_unusual
from tests import footage


@pytest.fixture(scope="module")
def camera(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("camera")
    (folder / "normal").mkdir()
    for seed in range(4):
        footage.write(folder / "normal" / f"{seed}.mp4", footage.walkway(10, seed))
    footage.write(folder / "calm.mp4", footage.walkway(8, seed=10))
    footage.write(folder / "runner.mp4", footage.walkway(8, seed=10, runner_from=4))
    assert cli("learn-scene", folder / "normal", "--out", folder / "scene.yaml").returncode == 0
    return folder


def unusual(report):
    return [event for event in report.events if event.label == "unusual"]


def test_a_departure_is_raised_marked_and_explained(variant, camera):
    analyzer = variant(scene=camera / "scene.yaml")
    [event] = unusual(analyzer.analyze(camera / "runner.mp4"))
    _, top, _, bottom = event.key_frames[0].region
    assert (event.start_s, event.end_s) == (4, 8) and "times as fast" in event.explanation
    assert top < 120 / 240 < bottom and bottom - top < 0.5
    assert unusual(analyzer.analyze(camera / "calm.mp4")) == []


@pytest.mark.parametrize(
    ("rule", "edit"), [("tolerance: 1.0", "tolerance: 9"), ("ignore: []", "ignore: [[0, 0.3, 1, 0.7]]")]
)
def test_edited_rules_take_effect(variant, camera, tmp_path, rule, edit):
    (tmp_path / "scene.yaml").write_text((camera / "scene.yaml").read_text().replace(rule, edit))
    assert unusual(variant(scene=tmp_path / "scene.yaml").analyze(camera / "runner.mp4")) == []


def test_an_allowed_mover_hides_no_other(variant, camera, tmp_path, monkeypatch):
    """The drawn figures look like nothing, so they are named by their lane."""
    monkeypatch.setattr(
        "mmvad.signals.scene.extractor.name_thing", lambda _, box, *__: "a cart" if box[1] > 0.6 else "a dog"
    )
    (tmp_path / "scene.yaml").write_text((camera / "scene.yaml").read_text().replace("allowed: []", "allowed: [carts]"))

    def events(scene, runner_from):
        frames = footage.walkway(6, seed=10, runner_from=runner_from)
        cart = cv2.resize(np.random.default_rng(2).integers(0, 110, (8, 12, 3), np.uint8), (48, 32), interpolation=0)
        for step, frame in enumerate(frames[20:]):
            frame[200:232, 7 * step : 7 * step + 48] = cart
        report = variant(scene=scene / "scene.yaml").analyze(footage.write(tmp_path / "a.mp4", frames))
        return [(event.start_s, event.description.partition(",")[0]) for event in unusual(report)]

    assert events(camera, 3) == [(2, "a cart")]
    assert events(tmp_path, None) == []
    assert events(tmp_path, 3) == [(3, "a dog")]


def test_a_damaged_memory_is_named(camera, tmp_path):
    (tmp_path / "scene.yaml").write_text((camera / "scene.yaml").read_text()[:-900])
    with pytest.raises(UsageError, match="learn-scene"):
        Scene.load(tmp_path / "scene.yaml")


def test_unlabelled_footage_is_ranked_and_learned_from(quick, camera):
    best = rank_unusual([camera], quick, k=3)[0]
    assert best.source.endswith("runner.mp4") and best.start_s == 4
    learned, clean = learn_scene([camera], quick, unlabelled=True).rules, Scene.load(camera / "scene.yaml").rules
    assert learned.top_speed.middle < 1.5 * clean.top_speed.middle


def test_the_ucsd_layout_is_evaluated_with_region_criteria(quick, tmp_path):
    def save(folder, frames, suffix):
        (tmp_path / folder).mkdir(parents=True)
        for index, frame in enumerate(frames):
            cv2.imwrite(str(tmp_path / folder / f"{index + 1:03}{suffix}"), frame)

    for seed in range(3):
        save(f"Train/Train00{seed}", footage.walkway(10, seed), ".tif")
    save("Test/Test001", footage.walkway(8, 10, runner_from=4), ".tif")
    masks = np.zeros((80, 240, 360), np.uint8)
    for step in range(40):
        masks[40 + step, 100:140, 5 * step : 5 * step + 18] = 255
    save("Test/Test001_gt", masks, ".bmp")
    figures = json.loads(evaluate(str(tmp_path), quick)[0].to_json())["figures"]
    assert figures["frame_auc"]["value"] > 0.95 and figures["tbdc"]["value"] > 0.5 and figures["rbdc"]["value"] > 0.3
