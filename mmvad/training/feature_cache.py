"""Features of labelled videos, kept in the cache so that training and measuring again cost seconds."""

from mmvad import __version__
from mmvad.analyzer import Analyzer
from mmvad.features import FORMAT_VERSION, Features
from mmvad.files import write_whole
from mmvad.media.container import content_hash
from mmvad.models.cache import cache_folder, digest
from mmvad.texts import prompt


def cached_features(analyzer: Analyzer, path: str) -> Features:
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
        return Features.from_bytes(file.read_bytes())
    features = analyzer.scan(path).features
    write_whole(file, features.to_bytes())
    return features
