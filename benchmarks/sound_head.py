"""Measure the sound-event head on held-out sources and, with `ship`, train the shipped one.

    python -m benchmarks.sound_head DATA [ship | develop]

A third of the groups is held out. Make choices with `develop`, which cross-validates on the other two thirds.
Libraries store projected embeddings, so the shipped projection is kept. It is fitted only when the file is absent.
"""

import csv
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.progress import track
from safetensors.numpy import load_file
from sklearn.metrics import roc_auc_score

from benchmarks import sound_training
from benchmarks.data import examples, is_held_out
from benchmarks.sound_training import NAMES, Recording, Seconds
from mmvad.media.process import read_media
from mmvad.media.tracks import SAMPLE_RATE, SOUND_CHUNK_S, Sound
from mmvad.models.cache import cache_folder
from mmvad.models.hub import fetch
from mmvad.models.sound import SOUND_HEAD, WhisperSounds, by_second, is_audible
from mmvad.options import Options
from mmvad.training.examples import fold_of
from mmvad.tuning import SURE_SOUND

# No choice may look at the held-out folds.
_FOLDS, _DEVELOPMENT, _HELD_OUT = 6, (0, 1, 2, 3), (4, 5)
_VIDEO = "video sound track"
_NAMES = {"glass_breaking": "breaking glass", "crying_baby": "crying"} | {name: name for name in NAMES}
_MIXTURES = {"gunshot": 10, "explosion": 5, "siren": 3, "breaking glass": 20, "crying": 8}
_HARD_NEGATIVES = {
    "thunderstorm": 30, "thunder": 30, "fireworks": 10, "door_wood_knock": 10, "clapping": 6, "can_opening": 6,
    "footsteps": 5, "music": 8, "cat": 3, "casual": 3, "sea_waves": 3, "wind": 3, _VIDEO: 4,
}  # fmt: skip
_BURSTS = {
    "gunshot": 7, "door_wood_knock": 12, "can_opening": 8, "mouse_click": 6, "footsteps": 8, "clock_tick": 2,
    "dog": 2, "sneezing": 2, "keyboard_typing": 4, "music": 4, _VIDEO: 2,
}  # fmt: skip


@dataclass(frozen=True)
class Source:
    recording: Recording
    kind: str
    may_train: bool


def held_out_sound_head() -> Path:
    return cache_folder() / "sound-head-without-held-out.safetensors"


def read_sources(data: Path) -> list[Source]:
    def sound_of(path: Path) -> np.ndarray:
        return np.concatenate(
            [np.zeros(0), *(item.samples for item in read_media(str(path)) if isinstance(item, Sound))]
        )

    def rows(folder: str) -> list[dict[str, str]]:
        return list(csv.DictReader((data / folder / "index.csv").read_text("utf-8").splitlines()))

    def group_of(row: dict[str, str]) -> str:
        # SESA names no sources. Neighbouring numbers are often cut from one, so they stay together.
        return row["path"][:-5] if row["dataset"] == "sesa" else row["credit"].partition(" http")[0]

    # Dealt out kind by kind: some kinds have so few groups that a hash would leave folds without them.
    kinds = {group_of(row): row["label"] for row in rows("sounds")}
    folds = {group: at % _FOLDS for at, group in enumerate(sorted(kinds, key=lambda one: (kinds[one], one)))}
    sources = []
    for row in rows("sounds"):
        clip_licence = row["licence"].partition(";")[0].lower()
        recording = Recording(sound_of(data / "sounds" / row["path"]), _NAMES.get(row["label"]), folds[group_of(row)])
        sources.append(Source(recording, row["label"], "-nc" not in clip_licence and "sampling" not in clip_licence))
    for folder in ("uploads", "cctv_fights"):
        for example, row in zip(examples(data, folder), rows(folder), strict=True):
            if row["label"] in ("normal", "combat_sport", "fall") and "crying" not in row["what"]:
                samples = sound_of(data / folder / row["path"])
                if len(samples) and is_audible(samples):
                    side = _HELD_OUT if is_held_out(example) else _DEVELOPMENT
                    recording = Recording(samples, None, side[fold_of(example.group, len(side))])
                    sources.append(Source(recording, _VIDEO, may_train=True))
    return sources


def mixture_count(source: Source) -> int:
    if source.recording.name:
        return _MIXTURES[source.recording.name]
    length = len(source.recording.samples) // (SOUND_CHUNK_S * SAMPLE_RATE)
    return min(length, 5) + _HARD_NEGATIVES.get(source.kind, 1)


