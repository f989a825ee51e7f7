"""Probes on Debian's kernel for Arm, and across hotplug."""

import pytest

from support.workload import CALLS

PROBES = f"""
    start_workload
    start_daemon <<END
    [Probe calls]
    Tracepoint={CALLS}
    Filter=comm ~ "work*" && pid == 0
    Every=2
    [Probe signals]
    Tracepoint=signal:signal_generate
    Process=$workload
    Filter=sig > 40
    CountBy=comm
    END
"""
HITS = """
    work call 111
    work signal 40
    work signal 41
    save summary '/v1/summary?fresh'
"""


def assert_counted(saved):
    probes = saved.json("summary")["probes"]
    assert (probes["calls"]["hits"], probes["calls"]["kept"]) == (111, 56)
    assert (probes["signals"]["hits"], probes["signals"]["values"]) == (2, {"workload": 1})


@pytest.mark.tools("qemu-system-aarch64")
def test_both_kinds_count_on_arm(arm_guest):
    assert_counted(arm_guest(PROBES + HITS))


@pytest.mark.tools("qemu-system-x86_64")
def test_both_kinds_count_on_a_cpu_that_came_later(x86_guest):
    assert_counted(x86_guest(f"""
        set_online 5 0
        {PROBES}
        set_online 5 1
        settle
        ./perfstatctl status # answered once the programs have been loaded again
        work pin 5
        {HITS}"""))
