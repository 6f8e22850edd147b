"""Find a model by hub name or local folder, downloading it once."""

import errno
import hashlib
import json
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from mmvad.errors import MmvadError, ModelError, first_line
from mmvad.models.cache import cache_folder, digest, writing_cache

log = logging.getLogger(__name__)

Model = TypeVar("Model")

_SETTINGS = ("*.json", "*.txt", "*.model", "*.jinja")


@dataclass(frozen=True)
class Checkpoint:
    name: str
    folder: Path

    @cached_property
    def fingerprint(self) -> str:
        """Names the weights by samples of their content, so that a local copy of a hub model is the same model."""
        hashed = hashlib.sha256()
        for path in sorted(self.folder.glob("*.safetensors")) or sorted(self.folder.glob("*.bin")):
            size = path.stat().st_size
            with path.open("rb") as file:
                for part in range(64):
                    file.seek(size * part // 64)
                    hashed.update(file.read(4096))
        return hashed.hexdigest()[:12]

    @property
    def model_type(self) -> str | None:
        return json.loads((self.folder / "config.json").read_bytes()).get("model_type")

    def __str__(self) -> str:
        return f"{self.name}@{self.fingerprint}"


def fetch(name: str) -> Checkpoint:
    """Once a model is complete on disk, this makes no connection."""
    if (folder := Path(name).expanduser()).is_dir():
        return Checkpoint(name, folder)
    receipt = cache_folder() / f"download-{digest(name)}.txt"
    files = [Path(line) for line in receipt.read_text("utf-8").splitlines()] if receipt.exists() else []
    if not files or not all(file.exists() for file in files):
        files = _download(name)
        with writing_cache():
            unfinished = receipt.with_suffix(f".{os.getpid()}")
            unfinished.write_text("\n".join(map(str, files)), "utf-8")
            unfinished.replace(receipt)
    return Checkpoint(name, files[0].parent)


def _download(name: str) -> list[Path]:
    import huggingface_hub as hub
    from huggingface_hub.constants import HF_HUB_CACHE, HF_HUB_OFFLINE
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError

    try:
        if HF_HUB_OFFLINE:
            return sorted(Path(hub.snapshot_download(name, local_files_only=True)).glob("*.*"))
        # Unlike `list_repo_files`, this fails at once where there is no network.
        listed = [
            file.rfilename for file in hub.model_info(name, timeout=30).siblings or () if "/" not in file.rfilename
        ]
        weights = "*.safetensors" if any(file.endswith(".safetensors") for file in listed) else "*.bin"
        wanted = [file for file in listed if any(fnmatch(file, pattern) for pattern in (*_SETTINGS, weights))]
        if missing := [file for file in wanted if not isinstance(hub.try_to_load_from_cache(name, file), str)]:
            size = sum(hub.get_hf_file_metadata(hub.hf_hub_url(name, file)).size or 0 for file in missing)
            log.info("Downloading %s (%d MB) from huggingface.co to %s.", name, size / 1e6, HF_HUB_CACHE)
        return [Path(hub.hf_hub_download(name, file)) for file in wanted or ["config.json"]]
    except Exception as error:
        refused = isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404)
        if refused or isinstance(error, HFValidationError):
            advice = "it is neither a local folder nor a model that the hub gives you; check the name"
        elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EROFS, errno.EACCES, errno.ENOTDIR):
            advice = f"{error.strerror}; free some space, or set HF_HOME to a folder that can be written"
        else:
            advice = "the download did not finish; connect to the internet and run again, or name a local folder"
        raise ModelError(f"Cannot fetch the model {name}: {advice}.") from error


@contextmanager
def loading(checkpoint: Checkpoint, role: str) -> Iterator[None]:
    """Turns whatever a library raises while loading into one sentence."""
    try:
        yield
    except MmvadError:
        raise
    except Exception as error:
        cause = first_line(error)
        raise ModelError(
            f"Cannot load {checkpoint.name} as the {role} ({cause}); name a model of that kind."
        ) from error


class loaded_once(cached_property[Model]):
    """A cached property whose model is loaded by one thread while the others wait."""

    _loading = threading.RLock()

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        with self._loading:
            return super().__get__(instance, owner)
