"""From the evaluator's verdict to a round's end."""

from collections.abc import Sequence

from msgspec import structs

from trivet.records.app_events import Recorded, Scored
from trivet.records.events import Judged, RoundEnded
from trivet.roles import feedback, recordings, scoring
from trivet.roles.evaluator import Case, judge
from trivet.roles.stage import Stage
from trivet.workflows.rounds import Round


def decide(stage: Stage, number: int, case: Case, earlier: Sequence[Round]) -> RoundEnded:
    findings = _verdict(stage, number, case, earlier).findings
    ended = feedback.verdict(number, case.gate, findings)
    failed = {finding.id for finding in findings if not finding.passed}
    if regressions := [recordings.account(broken) for broken in case.breaks if broken.recording.id in failed]:
        ended = structs.replace(ended, feedback="\n\n".join([*regressions, ended.feedback]))
    if stage.rubric and (scored := stage.journal.find(Scored, number)):
        return scoring.weigh(ended, stage.rubric, scored, [past.total for past in earlier if past.scored])
    return ended


def _verdict(stage: Stage, number: int, case: Case, earlier: Sequence[Round]) -> Judged:
    """Asking again about the same work would only roll the dice until a pass came up."""
    journal, tree = stage.journal, case.gate.tree
    if case.rehearing:
        return judge(stage, number, case)
    alike = (
        past.judged for past in earlier if past.gate.tree == tree and past.verdict_holds(case.gate, stage.settings)
    )
    judged = journal.find(Judged, number) or next(filter(None, alike), None)
    if judged and set(stage.workspace.work(judged.tree, tree)) & set(stage.workspace.work(case.start, judged.tree)):
        judged = None  # the user has since saved over part of what was judged
    if not judged or not {question.id for question in case.questions} <= {found.id for found in judged.findings}:
        return judge(stage, number, case)
    if judged.number == number:
        return judged
    if scored := journal.find(Scored, judged.number):
        journal.append(Scored(number, scored.scores, scored.total, scored.critique))
    if recorded := journal.find(Recorded, judged.number):
        journal.append(Recorded(number, recorded.recordings))
    return journal.append(Judged(number, tree, judged.findings))
