"""Whether step 2,000 of one turn costs what step 200 does.

    python -m benchmarks.long_turn

A scripted model runs 2,100 commands that each print 4 KB. Requests are billed as in benchmarks/overhead.py, summary
requests included. Cost rises and falls with each fold, so each figure is a mean over the 200 steps around its step.
"""

import time
from statistics import mean
from unittest import mock

from benchmarks import overhead

STEPS, AROUND = 2_100, 100
readings = []  # running totals, at each step's request


class Model(overhead.Model):
    def next_call(self, request):
        if call := super().next_call(request):
            harness = self.contender
            cpu = 1000 * sum(harness.cpu_times()[:4])
            readings.append((self.bill, cpu, 1000 * time.monotonic(), harness.memory_info().rss / 2**20))
        return call


def main():
    overhead.install(overhead.PROJECT_TOOLS)
    with mock.patch.object(overhead, "Model", Model):
        overhead.measure(overhead.trivet, overhead.commands(STEPS, 4))
    print(f"{'step':>6}{'characters billed':>20}{'CPU, ms':>10}{'time, ms':>10}{'memory, MB':>12}")
    for step in (200, 600, 1_000, 1_400, 2_000):
        window = readings[step - AROUND : step + AROUND + 1]
        bill, cpu, wall, _ = ((last - first) / (2 * AROUND) for first, last in zip(window[0], window[-1], strict=True))
        print(f"{step:6}{bill:20,.0f}{cpu:10.1f}{wall:10.1f}{mean(reading[3] for reading in window):12.0f}")


if __name__ == "__main__":
    main()
