"""Say when part of a policy would do nothing with the models and the head in use."""

import difflib
import logging
from collections.abc import Iterator, Sequence

from mmvad.detect.audio import needs_clap, sounds_to_report
from mmvad.detect.head import PROPOSER, Head
from mmvad.errors import UsageError
from mmvad.models.sound import takes_any_sound
from mmvad.options import Options
from mmvad.policy import Policy
from mmvad.policy.sounds import BUILT_IN, NEEDING_CLAP, nearest_sound_name

log = logging.getLogger(__name__)


def refuse_unknown_sounds(policy: Policy, options: Options, accepted: Policy | None = None) -> None:
    passing = (*NEEDING_CLAP, *(sounds_to_report(accepted) if accepted else ()))
    if unknown := next((name for name in _unheard(policy, options) if name not in passing), None):
        raise UsageError(
            f"The policy's sound {unknown!r} is unknown; did you mean {nearest_sound_name(unknown)!r}? The default "
            f"sound model knows {', '.join(BUILT_IN)}; any other sound needs a CLAP model as --sound-model."
        )


def warn_of_idle_parts(policy: Policy, options: Options, head: Head | None, accepted: Policy | None = None) -> None:
    """Not again of those that `accepted` has. None is refused, since each can be meant."""
    known = set(_idle_parts(accepted, options, head)) if accepted else set()
    for warning in dict.fromkeys(_idle_parts(policy, options, head)):
        if warning not in known:
            log.warning("In the policy, %s", warning)


def _unheard(policy: Policy, options: Options) -> list[str]:
    names = [name for name in sounds_to_report(policy) if name not in BUILT_IN]
    return (
        [] if names and options.sound_model != Options.sound_model and takes_any_sound(options.sound_model) else names
    )


def _idle_parts(policy: Policy, options: Options, head: Head | None) -> Iterator[str]:
    if unheard := _unheard(policy, options):
        yield f"{needs_clap(unheard)}."
    categories = [label.key for label in Policy.default().labels]
    for label in policy.labels:
        if label.key in categories and label.is_described and not label.descriptions:
            yield (
                f"{label.name!r} is matched by its name alone, which misses much; for the default label's "
                f"fields, write `version: 2` at the top and `category: {label.key}` under its name."
            )
        if (
            label.category
            and label.category not in categories
            and not (head and head.rankers[PROPOSER].rows([label]).any())
        ):
            yield f"the category {label.category!r} has no trained weights{_guess(label.category, categories)}"
    named = [name for label in policy.labels for name in label.kindred]
    for context in policy.contexts:
        named += [*context.labels, *filter(None, [context.counts_as])]
        if context.category and context.category not in (known := [one.name for one in Policy.default().contexts]):
            yield f"the category {context.category!r} has no written sentences{_guess(context.category, known)}"
    # A policy that drops a default label still refers to it from the others.
    for name in (one for one in named if one.casefold() not in categories and not policy.label_called(one)):
        yield f"{name!r} is no label{_guess(name, [label.name for label in policy.labels])}"


def _guess(name: str, known: Sequence[str]) -> str:
    return next((f"; did you mean {one!r}?" for one in difflib.get_close_matches(name, known, n=1)), ".")
