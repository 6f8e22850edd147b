"""Observations by signal: storing them, adding one, and heads that outlive a change of cues."""

from dataclasses import replace

import numpy as np
import pytest

import mmvad
from mmvad.signals.extractor import Extractor
from mmvad.signals.observations import Observations
from mmvad.signals.picture import PictureExtractor
from mmvad.signals.speech import SpeechExtractor
from tests import footage
from tests.pipeline import report_of


class Brightness(Extractor):
    name, model = "brightness", "mean"

    def add(self, items):
        for picture in items:
            self.record(picture.second, level=picture.image.mean())


def test_observations_round_trip_and_cannot_be_changed(quick, tmp_path):
    words = footage.speech("Thank you very much for watching this video.", tmp_path)
    clip = footage.write(tmp_path / "a.ts", footage.fire(3), words)
    before = quick.scan(clip).observations
    after = Observations.from_bytes(before.to_bytes())
    assert after.header() == before.header() and after.seek_points
    assert list(after.signals) == ["picture", "screen_text", "subtitles", "motion", "signature", "sound", "speech"]
    for name, signal in before.signals.items():
        assert after[name].model == signal.model and (len(signal) or name in ("screen_text", "subtitles"))
        np.testing.assert_equal(dict(after[name].columns), dict(signal.columns))
    with pytest.raises(ValueError, match="read-only"):
        before["picture"]["whole"][0] = 0


def test_a_library_computes_only_the_signal_that_a_video_lacks(variant, quick, tmp_path, monkeypatch):
    clip = footage.write(tmp_path / "a.mp4", footage.pan("china", 3), footage.speech("I will kill you.", tmp_path))
    library = mmvad.Library(tmp_path / "library")

    def index(analyzer):
        library.analyzer = analyzer
        [added] = library.add(clip)
        assert not added.failed_stages
        return added.outcome, added.verdict

    assert index(variant(speech=False)) == ("analysed", "clear")
    with monkeypatch.context() as patch:
        patch.setattr(PictureExtractor, "add", None)
        assert [index(quick), index(quick)] == [("analysed", "review"), ("known", "review")]
    monkeypatch.setattr(SpeechExtractor, "add", None)
    assert index(variant(speech=False, thorough=True)) == ("analysed", "review")
    assert index(quick) == ("known", "review")

    extractors = mmvad.Analyzer.extractors
    monkeypatch.setattr(PictureExtractor, "add", None)
    monkeypatch.setattr(mmvad.Analyzer, "extractors", lambda *some, **more: [*extractors(*some, **more), Brightness()])
    assert index(quick) == ("analysed", "review")
    assert len(library.observations(clip)["brightness"]) == 3 and library.thumbnail(1, 0)


def test_a_head_finds_its_inputs_by_name(variant, quick, fire_scan, tmp_path):
    proposer = quick.head.rankers["proposer"]
    weights = dict(zip(proposer.card.inputs, proposer.shared, strict=True))

    def report_with(inputs):
        shared = np.array([weights.get(name, 1) for name in inputs], np.float32)
        stored = replace(proposer, card=proposer.card.model_copy(update={"inputs": tuple(inputs)}), shared=shared)
        head = replace(quick.head, rankers=quick.head.rankers | {"proposer": stored})
        (tmp_path / "head.safetensors").write_bytes(head.to_bytes())
        return report_of(variant(head=tmp_path / "head.safetensors"), fire_scan)

    shuffled = report_with(["a retired cue", *reversed(weights)])
    assert shuffled.timeline == report_of(quick, fire_scan).timeline
    assert "a retired cue" in shuffled.stages["scoring"].reason
    older = report_with([name for name in weights if not name.startswith("crop")])
    assert [event.label for event in older.events] == ["fire"] and older.timeline != shuffled.timeline
