"""Timings. Run one from the repository's root: python -m benchmarks.NAME"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # some share the tests' kit
