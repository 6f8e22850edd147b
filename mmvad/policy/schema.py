"""What to look for: labels, their descriptions, and what a context such as sport does to them."""

import hashlib
import json
import os
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from mmvad.errors import UsageError
from mmvad.policy.label_lists import plain_list, split_labels
from mmvad.policy.migration import from_version_1
from mmvad.policy.sounds import usual_sound_name
from mmvad.texts import prompt, read_user_text
from mmvad.typed_yaml import Editable, Keyword, many, parse_yaml

FORMAT_VERSION = 2
MAX_LABELS = 200
MAX_TEXT_LENGTH = 500
_MOST_MB = 1

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT_LENGTH)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(many)]


def _split_names(value: Any) -> Any:
    return many(value.replace(";", ",").split(",") if isinstance(value, str) else value)


def _listed(value: Any) -> Any:
    return many(split_labels(value) if isinstance(value, str) else value)


Names = Annotated[tuple[Text, ...], BeforeValidator(_split_names)]
Sounds = Annotated[Names, AfterValidator(lambda names: tuple(dict.fromkeys(map(usual_sound_name, names))))]
Category = Annotated[Text, Keyword]
Sensitivity = Annotated[float, Field(ge=0, le=1)]


@cache
def _default_fields() -> dict[str, Any]:
    return yaml.safe_load(prompt("policy.yaml"))


class Label(Editable):
    """How a label is scored follows from its fields alone, never from its name or its wording."""

    name: Text
    category: Category | None = None
    """Whose trained weights, written sentences and other fields it uses, such as `fight`."""
    scoring: Annotated[Literal["described", "typed"], Keyword] = "typed"
    """Which of the head's two calibrations applies: that for several descriptions, or that for a phrase."""
    competes: bool = False
    """An incident gets one of the labels that compete. Any other label is always reported, and hides none."""
    everyday: bool = True
    """Whether it may be something ordinary, such as a dog, so that the harmless bank's dogs must not compete."""
    shows_weapon: bool = False
    sensitivity: Sensitivity | None = None
    aliases: Names = ()
    severity: Annotated[Literal["low", "medium", "high"], Keyword] = "medium"
    motion: Annotated[Literal["violent", "sudden", "any"], Keyword] = "any"
    involves: Annotated[
        tuple[Annotated[Literal["people", "vehicles"], Keyword], ...], BeforeValidator(_split_names)
    ] = ()
    """Whom to box on its key frames."""
    kindred: Names = ()
    descriptions: Texts = ()
    look_alikes: Texts = ()
    sounds: Sounds = ()
    supporting_sounds: Sounds = ()
    speech: Texts = ()
    says: Texts = ()
    """What someone does with spoken or written words, such as "asks viewers to send money"."""
    classifier: Text | None = None
    """A transformers image classifier, whose `classes` raise it."""
    classes: Names = ()

    @model_validator(mode="before")
    @classmethod
    def _with_its_category(cls, value: Any) -> Any:
        """A default category supplies every field that is left out. A default label's bare name stands for it."""
        shipped = {label["name"]: label for label in _default_fields()["labels"]}
        if isinstance(value, str):
            return shipped.get(value.strip().casefold(), {"name": value})
        if isinstance(value, dict) and "name" in value:
            return shipped.get(str(value.get("category")).strip().lower(), {}) | value
        return value

    @model_validator(mode="after")
    def _names_its_classes(self) -> Self:
        if bool(self.classifier) != bool(self.classes):
            raise ValueError(f"the label {self.name!r} needs both a `classifier` and the `classes` of it that count")
        return self

    @property
    def is_described(self) -> bool:
        """Whether pictures are matched with its descriptions, or with its name for want of anything else."""
        return bool(self.descriptions) or not (self.says or self.classifier)

    @property
    def is_only_a_phrase(self) -> bool:
        more = self.descriptions or self.look_alikes or self.sounds or self.supporting_sounds or self.speech
        return self.scoring == "typed" and self.motion == "any" and self.is_described and not more

    @property
    def key(self) -> str:
        return self.name.casefold()

    @property
    def weights_key(self) -> str:
        """What a head keeps its weights under. A name cannot collide with a category."""
        return self.category or f"name:{self.key}"

    def is_called(self, name: str) -> bool:
        """The category counts, so that renaming a label breaks no reference to it."""
        return name.casefold() in (self.key, self.category)