def peak_probabilities(encoder: WhisperSounds, samples: np.ndarray) -> list[float]:
    seconds = by_second(samples.astype(np.float32))
    chunks = [encoder.embed(seconds[at : at + SOUND_CHUNK_S]) for at in range(0, len(seconds), SOUND_CHUNK_S)]
    stored = np.concatenate(chunks).astype(np.float16)
    named = encoder.name_sounds(stored.astype(np.float32) * is_audible(seconds)[:, None], NAMES)
    return [named[name].max() for name in NAMES]


def report(sources: list[Source], peaks: np.ndarray) -> None:
    def share(chosen: np.ndarray) -> str:
        return f"{chosen.sum()} ({chosen.mean():.1%})"

    names = np.array([source.recording.name or "" for source in sources])
    kinds = np.array([source.kind for source in sources])
    harmless = names == ""
    print(f"| Sound | Clips | AUC against {harmless.sum()} harmless | Found | Harmless raised |\n|---|---|---|---|---|")
    for wanted in (NAMES[:2], *([name] for name in NAMES)):
        score, present = peaks[:, [NAMES.index(name) for name in wanted]].max(axis=1), np.isin(names, wanted)
        auc = roc_auc_score(present[present | harmless], score[present | harmless])
        found, raised = share(score[present] >= SURE_SOUND), share(score[harmless] >= SURE_SOUND)
        print(f"| {' or '.join(wanted)} | {present.sum()} | {auc:.3f} | {found} | {raised} |")
    alarmed = (
        peaks[:, [NAMES.index(name) for name in ("gunshot", "explosion", "breaking glass")]].max(axis=1) >= SURE_SOUND
    )
    print(f"\nHarmless clips that raise any event: {share(alarmed[harmless])}")
    for kind in sorted({*kinds[harmless & alarmed], _VIDEO, "music"}):
        print(f"{kind}: {(alarmed & (kinds == kind)).sum()} of {(kinds == kind).sum()} raise an event")


def training_seconds(sources: list[Source], encoder: WhisperSounds) -> Seconds:
    usable = [source for source in sources if source.may_train]
    recordings = [source.recording for source in usable for _ in range(mixture_count(source))]
    recordings += sound_training.synthetic_sounds(150, _FOLDS, seed=0)
    random = np.random.default_rng(1)
    recordings += [
        sound_training.as_burst(source.recording, random)
        for source in usable
        for _ in range(_BURSTS.get(source.kind, 0))
    ]
    backgrounds = [
        source.recording
        for source in usable
        if not source.recording.name and source.kind not in ("thunderstorm", "thunder", "fireworks")
    ]
    return sound_training.mixtures(track(recordings, "Mixing", transient=True), backgrounds, encoder, seed=0)


def main(data: Path, ship: bool, develop: bool) -> None:
    checkpoint = fetch(Options().sound_model)
    encoder = WhisperSounds(checkpoint, head=None)
    sources = read_sources(data)
    seconds = training_seconds(sources, encoder)
    projection = load_file(SOUND_HEAD) if SOUND_HEAD.exists() else sound_training.fit_projection(seconds)
    embeddings = (seconds.statistics - projection["mean"]) @ projection["projection"].astype(np.float32)

    def train(path: Path, folds: set[int]) -> WhisperSounds:
        used = np.isin(seconds.folds, list(folds))
        classifier = sound_training.fit_classifier(embeddings[used], seconds.targets[used], seed=0)
        path.write_bytes(sound_training.head_bytes(projection | classifier, encoder))
        return WhisperSounds(checkpoint, path)

    heads: dict[int, WhisperSounds] = {}
    for unseen in [{fold} for fold in _DEVELOPMENT] if develop else [set(_HELD_OUT)]:
        path = cache_folder() / "sound-head-of-a-fold.safetensors" if develop else held_out_sound_head()
        heads |= dict.fromkeys(unseen, train(path, set(_DEVELOPMENT) - unseen))
    tested = [one for one in sources if one.recording.fold in heads]
    report(tested, np.array([peak_probabilities(heads[one.recording.fold], one.recording.samples) for one in tested]))
    if ship:
        train(SOUND_HEAD, set(range(_FOLDS)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), ship="ship" in sys.argv[2:], develop="develop" in sys.argv[2:])
