"""The accuracy gate, on real clips in MMVAD_DATA. The shipped head saw them, so it measures nothing."""

import csv

import pytest

from benchmarks.data import examples
from tests import footage


@pytest.mark.parametrize(
    ("name", "step", "least_found", "most_raised"),
    [("cctv_fights", 12, 0.9, 0.4), ("traffic", 3, 0.7, 0.35), ("wild", 7, 0.75, 0.15)],
)
def test_most_incidents_and_few_harmless_clips_are_raised(variant, data, name, step, least_found, most_raised):
    analyzer, raised = variant(speech=False), {True: [], False: []}
    short = [
        one for one in examples(data, name) if not one.is_context(analyzer.policy) and footage.length_s(one.path) < 11
    ]
    for example in short[::step]:
        raised[bool(example.labels)].append(bool(next(analyzer.analyze_in_steps(example.path)).events))
    found, false_alarms = (sum(raised[side]) / len(raised[side]) for side in (True, False))
    assert found >= least_found and false_alarms <= most_raised


@pytest.mark.parametrize(
    ("clip", "verdict", "label"),
    [
        ("uploads/fight/002.mp4", "flag", "fight"),
        ("uploads/fire/009.mp4", "flag", "fire"),
        ("uploads/crash/004.mp4", "flag", "crash"),
        ("uploads/combat_sport/001.mp4", "review", "fight"),
        ("sounds/gunshot/sesa_train_gunshot_001.ogg", "review", "shooting"),
        ("awkward/inset_fire.mp4", "flag", "fire"),
        ("awkward/grid_fight.mp4", "flag", "fight"),
    ],
)
def test_real_incidents(quick, data, clip, verdict, label):
    report = quick.analyze(data / clip)
    assert (report.verdict, max(report.events, key=lambda event: event.score).label) == (verdict, label)


def test_a_moth_on_the_lens_is_rejected(quick, data):
    report = quick.analyze(data / "awkward/moth.mp4")
    assert (report.verdict, [one.checks[0].outcome for one in report.rejected]) == ("clear", ["reject"])
    assert max(point.score for point in report.timeline) < 0.5


def test_customers_in_a_shop_are_not_fighting(quick, data):
    labels = {event.label for event in quick.analyze(data / "shoplifting/normal/001.mp4").events}
    assert labels.isdisjoint({"fight", "robbery", "arrest"})


def test_a_road_is_no_crash_before_the_crash(quick, data):
    [event] = quick.analyze(data / "wild/crash/007.mp4").events
    assert event.label == "crash" and 5 <= event.start_s <= event.peak_s <= 9


def test_those_who_fight_are_boxed(quick, data):
    [event] = quick.analyze(data / "cctv_fights/fight/072.mp4").events
    assert {one.text for one in event.evidence if one.role == "participant"} == {"person"}
    assert any(frame.region[0] > 0.55 and frame.region[2] < 0.85 for frame in event.key_frames)


@pytest.mark.parametrize(
    ("clip", "phases", "told"),
    [
        ("uploads/fall/003.mp4", ["before", "peak", "end"], ["a person in a blue top falls", "they are on the ground"]),
        ("traffic/crash/016.mp4", ["peak", "end"], ["two white cars"]),
    ],
)
def test_the_story_says_who_takes_part_and_how_it_ends(analyzer, data, clip, phases, told):
    [event] = analyzer.analyze(data / clip).events
    assert all(words in event.explanation for words in told), event.explanation
    assert [frame.phase for frame in event.key_frames] == phases


def test_no_bystander_is_described_as_the_thief(analyzer, data):
    thefts = [one for one in analyzer.analyze(data / "wild/theft/001.mp4").events if one.label == "theft"]
    assert thefts and not any(item.role == "actor" for one in thefts for item in one.evidence)


def test_a_weapon_is_named_whichever_way_it_is_asked_for(analyzer, data):
    scan = analyzer.scan(data / "uploads/weapon/004.mp4")
    gun, every, knife, real = (
        analyzer.ask_about(scan, one)
        for one in ("Is there a gun?", "What weapons are visible?", "Is there a knife?", "Is the gun real?")
    )
    assert gun.text.startswith("Yes, a handgun") and every.text.startswith("A handgun")
    assert knife.text.startswith("No sign") and not real.answered


def test_every_real_format_is_read_whole(quick, data):
    for row in csv.DictReader((data / "formats" / "index.csv").read_text().splitlines()):
        report = quick.analyze(data / "formats" / row["path"])
        assert not report.events and not report.error, report.summary + row["path"]
        assert bool(report.unexamined) == (row["path"] == "multi_track_subs.mp4"), report.summary + row["path"]
