"""The folder for things that can be rebuilt: converted models and the vectors of descriptions."""

import hashlib
import logging
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from mmvad.errors import ModelError

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("MMVAD_CACHE") or user_cache_path("mmvad"))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@contextmanager
def writing_cache() -> Iterator[None]:
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        yield
    except (OSError, sqlite3.Error) as error:
        raise ModelError(
            f"Cannot write to the cache {cache_folder()} ({getattr(error, 'strerror', None) or error}); "
            "free some space, or set MMVAD_CACHE to a folder that can be written."
        ) from error


def built_once(name: str, key: Sequence[object], build: Callable[[Path], None]) -> Path:
    """The folder that `build` filled for this key. Processes that start together build it once."""
    folder = cache_folder() / f"{name}-{digest(*key)}"
    if not folder.exists():
        from filelock import FileLock

        with writing_cache(), FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                unfinished = folder.with_suffix(".unfinished")
                shutil.rmtree(unfinished, ignore_errors=True)
                unfinished.mkdir()
                build(unfinished)
                unfinished.rename(folder)
    return folder


def remembered_vectors(model: str, texts: Sequence[str], embed: Callable[[Sequence[str]], np.ndarray]) -> np.ndarray:
    """`embed(texts)`, computing only the texts that this model has not met. Not for words from footage."""
    keys = [digest(model, text) for text in texts]
    with writing_cache(), closing(sqlite3.connect(cache_folder() / "descriptions.sqlite", timeout=60)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)")
        known = dict(row for key in keys for row in db.execute("SELECT * FROM vectors WHERE key = ?", (key,)))
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            if len(missing) > 100:
                log.info("Encoding %d descriptions (once only).", len(missing))
            fresh = dict(zip(missing, map(np.ndarray.tobytes, embed(list(missing.values()))), strict=True))
            known |= fresh
            # A read-only cache still serves, at the price of encoding new labels on each run.
            if os.access(cache_folder(), os.W_OK):
                with db:
                    db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", fresh.items())
    return np.stack([np.frombuffer(known[key], np.float32) for key in keys])
