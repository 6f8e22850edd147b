"""Read labelled videos in any of the supported layouts."""

import os
from pathlib import Path

from mmvad.errors import UsageError
from mmvad.media.container import find_media
from mmvad.policy import Policy
from mmvad.training.examples import Example, label_names
from mmvad.training.research.annotations import read_annotations
from mmvad.training.tables import read_table


def read_examples(data: str | os.PathLike[str], policy: Policy, videos: str | None = None) -> list[Example]:
    """`videos` is the folder of a benchmark's files, where they do not lie under its annotation file's folder."""
    path = Path(data)
    if (path / "index.csv").is_file():
        path /= "index.csv"
    if path.is_dir():
        examples = _from_folders(path, policy)
    else:
        examples = read_annotations(path, policy, videos) or read_table(path, policy)
    if not examples:
        raise UsageError(f"{data} holds no labelled videos; put them in folders named by label, or add an index.csv.")
    return examples


def _from_folders(root: Path, policy: Policy) -> list[Example]:
    examples = []
    for file in find_media([root]):
        parts = Path(file).relative_to(root).parts
        if len(parts) > 1 and Path(file).is_file():
            # A folder inside a label's folder is a group.
            examples.append(Example(file, label_names(parts[0], policy), group=parts[1] if len(parts) > 2 else file))
    return examples
