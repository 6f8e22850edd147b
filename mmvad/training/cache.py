"""Observations of labelled videos, kept in the cache so that training and measuring again cost seconds."""

from mmvad import __version__
from mmvad.analyzer import Analyzer
from mmvad.errors import MediaError, ModelError
from mmvad.files import write_whole
from mmvad.media.container import content_hash
from mmvad.models.cache import cache_folder, digest
from mmvad.signals.observations import FORMAT_VERSION, Observations
from mmvad.signals.scanner import DECODE
from mmvad.texts import prompt


def cached_observations(analyzer: Analyzer, path: str) -> Observations:
    options = analyzer.options
    # The descriptions steer which seconds get a close look.
    recipe = (
        __version__,
        FORMAT_VERSION,
        {role: analyzer.models.identity(role) for role in ("vision", "sound")},
        analyzer.models.vision.precision,
        *([analyzer.scene.digest] if analyzer.scene else []),
        options.speech and options.speech_model,
        options.thorough or [(one.name, one.descriptions, one.look_alikes) for one in analyzer.policy.labels],
        options.thorough or prompt("everyday.txt"),
    )
    file = cache_folder() / "features" / f"{digest(content_hash(path), recipe)}.npz"
    if file.exists():
        return Observations.from_bytes(file.read_bytes())
    observations = analyzer.scan(path).observations
    # Training or measuring on part of what a video holds would mislead.
    for name, stage in observations.stages.items():
        if stage.status == "failed":
            raise (MediaError if name == DECODE else ModelError)(f"{stage.reason}.")
    write_whole(file, observations.to_bytes())
    return observations
