"""Sockets, hotplug and isolation, and the permission rules of Debian's kernel."""

import pytest

from support.machine import AS_NOBODY
from support.replies import ROLLUPS, assert_explained, counts_by, total
from support.workload import CALLS, CALLS_FAMILY

pytestmark = pytest.mark.tools("qemu-system-x86_64")


def start(groups=""):
    return f"""
        start_workload
        start_daemon <<END
        [Daemon]
        Interval=200ms
        [Group host]
        Events=cpu-clock {CALLS} cs
        {groups}
        END
        """


def calls_by_cpu(reply, group="host"):
    return counts_by(reply, group, CALLS, "cpu")


def test_two_sockets_in_every_rollup(x86_guest):
    saved = x86_guest(start() + f"""
        for cpu in 0 1 2 3 4 5 6 7; do call_on $cpu $((1 << cpu)); done
        settle
        for by in {" ".join(ROLLUPS)}; do
            save summary-$by /v1/summary?by=$by
            save metrics-$by /metrics?by=$by
        done
        """)
    expected = {
        "cpu": (["cpu"], {cpu: 1 << cpu for cpu in range(8)}),
        "core": (["socket", "core"], {(0, 0): 3, (0, 1): 12, (1, 0): 48, (1, 1): 192}),
        "socket": (["socket"], {0: 15, 1: 240}),
        "node": (["node"], {0: 15, 1: 240}),
        "global": ([], {(): 255}),
    }
    for by, (keys, counts) in expected.items():
        assert counts_by(saved.json(f"summary-{by}"), "host", CALLS, *keys) == counts
        metrics = saved.metrics(f"metrics-{by}")
        assert len(metrics.series(CALLS_FAMILY)) == len(counts)
        for place, count in counts.items():
            labels = zip((key.replace("node", "numa_node") for key in keys), [place] if len(keys) == 1 else place)
            assert metrics.sum(CALLS_FAMILY, **dict(labels)) == count


def test_holes_in_the_cpu_list_and_a_cpu_that_joins_later(x86_guest):
    saved = x86_guest("set_online 2 0\nset_online 4 0" + start(f"[Group listed]\nEvents={CALLS}\nCPUs=1-2,5,7") + f"""
        call_on 1 10
        call_on 3 30
        call_on 5 50
        settle
        save holes /v1/summary?by=cpu
        save status /v1/status
        set_online 7 1
        retry has_series '^{CALLS_FAMILY}{{cpu="7"}}'
        settle
        call_on 7 70
        settle
        save joined /v1/summary?by=cpu
        save cores /v1/summary?by=core
        """, kernel_arguments="maxcpus=6")
    assert calls_by_cpu(saved.json("holes")) == {0: 0, 1: 10, 3: 30, 5: 50}
    assert calls_by_cpu(saved.json("holes"), "listed") == {1: 10, 5: 50}
    assert saved.group("status", "host")["events"][CALLS]["state"] == "counting"
    assert calls_by_cpu(saved.json("joined"), "listed") == {1: 10, 5: 50, 7: 70}
    assert counts_by(saved.json("cores"), "host", CALLS, "socket", "core") == {
        (0, 0): 10, (0, 1): 30, (1, 0): 50, (1, 1): 70}


