"""What a library's decisions teach `train`."""

from collections.abc import Iterator

from mmvad.library import decisions, items, records, revisions
from mmvad.library.decisions import Decision
from mmvad.library.footage import frames_of
from mmvad.library.store import Store
from mmvad.report import Report
from mmvad.signals.scanner import Scan
from mmvad.training.examples import Example

_TEACHES = "decision != 'escalate' AND verdict != 'error'"


def examples(store: Store) -> Iterator[tuple[Example, Scan]]:
    for one in store.column(f"SELECT id FROM items WHERE {_TEACHES} ORDER BY id"):
        with store.reading():
            if not (found := items.selected(store, f"id = ? AND {_TEACHES}", one)):
                continue
            decision, video = decisions.standing(store, one), items.video_of(store, one)
            assert decision
            seen = revisions.get(store, one, decision.revision or found[0].revision)
            assert seen
            # Copies of one video form a group, so that they cannot vouch for each other.
            group = min([one, *(copy.id for copy in items.with_same_footage(store, one))])
            observations = records.observations_of(store, video)
        # Finding the footage may hash a file, for which writers must not wait.
        scan = Scan(found[0].source, observations, frames_of(store, video, observations))
        yield Example(scan.source, _lessons(decision, seen.report), str(group)), scan


def _lessons(decision: Decision, seen: Report) -> tuple[str, ...]:
    """The labels that a decision teaches. A boxing match, confirmed or dismissed, is an example of its context."""
    plain = {one.label for one in seen.events if not one.context}
    contexts = {one.label: one.context for one in seen.events if one.label not in plain}
    if decision.action == "dismiss":
        names = [] if plain else list(contexts.values())
    else:
        is_unrecorded = decision.action == "confirm" and decision.revision is None
        found = decision.events if is_unrecorded else [one.label for one in seen.events if one.id in decision.accepted]
        names = [decision.label, *(contexts.get(label, label) for label in found)]
    return tuple(dict.fromkeys(name.casefold() for name in names if name))
