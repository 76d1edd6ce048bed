"""Journals written by hand, for what a real run would be slow to bring about."""

import os
from contextlib import closing
from unittest import mock

from trivet.log import runs
from trivet.log.journal import Journal
from trivet.records import events as ev
from trivet.records.checks import GateResult
from trivet.records.plan import Finding
from trivet.records.settings import Settings
from trivet.workspace.checkpoints import EMPTY_TREE, PLAIN, Checkpoints, File


def make_run(project, *events, task="A task."):
    """In place of a checkpoint, give its author and the files that it changes."""
    with mock.patch.dict(os.environ, project.env):
        folder = runs.new_run(project.root)
    tree = EMPTY_TREE
    with closing(Journal(folder)) as journal:
        journal.append(ev.Started(folder.name, "run", str(project.root), task, "", Settings()))
        for event in events:
            if isinstance(event, tuple):
                edits = {path: text and File(os.fsencode(text), PLAIN) for path, text in event[1].items()}
                tree = Checkpoints(runs.checkpoints_of(folder)).derive(tree, edits)
            journal.append(ev.Checkpoint(tree, event[0]) if isinstance(event, tuple) else event)
    runs.mark_started(folder)
    return folder


def judged_round(number, *findings, sprint=1, work=()):
    findings = findings or (Finding("task", True, "It works."),)
    passed = all(finding.passed for finding in findings)
    return [
        ev.RoundStarted(number, sprint, EMPTY_TREE),
        *work,
        ev.Gated(number, GateResult(EMPTY_TREE, "green")),
        ev.Judged(number, EMPTY_TREE, findings),
        ev.RoundEnded(number, passed, findings[0].reason),
    ]
