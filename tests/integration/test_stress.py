"""A hostile machine: crowds of clients, storms of processes, full disks and kills."""

import os
import random
import resource
import signal
import socket
import subprocess
import time

import pytest

from support import churn, machine, processes
from support.sampling import FAST_SAMPLER, run
from support.varlink import refused
from support.waiting import wait_for
from support.workload import CALLS

pytestmark = pytest.mark.tracepoints

HOST = f"[Group host]\nEvents=cs {CALLS}\n"
CROWD = 1000


@pytest.mark.parametrize("dribbled", [b"", b"GET /metrics HTTP/1.1\r\n"])
def test_crowd_of_connections_keeps_nobody_out(start_daemon, programs, cleanup, dribbled):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    cleanup.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
    daemon = start_daemon("Interval=500ms\n[Group host]\nEvents=cs")
    command = [programs / "perfstatctl", "--socket", daemon.socket, "stat", "--count", "4"]
    stat = cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    stat.stdout.readline()
    crowd = []
    for _ in range(CROWD):
        crowd.append((cleanup.enter_context(socket.create_connection(daemon.address)), dribbled))
        crowd.append((daemon.varlink().socket, dribbled and b'{"method":"io.perfstatd.'))
    for position in range(10):
        for connection, text in crowd:
            try:
                connection.send(text[position:position + 1])
            except ConnectionError:
                pass
        assert daemon.metrics().sum("perf_context_switches_total") > 0
        assert "host" in daemon.varlink().groups()
    daemon.wait_for_intervals()
    assert b"Summary" in stat.communicate()[0] and stat.returncode == 0
    assert daemon.status()["late_intervals"] == 0
    assert len(processes.descriptors(daemon.pid)) < 450


def test_fork_storm_is_counted_exactly(start_daemon, tree):
    daemon = start_daemon(f"[Group units]\nEvents=syscalls:sys_enter_exit_group\nCgroups={tree.name}/*\n{FAST_SAMPLER}")
    run(*tree.inside("storm"), "sh", "-c", "i=0; while [ $((i += 1)) -le 1000 ]; do /bin/true & /bin/true; wait; done")
    daemon.wait_for_intervals()
    [row] = [row for row in daemon.json("summary")["groups"]["units"]["rows"] if "storm" in row["cgroup"]]
    assert list(row["counts"].values()) == [2001]
    assert "true" in {row["process"] for row in daemon.analysis("top", by="process", limit=2000)["rows"]}
    wait_for(lambda: len(processes.descriptors(daemon.pid)) < 100, "the processes' descriptors to close")


@pytest.mark.parametrize("victim", ["daemon", "opener"])
def test_kill_during_a_save_leaves_the_old_file_or_the_new(start_daemon, victim):
    daemon, delays = start_daemon("[Group host]\nEvents=cs"), random.Random(1)
    for number in range(1, 21):
        daemon.control.add(f"g{number}", "Events=faults", save=True)
        for _ in range(20):
            daemon.control.send("Set",
                                {"type": "group", "name": "host", "settings": ["Events=cs faults"], "save": True})
            daemon.control.send("Set", {"type": "group", "name": "host", "settings": ["Events=cs"], "save": True})
        time.sleep(delays.uniform(0, 0.01))
        if victim == "daemon":
            daemon.kill()
        else:
            os.kill(daemon.opener_pid(), signal.SIGKILL)
            daemon.process.wait()
            daemon.expected_status = 1
        daemon = start_daemon(daemon.config, socket=daemon.socket)
        status = daemon.status()
        assert status["config_errors"] == [] and len(status["groups"]) == number + 1
        assert list(status["groups"]["host"]["events"]) in (["cs"], ["cs", "faults"])


@pytest.mark.parametrize("spoil, mend, reason", [
    ("! cat /dev/zero >$0/filler", "rm $0/filler", "No space left"),
    ("mount -o remount,ro $0", "mount -o remount,rw $0", "Read-only"),
])
def test_runtime_directory_that_takes_no_file_fails_a_change_alone(start_daemon, workload, new_socket, spoil, mend,
                                                                   reason):
    def inside(*command):
        return subprocess.run(["nsenter", "--mount", f"--target={daemon.pid}", *command], capture_output=True,
                              text=True)

    path = new_socket()
    daemon = start_daemon(HOST, socket=path,
                          prefix=machine.after_mounts(f"mount -t tmpfs -o size=64k none {path.parent}"))
    daemon.socket = f"/proc/{daemon.pid}/root{path}"
    daemon.control.add("early", "Events=faults")
    assert inside("sh", "-c", spoil, path.parent).returncode == 0
    with refused("Failed", reason):
        daemon.control.add("late", "Events=faults")
    daemon.control.call("Reload")
    workload.do("call", 3)
    assert set(daemon.control.groups()) == {"host", "early"} and daemon.count("host", CALLS) == 3
    assert inside("sh", "-c", mend, path.parent).returncode == 0
    daemon.control.add("late", "Events=faults")


def test_churn(start_daemon, tree, programs):
    daemon = start_daemon(churn.CONFIGURATION.format(tree.name))
    assert min(churn.Churn(daemon, tree, programs / "split").run(8)) > 0