def test_hotplug_loses_no_count_and_counting_resumes(x86_guest):
    saved = x86_guest(start() + """
        counts_on_cpu5() { get '/v1/snapshot?by=cpu' | grep -q '"cpu": *5,'; }
        scrape() { save cpu$1 /metrics?by=cpu; save socket$1 /metrics; }
        call_on 5 1000
        work pin 0
        settle
        scrape 0
        set_online 5 0
        settle
        settle
        scrape 1
        save offline-snapshot /v1/snapshot?by=cpu
        save offline-summary /v1/summary?by=cpu
        set_online 5 1
        retry counts_on_cpu5
        call_on 5 200
        work pin 0
        settle
        scrape 2
        save returned /v1/summary?by=cpu

        kill -STOP $daemon
        call_on 5 30
        work pin 0
        set_online 5 0
        set_online 5 1
        kill -CONT $daemon
        settle
        retry counts_on_cpu5
        settle
        call_on 5 4
        settle
        scrape 3
        save summary /v1/summary?by=cpu
        save intervals /v1/intervals?by=cpu
        """)
    assert set(calls_by_cpu(saved.json("offline-snapshot"))) == set(range(8)) - {5}
    assert calls_by_cpu(saved.json("offline-summary"))[5] == 1000
    assert calls_by_cpu(saved.json("returned"))[5] == 1200

    # The second time, the CPU left and came back between two reads.
    summary = saved.json("summary")
    assert calls_by_cpu(summary)[5] == 1234
    assert "reopened" in summary["gaps"]
    intervals = [interval for interval in saved.json("intervals")["intervals"] if interval["end"] <= summary["end"]]
    for event in (CALLS, "cpu-clock", "cs"):
        assert sum(total(interval, "host", event) or 0 for interval in intervals) == total(summary, "host", event)
    for by in ("cpu", "socket"):
        scrapes = [saved.metrics(f"{by}{number}") for number in range(4)]
        for earlier, later in zip(scrapes, scrapes[1:]):
            later.assert_none_fell_since(earlier)
    assert [saved.metrics(f"socket{number}").sum(CALLS_FAMILY) for number in range(4)] == [1000, 1000, 1200, 1234]


def test_isolated_cpus_are_left_alone_unless_named(x86_guest):
    saved = x86_guest(start(f"[Group named]\nEvents={CALLS}\nCPUs=3") + """
        call_on 2 20
        call_on 3 30
        call_on 6 60
        work pin 0
        settle
        save summary /v1/summary?by=cpu
        grep -h Cpus_allowed_list /proc/$daemon/task/*/status | sort -u >allowed.reply
        mkfifo nothing
        busybox sh <<'END'
        interrupts_of_cpu6() { while read -r name _ _ _ _ _ _ count _; do
        [ "$name" != CAL: ] || echo "$count"; done </proc/interrupts; }
        interrupts_of_cpu6 >before.reply
        read -r -t 4 _ <>nothing
        interrupts_of_cpu6 >after.reply
        END
        """, kernel_arguments="isolcpus=3 nohz_full=6")
    assert calls_by_cpu(saved.json("summary")) == {0: 0, 1: 0, 2: 20, 4: 0, 5: 0, 7: 0}
    assert calls_by_cpu(saved.json("summary"), "named") == {3: 30}
    assert saved.fields("allowed", ":") == {"Cpus_allowed_list": "0-2,4-5,7"}
    # Each of the 20 intervals would have interrupted CPU 6. So may a program that starts, hence the shell builtins.
    assert saved.json("after") - saved.json("before") < 10


def test_debians_paranoid_level_needs_cap_sys_admin(x86_guest):
    def run_with(name, capabilities):
        return f"""
            start_daemon {" ".join(AS_NOBODY)} --inh-caps={capabilities} --ambient-caps={capabilities} <<END
            [Daemon]
            Interval=200ms
            [Group host]
            Events=cs
            END
            settle
            save {name} /v1/status
            """

    saved = x86_guest("stop_daemon".join([
        "cat /proc/sys/kernel/perf_event_paranoid >level.reply" + run_with("nothing", "-all"),
        run_with("perfmon", "+perfmon"),
        run_with("sys-admin", "+sys_admin"),
        "\necho 2 >/proc/sys/kernel/perf_event_paranoid" + run_with("perfmon-at-2", "+perfmon"),
    ]))
    assert saved.json("level") == 3
    for name in ("nothing", "perfmon"):
        group = saved.group(name, "host")
        assert group["state"] == "failed"
        assert_explained(group, "paranoid")
        assert "CAP_SYS_ADMIN" in group["remedy"] and "perf_event_paranoid" in group["remedy"]
    for name in ("sys-admin", "perfmon-at-2"):
        assert saved.group(name, "host")["state"] == "counting"
