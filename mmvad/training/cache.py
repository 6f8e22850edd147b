"""Observations of labelled videos, kept in the cache so that training and measuring again cost seconds."""

from collections.abc import Iterator
from pathlib import Path

from mmvad import __version__
from mmvad.analyzer import Analyzer
from mmvad.errors import MediaError, ModelError
from mmvad.files import write_whole
from mmvad.media.container import content_hash
from mmvad.media.frames import FileFrames
from mmvad.models.cache import cache_folder, digest
from mmvad.signals.observations import FORMAT_VERSION, Observations
from mmvad.signals.scanner import DECODE, Scan
from mmvad.stages import Progress, no_progress
from mmvad.texts import prompt
from mmvad.training.examples import Example

Labelled = tuple[Example, Scan | MediaError]


def with_scans(examples: list[Example], analyzer: Analyzer, progress: Progress = no_progress) -> Iterator[Labelled]:
    for done, example in enumerate(examples):
        progress("encoding videos", done / len(examples))
        try:
            yield example, cached_scan(analyzer, example.path)
        except MediaError as error:
            yield example, error


def cached_scan(analyzer: Analyzer, path: str) -> Scan:
    file = _file_for(analyzer, path)
    known = Observations.from_bytes(file.read_bytes()) if file.exists() else None
    if (scan := analyzer.scan(path, known=known)).observations is known:
        return scan
    # Training or measuring on part of what a video holds would mislead.
    for name, stage in scan.observations.stages.items():
        if stage.status == "failed":
            raise (MediaError if name == DECODE else ModelError)(f"{stage.reason}.")
    write_whole(file, scan.observations.to_bytes())
    return scan


def remember(analyzer: Analyzer, scan: Scan) -> None:
    """Keeps the looks that a cached scan has gained. A library's videos leave nothing in the cache."""
    if isinstance(scan.frames, FileFrames) and (file := _file_for(analyzer, scan.frames.path)).exists():
        write_whole(file, scan.observations.to_bytes())


def _file_for(analyzer: Analyzer, path: str) -> Path:
    options, described = analyzer.options, [one for one in analyzer.policy.labels if one.is_described]
    # The descriptions steer which seconds get a close look.
    recipe = (
        __version__,
        FORMAT_VERSION,
        {role: analyzer.models.identity(role) for role in ("vision", "sound")},
        analyzer.models.vision.precision,
        *([analyzer.scene.digest] if analyzer.scene else []),
        options.speech and options.speech_model,
        options.thorough or [(one.name, one.descriptions, one.look_alikes) for one in described],
        options.thorough or prompt("everyday.txt"),
    )
    return cache_folder() / "features" / f"{digest(content_hash(path), recipe)}.npz"
