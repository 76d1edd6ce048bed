"""Two agents take turns over the channel, and each must reproduce what the other claims."""

from contextlib import ExitStack
from pathlib import Path

from msgspec import structs

from trivet.agents.agent import Agent
from trivet.channel import Address, Channel
from trivet.log.journal import Journal
from trivet.records.events import Noted, Resumed, Started
from trivet.records.pair_events import Paired
from trivet.records.settings import Settings
from trivet.roles.stage import Stage
from trivet.workflows.opening import check_usage, first_baseline
from trivet.workflows.session import (
    Conclusion,
    Frontend,
    begin,
    conclude,
    load_spec,
    make_agent,
    new_journal,
    set_stage,
)
from trivet.workflows.turns import Turns
from trivet.workspace.rules import read_rules

URL_FILE = "channel-url"  # beside the journal, not in it: the URL may hold a password, and journals get shared


def start(root: Path, goal: str, paired: Paired, url: str | None, settings: Settings, frontend: Frontend) -> Path:
    check_usage(root, settings, frontend)
    with new_journal(root) as journal:
        if url:
            (journal.folder / URL_FILE).touch(0o600)
            (journal.folder / URL_FILE).write_text(url)
        started = Started(journal.folder.name, "pair", str(root), goal, read_rules(root), settings)
        _play(journal, started, started, paired, frontend)
    return journal.folder


def resume(journal: Journal, started: Started, turns: int | None, frontend: Frontend) -> None:
    *_, paired = journal.only(Paired)
    _play(journal, started, Resumed(started.settings), structs.replace(paired, turns=turns or paired.turns), frontend)


def _play(journal: Journal, started: Started, opening: Started | Resumed, paired: Paired, frontend: Frontend) -> None:
    stage = set_stage(journal, started, {}, frontend.ask)
    agents = _partners(stage, paired)
    with ExitStack() as stack:
        channel = stack.enter_context(Channel(_address(journal, Path(started.root), paired)))
        for name in agents:
            stack.enter_context(channel.claim(name, "MCP server"))  # or a connected CLI would take its messages
            if isinstance(opening, Started):
                _pass_over_history(channel, name)
        begin(journal, frontend, opening, structs.replace(paired, time=opening.time))

        def work(stage: Stage) -> Conclusion:
            conclusion = Turns(stage, paired, agents, channel, first_baseline(stage)).play()
            if channel.outage:
                journal.append(Noted("Redis was out of reach at the end, so the last messages wait in the local file."))
            return conclusion

        conclude(stage, work)


def _partners(stage: Stage, paired: Paired) -> dict[str, Agent]:
    loaded = {name: load_spec(spec, stage.settings, "generator") for name, spec in paired.agents.items()}
    return {name: make_agent(each, stage.journal, stage.budget, stage.task) for name, each in loaded.items()}


def _address(journal: Journal, root: Path, paired: Paired) -> Address:
    url = path.read_text() if (path := journal.folder / URL_FILE).exists() else None
    return Address(paired.channel, url) if paired.channel else Address.of_repository(root, url)


def _pass_over_history(channel: Channel, name: str) -> None:
    """What was said before this run, perhaps by an earlier pair of the same names, is no part of it."""
    while messages := channel.receive(name).messages:
        channel.acknowledge(name, messages[-1].id)
