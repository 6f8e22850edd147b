import os
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from hypothesis import settings

import mmvad
from mmvad.models.graphs import Graph
from tests import footage

# Each worker keeps to one core, so that neither holds up the other's live streams.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"

SHARED_MODELS = {
    "vision": "vision_model", "large_vision": "verify_model", "video": "video_model", "sound": "sound_model",
    "sentences": "sentence_model", "vqa": "vqa_model", "detector": "detector", "entailment": "meaning_model",
}  # fmt: skip

settings.register_profile("seeded", derandomize=True, max_examples=150, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def graphs_run_once_on_each_input(pytestconfig):
    """Many tests show the models the same frames. Their outputs stay in pytest's cache until `--cache-clear`."""
    compute, memory = Graph.__call__, joblib.Memory(pytestconfig.cache.mkdir("graphs"), verbose=0)

    @memory.cache(ignore=["graph"])
    def output(graph, path, written, inputs):
        return compute(graph, *inputs)

    def call(graph, *inputs):
        return output(graph, str(graph.path), graph.path.stat().st_mtime_ns, inputs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Graph, "__call__", call)
        yield


@pytest.fixture(scope="session")
def analyzer():
    """The real default models, fetched and converted here, where no test's time limit runs."""
    analyzer = mmvad.Analyzer()
    analyzer.prepare()
    return analyzer


@pytest.fixture(scope="session")
def variant(analyzer):
    """Makes analyzers with other options that share the loaded encoders."""

    def make(**options):
        other = mmvad.Analyzer(**{"explain": False, **options})
        for name, option in SHARED_MODELS.items():
            if option not in options and "int8" not in options:
                setattr(other.models, name, getattr(analyzer.models, name))
        return other

    return make


@pytest.fixture(scope="session")
def quick(variant):
    return variant()


@pytest.fixture
def loaded_models(analyzer, monkeypatch):
    """Each new analyzer would otherwise load the same models again."""
    new_models = mmvad.analyzer.Models
    monkeypatch.setattr(
        "mmvad.analyzer.Models", lambda options: new_models(options) if options.captioner_url else analyzer.models
    )


@pytest.fixture(scope="session")
def staged(analyzer):
    """Looks for people in a fire, so that generated footage goes through every step of explaining."""
    fire = analyzer.policy.label_called("fire").model_copy(update={"involves": ("people",)})
    return analyzer.with_policy(analyzer.policy.model_copy(update={"labels": (fire,)}))


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """`fire.mp4` burns from 4 s to 8 s of its 11; `flower.mp4` and `temple.mp4` are harmless."""
    folder = tmp_path_factory.mktemp("clips")
    footage.write(
        folder / "fire.mp4", footage.pan("flower", 4) + footage.fire(4) + footage.pan("china", 3), movflags="faststart"
    )
    footage.write(folder / "flower.mp4", footage.pan("flower", 4, seed=1), footage.music(4))
    footage.write(folder / "temple.mp4", footage.pan("china", 6, seed=2))
    return folder


@pytest.fixture(scope="session")
def original(tmp_path_factory, clips):
    folder = tmp_path_factory.mktemp("library")
    words = footage.speech("The purple elephant is in the kitchen.", folder)
    footage.write(folder / "words.wav", None, np.r_[footage.silence(2), words])
    mmvad.Library(folder / "all.mmvad", explain=False).add([clips, folder / "words.wav"])
    return folder


@pytest.fixture
def library(original, tmp_path, quick):
    shutil.copytree(original / "all.mmvad", tmp_path / "all.mmvad")
    library = mmvad.Library(tmp_path / "all.mmvad")
    library.analyzer = quick
    return library


@pytest.fixture(scope="session")
def fire_scan(quick, clips):
    return quick.scan(clips / "fire.mp4")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("MMVAD_DATA"):
        pytest.skip("set MMVAD_DATA to the development data to run this")
    return Path(os.environ["MMVAD_DATA"])


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, **more):
        command = [sys.executable, "-m", "mmvad", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **more)

    return run
