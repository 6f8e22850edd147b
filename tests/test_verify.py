"""What verifiers can do to events. The verifiers here are scripted; they read real frames of real candidates."""

from dataclasses import replace

import pytest

import mmvad
from mmvad.report import Evidence
from mmvad.verify.findings import Finding
from tests.pipeline import analysis_of, report_of


class Scripted:
    name, activity, model = "second_look", "verifying", "scripted"
    most = 9

    def __init__(self, *findings):
        self.findings, self.examined = findings, []

    def wants(self, candidate):
        return True

    def limit(self, detection):
        return self.most

    def examine(self, candidate, detection, frames):
        self.examined.append(candidate.label.name)
        return [{"time_s": one.time_s, "red": one.image[..., 0].mean()} for one in frames.read(candidate.start_s, 8, 2)]

    def decide(self, examined, detection):
        for candidate, rows in examined:
            yield from (Finding(candidate, reason=f"of {len(rows)} frames", **fields) for fields in self.findings)


@pytest.fixture
def verifying(variant):
    def make(*findings, **options):
        analyzer = variant(**options)
        analyzer.verifiers = [Scripted(*findings)]
        return analyzer

    return make


@pytest.fixture(scope="module")
def proposed(quick, fire_scan):
    return report_of(quick, fire_scan).events[0]


def scores(report):
    return [point.score for point in report.timeline]


def test_a_confirmed_event_keeps_its_id_and_says_why(verifying, fire_scan, proposed):
    seen = Evidence(kind="frame", text="flames", time_s=5)
    report = report_of(verifying({"outcome": "confirm", "score": 0.6, "evidence": (seen,)}), fire_scan)
    [event] = report.events
    [check] = event.checks
    assert (event.id, event.score, event.verdict, report.score) == (proposed.id, 0.6, "review", 0.6)
    assert (check.verifier, check.outcome, check.reason, check.score) == (
        "second_look", "confirm", "of 8 frames", proposed.score,
    )  # fmt: skip
    assert seen in event.evidence and report.models["second_look"] == "scripted"
    assert mmvad.Report.from_json(report.to_json()) == report


def test_a_rejected_event_leaves_the_verdict_and_the_timeline_but_not_the_report(verifying, fire_scan, proposed):
    report = report_of(verifying({"outcome": "reject"}), fire_scan)
    [rejected] = report.rejected
    assert (report.verdict, report.events) == ("clear", []) and max(scores(report)) == report.score < 0.5
    assert (rejected.id, rejected.label, rejected.checks[0].reason) == (proposed.id, "fire", "of 8 frames")


@pytest.mark.parametrize(("label", "told"), [("explosion", "explo|fireball|blast"), ("something odd", "something odd")])
def test_a_relabelled_event_is_explained_by_its_new_label(verifying, fire_scan, proposed, label, told):
    [event] = report_of(verifying({"outcome": "relabel", "label": label}), fire_scan).events
    assert (event.id, event.label, event.checks[0].label) == (proposed.id, label, "fire")
    assert any(word in event.explanation for word in told.split("|"))


def test_a_retimed_event_takes_its_timeline_and_key_frames_along(verifying, fire_scan, proposed):
    report = report_of(verifying({"outcome": "retime", "span": (6.25, 8.5)}), fire_scan)
    [event] = report.events
    assert (event.id, event.start_s, event.end_s, event.checks[0].start_s) == (proposed.id, 6.25, 8.5, 4)
    assert [second for second, score in enumerate(scores(report)) if score >= 0.5] == [6, 7, 8]
    assert all(frame.time_s >= 6 for frame in event.key_frames)


def test_an_added_event_stands_beside_the_one_that_led_to_it(verifying, fire_scan, proposed):
    report = report_of(verifying({"outcome": "add", "label": "explosion", "span": (3, 4), "score": 0.9}), fire_scan)
    added, fire = report.events
    assert fire == proposed and added.id != fire.id and scores(report)[3] == 0.9
    assert (added.label, added.start_s, added.verdict, added.checks[0].outcome) == ("explosion", 3, "flag", "add")


def test_a_verifier_that_fails_changes_nothing(verifying, fire_scan, proposed):
    report = report_of(verifying({"outcome": "reject"}, {"outcome": "retime", "span": (50, 60)}), fire_scan)
    assert report.events == [proposed] and report.stages["second_look"].status == "failed"


def test_what_a_verifier_saw_is_not_examined_twice_and_serves_without_the_footage(verifying, fire_scan):
    analyzer = verifying({"outcome": "confirm", "score": 0.6})
    stored = replace(fire_scan, observations=analysis_of(analyzer, fire_scan).detection.observations)
    assert report_of(analyzer, replace(stored, frames=None)).score == 0.6
    report_of(analyzer.with_labels(["an orange flower"]), stored)
    assert analyzer.verifiers[0].examined == ["fire", "an orange flower"]
    analyzer.verifiers[0].model = "another"
    report_of(analyzer, stored)
    assert analyzer.verifiers[0].examined[2:] == ["fire"]


def test_another_model_that_fails_part_of_the_way_erases_no_stored_rows(verifying, fire_scan):
    analyzer = verifying({"outcome": "confirm", "score": 0.6}).with_labels(["an orange flower"])
    stored = replace(fire_scan, observations=analysis_of(analyzer, fire_scan).detection.observations)
    [verifier] = analyzer.verifiers
    verifier.model, verifier.examine = "another", lambda *_, replies=iter([[{"red": 0}]]): next(replies)  # noqa: B008
    report = report_of(analyzer, stored)
    assert [event.score for event in report.events] == [0.6, 0.6] and report.stages["second_look"].status == "failed"


def test_a_verifier_examines_the_strongest_that_it_can_afford_and_the_rest_stand(verifying, fire_scan):
    analyzer = verifying({"outcome": "reject"}).with_labels(["an orange flower"])
    analyzer.verifiers[0].most = 1
    report = report_of(analyzer, fire_scan)
    assert [[one.label for one in some] for some in (report.rejected, report.events)] == [
        ["fire"],
        ["an orange flower"],
    ]
    assert report.notices == ["Stage second_look ran: on 1 of 2 events."]


def test_a_library_keeps_a_rejection_through_rescoring_and_search(verifying, clips, tmp_path):
    library = mmvad.Library(tmp_path / "library")
    library.analyzer = verifying({"outcome": "reject"})
    library.add(clips / "fire.mp4")
    assert library.rescore(library.analyzer.policy.model_copy(update={"sensitivity": 0.6})) == 1
    report = library.report(clips / "fire.mp4")
    assert (report.verdict, len(report.rejected), library.search("fire")) == ("clear", 1, [])
    assert library.analyzer.verifiers[0].examined == ["fire"]


def test_an_event_keeps_its_id_from_step_to_step_and_from_run_to_run(analyzer, clips, proposed):
    assert [report.events[0].id for report in analyzer.analyze_in_steps(clips / "fire.mp4")] == [proposed.id] * 2


def test_an_event_takes_over_the_id_that_it_had_before_it_moved(quick, fire_scan, proposed):
    earlier = [proposed.model_copy(update={"id": "old", "start_s": 2, "end_s": 5})]
    [analysis] = quick.with_labels(["an orange flower"]).run(fire_scan, earlier=earlier)
    assert [event.id == "old" for event in analysis.report.events] == [False, True]
