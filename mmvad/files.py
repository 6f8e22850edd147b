"""Write a file so that a failure leaves the old one in place."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mmvad.errors import MmvadError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` once all has gone well."""
    target = Path(path)
    unfinished = target.parent / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield unfinished
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise MmvadError(f"Cannot write {target} ({error.strerror}); free some space or name another place.") from None


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    with replacing(path) as unfinished:
        unfinished.write_bytes(data)
