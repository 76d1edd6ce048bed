"""`mock:FILE`: a model that reads its replies from a script."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from trivet.errors import SetupError
from trivet.inputs import MB, read_document
from trivet.models.model import DEFAULT_WINDOW, ModelError, Request
from trivet.records.messages import ModelOptions, Reply, ToolCall, Usage

LARGEST_SCRIPT = 20 * MB


class Step(Struct, forbid_unknown_fields=True):
    text: str = ""
    tool: str | None = None
    arguments: dict[str, Any] = {}


class MockModel:
    priced = True

    def __init__(self, path: Path, options: ModelOptions) -> None:
        self.window = options.window or DEFAULT_WINDOW
        self._path = path
        try:
            self._script = read_document(path, dict[str, list[Step]], LARGEST_SCRIPT)
        except OSError as error:
            raise SetupError(f"Cannot read the mock's script {path}: {error.strerror}.") from None
        except ValueError as error:
            raise SetupError(
                f"{path} is not a mock's script: {error}. Each reply is a table such as [[generator]], "
                "with `text`, or `tool` and `arguments`."
            ) from None

    def complete(self, request: Request) -> Reply:
        steps = self._script.get(request.role, [])
        number = request.replies_so_far + 1
        if number > len(steps):
            raise ModelError(f"{self._path} has no reply {number} for the {request.role}. Add one to the script.")
        step = steps[number - 1]
        arguments = msgspec.json.encode(step.arguments).decode()
        calls = (ToolCall(f"{request.role}_{number}", step.tool, arguments),) if step.tool else ()
        return Reply(step.text, calls, usage=Usage(requests=1, cost_usd=0.0))
