"""Whether a task is about a file, or only points to it."""

import re

_POINTING = re.compile(
    r"\b(follow(s|ing)?|obey(ing)?|respect(ing)?|read(ing)?|see|consult|per|according to|stick to|mind)"
    r"( (the|our|its|all|rules|conventions|instructions|guidelines|style|in|of|from))*"
    r"|\b(described|documented|explained|stated|laid out|set out) in( the)?"
    r"|(\bnot|n't|\bnever|\bwithout) (touch|chang|edit|modify)\w*( the)?"
)
_GOES_ON_TO_CHANGE = re.compile(r"\b(and|then) (update|edit|change|fix|correct|extend|rewrite|shorten) it\b")


def may_ask_to_change(task: str, name: str) -> bool:
    """Whether the task names the file or folder in any other way than "follow NAME" or "do not touch NAME" do."""
    task = " ".join(task.lower().split())
    mentions = re.finditer(rf"[`'\"@]*([\w./-]*/)?(?<![\w.-]){re.escape(name.lower())}(?![\w-]|\.\w)", task)
    return any(
        _GOES_ON_TO_CHANGE.search(task, mention.end())
        or all(words.end() + 1 != mention.start() for words in _POINTING.finditer(task, 0, mention.start()))
        for mention in mentions
    )
