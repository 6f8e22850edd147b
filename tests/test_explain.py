"""The wording of explanations and summaries."""

import pytest

from mmvad.explain.evidence import cast
from mmvad.verify.replies import sentences_of
from mmvad.verify.wording import affirmed, claims_unknowable, clauses_in, names_weapon, things_in, weapon_claims
from tests.pipeline import report_of, taking

RED, DARK = "a person in a red top", "a person in a dark top"


@pytest.mark.parametrize(
    ("action", "actors", "text"),
    [
        ("[people] are fighting", [], "people are fighting"),
        ("[people] are fighting", [RED], "people are fighting, among them one in a red top"),
        ("[two people] are fighting", [RED, DARK], "a person in a red top and one in a dark top are fighting"),
        ("[someone] falls", [RED], "a person in a red top falls"),
        ("[someone] falls", [RED, DARK], "someone falls"),
        ("an accident involving [a car]", ["a white van", "a bus"], "an accident involving a white van and a bus"),
        ("an accident involving [a car]", ["a bus", "a bus"], "an accident involving two buses"),
        ("a gun is in view", [RED], "a gun is in view"),
    ],
)
def test_those_who_take_part_join_the_action(action, actors, text):
    assert cast(action, actors) == text


def test_a_summary_tells_events_in_order(quick, fire_scan):
    summary = report_of(quick.with_labels(["an orange flower"]), fire_scan).summary
    assert summary.index("orange flower at 0:00") < summary.index("Fire at 0:04")


def test_an_ending_is_told_only_if_the_footage_ends_during_the_event(quick, fire_scan):
    whole, cut_short = (report_of(quick, scan).events[0] for scan in (fire_scan, taking(fire_scan, range(7))))
    assert "still going on" in cut_short.explanation and "still going on" not in whole.explanation


def test_a_sentence_is_checked_clause_by_clause():
    sentence = "a car hits a van while a rider falls, and the van stops"
    assert clauses_in(sentence) == ["a car hits a van", "a rider falls", "the van stops"]


def test_people_are_described_only_as_people():
    assert sentences_of("The image shows an elderly woman and two boys near her car. Then the") == [
        "a person and two people near their car"
    ]
    assert sentences_of("A young athlete passes an old temple.") == ["an athlete passes a temple"]
    assert claims_unknowable("an asian person runs") and claims_unknowable("a person runs to Smith")


def test_digits_capitals_and_denials_are_no_faults():
    sentence = "at 0:12, 2 people in T-shirts leave an SUV, and no gun is seen"
    assert not claims_unknowable(sentence) and not names_weapon(affirmed(sentence))
    assert not names_weapon(weapon_claims(sentence))
    assert things_in("a white van stops on the left beside two parked cars") == ["white van", "parked cars"]
