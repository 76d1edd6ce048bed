"""Exports hold the whole run, in the documented form."""

import json
from contextlib import closing
from shutil import rmtree

import jsonschema
import pytest
from export.samples import awkward_events
from kit import runs
from page.journals import make_run

from trivet.log.journal import Journal
from trivet.log.marks import Place, set_mark


def records(project, *arguments):
    done = project.trivet("export", *arguments)
    assert done.exit_code == 0, done.output
    assert done.stdout.replace("\n", "").isprintable()
    return [json.loads(line) for line in done.stdout.splitlines()]


def trajectory(project):
    return json.loads(project.trivet("export", "--format", "atif").stdout)


def test_both_forms_hold_the_whole_run(project):
    folder = runs.passed(project, hostile=True)
    set_mark(folder, Place(2), "Too strict")
    header, *events, mark, outcome = lines = records(project)
    assert (header["schema"], header["version"], header["run"]) == ("trivet-run", 1, folder.name)
    with closing(Journal(folder)) as journal:
        assert events == [json.loads(body) for body in journal.stored()]
    assert (mark["type"], mark["note"]) == ("Mark", "Too strict")
    assert outcome["result"] == project.trivet("show", "--json").json
    assert outcome["patch"] == project.trivet("diff").stdout
    validator = jsonschema.Draft202012Validator(json.loads(project.trivet("export", "--schema").stdout))
    assert all(map(validator.is_valid, lines))
    assert not validator.is_valid(header | {"version": "1"})

    whole = trajectory(project)
    assert whole["extra"] == {"result": outcome["result"], "patch": outcome["patch"], "marks": [mark]}
    agents = whole["subagent_trajectories"]
    roles = ["planner", "generator", "evaluator", "evaluator"]
    assert [each["agent"]["model_name"] for each in agents] == [f"openai-chat:{role}" for role in roles]
    referred = {
        step["observation"]["results"][0]["subagent_trajectory_ref"][0]["trajectory_id"]
        for step in whole["steps"]
        if "observation" in step
    }
    assert referred == {each["trajectory_id"] for each in agents}
    steps = [step for each in agents for step in each["steps"] if step["source"] == "agent"]
    results = {found["source_call_id"]: found["content"] for step in steps for found in step["observation"]["results"]}
    assert results == {e["result"]["call_id"]: e["result"]["text"] for e in events if e["type"] == "Returned"}
    spent = sum(step["metrics"]["prompt_tokens"] for step in steps)
    assert whole["final_metrics"]["total_prompt_tokens"] == spent == outcome["result"]["usage"]["input_tokens"]
    assert whole["final_metrics"]["total_cost_usd"] is None
    assert "Nothing explains total()" in "".join(step["message"] for step in whole["steps"])

    rmtree(project.root)
    project.root.mkdir()
    project.root = project.home
    assert records(project, folder.name) == lines


def test_each_result_joins_its_own_call_however_late_it_comes(project):
    make_run(project, *awkward_events())
    _, prompt, first, second, further, *_ = trajectory(project)["subagent_trajectories"][-1]["steps"]
    assert '<file path="a.txt">' in prompt["message"]
    assert (first["reasoning_content"], first["tool_calls"][0]["arguments"]) == ("Let me see.", {"command": "make"})
    assert [step["observation"]["results"][0]["content"] for step in (first, second, further)] == [
        "Made",
        "Not JSON",
        "Again",
    ]
    assert (second["metrics"], second["tool_calls"][0]["extra"]) == ({"cost_usd": 0.5}, {"raw_arguments": '{"a": '})
    assert not any(word in project.trivet("export").stdout for word in ("opaque-signature", "image/png"))


@pytest.mark.parametrize("form", ["jsonl", "atif"])
def test_no_file_is_overwritten_and_none_is_left_half_written(project, form):
    folder, file = make_run(project, *awkward_events()), project.home / "my export"
    file.write_text("mine")
    assert "is there already" in project.trivet("export", "--format", form, "-o", str(file)).stderr
    assert file.read_text() == "mine"
    file.unlink()
    with closing(Journal(folder)) as journal:
        journal._stream.append(b'{"type":"Noted"')
    assert "is damaged" in project.trivet("export", "--format", form, "-o", str(file)).stderr
    assert not file.exists()
