"""The stdout callback quorate.k8s.summary."""

from __future__ import annotations

DOCUMENTATION = r"""
name: summary
type: stdout
short_description: Show the progress, plans and results of quorate.k8s, without a line for each task
version_added: 1.0.0
author: The quorate.k8s maintainers (!UNKNOWN)
description:
  - A task of this collection is shown only if it takes long, or fails.
  - A bad verdict or a refusal is one sentence. Every other error, and every warning, is shown as Ansible shows it.
  - Your own tasks are shown as the default callback shows them. With C(-v), every task is.
requirements:
  - Set C(ANSIBLE_STDOUT_CALLBACK=quorate.k8s.summary), or C(stdout_callback) in C(ansible.cfg).
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
"""

from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.plugins.callback import default

#: The actions that call hosts. Their tasks' names are the progress.
_LONG = tuple(f"quorate.k8s.{name}" for name in ("_collect", "_call", "_fetch", "_question"))


def _explanations(result: Mapping[str, Any]) -> list[str]:
    """The sentences of a task that has failed on purpose. None, if any part of it has failed in another way."""
    parts = [item for item in result.get("results", [result]) if item.get("failed", item is result)]
    said = [part.get("argument_errors") or ([part["msg"]] if part.get("explained") else []) for part in parts]
    return [sentence for sentences in said for sentence in sentences] if all(said) else []


class CallbackModule(default.CallbackModule):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "quorate.k8s.summary"

    def __init__(self) -> None:
        super().__init__()
        self._last_line = ""
        self._unannounced_play: Any = None
        self._needs_recap = bool(self._display.verbosity)

    def _is_quiet(self, task: Any) -> bool:
        return bool(task._role and task._role.get_name().startswith("quorate.k8s.") and not self._display.verbosity)

    def _say(self, line: str, colour: str | None = None) -> None:
        """Several hosts may come with the same line."""
        if line != self._last_line:
            self._display.display(line, color=colour)
        self._last_line = line

    def _print_task_banner(self, task: Any) -> None:
        """The default callback does this before all else that it shows of a task."""
        if self._unannounced_play:
            super().v2_playbook_on_play_start(self._unannounced_play)
        self._unannounced_play, self._needs_recap = None, True
        super()._print_task_banner(task)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._play = self._unannounced_play = play

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        if not self._is_quiet(task):
            super().v2_playbook_on_task_start(task, is_conditional)
            return
        self._last_task_name = task.name
        if task.action in _LONG:
            self._say(f"{task.name} ...")

    def v2_playbook_on_include(self, included_file: Any) -> None:
        if not self._is_quiet(included_file._task):
            super().v2_playbook_on_include(included_file)

    def v2_runner_on_ok(self, result: Any) -> None:
        if not self._is_quiet(result._task):
            super().v2_runner_on_ok(result)
            return
        self._handle_warnings(result._result)
        if result._task.action == "ansible.builtin.debug":
            self._say(str(result._result["msg"]))

    def v2_runner_item_on_ok(self, result: Any) -> None:
        if self._is_quiet(result._task):
            self._handle_warnings(result._result)
        else:
            super().v2_runner_item_on_ok(result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        if not self._is_quiet(result._task):
            super().v2_runner_on_skipped(result)

    def v2_runner_item_on_skipped(self, result: Any) -> None:
        if not self._is_quiet(result._task):
            super().v2_runner_item_on_skipped(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not self._explain(result):
            super().v2_runner_on_failed(result, ignore_errors)

    def v2_runner_item_on_failed(self, result: Any) -> None:
        if not self._explain(result):
            super().v2_runner_item_on_failed(result)

    def _explain(self, result: Any) -> bool:
        if not self._is_quiet(result._task):
            return False
        sentences = _explanations(result._result)
        if result._task.action == "ansible.builtin.fail":
            sentences = [result._result["msg"]]
        if sentences:
            self._handle_warnings(result._result)
        for sentence in sentences:
            self._say(f"Failed: {sentence}", constants.COLOR_ERROR)
        return bool(sentences)

    def v2_playbook_on_no_hosts_remaining(self) -> None:
        if self._needs_recap:
            super().v2_playbook_on_no_hosts_remaining()

    def v2_playbook_on_stats(self, stats: Any) -> None:
        """A bad verdict counts as a failure of the first host, so a recap of our tasks alone would mislead."""
        if self._needs_recap:
            super().v2_playbook_on_stats(stats)
