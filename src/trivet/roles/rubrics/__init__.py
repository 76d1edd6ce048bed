"""Reads a rubric: one of trivet's own, or the user's file."""

from pathlib import Path

from trivet.errors import SetupError
from trivet.inputs import KB, read_document
from trivet.records.rubric import Dimension, Rubric

BUILT_IN = ("design", "product")
LARGEST = 20 * KB  # it is part of every brief
SHAPE = "Give each score a table, such as [clarity], with any of: about, low, high, weight, threshold."


def read_rubric(name: str, base: Path = Path()) -> Rubric:
    own = name.lower() in BUILT_IN
    path = Path(__file__).with_name(f"{name.lower()}.toml") if own else base / Path(name).expanduser()
    if not path.is_file():
        raise SetupError(
            f"there is no rubric {name!r}. Give {', '.join(BUILT_IN)}, or the path of a TOML or JSON file."
        )
    try:
        dimensions = read_document(path, dict[str, Dimension], LARGEST)
    except ValueError as error:
        raise SetupError(f"{path} is not a rubric: {error}. {SHAPE}") from None
    if not dimensions:
        raise SetupError(f"{path} names no score. {SHAPE}")
    return Rubric(path.stem, dimensions)
