"""The fast path against its reference, other models, and fetching."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mmvad import Policy
from mmvad.models import cache, hub
from mmvad.models.loaded import Models
from mmvad.models.vision import VisionEncoder
from mmvad.options import Options
from mmvad.policy.sounds import BUILT_IN
from tests import footage
from tests.pipeline import analysis_of


def test_every_default_model_is_pinned_to_the_weights_that_the_shipped_heads_know(quick):
    defaults = {value for value in vars(Options()).values() if isinstance(value, str) and "/" in value}
    assert defaults == set(hub.REVISIONS)
    assert quick.models.vision.checkpoint.folder.name == hub.REVISIONS[quick.options.vision_model]
    assert all(quick.scorer.trained(stage) is ranker for stage, ranker in quick.head.rankers.items())
    assert list(quick.models.sound.name_sounds(np.ones((1, 256), np.float32), BUILT_IN)) == list(BUILT_IN)


def test_the_models_with_inputs_of_any_length_convert_from_an_empty_cache(analyzer, tmp_path, monkeypatch):
    expected = analyzer.models.sentences.embed(["a few more words than the example has"])
    monkeypatch.setenv("MMVAD_CACHE", str(tmp_path))
    fresh = Models(Options())
    assert fresh.sentences.embed(["a few more words than the example has"]) == pytest.approx(expected, abs=0.02)
    assert fresh.sound.identity == analyzer.models.sound.identity


def test_int8_agrees_with_float(analyzer):
    fast, reference = analyzer.models.vision, VisionEncoder(analyzer.options.vision_model, "cpu", int8=False)
    images, texts = (
        [footage.photo("china"), footage.photo("flower"), footage.fire(1)[0]],
        ["Two people ARGUING", "a dog"],
    )
    assert (fast.embed_images(images) * reference.embed_images(images)).sum(axis=1).min() > 0.98
    assert (fast.embed_texts(texts) * reference.embed_texts(texts)).sum(axis=1).min() > 0.99
    assert reference.embed_texts(texts)[1] == pytest.approx(reference.embed_texts(["A DOG"])[0], abs=1e-4)


def test_an_open_clip_model_scores_zero_shot(variant, clips, tmp_path):
    """A tiny untrained model: the wiring alone."""
    import open_clip
    from safetensors.torch import save_file

    config = {
        "embed_dim": 32,
        "vision_cfg": {"image_size": 64, "layers": 1, "width": 64, "patch_size": 32},
        "text_cfg": {"context_length": 32, "vocab_size": 49408, "width": 32, "heads": 2, "layers": 1},
    }
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    assert "Cannot load" in variant(vision_model=str(tmp_path)).analyze(clips / "temple.mp4").error
    save_file(open_clip.CLIP(**config).state_dict(), tmp_path / "open_clip_model.safetensors")
    report = variant(vision_model=str(tmp_path)).analyze(clips / "temple.mp4")
    assert report.error is None and len(report.timeline) == 6
    assert report.models["head"] == "zero-shot" and "not this encoder" in report.stages["scoring"].reason


def test_clap_names_any_sound_in_the_policy(variant, analyzer, clips, tmp_path):
    """A tiny untrained CLAP: the wiring alone."""
    import transformers

    tokenizer = transformers.RobertaTokenizer(
        vocab={
            token: at
            for at, token in enumerate(["<s>", "<pad>", "</s>", "<unk>", "<mask>", *"abcdefghijklmnopqrstuvwxyz"])
        },
        merges=[],
    )
    config = transformers.ClapConfig(
        text_config={
            "vocab_size": 40,
            "hidden_size": 16,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "intermediate_size": 16,
        },
        audio_config={
            "patch_embeds_hidden_size": 8,
            "hidden_size": 64,
            "depths": [1, 1, 1, 1],
            "num_attention_heads": [1, 1, 1, 1],
        },
        projection_dim=16,
    )
    transformers.ClapModel(config).save_pretrained(tmp_path)
    transformers.ClapProcessor(transformers.ClapFeatureExtractor(truncation="rand_trunc"), tokenizer).save_pretrained(
        tmp_path
    )
    policy = Policy.from_yaml("labels: [{name: kitchen, sounds: [frying, screams]}]")
    clap = variant(sound_model=str(tmp_path), speech=False, policy=policy)
    sounds = analysis_of(clap, clap.scan(clips / "flower.mp4")).detection.audio.sounds
    assert list(sounds) == ["frying", "scream"]
    assert sounds["scream"].shape == (4,) and ((sounds["scream"] > 0) & (sounds["scream"] < 1)).all()


def test_a_conversion_is_built_once_and_never_left_half_done(tmp_path, monkeypatch):
    monkeypatch.setenv("MMVAD_CACHE", str(tmp_path))
    builds = []
    with pytest.raises(ZeroDivisionError):
        cache.built_once("model", [1], lambda folder: 1 / 0)
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: cache.built_once("model", [1], builds.append), range(4)))
    assert len(builds) == len(folders) == 1
    assert cache.built_once("model", [2], builds.append) not in folders


def test_the_cpu_path_does_not_import_torch(quick, clips):
    quick.prepare()
    program = f"import sys, mmvad; mmvad.analyze({str(clips / 'flower.mp4')!r}, device='cpu'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split()
    assert "onnxruntime" in modules and "torch" not in modules


def test_batching_as_on_a_gpu_gives_the_same_embeddings(quick, clips, monkeypatch):
    one_by_one = quick.scan(clips / "fire.mp4").observations["picture"]
    monkeypatch.setattr(quick.models.vision, "batch_size", 4)
    batched = quick.scan(clips / "fire.mp4").observations["picture"]
    assert all(np.array_equal(batched[name], one_by_one[name]) for name in ("start_s", "end_s", "whole", "crop"))
