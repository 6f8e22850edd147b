"""A scene file: rules that a person can read and edit, above a memory that they cannot."""

import base64
import hashlib
import os
import textwrap
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import yaml
from pydantic import BeforeValidator, Field

from mmvad.errors import UsageError
from mmvad.policy import Names
from mmvad.signals.scene.memory import Memory
from mmvad.texts import prompt, read_user_text
from mmvad.typed_yaml import Editable, many, parse_yaml

Share = Annotated[float, Field(ge=0, le=1)]
Speed = Annotated[float, Field(gt=0)]


class TopSpeeds(Editable):
    """In percent of the frame per second."""

    top: Speed
    middle: Speed
    bottom: Speed


class Rules(Editable):
    usually_seen: Names = ()
    allowed: Names = ()
    top_speed: TopSpeeds
    tolerance: float = Field(default=1.0, gt=0)
    ignore: Annotated[tuple[tuple[Share, Share, Share, Share], ...], BeforeValidator(many)] = ()

    def sentences(self) -> list[str]:
        speeds = ", ".join(f"{speed:g}% at the {place}" for place, speed in self.top_speed)
        return [
            f"Usually seen here: {', '.join(self.usually_seen) or 'nothing that could be named'}.",
            f"Nothing crosses more of the frame in a second than {speeds}.",
        ]


class _SceneFile(Editable):
    version: int = Field(default=1, ge=1, le=1)
    rules: Rules
    memory: str


@dataclass(frozen=True)
class Scene:
    rules: Rules
    memory: Memory

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        file = parse_yaml(_SceneFile, read_user_text(path, most_mb=5), os.fspath(path))
        try:
            return cls(file.rules, Memory.from_bytes(base64.b64decode(file.memory)))
        except ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error:
            raise UsageError(f"The memory in {path} was changed or cut short; run `mmvad learn-scene` again.") from None

    def to_text(self) -> str:
        rules = yaml.safe_dump({"rules": self.rules.model_dump(mode="json")}, sort_keys=False, default_flow_style=None)
        memory = textwrap.indent(base64.encodebytes(self.memory.to_bytes()).decode(), "  ")
        return f"{prompt('scene_header.txt')}\nversion: 1\n{rules}\n# Learned; do not edit.\nmemory: |\n{memory}"

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.rules.model_dump_json().encode() + self.memory.prototypes.tobytes()).hexdigest()[:12]
