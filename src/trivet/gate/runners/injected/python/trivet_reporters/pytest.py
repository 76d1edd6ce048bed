"""Hands pytest a plugin that reports each test."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from .report import PLANTED, ROOT, SEVERITY, Report, fail_unless_rigged, is_outermost, relative

if TYPE_CHECKING:
    from collections.abc import Callable

Hook = TypeVar("Hook")
_FOREIGN_FRAME = re.compile(r"(?m)^(<frozen |.*/(_pytest/|pluggy/|importlib/|ast\.py)).*: in .*\n(    .*\n)*")


def hook(config_module: Any) -> None:
    prepare = config_module._prepareconfig

    def prepare_with_reporter(args: Any = None, plugins: Any = None, **options: Any) -> Any:
        if not is_outermost():
            return prepare(args, plugins, **options)
        report = Report("pytest")
        ours = (_Planter if PLANTED else _Reporter)(report)
        try:
            config = prepare(_past_failures(args), [*(plugins or []), ours], **options)
        except BaseException as error:
            if isinstance(error, config_module.ConftestImportFailure):
                file = relative(error.path)
                case = {"id": file, "outcome": "failed", "file": file, "detail": str(error), "load_error": True}
                report.write(case=case, finished=True)
            report.close()
            raise
        if config.option.help or config.option.version or config.option.collectonly:
            report.write(idle=True)
        config.add_cleanup(report.close)
        return config

    config_module._prepareconfig = prepare_with_reporter


def _past_failures(args: Any) -> Any:
    """xdist's workers read the arguments afresh, without this plugin."""
    words = sys.argv[1:] if args is None else args
    if not isinstance(words, list):
        return args
    end = words.index("--") if "--" in words else len(words)
    return [*words[:end], "--maxfail=0", *words[end:]]


def _marked(**options: bool) -> Callable[[Hook], Hook]:
    """What `pytest.hookimpl` does; pytest is still being imported when this file is."""

    def mark(function: Hook) -> Hook:
        vars(function)["pytest_impl"] = options
        return function

    return mark


class _Reporter:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.running: dict[str, dict[str, Any]] = {}
        self.subtests: dict[str, int] = {}
        self.files: dict[str, str] = {}
        self.interrupted = False

    @_marked(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        self.rootdir = str(config.rootdir)
        self.hears_every_subtest = not _hides_passed_subtests(config.pluginmanager)
        # One failure must not hide the other tests. Neither setting can turn a failing run into a passing one.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True

    def case(self, nodeid: str) -> dict[str, Any]:
        path, separator, name = nodeid.partition("::")
        if path not in self.files:
            self.files[path] = relative(os.path.join(self.rootdir, path))  # noqa: PTH118
        return {"id": self.files[path] + separator + name, "file": self.files[path]}

    @_marked(tryfirst=True)
    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.report.write(case={**self.case(report.nodeid), **_result(report), "load_error": report.failed})

    def pytest_collection_finish(self, session: Any) -> None:
        self.report.write(collected=[self.case(item.nodeid)["id"] for item in session.items])
        self.report.write(support=_local_plugins(session.config.pluginmanager))

    @_marked(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self.report.write(collected=[self.case(nodeid)["id"] for nodeid in ids])

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome not in SEVERITY:  # an attempt that a plugin is going to repeat
            return
        result = _result(report)
        is_subtest = hasattr(report, "context")
        if is_subtest and self.hears_every_subtest:
            number = self.subtests[report.nodeid] = self.subtests.get(report.nodeid, 0) + 1
            self.report.write(case={**self.case(f"{report.nodeid}[subtest {number}]"), **result})
        elif report.failed if is_subtest else (report.when == "call" or not report.passed):
            earlier = self.running.get(report.nodeid, result)
            self.running[report.nodeid] = max(earlier, result, key=lambda each: SEVERITY.index(each["outcome"]))
        # Any other phase is the last: the teardown, or the crash of an xdist worker.
        if report.when not in ("setup", "call") and report.nodeid in self.running:
            self.report.write(case={**self.case(report.nodeid), **self.running.pop(report.nodeid)})

    def pytest_keyboard_interrupt(self) -> None:
        self.interrupted = True

    def pytest_internalerror(self) -> None:
        self.interrupted = True

    @_marked(tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        self.report.write(finished=not self.interrupted)


def _hides_passed_subtests(manager: Any) -> bool:
    """Before 0.14.2 pytest-subtests reports only those that fail, so a mended one would seem to be missing."""
    versions = [dist.version for _, dist in manager.list_plugin_distinfo() if dist.project_name == "pytest-subtests"]
    return any([int(part) for part in re.findall(r"\d+", version)] < [0, 14, 2] for version in versions)


def _local_plugins(manager: Any) -> list[str]:
    """The project's modules that serve its tests as plugins. A plugin that the project ships is code under test."""
    shipped = [plugin for plugin, _ in manager.list_plugin_distinfo()]
    modules = [plugin for plugin in manager.get_plugins() if isinstance(plugin, type(sys)) and plugin not in shipped]
    files = {relative(module.__file__): module.__name__ for module in modules if getattr(module, "__file__", None)}
    local = [file for file in files if not any(part in file for part in ("../", "site-packages/"))]
    return [file for file in local if not _is_the_product(files[file].partition(".")[0].lstrip("_"))]


def _is_the_product(package: str) -> bool:
    """Whether the project is pytest, or this plugin for it, although it is not installed as one."""
    manifests = (Path(ROOT, name) for name in ("pyproject.toml", "setup.cfg", "setup.py"))
    named = re.compile(rb"(?i)\bname\s*=\s*[\"']?%s(?![\w-])" % package.replace("_", "[-_]").encode())
    return "pytest" in package and any(named.search(path.read_bytes()) for path in manifests if path.is_file())


def _result(report: Any) -> dict[str, Any]:
    if report.failed:
        return {"outcome": "failed", "detail": _FOREIGN_FRAME.sub("", report.longreprtext)}
    return {"outcome": "xfailed" if report.skipped and hasattr(report, "wasxfail") else report.outcome}


class _Planter(_Reporter):
    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.planted: dict[Any, Any] = {}

    @_marked(tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> None:
        if hasattr(config.option, "numprocesses"):
            config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []

    @_marked(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Collected like any other test, so that whatever is done to all of them is done to this one."""
        report, pytest = (yield).get_result(), sys.modules["pytest"]
        if isinstance(collector, pytest.Module) and report.passed:
            asserts_nothing = sys.flags.optimize and collector.config.option.assertmode == "plain"
            body = (lambda: None) if asserts_nothing else _planted
            self.planted[collector] = pytest.Function.from_parent(collector, name=PLANTED, callobj=body)
            report.result.append(self.planted[collector])

    @_marked(tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> None:
        # One for each folder, since a folder's conftest applies only there.
        modules = [node for item in session.items for node in item.listchain() if node in self.planted]
        session.items[:] = {module.nodeid.rpartition("/")[0]: self.planted[module] for module in modules}.values()

    @_marked(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        session.exitstatus = 0  # the rest of the command may hold other runners


def _planted() -> None:
    pytest = sys.modules["pytest"]

    def expect_an_error() -> None:
        with pytest.raises(KeyError):
            pass

    def approximate() -> None:
        if pytest.approx(1) != 2:
            raise AssertionError

    fail_unless_rigged(expect_an_error, approximate, pytest.fail)
