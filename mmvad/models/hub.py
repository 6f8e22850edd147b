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
from typing import Any

from mmvad.errors import MmvadError, ModelError, first_line
from mmvad.models.cache import cache_folder, digest, writing_cache

log = logging.getLogger(__name__)


_SETTINGS = ("*.json", "*.txt", "*.model", "*.jinja")

# The shipped heads, the thresholds and users' libraries all depend on these very weights.
REVISIONS = {
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "google/siglip2-large-patch16-256": "787800c8990e6f058423089178e718139608408c",
    "microsoft/xclip-base-patch32": "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "MoritzLaurer/deberta-v3-base-zeroshot-v2.0": "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
    "Salesforce/blip-vqa-base": "787b3d35d57e49572baabd22884b3d5a05acf072",
}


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


def versioned(name: str, server: str | None = None) -> str:
    """Names a model without fetching it."""
    if server:
        return f"{name} at {server}"
    return f"{name}@{REVISIONS[name][:12]}" if name in REVISIONS else name


def fetch(name: str) -> Checkpoint:
    """Once a model is complete on disk, this makes no connection."""
    if (folder := Path(name).expanduser()).is_dir():
        return Checkpoint(name, folder)
    receipt = cache_folder() / f"download-{digest(name)}.txt"
    files = [Path(line) for line in receipt.read_text("utf-8").splitlines()] if receipt.exists() else []
    revision = REVISIONS.get(name)
    # The hub's cache names each folder for its revision.
    if not files or not all(file.exists() and revision in (None, file.parent.name) for file in files):
        files = _download(name, revision)
        with writing_cache():
            unfinished = receipt.with_suffix(f".{os.getpid()}")
            unfinished.write_text("\n".join(map(str, files)), "utf-8")
            unfinished.replace(receipt)
    return Checkpoint(name, files[0].parent)


def _download(name: str, revision: str | None) -> list[Path]:
    import huggingface_hub as hub
    from huggingface_hub.constants import HF_HUB_CACHE, HF_HUB_OFFLINE
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError

    try:
        if HF_HUB_OFFLINE:
            return sorted(Path(hub.snapshot_download(name, revision=revision, local_files_only=True)).glob("*.*"))
        # Unlike `list_repo_files`, this fails at once where there is no network.
        info = hub.model_info(name, revision=revision, timeout=30)
        listed = [file.rfilename for file in info.siblings or () if "/" not in file.rfilename]
        weights = "*.safetensors" if any(file.endswith(".safetensors") for file in listed) else "*.bin"
        wanted = [file for file in listed if any(fnmatch(file, pattern) for pattern in (*_SETTINGS, weights))]
        cached = {file: hub.try_to_load_from_cache(name, file, revision=revision) for file in wanted}
        urls = [hub.hf_hub_url(name, file, revision=revision) for file in wanted if not isinstance(cached[file], str)]
        if urls:
            size = sum(hub.get_hf_file_metadata(url).size or 0 for url in urls)
            log.info("Downloading %s (%d MB) from huggingface.co to %s.", name, size / 1e6, HF_HUB_CACHE)
        return [Path(hub.hf_hub_download(name, file, revision=revision)) for file in wanted or ["config.json"]]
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


class loaded_once[Model](cached_property[Model]):
    """A cached property whose model is loaded by one thread while the others wait."""

    _loading = threading.RLock()

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        with self._loading:
            return super().__get__(instance, owner)
