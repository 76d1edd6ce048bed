"""How text refers to files that have moved, in any language."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial

_NAME = re.compile(r"[^\W\d][\w-]*")
_REFERENCE = re.compile(r"(\.\.?/|(?<=from )\.+|\0([./]|::)?)+")  # \0 stands for a name of one of the files
_IMPORT = re.compile(r"(from \0 )?import \0( as \0)?")
_RELATIVE = re.compile(r"\./|from \.")
_IMPORT_LISTS = (
    re.compile(r"(?m)^(?P<head> *from \S+ import )(?P<names>\([\w\s,]+\)|[\w ,]+)(?P<tail>\r?)$"),
    re.compile(r"(?m)^(?P<head>(import|const) \{)(?P<names>[\w\s,]+)(?P<tail>\} (from |= require\().*)$"),
)


@dataclass(frozen=True)
class References:
    names: set[str]  # of the files, in their old places and their new
    may_go: set[str]  # the names that an update may take out
    stale: Set[str] = frozenset()  # a line with one of these may be out of date

    def updated(self, original: str, current: str, *, moved: bool) -> str:
        """`original` with those lines of `current` that differ only in such references. `moved`: so has this text."""
        apart = _one_import_a_line(original)
        old, new = set(apart.splitlines()), set(_one_import_a_line(current).splitlines())
        stale = [line for line in old - new if self.stale & words_in(line) or (moved and _RELATIVE.search(line))]
        updates = self.counterparts(stale, new - old)
        return re.sub(r"[^\r\n]+", lambda line: updates.get(line[0], line[0]), apart) if updates else original

    def counterparts(self, old: Collection[str], new: Collection[str]) -> dict[str, str]:
        """Pairs texts that differ only in how they refer to the files."""
        candidates = defaultdict(list)
        for text in sorted(new):
            candidates[self._masked(text)].append(text)
        pairs = {}
        for text in sorted(old):
            alike = candidates[self._masked(text)]
            if fit := [other for other in alike if words_in(text) - words_in(other) <= self.may_go]:
                pairs[text] = max(fit, key=partial(likeness, text))
                alike.remove(pairs[text])
        return pairs

    def _masked(self, text: str) -> str:
        masked = _NAME.sub(lambda name: "\0" if name[0] in self.names else name[0], text)
        return _IMPORT.sub("import \0", _REFERENCE.sub("\0", masked))


def words_in(text: str) -> set[str]:
    return set(_NAME.findall(text))


def names_of(paths: Iterable[str]) -> set[str]:
    """The words by which code refers to these files: their folders and their names, less the last suffix."""
    return {name for path in paths for name in words_in(re.sub(r"(?<=\w)\.\w+$", "", path))}


def likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


def _one_import_a_line(text: str) -> str:
    """Names that were imported together may have gone separate ways."""

    def apart(found: re.Match[str]) -> str:
        names = filter(None, map(str.strip, found["names"].strip("()").split(",")))
        return "\n".join(found["head"] + name + found["tail"] for name in names)

    for pattern in _IMPORT_LISTS:
        text = pattern.sub(apart, text)
    return text
