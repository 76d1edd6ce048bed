"""python -m trials.kills"""

import random
import sys
from collections import Counter
from itertools import count, cycle

import click
from kit.kills import JOBS, Job, differences


@click.command()
@click.option("--kills", "wanted", default=200, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--job", "names", multiple=True, type=click.Choice(list(JOBS)), default=list(JOBS))
def main(wanted, seed, names):
    """Kill scripted jobs with signal 9 at seeded moments. Each must go on to the end of an unbroken one."""
    jobs = {name: Job(name) for name in names}
    kills, broken, faults = Counter(), 0, 0
    for number, name in zip(count(seed), cycle(names)):
        landed, end = jobs[name].broken(random.Random(number))
        kills[name] += landed
        broken += landed > 0
        if end != jobs[name].unbroken:
            faults += 1
            print(f"{name}, seed {number}: {differences(end, jobs[name].unbroken)}", flush=True)
        if kills.total() >= wanted:
            break
    print(f"{kills.total()} kills of {broken} jobs ({dict(kills)}): {faults} ended otherwise than an unbroken one")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
