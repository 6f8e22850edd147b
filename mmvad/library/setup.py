"""A library's analyzer: the stored encoders, head and policy, and the options that were given on opening it."""

import copy
import getpass
import json
import logging
import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from mmvad import __version__
from mmvad.analyzer import Analyzer
from mmvad.detect.policy_checks import warn_of_idle_parts
from mmvad.errors import LibraryError, PolicyConflict
from mmvad.files import write_whole
from mmvad.library import policies
from mmvad.library.settings import change_settings, settings_of
from mmvad.library.store import Store
from mmvad.models.cache import digest
from mmvad.policy import Policy

log = logging.getLogger(__name__)

_ENCODERS = ("vision_model", "sound_model")
_KEPT = ("head", "obscure_people")


class Judge(NamedTuple):
    analyzer: Analyzer
    policy_version: int


class Setup:
    """Options are stored once, at the first write. From then on it follows what anybody saves."""

    def __init__(self, store: Store, options: dict[str, Any], labels: Iterable[str]) -> None:
        self._store = store
        self._lock = threading.RLock()
        self._base: Analyzer | None = None
        self._begin(options, labels)

    def use(self, analyzer: Analyzer) -> None:
        """As if its options had been given."""
        with self._lock:
            self._base = analyzer
            self._begin({"policy": analyzer.policy} | {name: getattr(analyzer.options, name) for name in _KEPT}, ())

    def _begin(self, options: dict[str, Any], labels: Iterable[str]) -> None:
        self._options, self._labels = options, [labels] if isinstance(labels, str) else list(labels)
        self._opened_at = policies.latest(self._store)
        self._is_stored = False
        self._current: Judge | None = None
        if options.get("obscure_people"):
            change_settings(self._store, obscure_people=True)

    def analyzer(self) -> Analyzer:
        return self._judge().analyzer

    def judge(self) -> Judge:
        """For work whose result is stored."""
        with self._lock:
            if not self._is_stored:
                self._store_options()
                self._is_stored, self._current = True, None
            return self._judge()

    def save(
        self, policy: Policy, origin: policies.Origin, author: str | None, replaces: int | None
    ) -> policies.PolicyVersion:
        self.judge()
        with self._store.writing():
            if replaces is not None and (newer := policies.listed(self._store, after=replaces)):
                raise PolicyConflict(f"The policy is now {newer[-1]}; discard the draft, and make your edit again.")
            return policies.get(self._store, policies.save(self._store, policy, origin, author or _user()))

    def _judge(self) -> Judge:
        with self._lock:
            base, version = self._loaded(), policies.latest(self._store)
            if not self._current or self._current.policy_version != version:
                with self._store.reading():
                    version, policy = policies.latest(self._store), policies.in_force(self._store)
                if not self._is_stored and (wanted := self._with_options(policy)) != policy:
                    if saved := self._saved_since():
                        log.warning("The given policy options are not applied, since %s is newer.", saved)
                    else:
                        policy = wanted
                # Not `with_policy`: a library must open even if its policy names a sound that a new one could not.
                analyzer = copy.copy(base)
                analyzer.policy = policy.with_labels(base.head.added_labels if base.head else ())
                if not self._is_stored:
                    warn_of_idle_parts(analyzer.policy, base.options, base.head, accepted=base.policy)
                self._current = Judge(analyzer, version)
            return self._current

    def _loaded(self) -> Analyzer:
        if not self._base:
            remembered = json.loads(self._store.setting("options") or "{}")
            if remembered.get("head", "none") != "none":
                remembered["head"] = self._store.folder / remembered["head"]
            analyzer = Analyzer(**remembered | self._options)
            made_with = json.loads(self._store.setting("encoders") or "{}")
            if any(analyzer.models.identity(role) != identity for role, identity in made_with.items()):
                names = " and ".join(remembered[name] for name in _ENCODERS)
                raise LibraryError(
                    f"The library {self._store.folder} was made with other encoders ({names}), whose vectors cannot "
                    "be mixed with these; name those encoders, or index into a new library."
                )
            self._base = analyzer
        if (obscures := settings_of(self._store).obscure_people) != self._base.options.obscure_people:
            self._base, self._current = self._base.with_people_obscured(obscures), None
        return self._base

    def _with_options(self, stored: Policy) -> Policy:
        assert self._base
        if "policy" in self._options:
            return self._base.policy.with_labels(self._labels)
        return replace(self._base.options, policy=stored).load_policy().with_labels(self._labels)

    def _given(self) -> str | None:
        """Tells one set of policy options from another."""
        asked = {"policy", "sensitivity"} & self._options.keys()
        return digest(sorted(asked), self._with_options(Policy.default()).digest) if asked or self._labels else None

    def _saved_since(self) -> policies.PolicyVersion | None:
        """A version that is newer than these options: saved since they were last used, or made since this opening."""
        used_at = self._uses().get(self._given() or "", self._opened_at)
        newer = (
            one
            for one in reversed(policies.listed(self._store, after=min(used_at, self._opened_at)))
            if one.origin in ("save", "restore") or (one.origin == "option" and one.version > self._opened_at)
        )
        return next(newer, None)

    def _uses(self) -> dict[str, int]:
        return json.loads(self._store.setting("given") or "{}")

    def _store_options(self) -> None:
        store, analyzer = self._store, self.analyzer()
        encoders = json.dumps({role: analyzer.models.identity(role) for role in ("vision", "sound")})
        options = {name: getattr(analyzer.options, name) for name in _ENCODERS}
        if "head" in self._options and analyzer.options.head:
            options["head"] = f"head-{analyzer.head.digest}.safetensors" if analyzer.head else "none"
            if analyzer.head and not (store.folder / options["head"]).exists():
                write_whole(store.folder / options["head"], analyzer.head.to_bytes())
        with store.writing():
            options = json.loads(store.setting("options") or "{}") | options
            store.set_settings(options=json.dumps(options), encoders=encoders)
            self._store_policy()

    def _store_policy(self) -> None:
        store, stored = self._store, policies.in_force(self._store)
        wanted, saved = self._with_options(stored), self._saved_since()
        if wanted == stored or saved:
            policies.save(store, stored, "default", f"mmvad {__version__}")
        elif "policy" in self._options and stored != Policy.default():
            last = policies.get(store, policies.latest(store))
            log.warning("The given policy replaces %s; `mmvad policy --restore` brings that back.", last)
        if not saved and (given := self._given()):
            version = policies.save(store, wanted, "option", _user())
            store.set_settings(given=json.dumps(self._uses() | {given: version}))


def _user() -> str:
    try:
        return getpass.getuser()
    except OSError:  # A container's user may have no name.
        return "unknown"
