"""Labels as people list them: typed into one box, or saved one to a line."""

import re
from itertools import pairwise

from mmvad.errors import UsageError

_SEPARATOR = re.compile(r"[;|\t\r\n]")
_HEADER = re.compile(r"(labels?|names?)\s*:?", re.IGNORECASE)
_DECORATION = re.compile(r'```\w*|[=_*"]*')
_YAML_LINE = re.compile(r"[-?](\s|$)|---|[\[{]|.*:(\s|$)")


def split_labels(text: str) -> list[str]:
    """Commas separate labels only where nothing else does, so that a label can hold one."""
    parts = _SEPARATOR.split(text) if _SEPARATOR.search(text.strip()) else text.split(",")
    return [part.strip() for part in parts if part.strip()]


def plain_list(text: str, source: str) -> list[str] | None:
    """The labels of a file that holds nothing else; None for any other file."""
    numbered = (
        (number, line.partition("#")[0].strip().strip(",;\t")) for number, line in enumerate(text.splitlines(), 1)
    )
    rows = [(number, line) for number, line in numbered if not _DECORATION.fullmatch(line)]
    header = next((at for at, (_, line) in enumerate(rows) if _HEADER.fullmatch(_unquoted(line))), -1)
    if not rows or any(_YAML_LINE.match(line) for at, (_, line) in enumerate(rows) if at != header):
        return None
    if not (rows := rows[header + 1 :]):
        raise UsageError(f"{source} has a header but no label; write one on each line below it.")
    if len(rows) == 1:
        return [_unquoted(label) for label in split_labels(rows[0][1])]
    spacing = [below - above for (above, _), (below, _) in pairwise(rows)]
    if header < 0 and spacing[0] > max(spacing[1:], default=spacing[0]):
        raise UsageError(
            f"{source}, line {rows[0][0]}: this may be a title or a label; start a title with #, "
            "or remove the empty line under a label."
        )
    for number, line in rows:
        if line == _unquoted(line) and len(split_labels(line)) > 1:
            raise UsageError(
                f"{source}, line {number}: write one label on each line and no other column, "
                "in quotes if it holds a comma."
            )
    return [_unquoted(line) for _, line in rows]


def _unquoted(label: str) -> str:
    return label.strip('"\u201c\u201d')
