"""Counters by cgroup on Debian's kernel: with a PMU, and across sockets and hotplug."""

import pytest

from support.workload import CALLS


def by_cgroup(saved, name, group, event):
    return {(row["cgroup"], row.get("socket")): row["counts"][event] for row in saved.group(name, group)["rows"]}


@pytest.mark.tools("qemu-system-aarch64")
@pytest.mark.parametrize("rivals", [0, 2], ids=["alone", "multiplexed"])
def test_instructions_go_to_the_cgroup_that_ran_them(arm_guest, rivals):
    loop = 1_000_000_000
    lists = (" ".join(f"instructions/name=r{number}{index}/" for index in range(6)) for number in range(rivals))
    groups = "".join(f"[Group rival{number}]\nEvents={events}\n" for number, events in enumerate(lists))
    saved = arm_guest(f"""
        mkdir /sys/fs/cgroup/a /sys/fs/cgroup/b
        start_workload
        start_daemon <<END
        {groups}
        [Group units]
        Events=instructions:u cycles:u
        Cgroups=/*
        END
        echo $workload >/sys/fs/cgroup/a/cgroup.procs
        work execute-instructions {loop}
        echo $workload >/sys/fs/cgroup/b/cgroup.procs
        work execute-instructions {2 * loop}
        save summary '/v1/summary?fresh'
    """)
    counts = by_cgroup(saved, "summary", "units", "instructions:u")
    assert [counts["/a", None], counts["/b", None]] == pytest.approx([loop, 2 * loop], rel=0.01 if rivals else 1e-4)
    coverage = {row["cgroup"]: row["coverage"] for row in saved.group("summary", "units")["rows"]}
    assert (coverage["/b"] < 0.6) == (rivals > 0)


@pytest.mark.tools("qemu-system-x86_64")
def test_rows_split_by_socket_and_survive_hotplug(x86_guest):
    saved = x86_guest(f"""
        mkdir /sys/fs/cgroup/a
        start_workload
        echo $workload >/sys/fs/cgroup/a/cgroup.procs
        start_daemon <<END
        [Group units]
        Events={CALLS} cpu-clock
        Cgroups=/a
        END
        work pin 1
        work call 100
        set_online 5 0
        work call 20
        set_online 5 1
        settle
        ./perfstatctl status # answered once the program has been loaded again
        work pin 5
        work call 3
        save summary '/v1/summary?fresh&by=socket'
    """)
    counts = by_cgroup(saved, "summary", "units", CALLS)
    assert (counts["/a", 0], counts["/a", 1]) == (120, 3)
