"""The evaluator judges the work. It starts fresh each round, and sees nothing that the generator said."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from trivet.records.app_events import Recorded
from trivet.records.browsing import Break, Recording
from trivet.records.checks import GateResult, Tree
from trivet.records.events import Judged, Revision
from trivet.records.messages import Prompt
from trivet.records.plan import Criterion, Finding
from trivet.roles import briefs, recordings, scoring
from trivet.roles.evidence import Evidence
from trivet.roles.screening import screen
from trivet.roles.stage import Consultation, Stage
from trivet.tools.tool import Form, Refused

LONGEST_DIFF = 60_000
MOST_FILES_LISTED = 200
FILES_ONLY = "Files only:"


class Answer(Struct, frozen=True):
    id: str
    passed: bool
    reason: str
    evidence: str = ""


class SubmitVerdict(Form, frozen=True):
    """Answer every criterion. This ends your turn."""

    name = "submit_verdict"

    criteria: tuple[Answer, ...]


class SubmitScoredVerdict(SubmitVerdict, frozen=True):
    """Answer every criterion, and give each of the rubric's scores by name. This ends your turn."""

    scores: dict[str, float] = {}  # noqa: RUF012 (msgspec copies it)
    critique: str = ""


@dataclass(frozen=True)
class Case:
    """All that the evaluator is told, apart from the task."""

    start: Tree  # the diff runs from here to the gate's tree
    gate: GateResult
    criteria: Sequence[Criterion]
    plan: str = ""
    revisions: Sequence[Revision] = ()
    sprint: int = 1
    recordings: Sequence[Recording] = ()
    breaks: Sequence[Break] = ()
    rehearing: str = ""  # where the round has a verdict that no longer holds: tells this conversation from that one

    @property
    def regressions(self) -> list[Break]:
        """This sprint's own criteria are asked about in any case."""
        return [broken for broken in self.breaks if broken.recording.sprint < self.sprint]

    @property
    def questions(self) -> list[Criterion]:
        text = (
            "The author changed this test or test file. Pass only if the task needs that, and it is no weaker for it."
        )
        declared = (Criterion(name, text) for name in self.gate.declared)
        return [*self.criteria, *declared, *map(recordings.question, self.regressions)]


def judge(stage: Stage, number: int, case: Case) -> Judged:
    workspace = stage.workspace
    thread = f"evaluator/{number}/{case.gate.tree[:8]}/{case.rehearing}".rstrip("/")
    changed = workspace.work(case.start, case.gate.tree)
    changes = workspace.checkpoints.changes(case.start, case.gate.tree)
    # Source that the author has had git ignore is in no diff, and the tests may rest on it.
    ignored = sorted(path for path in changes.keys() - changed if (after := changes[path].after) and not after.opaque)
    work = screen(stage, case.start, case.gate.tree, case.sprint)

    def accept(verdict: SubmitVerdict) -> None:
        evidence = Evidence(stage.journal.spoken(thread))
        findings = _findings(verdict.criteria, case.questions, evidence)
        passed = all(finding.passed for finding in findings)
        recorded = _recorded(case, findings, evidence) if stage.serve else None
        if stage.rubric and isinstance(verdict, SubmitScoredVerdict) and (passed or verdict.scores):
            stage.journal.append(scoring.accept(stage.rubric, number, verdict.scores, verdict.critique))
        if recorded is not None:
            stage.journal.append(Recorded(number, recorded))
        stage.journal.append(Judged(number, case.gate.tree, findings))

    brief = briefs.sections(
        task=stage.task,
        plan=case.plan,
        changed_files=briefs.bullets(_listed(changed, work.remarks)),
        git_ignored_files_not_in_the_diff=briefs.some(ignored),
        diff=_bounded(work.diff),
        checks=briefs.checks_text(case.gate.results),
        notes=briefs.bullets(_notes(case)),
        broken_replays="\n\n".join(map(recordings.account, case.breaks)),
        criteria=briefs.criteria_text(case.questions),
        rubric=scoring.rubric_text(stage.rubric),
    )
    form = SubmitScoredVerdict if stage.rubric else SubmitVerdict
    with stage.desk("evaluator", thread, with_app=True) as desk:
        desk.open_view = lambda: workspace.view("evaluator", work.tree if work.shown else None)
        desk.judged_tree = work.tree
        desk.written_by_checks = {path for result in case.gate.results for path in result.rewrote}
        desk.shown = work.shown
        stage.consult(desk, Consultation("evaluator", "evaluator", "verdict", Prompt(brief), {form: accept}))
    return stage.journal.get(Judged, number)


