"""The files in packaging/."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGING = ROOT / "packaging"


def daemon_set():
    return pytest.importorskip("yaml").safe_load((PACKAGING / "daemonset.yaml").read_text())


def pod():
    return daemon_set()["spec"]["template"]["spec"]


def container():
    [only] = pod()["containers"]
    return only


def capabilities():
    return container()["securityContext"]["capabilities"]["add"]
