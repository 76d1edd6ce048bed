"""What commands may read outside the project, beyond the system: the toolchains that the user has installed."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from trivet.home import state_home
from trivet.workspace.sandbox.backend import links_to, within
from trivet.workspace.sandbox.home import credentials, homes

_IN_HOME = """
    .pyenv .nvm .rustup .cargo/bin .asdf .volta .sdkman .rbenv .rvm .bun/bin .deno/bin .ghcup .opam .goenv .nodenv .fnm
    .pixi/envs .conda/envs .virtualenvs .local/lib .local/pipx .local/share/uv/python .local/share/uv/tools
    .local/share/pipx .local/share/mise .local/share/fnm .local/share/hatch .local/share/virtualenvs
    .local/share/pypoetry .local/share/pdm .cache/pypoetry/virtualenvs .cache/ms-playwright .cache/puppeteer
    .cache/Cypress Library/Python Library/Caches/pypoetry/virtualenvs Library/Caches/ms-playwright
"""
_PATH_VARIABLE = re.compile(
    r"(PYTHON|NODE_|CLASS|LD_LIBRARY_|LIBRARY_|PKG_CONFIG_|C|GEM_|PLAYWRIGHT_BROWSERS_)PATH|GOROOT|NVM_DIR|WORKON_HOME"
    r"|(JAVA|RUSTUP|MAVEN|GRADLE|ANDROID|VOLTA|GEM|CUDA)_HOME|(PYENV|RBENV|DOTNET)_ROOT|(ASDF|MISE)_DATA_DIR"
    r"|CONDA_PREFIX|UV_PYTHON_INSTALL_DIR|(PIP|UV)_(FIND_LINKS|CONSTRAINT)"
    r"|.*_(CERT|CERT_FILE|CERT_DIR|CA_CERTS|CA_BUNDLE|CAINFO)"
)
_SYSTEM_PROGRAMS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
_MARKS_OF_AN_INSTALLATION = ("pyvenv.cfg", "conda-meta", "pkg/tool", "lib/modules", "lib/rustlib")
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "share")
_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s'"=:;&|<>()]+)""")


def toolchains(environment: Mapping[str, str], repository: Path) -> list[Path]:
    found = [home / name for home in homes() for name in _IN_HOME.split()]
    for name, value in environment.items():
        if _PATH_VARIABLE.fullmatch(name):
            found += map(Path, value.split(os.pathsep))
    for folder in map(Path, environment["PATH"].split(os.pathsep)):
        if folder.is_absolute() and os.path.realpath(folder) not in _SYSTEM_PROGRAMS:
            links = _links_in(folder)
            folders = {folder, *(place for link in links for place in _folders_on_the_way(link))}
            if within(folder, [repository]):
                # A cloned project's links are not trusted to lead anywhere but to other folders of programs.
                folders = {place for place in folders if place.is_dir() and place.resolve().name in ("bin", ".bin")}
                links = [link for link in links if link.resolve().parent in folders]
            found += [*links, *_installations(folders)]
    return _exposable(found)


def named_in(command: str, root: Path) -> list[Path]:
    """The existing paths that a command names, each program with its installation."""
    words = [word for word in map("".join, _WORD.findall(command)) if "/" in word and "\0" not in word]
    paths = list(filter(os.path.exists, (root / re.sub(r"^(~|\$HOME)(?=/)", str(Path.home()), word) for word in words)))
    programs = {folder for path in paths for folder in _folders_on_the_way(path) if folder.name == "bin"}
    return _exposable([*paths, *_installations(programs)])


def is_too_wide(path: Path, private: Sequence[Path] = ()) -> bool:
    """Whether showing this folder would show the user's own files or the host's sockets."""
    real = path.resolve()
    return within(real, [Path("/dev"), Path("/proc")]) or any(
        within(each, [real]) for each in private or _private_folders()
    )


def _private_folders() -> list[Path]:
    in_homes = [home / name for home in homes() for name in (".local/share", ".config", ".cache")]
    return [folder.resolve() for folder in (*in_homes, Path("/tmp"), Path("/var/tmp"), Path("/run"))]


def _exposable(paths: Iterable[Path]) -> list[Path]:
    secret, private = [*credentials(), state_home()], _private_folders()
    existing = {path for path in paths if path.is_absolute() and (os.path.isdir(path) or os.path.isfile(path))}  # noqa: PTH112, PTH113 (these do not raise where access is denied)
    return [
        path
        for path in existing
        if not within(path.resolve(), secret) and not (path.is_dir() and is_too_wide(path, private))
    ]


def _folders_on_the_way(program: Path) -> set[Path]:
    """The folder of a program, and those of the programs that it is a link to."""
    links = [link for link in links_to(program) if not link.is_dir()]
    return {path.parent for path in (*links, program.resolve())}


def _links_in(folder: Path) -> list[Path]:
    with suppress(OSError):
        links = [path for path in folder.iterdir() if path.is_symlink() and os.path.isfile(path)]  # noqa: PTH113
        return [link for link in links if link.readlink().parent.parts]
    return []


def _installations(program_folders: Iterable[Path]) -> Iterator[Path]:
    for programs in program_folders:
        yield programs
        prefix = programs.parent
        if any(os.path.lexists(prefix / mark) for mark in _MARKS_OF_AN_INSTALLATION):
            yield prefix
            yield from _outside_environment(prefix)
        elif programs.name == ".bin" and prefix.resolve().name == "node_modules":
            yield prefix
        elif programs.name == "bin" and prefix not in homes():
            yield from (prefix / name for name in _BESIDE_BIN)


def _outside_environment(prefix: Path) -> Iterator[Path]:
    """A Python environment's base interpreter, and the source of its editable installs."""
    notes = [prefix / "pyvenv.cfg"]
    for packages in prefix.glob("lib/python*/site-packages"):
        notes += [*packages.glob("*.pth"), *packages.glob("__editable__*finder.py")]
    for note in notes:
        with suppress(OSError, ValueError):
            text = os.fsdecode(note.read_bytes())
            for home in re.findall(r"^home *= *(/.*)", text, re.MULTILINE):
                yield from (Path(home).parent / name for name in ("bin", *_BESIDE_BIN))
            for target in map(Path, map("".join, re.findall(r"^(/.*)|'(/[^']+)'", text, re.MULTILINE))):
                yield target.with_suffix(".py")
                if any(target.glob("*.py")) or any(target.glob("*/*.py")):
                    yield target
