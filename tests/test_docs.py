"""Every example in the manual runs, on generated footage and with servers on loopback."""

import re
import shlex
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

import mmvad
from mmvad.cli import main
from tests import footage
from tests.loopback import running, scripted

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
APP = "http://127.0.0.1:7860"


def blocks_of(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def desk(tmp_path_factory, clips):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("desk")
    shutil.copy(clips / "fire.mp4", folder / "clip.mp4")
    shutil.copytree(clips, folder / "uploads")
    (folder / "uploads/temple.mp4").rename(folder / "uploads/old.mp4")
    (folder / "logins.txt").write_text("reviewer:a long password\n")
    for seed in range(2):
        for name, frames in {
            "labelled/fire": footage.fire(2, seed),
            "labelled/normal": footage.pan("china", 2, seed),
            "normal-footage": footage.walkway(8, seed),
            "all-footage": footage.walkway(8, seed, runner_from=6 if seed else None),
        }.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            footage.write(folder / name / f"{seed}.mp4", frames)
    return folder


def run_command(command, server):
    stand_ins = {
        "rtsp://camera.local/main": "clip.mp4",
        "webcam:0": "uploads/flower.mp4",
        "http://localhost:9000/alerts": server,
        "http://localhost:8080/v1": server,
        "0.0.0.0": "127.0.0.1",
    }
    name, *arguments = (stand_ins.get(word, word) for word in shlex.split(command, comments=True))
    if name == "serve":
        with running("library.mmvad", *arguments):
            return
    if name == "train" and "--library" in arguments:
        library = mmvad.Library("footage.mmvad", explain=False)
        for added in library.add("labelled"):
            library.decide(added.video_id, "dismiss" if added.verdict == "clear" else "confirm", "reviewer 1")
    assert main([name, *arguments]) == 0, command


@pytest.mark.usefixtures("loaded_models")
@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name)
def test_examples(page, desk, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(desk, tmp_path / "desk"))
    monkeypatch.setattr("mmvad.cli.console.show_logs", lambda: None)  # It would take later tests' logs away.
    names = {}
    with ExitStack() as servers:
        server, _ = servers.enter_context(scripted(lambda request: "Yes"))
        for language, code in blocks_of(page):
            if language == "python":
                url = servers.enter_context(running("library.mmvad")) if APP in code else APP
                # An app that is still loading its models can take longer to answer than the client waits.
                exec(code.replace(f'"{APP}"', f'"{url}", httpx_kwargs={{"timeout": 120}}'), names)
            elif language == "sh":
                for command in re.findall(r"(?m)(?:^|&& )mmvad (.*)", code):
                    run_command(command, server)
            else:
                assert language in ("yaml", "text") and mmvad.Policy.from_yaml(code).labels


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    assert all((page.parent / link).exists() for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")))
