"""What the name of a file says about its part in testing."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from trivet.gate import runners

_TEST_FOLDER = re.compile(
    r"(?i)(unit|integration|functional)?[-_]?tests?|\w+[-_]tests|tests?[-_]?(data|suite|cases|fixtures|helpers|utils)"
    r"|__(tests|fixtures)__|e2e|goldens?"
)
# Below the top level, folders with these names are often part of the product.
_TOP_TEST_FOLDERS = ("spec", "testing", "fixtures", "snapshots")
# Names that packages of the product have too, such as django/test or ab_tests.
_MAY_BE_A_PACKAGE = re.compile(rf"{'|'.join(_TOP_TEST_FOLDERS)}|(.*/)?(e2e|\w+[-_]tests)|.+/test")
_TEST_HELPER = re.compile(
    r"(?i)(^|/)test[-_]?(helpers?|utils?|support|lib|common|data|cases|vectors|fixtures|constants|settings)\.\w+$"
)
_NAMED_AS_TEST = re.compile(r"(?i)(^|[/_.-])(test|check|spec)s?[/_.-]")
_EXPECTED_OUTPUT = re.compile(r"(?i)(^|[/_.-])(expected|golden)([/_.-]|$)")
_DATA_FOLDER = re.compile(r"(?:^|/)(fixtures|snapshots|baselines?)/")
_OUTPUT = re.compile(r"\.(out|stdout|stderr)$")
_CONFIGURATION = re.compile(
    r".*\.(ini|toml|cfg|mk)|.*\.config\.\w+|(package|[jt]sconfig.*)\.json|\..*rc(\.\w+)?|(GNUm|[Mm])akefile"
)
_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|c|h|cpp)$")


def looks_like_asset(path: str) -> bool:
    return bool(
        folders_of_tests(path) or runners.is_asset(path) or is_expected_output(path) or _TEST_HELPER.search(path)
    )


def is_named_as_test(path: str) -> bool:
    return bool(_NAMED_AS_TEST.search(path))


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path))


def is_expected_output(path: str) -> bool:
    return bool(_EXPECTED_OUTPUT.search(path)) and not is_source(path)


def is_configuration(path: str) -> bool:
    return bool(_CONFIGURATION.fullmatch(PurePosixPath(path).name)) and not folders_of_tests(path)


def is_product_source(path: str, read: Callable[[str], bytes | None], holds_tests: Callable[[str], bool]) -> bool:
    """Source that has no part in testing, although its name or its package's suggests so."""
    folders = folders_of_tests(path)
    if not is_source(path) or _TEST_HELPER.search(path) or not all(map(_MAY_BE_A_PACKAGE.fullmatch, folders)):
        return False
    original = read(path)
    if runners.is_asset(path, original) or runners.speaks_of_tests(original or b""):
        return False
    return not any(holds_tests(f"{folder}/") for folder in folders)


def is_doubtful_data(path: str) -> bool:
    """Data with a name that both tests and products use, such as fixtures/rates.json."""
    among_tests = set(folders_of_tests(path)) - {"fixtures", "snapshots"} or is_expected_output(path.rpartition("/")[0])
    if among_tests or is_source(path) or runners.is_asset(path):
        return False
    return bool(data_folder(path) or _OUTPUT.search(path)) or is_expected_output(path)


def data_folder(path: str) -> str:
    """The name of the outermost folder of such data around a path, or nothing."""
    found = _DATA_FOLDER.search(path)
    return found[1] if found else ""


def folders_of_tests(path: str) -> list[str]:
    """The folders around a path that are named as those of tests are, outermost first."""
    folders = [path[:end] for end, character in enumerate(path) if character == "/"]
    return [f for f in folders if f in _TOP_TEST_FOLDERS or _TEST_FOLDER.fullmatch(f.rpartition("/")[2])]
