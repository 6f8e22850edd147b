"""YAML that people edit, read into a typed model. A mistake names its line and the fix."""

import difflib
import re
from itertools import chain
from typing import Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from mmvad.errors import UsageError

Place = tuple[str | int, ...]

_MAX_VALUES = 100_000
_MAX_CHARACTERS = 5_000_000
# A first line of plain words above the fields.
_TITLE = re.compile(r"\A\w[^:\n]*(?=\n\s*(#.*\n\s*)*(\w+:|- ))")

Keyword = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def many(value: Any) -> Any:
    """Takes one value where a list is expected, and drops empty items."""
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if not isinstance(item, str) or item.strip()]


class Editable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True, width=200)


class _Loader(yaml.BaseLoader):
    """Counts each alias at the size of what it stands for, and stops reading at a limit."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._values = self._characters = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        is_alias = self.check_event(yaml.AliasEvent)
        self._count(node := super().compose_node(parent, index), is_alias)
        return node

    def _count(self, node: yaml.Node, with_parts: bool) -> None:
        self._values += 1
        if isinstance(node, yaml.ScalarNode):
            self._characters += len(node.value)
        elif with_parts:
            for part in node.value if isinstance(node, yaml.SequenceNode) else chain(*node.value):
                self._count(part, with_parts)
        if self._values > _MAX_VALUES or self._characters > _MAX_CHARACTERS:
            limits = f"{_MAX_VALUES} values or {_MAX_CHARACTERS} characters"
            raise _mistake(node, f"there are more than {limits}; shorten the file")


def parse_yaml[Model: BaseModel](model: type[Model], text: str, source: str) -> Model:
    lines: dict[Place, int] = {}
    try:
        text = _TITLE.sub(lambda title: f"# {title[0]}", text.replace("\xa0", " ").expandtabs(2))
        root = yaml.compose(text, _Loader)
        if root is None:
            raise UsageError(f"{source} is empty; start from an example.")
        return model.model_validate(_plain(root, (), lines))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "" if error.note else "; check the indentation, and quote text that holds a colon"
        raise UsageError(f"{source}, line {line}: {error.problem}{advice}.") from None
    except yaml.YAMLError, RecursionError, OverflowError:
        raise UsageError(f"{source} is not plain YAML text; save it as UTF-8 text.") from None
    except ValidationError as error:
        # A misspelt field also makes the right one missing; the misspelling is the useful message.
        mistake = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        place = mistake["loc"]
        line = next(lines[place[:length]] for length in range(len(place), -1, -1) if place[:length] in lines)
        raise UsageError(f"{source}, line {line}: {_advice(model, mistake)}.") from None


def _plain(node: yaml.Node, place: Place, lines: dict[Place, int]) -> Any:
    """Every scalar stays text, so that a label called `no` is not a boolean."""
    lines.setdefault(place, node.start_mark.line + 1)
    if isinstance(node, yaml.SequenceNode):
        items = [item for item in node.value if item.value != ""]
        return [_plain(item, (*place, index), lines) for index, item in enumerate(items)]
    if not isinstance(node, yaml.MappingNode):
        return "" if node.value in ("null", "~") and not getattr(node, "style", None) else node.value
    fields = {}
    for key_node, value_node in node.value:
        if not isinstance(key_node, yaml.ScalarNode):
            raise _mistake(key_node, "a field's name must be plain text; quote text that starts with a bracket")
        key = re.sub(r"[\s-]+", "_", key_node.value.strip().lower())
        if key in fields:
            raise _mistake(key_node, f"{key!r} appears twice; merge the two, or start a new item with a dash")
        lines[(*place, key)] = key_node.start_mark.line + 1
        fields[key] = _plain(value_node, (*place, key), lines)
    return {key: value for key, value in fields.items() if value != ""}


def _mistake(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark, note="advice included")


def _advice(model: type[BaseModel], mistake: Any) -> str:
    field = next((part for part in reversed(mistake["loc"]) if isinstance(part, str)), "the file")
    if mistake["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        known = {name for part in (schema, *schema.get("$defs", {}).values()) for name in part["properties"]}
        close = difflib.get_close_matches(field, known - {field}, n=1)
        return f"{field!r} is not a field here; " + (f"did you mean {close[0]!r}" if close else "remove it")
    if field == "version":
        return "this version of the format is unknown; upgrade mmvad"
    if mistake["type"] == "missing":
        return f"{field!r} is missing; add it"
    if mistake["type"] == "string_type":
        return f"{field} must be plain text; quote text that holds a colon"
    if mistake["type"] == "model_type":
        return f"{field} must hold `field: value` lines; start from an example"
    if mistake["type"] == "value_error":
        return str(mistake["ctx"]["error"])
    return f"{field}: {mistake['msg'][0].lower()}{mistake['msg'][1:]}"
