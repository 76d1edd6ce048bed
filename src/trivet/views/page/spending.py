"""Where a run's time and money went."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from trivet.records import events as ev
from trivet.records.messages import Usage
from trivet.records.tally import Tally
from trivet.views import wording
from trivet.views.page.charts import Axis, Chart, Point, chart

Post = tuple[str, str]  # a phase, and who is at work in it

PHASES = ("Plan", "Contract", "Build", "Checks", "Judge")
UNITS = (("h", 3600), ("m", 60), ("s", 1))


class Share(Struct, frozen=True):
    phase: str
    actor: str
    seconds: float
    usage: Usage


class Spending:
    def __init__(self, whole: Tally) -> None:
        """`whole` is the run's own tally, so the shares add up to it."""
        self._whole, self._clock = whole, 0.0
        self._seconds: dict[Post, float] = defaultdict(float)
        self._tallies: dict[Post, Tally] = defaultdict(Tally)
        self._cost: list[Point] = [(0, 0)]
        self._tokens: dict[str, list[Point]] = defaultdict(list)  # this and the next are by actor
        self._characters: dict[str, list[Point]] = defaultdict(list)

    def pass_time(self, post: Post) -> None:
        self._seconds[post] += self._whole.seconds - self._clock
        self._clock = self._whole.seconds

    def add(self, event: ev.Spoken, post: Post) -> None:
        if isinstance(event, ev.Requested):
            self._characters[post[1]].append((self._clock, event.characters))
        elif isinstance(event, ev.Replied | ev.Summarised):
            self._tallies[post].add(event)
            self._cost.append((self._clock, self._whole.known_cost))
            if isinstance(event, ev.Replied) and event.reply.usage.input_tokens:
                self._tokens[post[1]].append((self._clock, event.reply.usage.input_tokens))

    def shares(self) -> list[Share]:
        posts = sorted(self._seconds, key=lambda post: PHASES.index(post[0]))
        return [Share(*post, self._seconds[post], self._tallies[post].usage) for post in posts]

    def cost_chart(self) -> Chart | None:
        title = "Cost so far" if self._whole.usage.cost_usd else "Cost so far, where the price is known"
        return self._chart(title, {"cost": self._cost}, Axis("${:g}".format)) if self._whole.known_cost else None

    def context_chart(self) -> Chart | None:
        unit, sizes = ("tokens", self._tokens) if self._tokens else ("characters", self._characters)
        axis = Axis(lambda size: wording.tokens(round(size)).replace(".0", ""), whole=True)
        return self._chart(f"Context of each request, in {unit}", sizes, axis)

    def _chart(self, title: str, series: Mapping[str, Sequence[Point]], y: Axis) -> Chart | None:
        unit, length = next((each for each in UNITS if self._clock >= 3 * each[1]), UNITS[-1])
        scaled = {name: [(seconds / length, value) for seconds, value in points] for name, points in series.items()}
        return chart(title, scaled, Axis(lambda amount: f"{amount:.3g}{unit}"), y)
