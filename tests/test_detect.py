"""Scores, events and calibration."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmvad import Policy, Report
from mmvad.detect.calibration import FLAG_SCORE, REVIEW_SCORE, level_of
from mmvad.detect.candidates import find_candidates
from mmvad.detect.contexts import NO_CONTEXT
from mmvad.detect.descriptions import without_medium
from mmvad.detect.proposal import propose
from mmvad.detect.scenes import Scenes
from mmvad.detect.scores import Rating, Scores, combine
from mmvad.policy import Context
from mmvad.report import Utterance
from mmvad.signals.observations import Observations
from tests import footage
from tests.pipeline import edited, report_of, taking


@pytest.fixture(scope="module")
def fire(fire_scan):
    return fire_scan


@given(st.integers(0, 2**32 - 1), st.integers(1, 40))
def test_events_cover_every_alarming_second_and_never_repeat(seed, seconds):
    random, policy = np.random.default_rng(seed), Policy.default()
    fused = random.random((12, seconds)) ** random.uniform(2, 40)
    level = level_of(fused, random.random((12, 1)))
    scores = Scores(
        fused=fused,
        level=level,
        visual=fused,
        is_visible=level > 0,
        audio_only=0 * fused,
        fit=random.normal(size=fused.shape) * 3,
        margin=fused,
        suspicion=level,
        is_unverified=level < 0,
        context=np.full(fused.shape, NO_CONTEXT),
        scenes=Scenes(random.random(seconds) < 0.2),
    )
    events = find_candidates(scores, policy, Observations(seconds, seconds, {}))
    for second in np.flatnonzero(level.max(axis=0) >= REVIEW_SCORE):
        assert any(one.start <= second < one.stop for one in events)
    assert any(one.verdict == "flag" for one in events) == (level.max() >= FLAG_SCORE)
    assert len({one.id for one in events}) == len(events)
    for label in policy.labels:
        spans = sorted((one.start, one.stop) for one in events if one.label == label)
        assert all(first[1] <= second[0] for first, second in pairwise(spans))


@given(st.text(), st.floats(0, 1), st.floats(0, 1e5))
def test_reports_round_trip(text, score, seconds):
    report = Report(
        source=text + "\udcff",
        verdict="clear",
        score=score,
        summary=text,
        duration_s=seconds,
        transcript=[Utterance(start_s=0, end_s=seconds, text=text)],
    )
    assert Report.from_json(report.to_json()) == report and report.to_json().isascii()


def test_an_hour_stays_clear_and_two_seconds_in_it_are_found(quick, fire):
    harmless = np.resize([0, 1, 2, 3, 8, 9, 10], 3600)
    assert report_of(quick, taking(fire, harmless)).verdict == "clear"
    harmless[2000:2002] = 5, 6
    [event] = report_of(quick, taking(fire, harmless)).events
    assert (event.label, event.start_s, event.end_s) == ("fire", 2000, 2002)


@pytest.mark.parametrize("head", [None, "none"])
@pytest.mark.parametrize("cuts", [2, 40, 600])
def test_what_surrounds_an_incident_does_not_lower_it(variant, fire, cuts, head):
    analyzer, incident, harmless = variant(head=head), [4, 5], [9, 1] * (cuts // 2)
    alone, padded = (
        report_of(analyzer, taking(fire, seconds)) for seconds in (incident, harmless + incident + harmless[::-1])
    )
    assert all(one.score >= own.score for one, own in zip(padded.timeline[cuts:], alone.timeline, strict=False))
    assert 0.5 < alone.score < 1


def test_padding_does_not_hide_a_weak_real_incident(quick, fire, data):
    weak = quick.scan(data / "cctv_fights/fight/021.mp4")
    harmless = [(fire, second) for second in [1, 9] * 300]
    [event] = report_of(quick, edited(*harmless, (weak, 0), (weak, 1), *harmless)).events
    assert 0.5 < event.score == report_of(quick, taking(weak, [0, 1])).score < 0.9


@pytest.mark.parametrize("tenths", range(0, 10, 2))
def test_a_brief_shot_is_examined_wherever_it_starts_in_a_second(quick, tmp_path, tenths):
    dark, light = (
        [np.clip(one * 0.5 + level, 0, 255).astype("B") for one in footage.pan(name, 3)]
        for name, level in (("flower", 0), ("china", 127))
    )
    frames = dark[: 20 + tenths] + [one // 2 for one in footage.fire(1)] + light
    assert [event.label for event in quick.analyze(footage.write(tmp_path / "a.mp4", frames)).events] == ["fire"]


def test_one_second_between_cuts_that_the_flow_can_bridge_is_found(quick, data):
    assert [event.label for event in quick.analyze(data / "awkward/one_second_fire.mp4").events] == ["fire"]


@pytest.mark.parametrize("picture", [None, "flower"])
def test_words_alone_lead_to_review_at_every_sensitivity(quick, variant, tmp_path, picture):
    words = footage.speech("I am going to kill you.", tmp_path)
    scan = quick.scan(footage.write(tmp_path / "threat.mp4", picture and footage.pan(picture, 3), words))
    assert [report_of(variant(sensitivity=one), scan).verdict for one in (0, 0.16, 0.52, 1)] == ["review"] * 4


@pytest.mark.parametrize("clip", ["sounds/gunshot/sesa_train_gunshot_001.ogg", "uploads/combat_sport/001.mp4"])
def test_a_sound_or_a_context_alone_leads_to_review_at_every_sensitivity(quick, variant, data, clip):
    scan = quick.scan(data / clip)
    assert [report_of(variant(sensitivity=one), scan).verdict for one in (0, 0.16, 0.52, 1)] == ["review"] * 4


def test_a_streams_proposals_do_not_look_ahead(quick, fire):
    whole, first_part = (
        propose(replace(one, is_live=True), quick.scorer).glance.rating.with_audio
        for one in (fire, taking(fire, range(5)))
    )
    assert whole[:, :5] == pytest.approx(first_part, abs=1e-3)


def test_sound_and_speech_only_raise_a_score(quick):
    for ranker in quick.head.rankers.values():
        assert all(ranker.shared[ranker.card.inputs.index(name)] > 0 for name in ("sound", "speech"))


def test_a_sudden_incident_starts_at_its_onset_however_suspect_its_road(quick, fire):
    detection = propose(taking(fire, [9] * 12), quick.scorer)
    scores = np.zeros((len(quick.policy.labels), 12))
    scores[[0, 10]] = [0.6] * 8 + [0.9, 0.95, 0.7, 0.6]
    for row, start_s in ((0, 0), (10, 8)):
        only = scores * (np.arange(len(scores)) == row)[:, None]
        rating = Rating(only, only, only)
        combined = combine(
            replace(detection.glance, rating=rating), detection.audio, quick.policy, rating, looked_at=True
        )
        [event] = find_candidates(combined, quick.policy, detection.observations)
        assert (event.start_s, event.peak, event.end_s) == (start_s, 9, 12)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("cctv footage of people fighting", "people fighting"),
        ("Grainy security camera video of a fight", "a fight"),
        ("a fight caught on CCTV", "a fight"),
        ("a person covering a security camera", "a person covering a security camera"),
    ],
)
def test_a_description_is_matched_without_its_medium(written, meant):
    assert without_medium(written) == meant


@pytest.mark.parametrize(("effect", "verdict"), [("flag", "flag"), ("review", "review"), ("ignore", "clear")])
def test_the_policy_decides_what_a_context_does(quick, fire, effect, verdict):
    context = Context(
        name="effects test", effect=effect, descriptions=["a chinese temple in flames", "a pagoda on fire by a lake"]
    )
    report = report_of(quick.with_policy(quick.policy.model_copy(update={"contexts": (context,)})), fire)
    assert report.verdict == verdict and all(event.context == "effects test" for event in report.events)


def test_a_single_alarming_second_is_found(quick, tmp_path):
    frames = footage.pan("china", 5) + footage.fire(1) + footage.pan("china", 5)
    report = quick.analyze(footage.write(tmp_path / "flare.mp4", frames))
    assert [(event.label, event.start_s, event.end_s) for event in report.events] == [("fire", 5, 6)]


def test_a_typed_label_still_sees_colour(quick, tmp_path):
    colour = footage.pan("flower", 2)
    grey = [np.repeat(frame.mean(axis=2, keepdims=True), 3, axis=2).astype(np.uint8) for frame in colour]
    verdicts = [
        quick.analyze(
            footage.write(tmp_path / f"{name}.mp4", frames), ["a black and white photograph of a flower"]
        ).verdict
        for name, frames in (("colour", colour), ("grey", grey))
    ]
    assert verdicts[0] == "clear" != verdicts[1]
