"""Read the shipped prompts and the text that users write, and compare names."""

import hashlib
import os
import re
import unicodedata
from functools import cache
from importlib.resources import files
from pathlib import Path

import snowballstemmer

from mmvad.errors import UsageError

_PROMPTS = files("mmvad.prompts")
_FILLER = re.compile(r"\b(?:a|an|the|any|people|person|persons|someone|somebody|anyone|anybody|is|are|of)\b")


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


def read_user_text(path: str | os.PathLike[str], most_mb: int) -> str:
    from charset_normalizer import from_bytes

    try:
        if Path(path).stat().st_size > most_mb * 10**6:
            raise UsageError(f"{path} is too large for a file of its kind (over {most_mb} MB); check the path.")
        match = from_bytes(Path(path).read_bytes(), cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"]).best()
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}); check the path.") from None
    if match is None:
        raise UsageError(f"{path} is not a text file; save it as UTF-8 text.")
    return str(match)


def plain(text: str) -> str:
    """One line, without control or direction characters."""
    return " ".join("".join(" " if unicodedata.category(char)[0] == "C" else char for char in text).split())


def quoted(text: str) -> str:
    return '"' + plain(text).replace('"', "'") + '"'


def stems(text: str) -> tuple[str, ...]:
    return tuple(snowballstemmer.stemmer("english").stemWords(re.findall(r"\w+", _FILLER.sub(" ", text.lower()))))


def is_same_name(first: str, second: str) -> bool:
    """Whether they differ only in endings, filler words and order."""
    return sorted(stems(first)) == sorted(stems(second)) != []
