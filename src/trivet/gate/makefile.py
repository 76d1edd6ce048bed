"""Reads a makefile, and tells what an edit does to the build from what it does to the check."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import PurePosixPath

NAMES = ("GNUmakefile", "makefile", "Makefile")  # in the order in which make looks for them

_ASSIGNMENT = re.compile(r"(?:export\s+)?(\w+)\s*(:{0,2}|\?|\+)=\s*(.*)")
_RULE = re.compile(r"([^#:=]+)::?([^#;]*);?(.*)")
_COMPILED = re.compile(r"[\w./$(){}-]+\.(o|a|so|[ch](c|pp|xx)?|[sS]|go|rs|java|f\d*|proto)")
_LIBRARY = re.compile(r"-[lL][\w./+-]+|-pthread")


@dataclass
class Rule:
    needs: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)

    @property
    def commands(self) -> list[str]:
        """As the shell gets them."""
        return [line.lstrip("\t @+-").replace("$$", "$") for line in self.recipe]


def is_makefile(path: str) -> bool:
    return PurePosixPath(path).name in NAMES or path.endswith(".mk")


def logical_lines(text: str) -> list[str]:
    return re.sub(r"\\\r?\n", " ", text).splitlines()


def read_rules(text: str) -> dict[str, Rule]:
    """By target, with plain variables filled in."""
    variables = {"MAKE": "make"}
    rules: dict[str, Rule] = {}
    current: list[Rule] = []
    for raw in logical_lines(text):
        line = re.sub(r"(?<!\$)\$[({](\w+)[)}]", lambda use: variables.get(use[1], use[0]), raw)
        if line.startswith("\t"):
            for rule in current:
                rule.recipe.append(line)
        elif assigned := _ASSIGNMENT.match(line):
            name, kind, value = assigned.groups()
            variables[name] = f"{variables.get(name, '')} {value}" if kind == "+" else value
        elif head := _RULE.match(line):
            current = [rules.setdefault(target, Rule()) for target in head[1].split()]
            for rule in current:
                rule.needs += head[2].split()
                rule.recipe += [f"\t{head[3]}"] if head[3] else []
    return rules


def with_build_edits(original: str, current: str, added: Collection[str], removed: Collection[str]) -> str:
    """`original` with those edits that only keep its build in step with the product's added and removed files.

    Its lines may lose the removed sources, and gain the added ones and libraries. No new recipe is taken, since one
    could do anything to the tests.
    """
    came, went = ({PurePosixPath(path).stem for path in paths} for paths in (added, removed))

    def only_builds(old: str, new: str) -> bool:
        before, after = old.split(), new.split()
        kept = [word for word in before if word in after or not _compiles(word, went)]
        gained = {word for word in after if _compiles(word, came) or _LIBRARY.fullmatch(word)} - set(before)
        return kept == [word for word in after if word not in gained]

    lines = []
    for old_lines, new_lines in _hunks(logical_lines(original), logical_lines(current)):
        lines += [next((new for new in new_lines if only_builds(old, new)), old) for old in old_lines]
        lines += [new for new in new_lines if (bare := re.match(r"\w+ \+=", new)) and only_builds(bare[0], new)]
    return original if lines == logical_lines(original) else "\n".join(lines) + "\n"


def _compiles(word: str, stems: Collection[str]) -> bool:
    return bool(_COMPILED.fullmatch(word)) and PurePosixPath(word).stem in stems


def _hunks(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Every run of old lines, with the different lines that stand in its place."""
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        yield old[start:end], [] if kind == "equal" else new[new_start:new_end]
