"""The second look, with the real models."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import mmvad
from mmvad import tuning
from mmvad.detect.proposal import propose
from mmvad.verify import second_look
from mmvad.verify.planning import plan_looks, suspicion_of
from tests import footage
from tests.pipeline import analysis_of, report_of, taking


@pytest.fixture
def looks(monkeypatch):
    """The seconds that are looked at."""
    seconds, take = [], second_look.take_look
    monkeypatch.setattr(second_look, "take_look", lambda second, *more: seconds.append(second) or take(second, *more))
    return seconds


@pytest.fixture(scope="module")
def verified(quick, fire_scan):
    return analysis_of(quick, fire_scan)


def outcomes(report):
    return [(event.label, event.verdict, event.checks[0].outcome) for event in report.events]


def test_an_event_is_flagged_only_once_it_has_had_a_look(quick, fire_scan, verified):
    report = verified.report
    [event] = report.events
    assert outcomes(report) == [("fire", "flag", "confirm")] and event.start_s <= event.peak_s < event.end_s
    assert "siglip2-large" in report.models["verify"] and mmvad.Report.from_json(report.to_json()) == report
    unseen = report_of(quick, replace(fire_scan, frames=None))
    assert outcomes(unseen) == [("fire", "review", "unverified")] and unseen.awaits_verification


def test_a_harmless_clip_loads_no_verifying_model(variant, clips):
    report = variant(verify_model="/nonexistent", video_model="/nonexistent").analyze(clips / "temple.mp4")
    assert (report.verdict, report.stages["verify"].status) == ("clear", "skipped")


@pytest.mark.parametrize("option", ["verify_model", "video_model"])
def test_what_cannot_be_verified_goes_to_review(variant, fire_scan, option):
    report = report_of(variant(**{option: "/nonexistent"}), fire_scan)
    assert outcomes(report) == [("fire", "review", "unverified")] and "/nonexistent" in report.notices[0]


def test_no_look_is_taken_twice_and_stored_ones_serve_without_the_footage(quick, fire_scan, verified, looks):
    stored = replace(fire_scan, observations=verified.detection.observations)
    assert report_of(quick, replace(stored, frames=None)).timeline == verified.report.timeline
    report = report_of(quick.with_labels(["an orange flower"]), stored)
    assert outcomes(report)[0][:2] == ("an orange flower", "flag") and looks and max(looks) < 4


def test_scores_do_not_depend_on_which_other_looks_are_stored(quick, fire_scan, verified):
    more = analysis_of(quick.with_labels(["a temple", "an orange flower"]), fire_scan).detection.observations
    assert len(more["looks"]) > len(verified.detection.observations["looks"])
    assert report_of(quick, replace(fire_scan, observations=more)).timeline == verified.report.timeline


def test_looks_are_capped_strongest_first_and_the_rest_go_to_review(quick, tmp_path, monkeypatch, looks):
    frames = [one // 3 for one in footage.fire(1)] + footage.pan("flower", 10) + footage.fire(1, seed=1)
    scan = quick.scan(footage.write(tmp_path / "a.mp4", frames))
    monkeypatch.setattr(tuning, "LOOKS_PER_MINUTE", 1)
    report, suspicion = report_of(quick, scan), suspicion_of(propose(scan, quick.scorer))
    assert looks == [suspicion.argmax()]
    assert sorted(outcomes(report)) == [("fire", "flag", "confirm"), ("fire", "review", "unverified")]


def test_a_long_incident_leaves_looks_for_a_weaker_one(quick, fire_scan):
    detection = propose(taking(fire_scan, [4, 5, 6, 7] * 60 + [9] * 20 + [5] + [9] * 20), quick.scorer)
    observations = detection.observations
    suspicion = suspicion_of(detection) * np.where(np.arange(observations.seconds) == 260, 0.3, 1)
    planned = plan_looks(detection, suspicion)
    assert 260 in planned and len(planned) <= observations.seconds / 60 * tuning.LOOKS_PER_MINUTE + 1


def test_a_stream_looks_at_each_second_once(quick, clips, looks):
    alerts = [one for one in mmvad.watch(clips / "fire.mp4", quick) if one.kind == "alert"]
    assert [(one.event.verdict, one.event.checks[0].outcome) for one in alerts] == [("flag", "confirm")]
    assert 1 <= len(looks) <= 4


@pytest.fixture
def library(quick, clips, tmp_path):
    library = mmvad.Library(tmp_path / "library")
    library.analyzer = quick
    shutil.copytree(clips, tmp_path / "clips")
    library.add(tmp_path / "clips")
    return library


def test_a_preview_says_what_it_has_yet_to_verify_and_saving_agrees_with_a_fresh_analysis(library, quick, looks):
    policy = quick.policy.with_labels(["an orange flower"])
    assert [after.awaits_verification for _, after in library.preview(policy)] == [True, True] and not looks
    library.rescore(policy)
    taken = len(looks)
    library.rescore(policy.model_copy(update={"sensitivity": 0.49}))
    library.rescore(policy)
    assert len(looks) == taken > 0
    for video in library.videos():
        stored, fresh = library.report(video.id), quick.with_policy(policy).analyze(video.source)
        assert outcomes(stored) == outcomes(fresh) and stored.score == pytest.approx(fresh.score, abs=0.05)


def test_rescoring_never_looks_at_another_video_that_took_the_files_place(library, quick, tmp_path):
    shutil.copy(tmp_path / "clips/temple.mp4", tmp_path / "clips/flower.mp4")
    library.rescore(quick.policy.with_labels(["an orange flower"]))
    assert outcomes(library.report(tmp_path / "clips/flower.mp4")) == [("an orange flower", "flag", "confirm")]


def test_a_verifier_that_is_missing_takes_no_flag_from_a_library(library, variant, tmp_path):
    library.analyzer = variant(verify_model="/nonexistent")
    library.rescore()
    assert library.report(tmp_path / "clips/fire.mp4").verdict == "flag"


def test_an_event_keeps_its_id_from_step_to_step_and_from_run_to_run(staged, clips, verified):
    ids = [report.events[0].id for report in staged.analyze_in_steps(clips / "fire.mp4")]
    assert ids == [verified.report.events[0].id] * 2


def test_an_event_takes_over_the_id_that_it_had_before_it_moved(quick, fire_scan, verified):
    earlier = [verified.report.events[0].model_copy(update={"id": "old", "start_s": 2, "end_s": 5})]
    [analysis] = quick.with_labels(["an orange flower"]).run(fire_scan, earlier=earlier)
    assert [event.id == "old" for event in analysis.report.events] == [False, True]


def test_what_no_label_fits_is_not_given_the_likeliest(quick, variant, clips, tmp_path):
    """This head raises everything, so only the descriptions can tell whether a label fits."""
    rankers = {
        stage: replace(one, shared=0 * one.shared, direction=0 * one.direction, bias=0 * one.bias + 3)
        for stage, one in quick.head.rankers.items()
    }
    (tmp_path / "head").write_bytes(replace(quick.head, rankers=rankers).to_bytes())
    policy = quick.policy.model_copy(update={"labels": (quick.policy.label_called("fire"),)})
    analyzer = variant(head=tmp_path / "head", policy=policy)
    [event] = analyzer.analyze(clips / "temple.mp4").events
    assert (event.label, event.verdict) == ("unusual", "review") and "no label fits it well" in event.explanation
    assert [one.label for one in analyzer.analyze(clips / "fire.mp4").events] == ["fire"]


def test_the_vqa_model_checks_a_typed_label_once_and_is_not_needed_for_it(quick, fire_scan, monkeypatch):
    analyzer = quick.with_labels(["a tree", "an orange flower"])

    def typed(scan):
        analysis = analysis_of(analyzer, scan)
        return analysis, max(one.score for one in analysis.report.events if one.label == "an orange flower")

    first, score = typed(fire_scan)
    assert "an orange flower" in first.detection.observations["answers"]["label"]
    monkeypatch.setattr("mmvad.models.vqa.VqaModel.encode", lambda *_: 1 / 0)
    assert typed(replace(fire_scan, observations=first.detection.observations))[1] == score
    unasked, own_score = typed(fire_scan)
    assert unasked.report.stages["answers"].status == "failed" and own_score != score
