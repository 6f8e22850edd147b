"""Read an index of labelled videos, as spreadsheets and people save it."""

import csv
import io
import re
from pathlib import Path

from mmvad.errors import UsageError
from mmvad.policy import Policy
from mmvad.texts import read_user_text
from mmvad.training.examples import Example, Interval, label_names

_COLUMNS = {
    "path": "path", "file": "path", "filename": "path", "video": "path", "label": "label", "labels": "label",
    "class": "label", "spanss": "spans", "spans": "spans", "momentss": "moments", "moments": "moments",
    "group": "group", "masks": "masks",
}  # fmt: skip
_TIME = r"\d+(?::\d\d){0,2}(?:[.,]\d+)?"


def read_table(path: Path, policy: Policy) -> list[Example]:
    text = read_user_text(path, most_mb=10)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise UsageError(f"{path}, line {reader.line_num}: {error}; check its quotes.") from None
        for place, (line, cells) in enumerate(rows):
            header = _header(cells)
            if "path" in header and "label" in header:
                if repeated := [name for name in header if name and header.count(name) > 1]:
                    raise UsageError(f"{path}, line {line}: two columns give the {repeated[0]}; keep one.")
                return _examples(path, header, rows[place + 1 :], policy)
    raise UsageError(f"{path} has no header row with `path` and `label` columns; add one.")


def _header(cells: list[str]) -> list[str]:
    return [_COLUMNS.get(re.sub(r"[\W_]", "", cell.lower()), "") for cell in cells]


def _examples(path: Path, header: list[str], rows: list[tuple[int, list[str]]], policy: Policy) -> list[Example]:
    examples: dict[str, Example] = {}
    for line, cells in rows:
        if not any(cells) or _header(cells) == header:
            continue
        try:
            if any(cells[len(header) :]):
                raise ValueError("there are more cells than columns; quote a cell that holds the separator")
            if any(
                "\n" in cell for name, cell in zip(header, cells, strict=False) if name in ("path", "label", "group")
            ):
                raise ValueError("a cell runs over several lines; close its quote")
            example = _example(dict(zip(header, cells, strict=False)), path.parent, policy)
            if examples.setdefault(example.path, example) != example:
                raise ValueError("this video is listed twice with different values; merge the rows")
        except ValueError as error:
            raise UsageError(f"{path}, line {line}: {error}.") from None
    return list(examples.values())


def _example(row: dict[str, str], folder: Path, policy: Policy) -> Example:
    if not row.get("path"):
        raise ValueError("the path is empty; fill it in or remove the row")
    if not row.get("label"):
        raise ValueError("the label is empty; write `normal` for a harmless video, or remove the row")
    file = folder / row["path"].replace("\\", "/")
    example = Example(
        path=str(file),
        labels=label_names(row["label"], policy),
        group=row.get("group", "").casefold() or row["path"],
        spans=tuple(map(_span, _parts(row.get("spans", "")))),
        moments=tuple(map(_seconds, _parts(row.get("moments", "")))),
        masks=str(folder / row["masks"]) if row.get("masks") else "",
    )
    if not example.labels and (example.spans or example.moments):
        raise ValueError("a harmless video has marked times; change its label or clear them")
    return example


def _parts(cell: str) -> list[str]:
    if cell.lower() in ("-", "na", "n/a", "nan", "none", "null"):
        return []
    return [part.strip() for part in re.split(r"[;|\n]|,\s", cell) if part.strip()]


def _span(text: str) -> Interval:
    ends = re.fullmatch(rf"({_TIME})\s*s?\s*(?:[-\u2013\u2014]|to)\s*({_TIME})\s*s?", text)
    if not ends or _seconds(ends[1]) >= _seconds(ends[2]):
        raise ValueError(f"{text!r} is not a span; write start-end in seconds, such as 4.5-8;12-15")
    return _seconds(ends[1]), _seconds(ends[2])


def _seconds(text: str) -> float:
    if not re.fullmatch(_TIME, text):
        raise ValueError(f"{text!r} is not a time; write seconds, such as 4.5;12")
    return sum(float(part) * 60**power for power, part in enumerate(text.replace(",", ".").split(":")[::-1]))
