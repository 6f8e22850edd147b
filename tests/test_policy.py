"""Policies, annotation tables and other files that people write."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmvad import Policy
from mmvad.errors import UsageError
from mmvad.policy.label_lists import split_labels
from mmvad.texts import bank
from mmvad.training.datasets import read_examples

POLICY = """\
sensitivity: 0.6
labels:
  - name: caf\u00e9 spill
    severity: low
    descriptions:
      - a puddle on the floor
      - a knocked-over cup
    look_alikes: [a polished floor]
  - no
"""
TABLE = "path,label,spans_s,group\na/caf\u00e9 1.mp4,fight,1.5-3;7-9,north\nb/2.mp4,normal,,south\n"


def test_the_default_policy_has_the_thirteen_labels_and_a_broad_bank():
    names = "fight weapon shooting robbery theft vandalism riot arrest fire explosion crash fall threat"
    assert [label.name for label in Policy.default().labels] == names.split()
    assert all(label.scoring == "described" and label.look_alikes for label in Policy.default().labels[:-1])
    assert len(set(bank("everyday.txt"))) > 300
    assert Policy.from_yaml(Policy.default().to_yaml()) == Policy.default()


@pytest.mark.parametrize(
    "saved",
    [
        POLICY.encode("utf-8-sig"),
        POLICY.encode("utf-16"),
        POLICY.encode("cp1252"),
        POLICY.replace("\n", "\r\n\r\n").encode(),
        POLICY.replace("  ", "\t").encode(),
        POLICY.replace("severity: low", "Severity: LOW").replace("look_alikes", "Look-alikes").encode(),
        ("Our policy, January\n\n" + POLICY).encode(),
    ],
    ids=["bom", "utf-16", "windows", "blank-lines", "tabs", "case", "title"],
)
def test_a_policy_as_people_save_it(tmp_path, saved):
    (tmp_path / "policy.yaml").write_bytes(saved)
    policy = Policy.load(tmp_path / "policy.yaml")
    assert policy == Policy.from_yaml(POLICY) and [label.name for label in policy.labels] == ["caf\u00e9 spill", "no"]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("descriptions", "descriptons", "line 5.*did you mean 'descriptions'"),
        ("low", "mild", "line 4.*'low', 'medium' or 'high'"),
        ("0.6", "60", "line 1.*less than or equal to 1"),
        ("- a puddle on", "- note: a puddle on", "line 6.*quote"),
        ("- no", "- CAF\u00c9 spill", "appears twice"),
        ("look_alikes", "descriptions", "line 8.*appears twice"),
        ("sensitivity: 0.6", "version: 3", "upgrade"),
    ],
)
def test_a_mistake_names_its_line_and_the_fix(right, wrong, message):
    with pytest.raises(UsageError, match=message):
        Policy.from_yaml(POLICY.replace(right, wrong))


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.encode("utf-16"),
        TABLE.replace(",", "\t").replace("\n", "\r\n").encode("cp1252"),
        "Labels for January\n\nPath;Label;Spans (s);Group\n;;;\n"
        'a\\caf\u00e9 1.mp4;Fight;"1,5-3; 0:07\u20130:09";North\nb/2.mp4;NORMAL;;south\n'.encode(),
    ],
    ids=["utf-16", "tabs", "spreadsheet"],
)
def test_a_table_as_people_save_it(tmp_path, saved):
    (tmp_path / "index.csv").write_bytes(saved)
    first, second = read_examples(tmp_path, Policy.default())
    assert (first.path, first.labels, first.spans, first.group) == (
        str(tmp_path / "a/caf\u00e9 1.mp4"),
        ("fight",),
        ((1.5, 3), (7, 9)),
        "north",
    )
    assert second.labels == ()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [("1.5-3", "3-1", "line 2.*start-end"), ("normal", "", "line 3.*label is empty"), ("label", "kind", "header")],
)
def test_a_table_mistake_names_its_line(tmp_path, right, wrong, message):
    (tmp_path / "index.csv").write_text(TABLE.replace(right, wrong), "utf-8")
    with pytest.raises(UsageError, match=message):
        read_examples(tmp_path, Policy.default())


def test_benchmark_annotation_files(tmp_path):
    (tmp_path / "videos").mkdir()
    for name in ("Arson011_x264", "Normal_Videos_003_x264", "A.Film.2001__#00-01_label_B2-G-0", "v=abc__#1_label_A"):
        (tmp_path / "videos" / f"{name}.mp4").touch()
    (tmp_path / "ucf.txt").write_text(
        "Arson011_x264.mp4  Arson  150  420  690  1260  \nNormal_Videos_003_x264.mp4  Normal  -1  -1  -1  -1  \n"
    )
    (tmp_path / "xd.txt").write_text("A.Film.2001__#00-01_label_B2-G-0 48 96\n")
    ucf, xd = (read_examples(tmp_path / name, Policy.default()) for name in ("ucf.txt", "xd.txt"))
    assert [(one.labels, one.spans) for one in ucf] == [(("fire",), ((5, 14), (23, 42))), ((), ())]
    assert [(one.labels, one.spans) for one in xd] == [(("shooting", "explosion"), ((2, 4),)), ((), ())]
    assert all("/videos/" in one.path for one in ucf + xd)


def damaged(text):
    junk = st.text(":-[]{},;\"'&*!#|>\n\t 0a\u00e9\x00", max_size=6)
    return st.builds(
        lambda at, cut, put: text[:at] + put + text[at + cut :], st.integers(0, len(text)), st.integers(0, 12), junk
    )


@given(damaged(POLICY))
def test_a_damaged_policy_loads_whole_or_is_refused(text):
    with contextlib.suppress(UsageError):
        policy = Policy.from_yaml(text)
        assert Policy.from_yaml(policy.to_yaml()) == policy


@given(damaged(TABLE))
def test_a_damaged_table_loads_sound_spans_or_is_refused(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "damaged.csv").write_text(text, "utf-8")
    with contextlib.suppress(UsageError):
        assert all(0 <= start < end for one in read_examples(path, Policy.default()) for start, end in one.spans)


@pytest.mark.parametrize(
    "text",
    [
        "Fight\r\n\r\na dog\r\n",
        "Labels for January\nLabel\nfight\n\na dog,\n",
        "# January\nfight; a dog",
        '"fight", "a dog"',
        '"label"\n"fight"\n""\n"a dog"\n',
        "```text\nLabels\n======\nfight\na dog\n```",
        "labels: fight, a dog",
        "Our labels\n\n- FIGHT\n- a dog\n",
    ],
)
def test_a_list_of_labels_as_people_write_it(text):
    fight, dog = Policy.from_yaml(text).labels
    assert (fight, dog.name) == (Policy.default().labels[0], "a dog")


@pytest.mark.parametrize(
    ("text", "message"),
    [("January\n\nfight\nfire\n", "line 1.*title"), ("name,severity\nfight,high\n", "line 1.*one label on each line")],
)
def test_an_ambiguous_list_is_refused(text, message):
    with pytest.raises(UsageError, match=message):
        Policy.from_yaml(text)


def test_commas_separate_typed_labels_only_where_nothing_else_does():
    assert split_labels("a dog, a cat,") == split_labels("a dog\r\n\ta cat") == ["a dog", "a cat"]
    assert split_labels("a masked person, running;") == ["a masked person, running"]


@given(damaged("Labels\nfight\na dog\n"))
def test_a_damaged_list_loads_whole_or_is_refused(text):
    with contextlib.suppress(UsageError):
        policy = Policy.from_yaml(text)
        assert Policy.from_yaml(policy.to_yaml()) == policy
