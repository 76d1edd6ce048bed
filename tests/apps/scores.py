from kit.script import call

NAMES = ("design_quality", "originality", "craft", "functionality")


def scored(score, name="sum", evidence="total is 23", **others):
    answer = {"id": name, "passed": True, "reason": "Seen", "evidence": evidence}
    scores = dict.fromkeys(NAMES, score) | others
    return call("submit_verdict", criteria=[answer], scores=scores, critique="The header is cramped.")
