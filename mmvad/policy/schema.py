"""What to look for: labels, their descriptions, and what a context such as sport does to them."""

import hashlib
import json
import os
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from mmvad.errors import UsageError
from mmvad.policy.label_lists import plain_list, split_labels
from mmvad.texts import prompt, read_user_text
from mmvad.typed_yaml import Editable, Keyword, many, parse_yaml

MAX_LABELS = 200
MAX_TEXT_LENGTH = 500

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT_LENGTH)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(many)]


def _split_names(value: Any) -> Any:
    return many(value.replace(";", ",").split(",") if isinstance(value, str) else value)


def _listed(value: Any) -> Any:
    return many(split_labels(value) if isinstance(value, str) else value)


Names = Annotated[tuple[Text, ...], BeforeValidator(_split_names)]


class Label(Editable):
    name: Text
    aliases: Names = ()
    severity: Annotated[Literal["low", "medium", "high"], Keyword] = "medium"
    motion: Annotated[Literal["violent", "sudden", "any"], Keyword] = "any"
    kindred: Names = ()
    descriptions: Texts = ()
    look_alikes: Texts = ()
    sounds: Names = ()
    supporting_sounds: Names = ()
    speech: Texts = ()

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, value: Any) -> Any:
        """The bare name of a default label stands for that label, descriptions and all."""
        if not isinstance(value, str):
            return value
        shipped = (label.model_dump() for label in Policy.default().labels if label.key == value.strip().casefold())
        return next(shipped, {"name": value})

    @property
    def key(self) -> str:
        return self.name.casefold()

    @property
    def is_described(self) -> bool:
        """False for a label that is little more than its name."""
        return len(self.descriptions) >= 3


class Context(Editable):
    name: Text
    effect: Annotated[Literal["flag", "review", "ignore"], Keyword] = "review"
    labels: Names = ()
    """The labels that it softens; all of them when empty."""
    counts_as: Text | None = None
    """A label that the context raises by itself, as a boxing match raises `fight`."""
    descriptions: Texts = Field(min_length=1)

    def applies_to(self, label: Label) -> bool:
        return not self.labels or label.key in map(str.casefold, self.labels)


class Policy(Editable):
    version: int = Field(default=1, ge=1, le=1)
    sensitivity: float = Field(default=0.5, ge=0, le=1)
    labels: Annotated[tuple[Label, ...], BeforeValidator(_listed)] = Field(min_length=1, max_length=MAX_LABELS)
    contexts: Annotated[tuple[Context, ...], BeforeValidator(many)] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_bare_labels(cls, value: Any) -> Any:
        return {"labels": value} if isinstance(value, list) else value

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        keys = [label.key for label in self.labels]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"the label {repeated[0]!r} appears twice; merge the two or rename one")
        return self

    @staticmethod
    @cache
    def default() -> "Policy":
        return Policy.from_yaml(prompt("policy.yaml"))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls.from_yaml(read_user_text(path), os.fspath(path))

    @classmethod
    def from_yaml(cls, text: str, source: str = "The policy") -> Self:
        labels = plain_list(text, source)
        return parse_yaml(cls, text if labels is None else json.dumps(labels, ensure_ascii=False), source)

    def with_labels(self, texts: Iterable[str] | str) -> "Policy":
        """This policy plus a label for each text that it does not already name."""
        labels = {label.key: label for label in self.labels}
        for text in [texts] if isinstance(texts, str) else texts:
            if not 0 < len(text.strip()) <= MAX_TEXT_LENGTH:
                raise UsageError(f"A label must have 1 to {MAX_TEXT_LENGTH} characters; describe what to look for.")
            label = Label(name=text.encode(errors="replace").decode())
            labels.setdefault(label.key, label)
            if len(labels) > MAX_LABELS:
                raise UsageError(f"There are more than {MAX_LABELS} labels; use fewer.")
        return self.model_copy(update={"labels": tuple(labels.values())})

    def are_kindred(self, first: str, second: str) -> bool:
        """Whether two names are the same label, or labels that are easily taken for each other."""
        names = {first.casefold(), second.casefold()}
        return len(names) == 1 or any(
            {label.key, other.casefold()} == names for label in self.labels for other in label.kindred
        )

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]