class Context(Editable):
    name: Text
    category: Category | None = None
    """Whose written sentences it uses, such as `combat sport`."""
    effect: Annotated[Literal["flag", "review", "ignore"], Keyword] = "review"
    labels: Names = ()
    """The labels that it softens; all of them when empty."""
    counts_as: Text | None = None
    """A label that the context raises by itself, as a boxing match raises `fight`."""
    descriptions: Texts = Field(min_length=1)

    def applies_to(self, label: Label) -> bool:
        return not self.labels or any(map(label.is_called, self.labels))


class Policy(Editable):
    version: int = Field(default=FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    sensitivity: Sensitivity = 0.5
    labels: Annotated[tuple[Label, ...], BeforeValidator(_listed)] = Field(min_length=1, max_length=MAX_LABELS)
    contexts: Annotated[tuple[Context, ...], BeforeValidator(many)] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_any_version(cls, value: Any) -> Any:
        fields = {"labels": value} if isinstance(value, list) else value
        return from_version_1(fields) if isinstance(fields, dict) and fields.get("version", 1) in (1, "1") else fields

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        keys = [label.key for label in self.labels]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"the label {repeated[0]!r} appears twice; merge the two or rename one")
        return self

    @staticmethod
    @cache
    def default() -> Policy:
        return Policy.model_validate(_default_fields())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls.from_yaml(read_user_text(path, _MOST_MB), os.fspath(path))

    @classmethod
    def from_yaml(cls, text: str, source: str = "The policy") -> Self:
        if len(text) > _MOST_MB * 10**6:
            raise UsageError(f"{source} is too large (over {_MOST_MB} MB); shorten it.")
        labels = plain_list(text, source)
        if labels and len(labels) > MAX_LABELS:
            raise UsageError(f"{source} lists {len(labels):,} labels; keep at most {MAX_LABELS}.")
        return parse_yaml(cls, text if labels is None else json.dumps(labels, ensure_ascii=False), source)

    def with_labels(self, texts: Iterable[str] | str) -> Policy:
        """This policy plus a label for each text that it does not already name."""
        labels = list(self.labels)
        for text in [texts] if isinstance(texts, str) else texts:
            if not 0 < len(text.strip()) <= MAX_TEXT_LENGTH:
                raise UsageError(f"A label must have 1 to {MAX_TEXT_LENGTH} characters; describe what to look for.")
            label = Label.model_validate(text.encode(errors="replace").decode())
            if not any(one.is_called(label.name) for one in labels):
                labels.append(label)
            if len(labels) > MAX_LABELS:
                raise UsageError(f"There are more than {MAX_LABELS} labels; use fewer.")
        return self.model_copy(update={"labels": tuple(labels)})

    def label_called(self, name: str) -> Label | None:
        """By its name, or else by its category."""
        called = (label for label in self.labels if label.is_called(name))
        return min(called, key=lambda label: label.key != name.casefold(), default=None)

    def sensitivity_of(self, label: Label) -> float:
        return self.sensitivity if label.sensitivity is None else label.sensitivity

    def are_kindred(self, first: str, second: str) -> bool:
        """Whether two names are the same label, or labels that are easily taken for each other."""
        one, other = (self.label_called(name) or Label.model_construct(name=name) for name in (first, second))
        return one.key == other.key or any(map(one.is_called, other.kindred)) or any(map(other.is_called, one.kindred))

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]
