"""What a library remembers of how it was indexed, so that later commands need no options."""

import json
from dataclasses import replace
from typing import Any

from mmvad.analyzer import Analyzer
from mmvad.detect.policy_checks import warn_of_idle_parts
from mmvad.errors import LibraryError
from mmvad.files import write_whole
from mmvad.library.store import Store
from mmvad.policy import Policy

_ENCODERS = ("vision_model", "sound_model")


def remembered_analyzer(store: Store, given: dict[str, Any]) -> Analyzer:
    """The given options win, unless they name other encoders."""
    remembered = json.loads(store.setting("options") or "{}")
    if remembered.get("head", "none") != "none":
        remembered["head"] = store.folder / remembered["head"]
    analyzer = Analyzer(**remembered | given)
    if "policy" not in given and (stored := store.setting("policy")):
        # Set directly: a library must open even if its policy names a sound that a new policy could not.
        policy = replace(analyzer.options, policy=Policy.model_validate_json(stored)).load_policy()
        analyzer.policy = policy.with_labels(analyzer.head.added_labels if analyzer.head else ())
        warn_of_idle_parts(analyzer.policy, analyzer.options, analyzer.head)
    made_with = json.loads(store.setting("encoders") or "{}")
    if any(analyzer.models.identity(role) != identity for role, identity in made_with.items()):
        names = " and ".join(remembered[name] for name in _ENCODERS)
        raise LibraryError(
            f"The library {store.folder} was made with other encoders ({names}), whose vectors cannot be mixed "
            "with these; name those encoders, or index into a new library."
        )
    return analyzer


def remember(store: Store, analyzer: Analyzer) -> None:
    options = {name: getattr(analyzer.options, name) for name in _ENCODERS}
    if analyzer.options.head:
        options["head"] = f"head-{analyzer.head.digest}.safetensors" if analyzer.head else "none"
        if analyzer.head and not (store.folder / options["head"]).exists():
            write_whole(store.folder / options["head"], analyzer.head.to_bytes())
    settings = {
        "options": json.dumps(options),
        "encoders": json.dumps({role: analyzer.models.identity(role) for role in ("vision", "sound")}),
        # The default policy is not stored, so that a library that never chose one follows its improvements.
        "policy": "" if analyzer.policy == Policy.default() else analyzer.policy.model_dump_json(),
    }
    if any(store.setting(name) != value for name, value in settings.items()):
        store.set_settings(**settings)
