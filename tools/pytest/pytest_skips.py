"""A pytest plugin: in CI, a test may be skipped only for hardware that the machine lacks."""

import os
from collections.abc import Generator

import pytest

# The same words start such a reason in the C++ tests; see report_skips in common.sh.
HARDWARE = "NO HARDWARE"


def _fail_unless_for_hardware(report: pytest.TestReport | pytest.CollectReport) -> None:
    if os.environ.get("CI") != "true" or not isinstance(report.longrepr, tuple):
        return
    reason = report.longrepr[2].removeprefix("Skipped: ")
    if report.skipped and not reason.startswith(HARDWARE):
        report.outcome = "failed"
        report.longrepr = f"CI must run this test, but it was skipped: {reason}"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    _fail_unless_for_hardware(report)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    _fail_unless_for_hardware(report)
    return report
