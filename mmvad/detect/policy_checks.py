"""Say when part of a policy would do nothing with the models and the head in use."""

import difflib
import logging
from collections.abc import Iterable

from mmvad.errors import UsageError
from mmvad.models.sound import takes_any_sound
from mmvad.options import Options
from mmvad.policy import Label, Policy
from mmvad.policy.sounds import BUILT_IN, NEEDING_CLAP, nearest_sound_name

log = logging.getLogger(__name__)


def check_categories(untrained: Iterable[Label]) -> None:
    """A new category is no mistake where a head is about to be trained for it, so this only warns."""
    known = [label.category for label in Policy.default().labels if label.category]
    for label in untrained:
        if label.category and label.category not in known:
            close = "".join(f"; did you mean {one!r}?" for one in difflib.get_close_matches(label.category, known, n=1))
            log.warning("The category %r has no trained weights or written sentences%s", label.category, close or ".")


def check_sounds(policy: Policy, options: Options, accepted: Policy | None = None) -> None:
    """Refuses a sound that the model cannot know, and says which need CLAP. Those of `accepted` pass in silence."""
    passing = BUILT_IN + (tuple(sounds_to_report(accepted)) if accepted else ())
    names = [name for name in sounds_to_report(policy) if name not in passing]
    if not names or (options.sound_model != Options.sound_model and takes_any_sound(options.sound_model)):
        return
    if unknown := next((name for name in names if name not in NEEDING_CLAP), None):
        raise UsageError(
            f"The policy's sound {unknown!r} is unknown; did you mean {nearest_sound_name(unknown)!r}? The default "
            f"sound model knows {', '.join(BUILT_IN)}; any other sound needs a CLAP model as --sound-model."
        )
    log.warning("The policy is not applied in full: %s.", needs_clap(names))


def sounds_to_report(policy: Policy) -> list[str]:
    """The default policy's own supporting sounds are left out: its file says which need CLAP."""
    shipped = {name for label in Policy.default().labels for name in label.supporting_sounds}
    names = (
        name
        for label in policy.labels
        for name in (*label.sounds, *(one for one in label.supporting_sounds if one not in shipped))
    )
    return list(dict.fromkeys(names))


def needs_clap(names: list[str]) -> str:
    return f"this sound model cannot hear {', '.join(map(repr, names))}; that needs a CLAP model as --sound-model"
