"""Edit the policy as a draft, see what it would change in the library, then save it."""

import json
from typing import Any

import gradio as gr

from mmvad import Library, Policy
from mmvad.ui.review import Changes
from mmvad.ui.views import note, on, render, shown

_LISTS = {
    "descriptions": "What it looks like, one description a line",
    "look_alikes": "Harmless look-alikes",
    "speech": "Words that raise it",
    "says": "What words do, such as: asks for money",
    "sounds": "Sounds that raise it",
}


class PolicyTab:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._draft, self._saved, self._editing = gr.State(), gr.State(), gr.State()
        self._sensitivity = gr.Slider(
            0,
            1,
            step=0.01,
            label="Sensitivity",
            info="Higher misses less, and raises more false alarms.",
            elem_id="mv-sensitivity",
        )
        self._names = gr.Radio([], label="Labels", elem_id="mv-names")
        self._new = gr.Textbox(
            placeholder="A new label", container=False, submit_btn="Add", max_lines=1, elem_id="mv-new-label"
        )
        with gr.Row():
            self._preview = gr.Button("See what changes", size="md", min_width=120)
            self._save = gr.Button("Save", variant="primary", size="md", min_width=80)
        self._discard = gr.Button("Discard the draft", size="sm")

    def add_editor(self) -> None:
        self._effect = shown(elem_id="mv-effect")
        with gr.Row(equal_height=True):
            self._severity = gr.Radio(["low", "medium", "high"], label="Severity", scale=3)
            self._scoring = gr.Radio(
                [("a phrase", "typed"), ("several descriptions", "described")], label="Score it as", scale=3
            )
            self._remove = gr.Button("Remove this label", size="sm", scale=1)
        self._lists: dict[str, gr.Textbox] = {}
        for pair, lines in (([*_LISTS][:2], 11), ([*_LISTS][2:], 4)):
            with gr.Row():
                self._lists |= {
                    name: gr.Textbox(label=_LISTS[name], lines=lines, max_lines=lines, autoscroll=False)
                    for name in pair
                }

    def connect(self, tab: gr.Tab) -> None:
        form = [
            self._draft,
            self._saved,
            self._editing,
            self._sensitivity,
            self._names,
            self._new,
            self._severity,
            self._scoring,
            *self._lists.values(),
        ]
        inputs, outputs = set(form), [*form, self._effect]
        on(
            tab.select,
            lambda now: self._show(self._edited(now)) if now[self._draft] else self._fresh(),
            inputs,
            outputs,
        )
        on(self._discard.click, self._fresh, None, outputs)
        on(self._names.input, lambda now: self._show(self._edited(now), now[self._names]), inputs, outputs)
        on(self._new.submit, self._add, inputs, outputs)
        on(self._remove.click, self._without, inputs, outputs)
        for button, handler in ((self._preview, self._changes), (self._save, self._adopt)):
            on(button.click, handler, inputs, outputs, show_progress="full", show_progress_on=self._effect)

    def _fresh(self) -> Changes:
        version, policy = self._library.policies()[-1].version, self._library.analyzer.policy
        hint = "Edits are a draft until you save. Saving re-scores the whole library, and keeps every decision."
        return self._show(policy) | {self._saved: version, self._effect: note(hint, "hint")}

    def _show(self, policy: Policy, name: str | None = None) -> Changes:
        label = next((one for one in policy.labels if one.key == (name or "").strip().casefold()), policy.labels[0])
        return {
            self._draft: policy,
            self._editing: label.name,
            self._sensitivity: policy.sensitivity,
            self._names: gr.update(choices=[one.name for one in policy.labels], value=label.name),
            self._new: "",
            self._severity: label.severity,
            self._scoring: label.scoring,
        } | {box: "\n".join(getattr(label, field)) for field, box in self._lists.items()}

    def _edited(self, now: Changes, without: str | None = None) -> Policy:
        """The draft with the form's contents in it."""
        fields: dict[str, Any] = now[self._draft].model_dump()
        fields["sensitivity"] = now[self._sensitivity]
        fields["labels"] = [label for label in fields["labels"] if label["name"] != without]
        for label in fields["labels"]:
            if label["name"] == now[self._editing]:
                label |= {field: now[box].splitlines() for field, box in self._lists.items()} | {
                    "severity": now[self._severity],
                    "scoring": now[self._scoring],
                }
        return Policy.from_yaml(json.dumps(fields, ensure_ascii=False))

    def _add(self, now: Changes) -> Changes:
        return self._show(self._edited(now).with_labels(now[self._new]), now[self._new])

    def _without(self, now: Changes) -> Changes:
        return self._show(self._edited(now, without=now[self._editing]))

    def _changes(self, now: Changes, bar: gr.Progress = gr.Progress()) -> Changes:
        policy = self._edited(now)
        changes = self._library.preview(policy, lambda stage, share: bar(share, stage.capitalize()))
        return {
            self._draft: policy,
            self._effect: render(self._library, "changes", changes=changes, total=len(self._library)),
        }

    def _adopt(self, now: Changes, request: gr.Request, bar: gr.Progress = gr.Progress()) -> Changes:
        policy = self._edited(now)
        version = self._library.save_policy(policy, author=request.username, replaces=now[self._saved]).version
        count = self._library.rescore(progress=lambda stage, share: bar(share, stage.capitalize()))
        return {
            self._draft: policy,
            self._saved: version,
            self._effect: note(f"Saved. {count:,} videos were re-scored.", "answer"),
        }
