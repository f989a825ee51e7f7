import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import machine  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--build", default="build", help="the build directory to test")
    parser.addoption("--arm-build", default="build-arm", help="the cross build for the Arm guest")


def pytest_runtest_setup(item):
    markers = {marker.name for marker in item.iter_markers()}
    if markers & {"privileged", "tracepoints"} and not machine.is_privileged():
        pytest.skip("needs root with CAP_SYS_ADMIN")
    if "tracepoints" in markers and not machine.has_syscall_tracepoints():
        pytest.skip("this kernel has no system-call tracepoints")
    for marker in item.iter_markers("tools"):
        for tool in marker.args:
            if not shutil.which(tool):
                pytest.skip(f"needs {tool}")


@pytest.fixture(scope="session")
def build(pytestconfig):
    return Path(pytestconfig.getoption("build")).resolve()
