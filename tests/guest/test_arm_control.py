"""Lending the hardware counters, and temporary groups that compete for them, on the emulated PMU."""

import pytest

from support.replies import rows, total

pytestmark = pytest.mark.tools("qemu-system-aarch64")

GENERAL_COUNTERS = 6


def instructions(prefix, count):
    return " ".join(f"instructions/name={prefix}{number}/u" for number in range(count))


def perf_lines(saved, name):
    """(count, percentage of the time counted) for each event of `perf stat -x,`."""
    lines = [line.split(",") for line in saved.output(name).splitlines() if ",instructions" in line]
    assert len(lines) == GENERAL_COUNTERS
    return [(fields[0], float(fields[4])) for fields in lines]


def test_pause_lends_the_counters_to_perf_and_counting_resumes(arm_guest):
    loop = 50_000_000
    saved = arm_guest(f"""
        start_workload
        start_daemon <<END
        [Daemon]
        Interval=100ms
        [Group all]
        Events={instructions("event", GENERAL_COUNTERS)}
        Pinned=yes
        END
        echo 'echo execute-instructions {loop} | ./workload' >loop.sh
        perf_stat='perf stat -x, -e {",".join(["instructions:u"] * GENERAL_COUNTERS)} sh loop.sh'
        record held $perf_stat
        settle
        save before /v1/summary
        record lent ./perfstatctl pause -- $perf_stat
        wait_for_state all counting
        settle
        save returned /v1/summary

        ./perfstatctl pause --for 30s
        record lent-for-a-time $perf_stat
        save paused-status /v1/status
        save paused-metrics /metrics
        sleep 30
        wait_for_state all counting
        settle
        save expired /v1/summary
        work execute-instructions {loop}
        settle
        save after /v1/summary
        """)
    assert {count for count, _ in perf_lines(saved, "held")} == {"<not counted>"}
    for name in ("lent", "lent-for-a-time"):
        for count, percentage in perf_lines(saved, name):
            assert int(count) >= loop and percentage == 100
    assert saved.group("paused-status", "all")["state"] == "paused"
    assert saved.metrics("paused-metrics").sum("perf_event0_user_total") is None

    before, returned, expired, after = (total(saved.json(name), "all", "event0")
                                        for name in ("before", "returned", "expired", "after"))
    # The loops that ran during the pauses are neither counted nor estimated.
    assert loop <= before <= returned <= expired < before + loop
    assert loop <= after - expired < loop * 1.2
    assert "paused" in saved.json("after")["gaps"]


def test_temporary_group_needs_force_only_if_it_would_multiplex(arm_guest):
    saved = arm_guest(f"""
        start_daemon <<END
        [Daemon]
        Interval=500ms
        [Group standing]
        Events={instructions("standing", GENERAL_COUNTERS - 2)}
        END
        add() {{ record "$1" ./perfstatctl add group "$1" "Events=$2" --for 1h ${{3-}}; }}
        snapshot() {{ settle; save "$1" /v1/snapshot; ./perfstatctl --json status >"$1-status.reply"; }}
        add too-large '{instructions("large", 3)}'
        add fitting '{instructions("fitting", 2)}'
        add one-more '{instructions("more", 1)}'
        add software cs
        snapshot unforced
        add forced '{instructions("forced", 3)}' --force
        snapshot shared
        ./perfstatctl remove group forced
        snapshot removed
        """)
    for name in ("too-large", "one-more"):
        status, output = saved.outcome(name)
        assert status != 0 and "force" in output
    for name in ("fitting", "software", "forced"):
        saved.output(name)
    assert saved.json("unforced-status")["groups"].keys() == {"standing", "fitting", "software"}
    assert saved.group("unforced-status", "fitting")["coverage"] == 1
    unforced, shared, removed = (rows(saved.json(name), "standing")[0]["coverage"]
                                 for name in ("unforced", "shared", "removed"))
    assert unforced == removed == 1 and shared < 0.9
