import json
import os
import shutil
from datetime import date, timedelta

import cv2
import pytest

from mmvad import Policy
from mmvad.explain.queries import label_described
from mmvad.library import verdicts
from mmvad.library.filters import Filters
from mmvad.library.marks import Mark
from mmvad.library.request import read_request
from mmvad.report import Evidence, Utterance, Writing
from mmvad.ui.views import render
from tests import footage

TODAY = date.today()
YESTERDAY = TODAY - timedelta(1)


def amend(library, path, marks=(), **changes):
    """Stores the video's report with other contents."""
    report = library.report(path).model_copy(update=changes)
    verdicts.write(library._store, library.video(path).id, verdicts.Verdicts(report, list(marks)), None)


def saying(text):
    return [Utterance(start_s=1, end_s=2, text=text)]


def names(hits):
    return [os.path.basename(hit.source) for hit in hits]  # noqa: PTH119


@pytest.mark.parametrize("query", ["find fires", "anything on fire?", "FLAMES", "busca incendios"])
def test_a_label_is_found_however_it_is_asked_for(library, query):
    [hit] = library.search(query)
    assert (names([hit]), hit.start_s, hit.end_s) == (["fire.mp4"], 4, 8) and "fire" in hit.why


def test_search_uses_the_picture_and_the_words(library):
    assert set(names(library.search("show me an orange flower", nearest=False))) == {"flower.mp4", "fire.mp4"}
    [hit] = library.search("purple elephants")
    assert names([hit]) == ["words.wav"] and hit.start_s == pytest.approx(2, abs=0.6)


@pytest.mark.parametrize(
    "query", ["find fights", "a penguin on an iceberg", 'dog" OR * NEAR(a b) -- ; DROP TABLE videos']
)
def test_nothing_is_sure_when_nothing_matches(library, query):
    assert library.search(query, nearest=False) == [] and not any(hit.sure for hit in library.search(query))


def test_filters(library, clips):
    def found(**filters):
        return set(names(library.search("an orange flower", nearest=False, **filters)))

    assert found(verdict="clear") == {"flower.mp4"}
    assert found(label="Fire") == {"fire.mp4"}
    assert found(folder=clips, since=date.today(), until=date.today()) == {"flower.mp4", "fire.mp4"}
    assert found(folder=f"{clips}x") == found(since=date.today() + timedelta(1)) == set()


def test_search_by_example(library, original, tmp_path):
    cv2.imwrite(str(tmp_path / "example.jpg"), footage.fire(1, seed=5)[0][..., ::-1])
    best = library.search_like(tmp_path / "example.jpg")[0]
    assert names([best]) == ["fire.mp4"] and 4 <= best.start_s < best.end_s <= 8
    tune = footage.write(tmp_path / "tune.wav", None, footage.music(3))
    assert names(library.search_like(tune))[0] == "flower.mp4"


def test_the_nearest_moments_are_marked_everywhere(library, cli):
    hits = library.search("a penguin on an iceberg")
    assert hits and all(not hit.sure and hit.score < 0.5 and "nearest" in hit.why for hit in hits)
    assert "Nothing matches for sure" in render(library, "gallery", hits=hits)
    assert "sure" not in render(library, "gallery", hits=library.search("fire"))
    arguments = ("search", "a penguin on an iceberg", "--library", library.folder)
    result = cli(*arguments, "--json")
    assert {json.loads(line)["sure"] for line in result.stdout.splitlines()} == {False} and "nearest" in result.stderr
    assert cli(*arguments, "--no-nearest").stdout == ""


@pytest.mark.parametrize(("query", "name"), [("a plant", "flower.mp4"), ("a building", "temple.mp4")])
def test_common_things_are_found(library, query, name):
    assert name in names(library.search(query, k=3))


@pytest.mark.parametrize(
    ("query", "subject", "filters", "asks_for_words"),
    [
        ("flagged fights from today", "fights", {"verdict": "flag", "since": TODAY, "until": TODAY}, False),
        ("show me yesterday's crashes", "crashes", {"since": YESTERDAY, "until": YESTERDAY}, False),
        ("fires in the last 3 days", "fires", {"since": TODAY - timedelta(3)}, False),
        ("dogs since 2027-01-02", "dogs", {"since": "2027-01-02"}, False),
        ("show me all flagged videos", "", {"verdict": "flag"}, False),
        ("clips that need review", "", {"verdict": "review"}, False),
        ("clear water and a flag", "clear water and a flag", {}, False),
        ("someone talking about a bicycle", "a bicycle", {}, True),
        ("Who mentions Thursday?", "thursday", {}, True),
        ("where is the invoice mentioned", "the invoice", {}, True),
        ("who says see you today", "see you today", {}, True),
        ("flagged clips where someone says help", "help", {"verdict": "flag"}, True),
        ("a sign that says exit", "exit", {}, True),
        ("a man talking to a woman", "a man talking to a woman", {}, False),
    ],
)
def test_requests_are_understood(query, subject, filters, asks_for_words):
    request = read_request(query, Filters())
    assert (request.subject, request.filters, bool(request.sources)) == (subject, Filters(**filters), asks_for_words)


