"""Shell text as a list of simple commands. It is read, never run, so a close guess is enough."""

import contextlib
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from trivet.inputs import DEEPEST

MOST_COMMANDS = 10_000  # of one loop

_PUNCTUATION = "();<>|&\n"
_OPERATOR = re.compile(r"&&|\|\||<\(|&>>?|[<>]&|>>|<<<?|.", re.DOTALL)
_PASSES_OUTPUT_ON = {"tee", "cat", "head", "tail"}
_CONDITIONS = {"if", "elif", "while", "until"}


@dataclass
class Simple:
    words: list[str] = field(default_factory=list)
    redirected: list[str] = field(default_factory=list)
    examined: bool = False  # something else looks at its output, or wants it to fail, so it does not decide
    decides: bool = True  # False: its status is a condition, or may be passed over
    subshells: tuple[int, ...] = ()  # those around it, each by the place where it opens


def simple_commands(text: str) -> list[Simple]:
    commands = [Simple()]
    opened: dict[int, bool] = {}  # the open subshells, and whether each one's output is captured
    tokens = list(_tokens(text))
    for place, (previous, token, following) in enumerate(zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False)):
        if len(opened) > DEEPEST:
            break  # as at an open quote, what came before still counts
        current = commands[-1]
        if _redirects(previous):
            current.redirected.append(token)
            current.examined |= previous in {">", ">>"} and token != "/dev/null"
        elif token in {"(", "<("}:
            opened[place] = token == "<(" or previous.endswith("$")
            commands.append(Simple(examined=any(opened.values()), subshells=tuple(opened)))
        elif token in {")", ";", "&", "&&", "|", "||", "\n"}:
            if token == ")" and opened:
                opened.popitem()
            current.examined |= token == "&" or (token == "|" and following not in _PASSES_OUTPUT_ON)
            commands.append(Simple(examined=any(opened.values()), subshells=tuple(opened)))
        elif token == "!" and not current.words:
            current.examined = True
        elif token in _CONDITIONS and not current.words:
            current.decides = False
        elif not _redirects(token):
            current.words.append(token)
    return [command for command in commands if command.words]


def script_commands(text: str) -> list[Simple]:
    """Read line by line, so that an open quote hides little. Only the last line is sure to give the status."""
    texts = re.sub(r"\\\r?\n", " ", text).splitlines()
    lines = [line for text in texts if not text.lstrip().startswith("#") and (line := simple_commands(text))]
    return [
        replace(it, subshells=it.subshells and (number, *it.subshells), decides=it.decides and line is lines[-1])
        for number, line in enumerate(lines)
        for it in line
    ]


def recipe_commands(lines: list[str]) -> list[Simple]:
    """Each line has a shell of its own, as under make."""
    return [replace(it, subshells=(n, *it.subshells)) for n, line in enumerate(lines) for it in simple_commands(line)]


def unrolled(commands: list[Simple], values: Callable[[list[str]], list[str]]) -> list[Simple]:
    """With the body of each `for` loop once for each of its values. `values` expands the loop's words."""
    done: list[Simple] = []
    loops: list[tuple[int, list[str]]] = []
    for command in commands:
        if command.words[0] == "done" and loops:
            start, (_, name, _, *words) = loops.pop()
            body = done[start:]
            copies = (_filled(step, name, value) for value in values(words) for step in body)
            done[start:] = list(islice(copies, MOST_COMMANDS)) or body
        elif (head := command.words[command.words[0] == "do" :])[:3:2] == ["for", "in"]:
            loops.append((len(done), head))
        else:
            done.append(command)
    return done


def _filled(command: Simple, name: str, value: str) -> Simple:
    use = re.compile(rf"\$({re.escape(name)}\b|\{{{re.escape(name)}\}})")
    return replace(command, words=[use.sub(lambda _: value, word) for word in command.words])


def _redirects(token: str) -> bool:
    return token in {"<", ">", ">>", "<<", "<<<", ">&", "<&", "&>", "&>>"}


def _tokens(text: str) -> Iterator[str]:
    lexer = shlex.shlex(text.replace("\\\n", " "), posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    with contextlib.suppress(ValueError):  # an open quote: what came before it still counts
        for token in lexer:
            yield from [token] if token.strip(_PUNCTUATION) else _OPERATOR.findall(token)
