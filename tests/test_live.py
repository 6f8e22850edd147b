import http.server
import json
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import mmvad
from mmvad.explain.sentences import shifted
from mmvad.live.camera import Camera
from mmvad.live.incidents import Incidents
from mmvad.media.streams import without_secrets
from mmvad.report import Evidence
from mmvad.signals.picture import PictureExtractor
from tests import footage
from tests.loopback import serving
from tests.streaming import hls_stream_of, stream_of


def test_one_alert_then_its_explanation_with_webhook_and_clip(quick, clips, tmp_path):
    posted = []

    class Hook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

    library = mmvad.Library(tmp_path / "library")
    library.analyzer = quick
    with serving(Hook) as address:
        news = list(mmvad.watch(clips / "fire.mp4", webhook=f"http://{address}/", library=library))
    alert, explanation = (one for one in news if one.kind != "status")
    assert (alert.kind, alert.event.label, explanation.kind, explanation.id) == (
        "alert",
        "fire",
        "explanation",
        alert.id,
    )
    assert alert.start_s == 4 and "fire" in explanation.event.explanation
    assert [one["kind"] for one in posted] == [one.kind for one in news]
    assert Path(explanation.clip).is_file() and library.search("fire")[0].source == explanation.clip
    assert quick.analyze(explanation.clip).events[0].label == "fire"


def told(alerts, kind):
    return [(one.event.label, one.event.verdict) for one in alerts if one.kind == kind]


def test_a_new_kind_of_incident_gets_its_own_alert_and_clip(quick, tmp_path):
    library = mmvad.Library(tmp_path / "library")
    library.analyzer = quick
    clip = footage.write(tmp_path / "a.mp4", footage.pan("flower", 3) + footage.fire(3))
    alerts = list(mmvad.watch(clip, labels=["an orange flower"], library=library))
    explanations = {one.id: one for one in alerts if one.kind == "explanation"}
    assert list(dict(told(alerts, "alert"))) == ["an orange flower", "fire"]
    for alert in (one for one in alerts if one.kind == "alert"):
        explanation = explanations[alert.id]
        assert (explanation.event.id, explanation.event.label) == (alert.event.id, alert.event.label)
        assert alert.event.label in [event.label for event in library.report(explanation.clip).events]


def test_a_fire_just_after_a_fight_is_alerted(quick, data):
    alerts = list(mmvad.watch(data / "awkward/fight_then_fire.mp4", quick))
    assert list(dict(told(alerts, "alert"))) == list(dict(told(alerts, "explanation"))) == ["fight", "fire"]


def event(label, verdict, start_s, end_s):
    return mmvad.Event(start_s=start_s, end_s=end_s, label=label, score=0.7, verdict=verdict, severity="high")


def test_only_a_new_label_or_a_rise_to_flag_is_news():
    incidents = Incidents()

    def news(second, *events):
        return [(one.label, one.verdict) for _, one in incidents.news(list(events), second)]

    assert news(1, event("fight", "review", 0, 2)) == [("fight", "review")]
    assert news(6, event("fight", "review", 0, 2), event("fight", "review", 6, 7)) == []
    [first] = incidents.due(6, interrupted=False)
    assert news(20, event("fight", "flag", 6, 21)) == [("fight", "flag")]
    assert news(20, event("fight", "review", 0, 2), event("fight", "flag", 6, 21)) == []
    assert news(21, event("fight", "review", 6, 22), event("fire", "flag", 21, 22)) == [("fire", "flag")]
    assert news(25, event("fight", "flag", 6, 26), event("fire", "flag", 21, 26)) == []
    assert incidents.due(25, interrupted=False) == []
    [risen] = incidents.due(26, interrupted=False)
    assert (risen.news_s, risen.event.id) == (20, first.event.id) and risen.unexplained != first.unexplained
    assert news(40, event("fight", "review", 40, 41)) == [("fight", "review")]


def test_a_rise_to_flag_is_alerted_with_its_clip(quick, tmp_path):
    """A fire is first spoken of, then seen."""
    library = mmvad.Library(tmp_path / "library")
    library.analyzer = quick
    words = footage.speech("The house is on fire, get out.", tmp_path)
    sound = np.r_[footage.silence(2.5), words, footage.silence(8)]
    clip = footage.write(tmp_path / "a.mp4", footage.pan("flower", 10) + footage.fire(3), sound)
    alerts = list(mmvad.watch(clip, library=library))
    assert told(alerts, "alert") == [("fire", "review"), ("fire", "flag")]
    raised, explained = ({one.id: one for one in alerts if one.kind == kind} for kind in ("alert", "explanation"))
    assert raised.keys() == explained.keys() and library.report(explained.popitem()[1].clip).verdict == "flag"


def test_an_event_moves_to_the_streams_clock_but_its_quotations_do_not():
    said = Evidence(kind="speech", role="speech", text="Meet me at 9:30.", time_s=3)
    moved = shifted(event("fight", "review", 3, 5).model_copy(update={"evidence": [said]}), 3600)
    assert (moved.start_s, moved.explanation) == (3603, 'At 1:00:03 someone says "Meet me at 9:30."')


def test_a_dropped_stream_is_reopened_and_the_gap_reported(quick, tmp_path):
    calm, burning = (
        footage.write(tmp_path / "a.mp4", footage.pan("flower", 3)),
        footage.write(tmp_path / "b.mp4", footage.fire(4)),
    )
    news = []
    with stream_of(calm, burning) as url, closing(mmvad.watch(url, quick)) as alerts:
        for alert in alerts:
            news.append(alert)
            if alert.kind == "explanation" or len(news) > 12:
                break
    kinds = [one.kind for one in news]
    assert kinds[0] == "gap" and kinds.count("alert") == 1 and kinds[-1] == "explanation"
    assert "hunter2" not in "".join(one.to_json() for one in news)


def test_a_live_playlist(quick, tmp_path):
    clip = footage.write(tmp_path / "a.mp4", footage.pan("flower", 4) + footage.fire(5))
    with hls_stream_of(clip, tmp_path) as url, closing(mmvad.watch(url, quick)) as alerts:
        assert next(one for one in islice(alerts, 6) if one.kind == "alert").event.label == "fire"


def test_no_look_holds_up_another_camera_that_is_behind(quick, clips, monkeypatch):
    monkeypatch.setattr(Camera, "is_behind", True)
    # The camera that ends last is then alone, and may still verify.
    first, _, *_ = (one.event for one in mmvad.watch([clips / "fire.mp4"] * 2, quick) if one.kind == "alert")
    assert (first.label, first.verdict, first.checks[0].outcome) == ("fire", "review", "unverified")


def test_a_slow_machine_samples_less_and_says_so(quick, tmp_path, monkeypatch):
    embed = PictureExtractor._embed
    monkeypatch.setattr(PictureExtractor, "_embed", lambda *arguments: (time.sleep(1.4), embed(*arguments))[1])
    kinds = [one.kind for one in mmvad.watch(footage.write(tmp_path / "a.mp4", footage.fire(8)), quick)]
    assert "status" in kinds and kinds.count("alert") == 1


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://admin:p@ss/word@camera.example:554/main", "rtsp://camera.example:554/main"),
        ("https://camera.example/live.m3u8?token=abc", "https://camera.example/live.m3u8"),
        ("rtsp://camera.example/user=admin_password=abc_channel=1", "rtsp://camera.example"),
        ("rtmp://camera.example/live/streamkey", "rtmp://camera.example/live"),
    ],
)
def test_secrets_are_not_shown(source, shown):
    assert without_secrets(source) == shown