def _findings(answers: Sequence[Answer], questions: Sequence[Criterion], evidence: Evidence) -> tuple[Finding, ...]:
    # Where a criterion is answered twice, a failure stands.
    by_id = {answer.id.strip(): answer for answer in sorted(answers, key=lambda answer: not answer.passed)}
    if missing := [question.id for question in questions if question.id not in by_id]:
        raise Refused(
            f"Not accepted: give an answer for each criterion. These ids are missing: {briefs.some(missing)}."
        )
    if unexplained := [name for name, answer in by_id.items() if not answer.passed and not answer.reason.strip()]:
        raise Refused(f"Not accepted: say in reason why {briefs.some(unexplained)} fails.")
    findings = [_finding(by_id.pop(question.id), question, evidence) for question in questions]
    findings += [
        Finding(name, False, extra.reason, extra.evidence) for name, extra in by_id.items() if not extra.passed
    ]
    if all(finding.passed for finding in findings):
        if evidence.voided and not evidence.sightings:
            raise Refused("Not accepted: you edited the source. The edit is gone, so look at the work again first.")
        if unsupported := [finding.id for finding in findings if not finding.settled_by]:
            raise Refused(f"Not accepted: the evidence for {briefs.some(unsupported)} {_lack(evidence)}")
    return tuple(findings)


def _recorded(case: Case, findings: Sequence[Finding], evidence: Evidence) -> tuple[Recording, ...]:
    """The recordings that stand after this verdict. Refuses a pass that the browser had no part in."""
    blanks = [recordings.blank_for(criterion, case.sprint) for criterion in case.criteria]
    by_id = {blank.criterion: blank for blank in blanks} | {b.recording.id: b.recording for b in case.regressions}
    passes = [(finding.evidence, by_id[finding.id]) for finding in findings if finding.passed and finding.id in by_id]
    new = {blank.id: recordings.record(evidence, quoted, blank) for quoted, blank in passes}
    lost = {broken.recording.id for broken in case.breaks if new.get(broken.recording.id, broken) is None}
    if all(finding.passed for finding in findings):
        _require_use(findings, case, evidence)
        if untried := [broken.recording.id for broken in case.regressions if broken.recording.id in lost]:
            raise Refused(f"Not accepted: try {briefs.some(untried)} in the browser, and quote what that shows.")
    # An earlier sprint's recording goes only when another takes its place.
    dropped = lost - {broken.recording.id for broken in case.regressions}
    return recordings.standing(case.recordings, list(filter(None, new.values())), dropped)


def _require_use(findings: Sequence[Finding], case: Case, evidence: Evidence) -> None:
    if not evidence.browsed:
        raise Refused("Not accepted: you have not used the app. Try each criterion with browser first.")
    # Only a model can tell that a criterion is about files, so it must say so, where the user will read it.
    exempt = {found.id for found in findings if found.reason.strip().lower().startswith(FILES_ONLY.lower())}
    exempt -= {kept.criterion for kept in case.recordings if kept.sprint == case.sprint and not kept.command}
    own = {criterion.id for criterion in case.criteria} - exempt
    if read := [found.id for found in findings if found.id in own and found.settled_by == "reading"]:
        raise Refused(
            f"Not accepted: the evidence for {briefs.some(read)} comes from reading files, which shows no behaviour. "
            "Try it in the running app, and quote what that shows. Only if a criterion is about the files themselves, "
            f'and nothing of it can be seen in the app, begin its reason with "{FILES_ONLY}".'
        )


def _finding(answer: Answer, question: Criterion, evidence: Evidence) -> Finding:
    if answer.passed and question.check:
        return Finding(question.id, True, answer.reason, answer.evidence, "check")
    return Finding(question.id, answer.passed, answer.reason, answer.evidence, evidence.source_of(answer.evidence))


def _lack(evidence: Evidence) -> str:
    if not evidence.sightings:
        return (
            "must be output that you saw yourself, and you have seen none. Use run to try the work first. "
            "Once you have its output, answer again with a line of it as the evidence."
        )
    return (
        "is not in the output of your tool calls, or only repeats what you typed. Copy a line of that output exactly, "
        "with no words of your own. If none shows that the criterion holds, run something that does, or fail it."
    )


def _notes(case: Case) -> list[str]:
    gate = case.gate
    named = {
        "Tests that the change removes or skips": gate.dropped,
        "Test changes that the user allowed": gate.waived,
        "Flaky tests": gate.flaky,
    }
    notes = [*gate.notes, *(f"{label}: {briefs.some(tests)}" for label, tests in named.items() if tests)]
    notes += [
        f"The check of {revision.criterion} was `{revision.original}`. It failed on this work, and its author "
        f"replaced it with `{revision.replacement.check.command}`. Fail the criterion if the first was right."
        for revision in case.revisions
        if revision.replacement
    ]
    return notes


def _listed(changed: Sequence[str], remarks: Mapping[str, str]) -> Iterator[str]:
    yield from (path + remarks.get(path, "") for path in changed[:MOST_FILES_LISTED])
    if rest := changed[MOST_FILES_LISTED:]:
        folders = dict.fromkeys("".join(path.partition("/")[:2]) for path in rest)
        yield f"and {len(rest):,} more, in {briefs.some(list(folders))}"


def _bounded(diff: str) -> str:
    """Every file gets a share, so that one huge file cannot push the others out of sight."""
    files = re.split(r"(?m)^(?=diff --git )", diff)
    room, share = LONGEST_DIFF, len(diff)
    for count, length in enumerate(sorted(map(len, files))):
        share = room // (len(files) - count)
        if length > share:
            break
        room -= length
    share = max(share, 200)
    cut = [part if len(part) <= share else f"{part[:share]}\n[cut short: read the file]\n" for part in files]
    return "".join(cut)[: 2 * LONGEST_DIFF].rstrip()
