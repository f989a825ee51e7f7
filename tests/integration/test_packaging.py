"""What can be shown of packaging/ without building a package. tests/guest/test_package.py installs one."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import machine, packaging
from support.packaging import PACKAGING
from support.waiting import wait_for

WATCHING = """
[Group host]
Events=sched:sched_switch
[Group pods]
Events=cs
Cgroups=/*
[Sampler stacks]
Event=cpu-clock
Frequency=999
Budget=100%
"""


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_packages_have_the_programs_version(build):
    version = output(build / "perfstatd", "--version").split()[1]
    assert (PACKAGING / "debian/changelog").read_text().startswith(f"perfstatd ({version})")
    assert re.search(r"^Version: +(.*)", (PACKAGING / "perfstatd.spec").read_text(), re.MULTILINE)[1] == version
    assert packaging.container()["image"] == f"perfstatd:{version}"


def test_shipped_configuration_sets_nothing_and_its_examples_are_valid(plan):
    text = (PACKAGING / "perfstatd.conf").read_text()
    assert plan(text) == plan("")
    assert "faults" in plan(re.sub(r"^#(?=\S)", "", text, flags=re.MULTILINE))["groups"]


@pytest.mark.tools("rpmspec", "meson")
def test_rpm_spec_parses_and_lists_all_that_is_installed(build):
    spec = PACKAGING / "perfstatd.spec"
    assert output("rpmspec", "--query", "--srpm", "--queryformat=%{name}", spec) == "perfstatd"
    listed = [line.split()[-1] for line in output("rpmspec", "--parse", spec).partition("%files\n")[2].splitlines()
              if line]
    installed = json.loads(output("meson", "introspect", "--installed", build)).values()
    for path in installed:
        path = path.replace("/usr/local/", "/usr/").replace("/etc/dbus-1/", "/usr/share/dbus-1/")
        assert any(path.startswith(entry[:-1]) if entry[-1] in "*/" else path == entry for entry in listed), path


def test_daemon_set_agrees_with_itself_and_the_image():
    spec, pod, container = packaging.daemon_set()["spec"], packaging.pod(), packaging.container()
    image = dict(re.findall(r"^([A-Z]+) (.*)", (PACKAGING / "Containerfile").read_text(), re.MULTILINE))
    assert spec["selector"]["matchLabels"].items() <= spec["template"]["metadata"]["labels"].items()
    assert {mount["name"] for mount in container["volumeMounts"]} == {volume["name"] for volume in pod["volumes"]}
    assert container["args"] == json.loads(image["CMD"]) == ["--listen", f":{image['EXPOSE']}"]
    assert [port["containerPort"] for port in container["ports"]] == [int(image["EXPOSE"])]


def test_daemon_set_is_not_privileged_and_writes_nothing_of_the_node():
    pod, container = packaging.pod(), packaging.container()
    context = container["securityContext"]
    assert not context.get("privileged") and not pod.get("hostNetwork")
    assert context["capabilities"]["drop"] == ["ALL"] and "SYS_ADMIN" not in packaging.capabilities()
    of_node = {volume["name"] for volume in pod["volumes"] if "hostPath" in volume}
    assert all(mount.get("readOnly") for mount in container["volumeMounts"] if mount["name"] in of_node)


def as_in_the_pod(without=None):
    kept = "".join(f",+{name.lower()}" for name in packaging.capabilities() if name != without)
    return (*machine.WITH_TRACEFS, "unshare", "--cgroup", "setpriv", "--no-new-privs", f"--bounding-set=-all{kept}")


@pytest.fixture
def shortfalls(start_daemon, programs, cleanup, new_socket):
    """Gives what does not work under a prefix, while another user runs a private program that has been deleted."""
    if machine.paranoid_level() != 2:
        pytest.skip("needs kernel.perf_event_paranoid=2")

    def find(prefix):
        program = Path(shutil.copy(programs / "split", new_socket().parent))
        shutil.chown(program, machine.NOBODY)
        program.chmod(0o700)
        burner = cleanup.enter_context(subprocess.Popen([*machine.AS_NOBODY, program, "30000", "wait"],
                                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0))
        cleanup.callback(burner.kill)
        burner.stdout.readline()
        program.unlink()
        daemon = start_daemon(WATCHING, prefix=prefix)
        burner.stdin.write(b"\n")
        if daemon.group("host")["state"] != "counting":
            return {"counts"}
        wait_for(lambda: daemon.analysis("samples", process=burner.pid)["samples"] > 300, "samples")
        rows = daemon.analysis("top", sort="total", limit=0)["rows"]
        names = {row["function"] for row in rows}
        works = {
            "counts": daemon.count("host", "sched:sched_switch"),
            "cgroups": daemon.count("pods", "cs"),
            "functions": "heavy" in names,
            "kernel": any(row["file"] == "[kernel.kallsyms]" and re.search("sys|idle|irq|el0", row["function"])
                          for row in rows),
        }
        return {what for what, does in works.items() if not does}

    return find


@pytest.mark.tracepoints
def test_daemon_sets_capabilities_are_enough(shortfalls):
    assert shortfalls(as_in_the_pod()) == set()


@pytest.mark.tracepoints
@pytest.mark.parametrize("capability, lost", [
    ("PERFMON", "counts"), ("BPF", "cgroups"), ("SYS_PTRACE", "functions"), ("DAC_READ_SEARCH", "functions"),
    ("CHECKPOINT_RESTORE", "functions"), ("SYSLOG", "kernel"),
])
def test_daemon_set_needs_each_capability(shortfalls, capability, lost):
    assert lost in shortfalls(as_in_the_pod(without=capability))


@pytest.mark.tracepoints
@pytest.mark.parametrize("capability", ["SETUID", "SETGID"])
def test_daemon_set_needs_the_right_to_give_up_root(perfstatd, write_config, capability):
    result = perfstatd("--config", write_config(""), "--listen", "127.0.0.1:0", prefix=as_in_the_pod(capability))
    assert result.returncode == 1 and "cannot give up root" in result.stderr
