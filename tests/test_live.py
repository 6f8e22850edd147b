import http.server
import json
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest

import mmvad
from mmvad.media.streams import without_secrets
from mmvad.report import retimed
from mmvad.scan import Scanner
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


def test_a_slow_machine_samples_less_and_says_so(quick, tmp_path, monkeypatch):
    embed = Scanner._embed
    monkeypatch.setattr(Scanner, "_embed", lambda *arguments: (time.sleep(1.4), embed(*arguments))[1])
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


def test_times_in_a_text_move_but_not_in_quotations():
    assert (
        retimed('At 0:03 someone says "meet at 9:30". It rises at 0:59.', 61)
        == 'At 1:04 someone says "meet at 9:30". It rises at 2:00.'
    )
