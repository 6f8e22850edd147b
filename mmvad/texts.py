"""Read the shipped prompts, and text files that users write."""

import hashlib
import os
import unicodedata
from functools import cache
from importlib.resources import files
from pathlib import Path

from mmvad.errors import UsageError

_PROMPTS = files("mmvad.prompts")
_MOST_BYTES = 200_000_000


@cache
def prompt(name: str) -> str:
    return (_PROMPTS / name).read_text("utf-8").strip()


def bank(name: str) -> list[str]:
    """The lines of a shipped list, without blanks and comments."""
    return [line for line in prompt(name).splitlines() if line and not line.startswith("#")]


@cache
def prompts_digest() -> str:
    names = sorted(file.name for file in _PROMPTS.iterdir() if file.name.endswith((".txt", ".yaml")))
    return hashlib.sha256("".join(map(prompt, names)).encode()).hexdigest()[:12]


def read_user_text(path: str | os.PathLike[str]) -> str:
    from charset_normalizer import from_bytes

    try:
        if Path(path).stat().st_size > _MOST_BYTES:
            raise UsageError(f"{path} is too large for a text file (over {_MOST_BYTES // 10**6} MB); check the path.")
        match = from_bytes(Path(path).read_bytes(), cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"]).best()
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}); check the path.") from None
    if match is None:
        raise UsageError(f"{path} is not a text file; save it as UTF-8 text.")
    return str(match)


def plain(text: str) -> str:
    """One line, without control or direction characters."""
    return " ".join("".join(" " if unicodedata.category(char)[0] == "C" else char for char in text).split())
