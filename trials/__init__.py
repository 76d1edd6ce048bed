"""Slow measurements. Run one from the repository's root: python -m trials.NAME"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # they share the tests' kit
