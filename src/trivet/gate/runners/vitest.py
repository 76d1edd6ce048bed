"""vitest, read through a reporter in `injected/node`."""

import re
from itertools import chain, zip_longest

from trivet.gate.runners.brackets import JAVASCRIPT, code_only, end_of_block
from trivet.gate.runners.events import read_events
from trivet.gate.runners.node_test import SCRIPT
from trivet.gate.runners.runner import Runner

_SETTINGS = r"\btest\s*:\s*\{"
_SETTINGS_OTHERWISE = re.compile(r"""["']test["']\s*\]?\s*[:=]|\btest\s*(:(?!\s*/)|[,}=])""")
_TESTS_IN_SOURCE = r"\bif\s*\(\s*import\.meta\.vitest\s*\)\s*\{"


def _split(source: str, opening: str) -> tuple[list[str], list[str]]:
    """The outermost blocks that open like this, and the text before, between and after them."""
    code, blocks, rest, end = code_only(source, JAVASCRIPT), [], [], 0
    for found in re.finditer(opening, code):
        if found.start() >= end:
            rest.append(source[end : found.start()])
            end = end_of_block(code, found.start())
            blocks.append(source[found.start() : end])
    return blocks, [*rest, source[end:]]


def _join(blocks: list[str], rest: list[str]) -> str:
    return "".join(chain.from_iterable(zip_longest(rest, blocks, fillvalue="")))


def _restore_settings(original: str, current: str) -> str:
    (before, old_rest), (after, rest) = _split(original, _SETTINGS), _split(current, _SETTINGS)
    blocks = before or ["test: {}"] * len(after)
    # Settings that are spelt in some other way cannot be told from the rest.
    known, spelt_otherwise = (len(_SETTINGS_OTHERWISE.findall("".join(text))) for text in (old_rest, rest))
    if len(blocks) != len(after) or spelt_otherwise > (known if before else 0):
        return original or "export default {};\n"
    return _join(blocks, rest)


def _restore_tests_in_source(original: str, current: str) -> str:
    if not current or "import.meta.vitest" not in original or not (before := _split(original, _TESTS_IN_SOURCE)[0]):
        return current
    rest = _split(current, _TESTS_IN_SOURCE)[1]
    places = len(rest) - 1
    return "\n".join([_join(before[:places], rest), *before[places:]])


RUNNER = Runner(
    name="vitest",
    read=read_events,
    command=r"(\S*/)?vitest",
    assets=(r"/vitest[.-]([\w-]+\.)?(config|setup|workspace|projects)\.([\w-]+\.)?(json|[cm]?[jt]s)$",),
    shared={rf"/vite\.config{SCRIPT}": _restore_settings, SCRIPT: _restore_tests_in_source},
)
