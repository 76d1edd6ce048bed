"""One run's page. Served, it fetches its diffs, screenshots and calls; as a report, it holds them."""

import base64
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from markupsafe import Markup

from trivet.errors import SetupError
from trivet.log import marks
from trivet.log.journal import Journal
from trivet.log.runs import checkpoints_of, is_active
from trivet.records.events import Event
from trivet.records.rubric import HIGHEST_SCORE
from trivet.views import apps, summary, wording
from trivet.views.concealment import Concealer
from trivet.views.markdown import SIGNATURE
from trivet.views.page import calls, diffs
from trivet.views.page.charts import Axis, Chart, Point, chart
from trivet.views.page.document import environment
from trivet.views.page.patches import patch_over
from trivet.views.page.story import Story, Telling
from trivet.views.secrecy import NO_DIFF, Scrubber
from trivet.workspace.checkpoints import Checkpoints

WHOLE_RUN = 0  # in place of a round's number
SCREENSHOT = "data:image/png;base64,"

TEMPLATES = environment()
TEMPLATES.globals.update(
    TONES=summary.TONES, SETTLED=summary.SETTLED, WHOLE_RUN=WHOLE_RUN, LONGEST_NOTE=marks.LONGEST_NOTE
)
TEMPLATES.filters.update(check_line=wording.check_line, folder=wording.folder, replay_line=apps.replay_line)


class RunPage:
    def __init__(self, folder: Path, censor: Callable[[Event], Event] = lambda event: event) -> None:
        self._folder, self._censor = folder, censor
        self._story, self._position, self._active = Story(), 0, False
        self._marks: list[marks.Mark] = []
        self._scrub = Scrubber(folder)
        self._store = Checkpoints(checkpoints_of(folder))  # one for all rounds, which share most of its listings

    def catch_up(self) -> str:
        """Reads only the events that are new. Returns a name for the page as it now stands."""
        self._active = is_active(self._folder)  # asked first, or a run that ends just now would seem to be cut off
        with closing(Journal(self._folder)) as journal:
            for position, event in journal.since(self._position):
                self._story.add(self._censor(event))
                self._position = position
        self._marks = marks.marks_of(self._folder)
        return f"{self._position}-{self._active}-{hash(tuple(self._marks))}"

    def html(self, **serving: object) -> str:
        story, scrub = self._story, self._scrub
        told = scrub(story.tell(active=self._active))
        judged = {played.number: played.judged.tree for played in told.rounds if played.judged}
        standing = (mark for mark in scrub(self._marks) if judged.get(mark.round) == mark.tree)
        return TEMPLATES.get_template("run.html").render(
            {"served": False, "page": self, "told": told, "result": told.result, "calls": story.calls.count},
            charts=[_scores(told), _green_tests(told), story.spending.cost_chart(), story.spending.context_chart()],
            marks={(mark.round, mark.criterion): mark for mark in standing},
            **serving,
        )

    def diff(self, number: int) -> Markup:
        rounds = self._story.rounds
        try:
            patch = patch_over(self._store, rounds.checkpoints_in(number), rounds.ended)
        except SetupError as error:  # the journal may have been copied without its checkpoints
            return Markup('<p class="faint">The diff cannot be shown. {}</p>').format(self._scrub(str(error)))
        files, more = diffs.files_of(self._scrub.patch(patch))
        notice = NO_DIFF if files and self._scrub.has_lost_secrets else ""
        return Markup(TEMPLATES.get_template("diff.html").render(files=files, more=more, notice=notice))

    def last_tree(self, number: int) -> str:
        return "".join(checkpoint.tree for checkpoint in self._story.rounds.checkpoints_in(number)[-1:])

    def calls(self, after: int = 0, most: int | None = None) -> dict[str, object]:
        """The calls that have begun or returned since a reader's place, and its next place."""
        revisions = self._story.calls.revisions
        taken = revisions[after:][:most]
        rows = [calls.row(call, self._scrub) for call in dict.fromkeys(taken)]
        return {"rows": rows, "place": after + len(taken), "more": after + len(taken) < len(revisions)}

    def screenshot(self, name: str) -> bytes | None:
        known = any(shot.file == name for played in self._story.rounds.all.values() for shot in played.screenshots)
        return path.read_bytes() if known and (path := self._folder / name).is_file() else None

    def embedded(self, name: str) -> Markup:
        return Markup(f"{SCREENSHOT}{base64.b64encode(self.screenshot(name) or b'').decode()}")


def offline_page(folder: Path) -> str:
    page = RunPage(folder, Concealer())
    page.catch_up()
    return f"{SIGNATURE}\n{page.html()}"


def _scores(told: Telling) -> Chart | None:
    series: dict[str, list[Point]] = defaultdict(list)
    for scored in (played.scored for played in told.rounds if played.scored):
        for name, score in {"weighted mean": scored.total, **scored.scores}.items():
            series[name].append((scored.number, score))
    return chart("Scores by round", series, Axis(whole=True), Axis(ticks=range(0, HIGHEST_SCORE + 1, 2)))


def _green_tests(told: Telling) -> Chart | None:
    title = f"Passing tests by {'turn' if told.result.job == 'pair' else 'round'}"
    points = list(told.grid.green.items())
    return chart(title, {"tests": points}, Axis(whole=True), Axis(whole=True)) if points[1:] else None
