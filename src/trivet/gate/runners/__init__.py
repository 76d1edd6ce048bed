"""Results per test from the runners that trivet knows, and which files make up their tests."""

from trivet.gate.runners.known import family, is_asset, speaks_of_tests, with_original_tests
from trivet.gate.runners.observing import Observation, observe, plant
from trivet.gate.runners.runner import OUTSIDE_TESTS

__all__ = [
    "OUTSIDE_TESTS",
    "Observation",
    "family",
    "is_asset",
    "observe",
    "plant",
    "speaks_of_tests",
    "with_original_tests",
]
