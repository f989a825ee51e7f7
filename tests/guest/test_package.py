"""The Debian package and a clone's installation, under systemd. package.sh acts, and these tests judge."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from guest.conftest import HERE, copy_programs, pack_installation, run_script
from support import packaging
from support.packaging import ROOT
from support.replies import total
from support.workload import CALLS

pytestmark = [pytest.mark.tools("systemd-nspawn", "dbus-daemon", "curl", "npm"), pytest.mark.tracepoints]


def run(*command, **options):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert result.returncode == 0, result.stdout[-5000:]
    return result.stdout


def run_in_box(build, directory, *command):
    copy_programs(build, ["tests/workloads/workload"], directory)
    shutil.copy(HERE / "package.sh", directory)
    return run_script("systemd-box", directory, f'. "$results/package.sh"\n{shlex.join(command)}', {})


def repack_as_later_version(package, later):
    tree = later.with_suffix("")
    run("dpkg-deb", "--raw-extract", package, tree)
    control = tree / "DEBIAN/control"
    control.write_text(re.sub(r"^(Version: .*)", r"\1+later", control.read_text(), flags=re.MULTILINE))
    run("dpkg-deb", "-Znone", "--build", tree, later)


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    if not shutil.which("dh"):
        pytest.skip("needs debhelper")
    directory = tmp_path_factory.mktemp("deb")
    run(ROOT / "dev", "deb", env={**os.environ, "BUILD": str(directory), "DEB_BUILD_OPTIONS": "nocheck"})
    [package] = directory.glob("deb/perfstatd_*.deb")
    return package


@pytest.fixture(scope="module")
def package(deb, build, tmp_path_factory):
    directory = tmp_path_factory.mktemp("package")
    shutil.copy(deb, directory / "first.deb")
    repack_as_later_version(deb, directory / "second.deb")
    capabilities = " ".join(f"CAP_{name}" for name in packaging.capabilities())
    return run_in_box(build, directory, "life_of_the_package", capabilities, *packaging.container()["args"])


@pytest.fixture(scope="module")
def clone(build, tmp_path_factory):
    """Of the last commit. It has a build of its own, because the package's does not let Meson fetch anything."""
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        pytest.skip("needs git and a repository")
    directory = tmp_path_factory.mktemp("clone")
    checkout = directory / "checkout"
    run("git", "clone", ROOT.as_uri(), checkout)
    run("meson", "setup", "build", "--buildtype=plain", cwd=checkout)  # without optimisation, for a short build
    run("meson", "compile", "-C", "build", cwd=checkout)
    pack_installation(checkout / "build", directory)
    shutil.rmtree(checkout)
    return run_in_box(build, directory, "life_of_a_clone")


def assert_works(saved, name):
    assert total(saved.json(name), name, CALLS) == 1000
    assert saved.output(f"{name}-bus") == "t 1000000"
    assert "<nav" in saved.output(f"{name}-page")
    assert len(saved.output(f"{name}-libraries")) > 50_000


@pytest.mark.tools("lintian")
def test_lintian_has_no_error_or_warning(deb):
    run("lintian", "--fail-on", "error,warning", *deb.parent.glob("*.changes"))


def test_recommends_the_library_that_it_loads(deb):
    assert run("dpkg-deb", "--field", deb, "Recommends").split() == ["libpfm4"]


def test_carries_the_licences_of_the_pages_libraries(deb, tmp_path):
    run("dpkg-deb", "--extract", deb, tmp_path)
    assert "uplot" in (tmp_path / "usr/share/doc/perfstatd/page-licenses.txt").read_text()


def test_package_starts_and_works(package):
    daemon, http = package.fields("installed-daemon"), package.fields("installed-http")
    assert (daemon["ActiveState"], daemon["UnitFileState"], daemon["User"]) == ("active", "enabled", "perfstatd")
    assert (http["ActiveState"], http["UnitFileState"]) == ("inactive", "disabled")
    assert_works(package, "installed")


def test_upgrade_restarts_both_processes(package):
    for process in ("daemon", "opener"):
        before, after = (package.fields(f"{step}-{process}")["MainPID"] for step in ("edited", "upgraded"))
        assert after not in ("0", before)
    assert_works(package, "upgraded")


@pytest.mark.parametrize("step", ["upgraded", "reinstalled"])
def test_edited_and_saved_configuration_is_kept(package, step):
    assert {"edited", "saved"} <= package.json(step)["groups"].keys()


def test_removal_stops_all_and_keeps_the_configuration_and_token(package):
    assert package.text("removed-units") == ""
    for kept in ("conffile", "token"):
        assert package.output(f"removed-{kept}") == package.output(f"edited-{kept}")


def test_purge_leaves_nothing(package):
    assert "/etc/perfstatd" in package.text("installed-files").split()
    assert (package.text("purged-units"), package.text("purged-files")) == ("", "")


def test_runs_with_the_daemon_sets_arguments_and_capabilities_on_a_read_only_root(package):
    status = package.json("pod")
    assert [status["groups"][name]["state"] for name in ("preset-scheduler", "preset-units")] == ["counting"] * 2
    assert status["samplers"]["preset-profile"]["state"] == "sampling"
    assert package.outcome("pod-control").status == 0


def test_clone_works_without_its_checkout(clone):
    assert_works(clone, "installed")
    assert clone.outcome("manual").status == 0
