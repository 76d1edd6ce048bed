"""An agent with no harness: one turn of the generator, taken at its word."""

from trivet.records.events import Returned, RoundStarted
from trivet.records.messages import Prompt
from trivet.roles import briefs
from trivet.roles.generator import Finish, build
from trivet.roles.stage import Stage
from trivet.workflows.session import Conclusion


def work_alone(stage: Stage) -> Conclusion:
    journal, workspace = stage.journal, stage.workspace
    started = journal.append(RoundStarted(1, 1, workspace.sync()))
    brief = briefs.sections(
        task=stage.task, workspace=briefs.listing(workspace, started.tree), checks="\n".join(stage.settings.checks)
    )
    prompt = Prompt(brief, briefs.files_named_in(stage.task, workspace))
    built = build(stage, started, prompt, {"round": started.tree, "sprint": started.tree})
    if built.gave_up is not None:
        return Conclusion("failed", f"The generator gave up: {built.gave_up}")
    results = (event.result for event in journal if isinstance(event, Returned))
    if built.summary or any(result.name == Finish.name and not result.failed for result in results):
        return Conclusion("passed", "The generator says that it has finished. Nothing checked that.")
    return Conclusion("unverified", "The generator stopped without saying that it had finished.")
