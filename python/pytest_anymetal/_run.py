"""Makes a session of pytest a run, as `anymetal run` does a program."""

import pytest

import anymetal
from anymetal import _runs
from anymetal.compat import _imports

_OPTIONS_THAT_RUN_NO_TEST = ["collectonly", "setuponly", "showfixtures", "show_fixtures_per_test"]


def begin(config: pytest.Config, serves: bool) -> None:
    options = config.known_args_namespace
    try:
        if serves:
            _imports.install_for_program(options.anymetal_device, options.anymetal_as_mac)
        run = _runs.Run(options.anymetal_sarif)
    except (anymetal.Error, OSError) as error:
        raise pytest.UsageError(f"anymetal: {error}") from None
    config.add_cleanup(run.end)
    config.pluginmanager.register(_Reporter(run, needs_a_launch=serves))


class _Reporter:
    def __init__(self, run: _runs.Run, needs_a_launch: bool) -> None:
        self._run = run
        self._needs_a_launch = needs_a_launch
        self._has_failed = False

    def pytest_configure(self, config: pytest.Config) -> None:
        # A worker of pytest-xdist gets the same options, but its parent reports for it.
        if hasattr(config, "workerinput"):
            self._run.sarif_path, self._needs_a_launch = None, False

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if any(session.config.getoption(name, False) for name in _OPTIONS_THAT_RUN_NO_TEST):
            return
        has_passed = session.exitstatus == pytest.ExitCode.OK
        if self._needs_a_launch and has_passed and self._run.launched_nothing:
            self._has_failed = True
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        text = self._run.summary()
        if self._has_failed:
            text += ", so the run fails: its tests were skipped, or took a path without kernels"
        terminalreporter.write_line(text, red=self._has_failed, bold=self._has_failed)
