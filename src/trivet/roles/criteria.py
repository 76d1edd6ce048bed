"""Model-written checks are tried before anything is built on them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from string import Template

from msgspec import structs

from trivet.records.checks import Check, CheckResult, Tree
from trivet.records.events import Asked, Noted
from trivet.records.messages import Prompt
from trivet.records.plan import Criterion
from trivet.roles import briefs
from trivet.roles.stage import Stage, prompt_text
from trivet.tools.tool import Refused

MOST_TRIES = 3
LONGEST_OUTPUT = 1_500

_CANNOT_FAIL = re.compile(r"""(^|\|\|)\s*((/usr)?(/bin/)?true|:|exit 0|echo(\s+([\w\s.!-]*|"[^"$`]*"|'[^']*'))?)$""")


def tidy(criteria: Sequence[Criterion]) -> tuple[Criterion, ...]:
    """The criteria without stray spaces. Refuses a list that could not serve as a contract."""
    tidied = tuple(Criterion(c.id.strip(), c.text.strip(), (c.check or "").strip() or None, c.kind) for c in criteria)
    if not tidied or not all(criterion.id and criterion.text for criterion in tidied):
        raise Refused("Give at least one criterion, each with an id and a text that says what must be true.")
    if repeated := [name for name, count in Counter(c.id for c in tidied).items() if count > 1]:
        raise Refused(f"Each criterion needs an id of its own, but {briefs.some(repeated)} is used twice.")
    return tidied


class Trials:
    """Tries one author's checks on a sprint's starting tree."""

    def __init__(self, stage: Stage, tree: Tree) -> None:
        self._stage = stage
        self._tree = tree
        self._tries = 0
        self._known: dict[tuple[Check, str], CheckResult | str] = {}

    def attempt(self, criterion: Criterion) -> CheckResult | str:
        """The check's result if it can serve, or else the objection to it."""
        check = criterion.as_check()
        assert check
        if (check, criterion.kind) not in self._known:
            self._known[check, criterion.kind] = self._run(check, criterion)
        return self._known[check, criterion.kind]

    def _run(self, check: Check, criterion: Criterion) -> CheckResult | str:
        stage = self._stage
        if criterion.kind == "keep" and _CANNOT_FAIL.search(check.command):  # a trial shows this only of a new one
            return "It can never fail, so it guards nothing."
        try:
            stage.approvals.require(Asked("command", f"Use as the check of {criterion.id}", check.command))
        except Refused as refusal:
            return str(refusal)
        trial = stage.gate.trial(check, stage.workspace.with_user_changes(self._tree), criterion.kind)
        return trial.objection or trial.result

    def objections(self, criteria: Sequence[Criterion]) -> dict[str, str]:
        attempts = {criterion.id: self.attempt(criterion) for criterion in criteria if criterion.check}
        return {name: attempt for name, attempt in attempts.items() if isinstance(attempt, str)}

    def send_back_if_wrong(self, criteria: Sequence[Criterion]) -> None:
        self._tries += 1
        if (objections := self.objections(criteria)) and self._tries < MOST_TRIES:
            found = briefs.bullets(f"{name}: {objection}" for name, objection in objections.items())
            raise Refused(f"Not accepted, because of these checks:\n{found}\nCorrect each, or leave its check out.")

    def settle(self, criteria: Sequence[Criterion]) -> tuple[tuple[Criterion, ...], tuple[CheckResult, ...]]:
        """The criteria, without the checks that cannot serve; and the results of those that can."""
        objections = self.objections(criteria)
        for name, objection in objections.items():
            self._stage.journal.append(Noted(f"The check of {name} was set aside, so it needs evidence: {objection}"))
        kept = tuple(structs.replace(c, check=None) if c.id in objections else c for c in criteria)
        attempts = (self.attempt(criterion) for criterion in kept if criterion.check)
        return kept, tuple(attempt for attempt in attempts if isinstance(attempt, CheckResult))


def request_to_revise(tool: str, doubts: Mapping[Criterion, str]) -> Prompt:
    shown = (f"{briefs.criteria_text([c])}\n  result: {output[-LONGEST_OUTPUT:]}" for c, output in doubts.items())
    request = Template(prompt_text("revise")).substitute(tool=tool)
    return Prompt("\n\n".join([request, briefs.sections(checks="\n".join(shown))]))


def replacements(doubted: Sequence[Criterion], offered: Sequence[Criterion]) -> list[Criterion]:
    """The doubted criteria that were given another check. Their wording and kind cannot change."""
    checks = {criterion.id.strip(): (criterion.check or "").strip() for criterion in offered}
    return [structs.replace(c, check=checks[c.id]) for c in doubted if checks.get(c.id) not in (None, "", c.check)]
