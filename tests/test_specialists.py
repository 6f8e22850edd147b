"""Labels that name an image classifier, with a real one: ImageNet's ResNet-50."""

import pytest

import mmvad
from mmvad.errors import UsageError
from tests import footage


def policy(classes="palace", classifier="microsoft/resnet-50"):
    return mmvad.Policy.from_yaml(
        f"labels:\n  - fire\n  - name: building\n    classifier: {classifier}\n    classes: {classes}\n"
    )


@pytest.fixture(scope="module")
def specialist(variant):
    return variant(policy=policy("Palace, castle"))


def test_a_classifiers_label_is_reported_like_any_other(specialist, clips):
    report = specialist.analyze(clips / "fire.mp4")
    assert [(one.label, one.start_s, one.end_s) for one in report.events] == [("fire", 4, 8), ("building", 8, 11)]
    assert '"palace"' in report.events[1].explanation and report.events[1].key_frames
    assert specialist.analyze(clips / "flower.mp4").verdict == "clear"


def test_a_library_reads_its_footage_for_a_new_classifier_once(specialist, library, monkeypatch):
    assert all(after.awaits_verification for _, after in library.preview(specialist.policy))
    library.rescore(specialist.policy)
    assert {hit.source.rpartition("/")[2] for hit in library.search("building")} == {"fire.mp4", "temple.mp4"}
    monkeypatch.setattr("mmvad.detect.specialists.frame_at", None)
    library.rescore(specialist.policy.model_copy(update={"sensitivity": 0.6}))
    assert not any(library.report(one.id).unexamined for one in library.videos())


def test_a_stream_alerts_on_it(specialist, tmp_path):
    clip = footage.write(tmp_path / "a.mp4", footage.pan("china", 4))
    assert "building" in {one.event.label for one in mmvad.watch([clip], specialist) if one.kind == "alert"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"classes": "palase"}, "nearest are 'palace'"), ({"classifier": "./nowhere"}, "Cannot fetch")],
)
def test_a_classifier_that_cannot_run_leaves_no_video_clear(variant, clips, fields, cause):
    report = variant(policy=policy(**fields)).analyze(clips / "temple.mp4")
    assert report.verdict == "review" and report.unexamined and cause in report.stages["classes"].reason


def test_a_classifier_needs_its_classes():
    with pytest.raises(UsageError, match=r"line 2.*needs both"):
        mmvad.Policy.from_yaml("labels:\n  - name: nudity\n    classifier: some/model\n")