@pytest.mark.parametrize(
    ("subject", "label"),
    [
        ("men fighting", "fight"),
        ("a fight in a bar", "fight"),
        ("burning cars", "fire"),
        ("a car on fire", "fire"),
        ("a man with a gun", "weapon"),
        ("a fire engine", None),
        ("a crash barrier", None),
    ],
)
def test_a_label_is_meant_unless_it_only_qualifies_another_noun(subject, label):
    policy = Policy.default()
    row = label_described(subject, policy)
    assert (None if row is None else policy.labels[row].name) == label


def test_a_look_alike_is_not_taken_for_its_label(library):
    assert not [hit for hit in library.search("fireworks") if "event" in hit.why]


def test_a_labels_score_outranks_a_look_alike(library, clips):
    amend(library, clips / "temple.mp4", [Mark("event", "fire", 0, 6, 0.5, "In a harmless context.")])
    amend(library, clips / "fire.mp4", [Mark("event", "fire", 8, 11, 0.9, "The same temple.")])
    assert names(library.search("a chinese temple, burning"))[:2] == ["fire.mp4", "temple.mp4"]


def test_filters_in_words(library, clips):
    assert names(library.search("flagged fires from today")) == names(library.search("flagged videos")) == ["fire.mp4"]
    assert library.search("fires from yesterday") == []
    amend(library, clips / "temple.mp4", transcript=saying("The meeting was cancelled yesterday."))
    assert names(library.search("meeting cancelled yesterday")) == ["temple.mp4"]


def test_a_sound_is_found_by_a_longer_name(library, clips):
    amend(library, clips / "temple.mp4", [Mark("sound", "siren", 1, 3, 0.9, "Heard: siren.")])
    assert [hit.why for hit in library.search("police siren")] == ["Heard: siren."]


def test_a_request_for_words_ignores_the_picture(library):
    assert names(library.search("someone talking about an elephant")) == ["words.wav"]
    assert library.search("who mentions a flower") == []
    assert [hit.sure for hit in library.search("who says green elephant")] == [False]


@pytest.mark.parametrize(("source", "why"), [("screen", "The screen reads"), ("subtitles", "A subtitle reads")])
def test_written_words_are_found(library, clips, source, why):
    amend(library, clips / "temple.mp4", written=[Writing(start_s=2, end_s=3, text="<b>Thursday</b>", source=source)])
    [hit] = library.search("who mentions Thursday")
    assert (hit.start_s, hit.why) == (2, f'{why} "<b>Thursday</b>"')
    assert "<b>Thursday" not in render(library, "gallery", hits=[hit])


@pytest.mark.parametrize(
    ("said", "present", "absent"),
    [
        ("我明天骑自行车去学校", "自行车", "汽车"),
        ("明日は自転車で学校に行きます", "学校", "電車"),
        ("新しいiPhoneとカメラ", "iphone ｶﾒﾗ", "ラジオ"),
        ("내일 자전거를 타고 학교에 갑니다", "자전거", "자동차"),
        ("พรุ่งนี้ฉันจะขี่จักรยานไปโรงเรียน", "จักรยาน", "ข้าว"),
        ("मैं कल किताब लाऊँगा", "किताब", "काला"),
    ],
)
def test_words_are_found_in_any_script(library, clips, said, present, absent):
    amend(library, clips / "temple.mp4", transcript=saying(said))
    assert said in library.search(present)[0].why
    assert library.search(f"who says {absent}") == []


def test_explanations_and_summaries_are_searched_but_not_their_doubts(library, clips):
    rival = Evidence(kind="alternative", role="alternative", text="a barbecue", time_s=4)
    told = {"explanation": "A white van burns. It could also be just a barbecue.", "evidence": [rival]}
    amend(library, clips / "fire.mp4", events=[library.report(clips / "fire.mp4").events[0].model_copy(update=told)])
    summary = "None of the policy's labels was found. It looks like workers in a warehouse."
    amend(library, clips / "temple.mp4", summary=summary)
    assert names(library.search("a white van", nearest=False)) == ["fire.mp4"]
    assert names(library.search("workers in a warehouse", nearest=False)) == ["temple.mp4"]
    assert not [hit for query in ("barbecue", "policy") for hit in library.search(query) if "says" in hit.why]


def test_a_name_finds_the_file_but_is_no_evidence(library, clips, tmp_path):
    for name in ("fight.mp4", "penguin.mp4", "IMG_2041 copy.mp4"):
        library.add(shutil.copy(clips / "temple.mp4", tmp_path / name))
    assert names(library.search("FIGHT.mp4")) == ["fight.mp4"]
    assert names(library.search("img_2041", nearest=False)) == ["IMG_2041 copy.mp4"]
    assert library.search("fight") == library.search("penguin", nearest=False) == library.search("fires.mp4") == []
    assert "Only the file's name" in library.search("penguin")[0].why


def test_more_like_this_stops_where_likeness_does(library, clips):
    assert set(names(library.search_like(clips / "temple.mp4", k=50))) == {"fire.mp4"}
    assert all(hit.start_s >= 7 for hit in library.search_like(clips / "temple.mp4", k=50))
