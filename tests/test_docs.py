"""The manual's Python examples run, its policies load, and its commands parse."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from mmvad import Policy
from mmvad.cli.arguments import parse

ROOT = Path(__file__).parents[1]
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```" in page.read_text("utf-8")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, clips, tmp_path, monkeypatch):
    shutil.copy(clips / "fire.mp4", tmp_path / "clip.mp4")
    shutil.copytree(clips, tmp_path / "uploads")
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        elif language == "yaml":
            assert Policy.from_yaml(code).labels
        for command in re.findall(r"(?m)(?:^|&& )mmvad (.*)", code) if language == "sh" else ():
            assert parse(shlex.split(command, comments=True)).handler
    assert all((page.parent / link).exists() for link in re.findall(r"\]\((?!http)([^)#]+)", text))
