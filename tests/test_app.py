"""The app as a moderator uses it, in headless Chromium."""

import http.server
import json
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from gradio_client import Client, handle_file
from playwright.sync_api import expect, sync_playwright

from tests.loopback import running, serving

expect.set_options(timeout=60_000)
MARKUP = "<img src=x onerror=alert(1)> ${1+1} {{x}}"


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("MMVAD_BROWSER") or shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        pytest.skip("Chromium is needed to test the page")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    library = tmp_path_factory.mktemp("served") / "library"
    with running(library, "--max-upload-mb", "5") as url:
        yield url, library


def position(page):
    return page.evaluate("document.querySelector('#mv-player video').currentTime")


def test_a_moderators_day(browser, clips, tmp_path):
    page, hosts = browser.new_page(viewport={"width": 1366, "height": 768}), set()
    page.on("request", lambda request: hosts.add(httpx.URL(request.url).host))
    heading, video = page.locator("#mv-heading"), page.locator("#mv-player video")
    with running(tmp_path / "library") as url:
        page.goto(url)
        expect(heading).to_contain_text("No video is open")
        expect(page.locator("#mv-confirm")).to_be_hidden()
        page.locator("#mv-files input[type=file]").set_input_files([clips / "fire.mp4", clips / "flower.mp4"])
        expect(heading).to_contain_text("Fire at 0:04-0:08")
        expect(page.locator("#mv-uploads .mv-row")).to_have_count(2)
        expect(page.locator("#mv-events .mv-frames img").first).to_be_visible()

        expect(video).to_have_css("filter", re.compile("blur.*grayscale"))
        expect(video).to_have_js_property("readyState", 4)
        expect(video).to_have_js_property("muted", True)
        page.keyboard.press("v")
        expect(video).to_have_css("filter", "none")

        page.locator(".mv-timeline").click()
        assert position(page) == pytest.approx(5.5, abs=0.2)

        page.get_by_role("tab", name="Search").click()
        page.locator("#mv-query input").fill("find fires")
        page.keyboard.press("Enter")
        expect(page.locator(".mv-hit")).to_have_count(1)
        page.locator(".mv-hit figure").click()
        expect(video).to_have_attribute("src", re.compile("#t=4"))

        page.get_by_text("Hand over").click()
        for button, mark in (
            ("Report as JSON", b'"verdict": "flag"'),
            ("Report as a web page", b"data:image/jpeg"),
            ("Event as a clip", b"ftyp"),
        ):
            with page.expect_download() as download:
                page.get_by_role("button", name=button).click()
            assert mark in Path(download.value.path()).read_bytes()

        page.keyboard.press("n")
        page.keyboard.type(MARKUP)
        page.keyboard.press("Enter")
        expect(page.locator("#mv-note input")).not_to_be_focused()
        page.keyboard.press("d")
        expect(heading).to_contain_text("Nothing else is waiting")
        page.keyboard.press("u")
        expect(page.locator("#mv-history")).to_contain_text("undone")
        page.keyboard.press("c")
        expect(heading).to_contain_text("Nothing else is waiting")

        page.get_by_role("tab", name="Policy").click()
        expect(page.locator("#mv-names")).to_contain_text("vandalism")
        page.locator("#mv-new-label input").fill("an orange flower")
        page.keyboard.press("Enter")
        expect(page.locator("#mv-names")).to_contain_text("an orange flower")
        page.get_by_role("button", name="See what changes").click()
        expect(page.locator("#mv-effect")).to_contain_text("2 of 2 videos may change")
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.locator("#mv-effect")).to_contain_text("Saved")

    with running(tmp_path / "library", "--port", url.rpartition(":")[2]):
        page.goto(url)
        page.get_by_role("tab", name="Queue").click()
        expect(page.locator("#mv-queue .mv-row")).to_have_count(2)
        page.locator("#mv-queue .mv-row", has_text="fire.mp4").click()
        expect(heading).to_contain_text("Open again")  # It also shows the new label's flower.
        expect(page.locator("#mv-history")).to_contain_text("confirmed by")
        expect(page.locator("#mv-history")).to_contain_text(MARKUP)
        expect(video).to_have_css("filter", "none")
    assert hosts <= {"127.0.0.1", ""}


def test_four_users_get_their_own_reports(served, clips, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    files = [clips / "fire.mp4", clips / "flower.mp4", clips / "temple.mp4", tmp_path / "bad.mp4"]

    def analyze(path):
        # Loading a model holds the server up for longer than the client's five seconds.
        client = Client(served[0], verbose=False, httpx_kwargs={"timeout": 120})
        return client.predict(handle_file(path), api_name="/analyze")

    with ThreadPoolExecutor(4) as users:
        reports = list(users.map(analyze, files))
    assert [(one["source"], one["verdict"]) for one in reports] == [
        ("fire.mp4", "flag"), ("flower.mp4", "clear"), ("temple.mp4", "clear"), ("bad.mp4", "error"),
    ]  # fmt: skip


def test_the_server_reads_no_other_file_and_fetches_no_url(served, clips):
    url, library = served
    asked = []

    class Bait(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)

    with serving(Bait) as address:
        remote = f"http://{address}/clip.mp4"

        def call(path):
            return httpx.post(
                f"{url}/gradio_api/call/analyze", json={"data": [{"path": path, "meta": {"_type": "gradio.FileData"}}]}
            )

        for target in (library / "library.sqlite", clips / "fire.mp4", remote):
            assert httpx.get(f"{url}/gradio_api/file={target}").status_code == 403
        assert call(remote).status_code == 403
        outcome = httpx.get(f"{url}/gradio_api/call/analyze/{call(str(clips / 'fire.mp4')).json()['event_id']}").text
        time.sleep(0.2)
    assert "event: error" in outcome and "verdict" not in outcome and asked == []
    assert httpx.get(url, headers={"host": "elsewhere.example"}).status_code == 400


def test_an_upload_over_the_limit_is_refused(served):
    response = httpx.post(f"{served[0]}/gradio_api/upload", files={"files": ("big.mp4", bytes(6_000_000))})
    assert response.status_code == 413 and "size" in response.text


def test_another_address_needs_a_login(cli, tmp_path):
    result = cli("serve", "--library", tmp_path / "library", "--host", "0.0.0.0")
    assert result.returncode == 2 and "--logins" in result.stderr
    (tmp_path / "logins.txt").write_text("reviewer:a long password\n")
    with running(tmp_path / "library", "--logins", tmp_path / "logins.txt") as url:
        assert httpx.post(f"{url}/gradio_api/call/analyze", content=json.dumps({"data": [None]})).status_code == 401
        assert (
            httpx.post(f"{url}/login", data={"username": "reviewer", "password": "a long password"}).status_code == 200
        )
