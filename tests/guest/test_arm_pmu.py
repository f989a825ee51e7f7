"""Hardware counters, on an emulated PMU with one cycle counter and six general ones."""

import pytest

from support.replies import assert_explained, rows, total

pytestmark = pytest.mark.tools("qemu-system-aarch64")

GENERAL_COUNTERS = 6
# Reading a command and answering it take the workload fewer instructions than this.
COMMAND_INSTRUCTIONS = 20000


def instruction_events(prefix, count):
    return " ".join(f"instructions/name={prefix}{number}/u" for number in range(count))


def test_known_loop_is_counted(arm_guest):
    loop = 200_000_000
    saved = arm_guest(f"""
        start_workload
        start_daemon <<END
        [Daemon]
        Interval=100ms
        [Group loop]
        Events=cycles:u instructions:u armv8_pmuv3/inst_retired/u r8:u
        Process=$workload
        [Group host]
        Events=cycles instructions cache-misses cs
        END
        work execute-instructions {loop}
        settle
        save summary /v1/summary
        save status /v1/status
        save events /v1/events
        save metrics /metrics
        """)
    summary, metrics = saved.json("summary"), saved.metrics("metrics")
    [row] = rows(summary, "loop")
    assert len(row["counts"]) == 4 and row["coverage"] == 1
    for count in row["counts"].values():
        assert loop <= count < loop + COMMAND_INSTRUCTIONS
    assert metrics.sum("perf_process_instructions_user_total") == row["counts"]["instructions:u"]
    assert loop < total(summary, "host", "instructions") <= metrics.sum("perf_instructions_total")
    # The emulated clock runs at 1 GHz, idle or not.
    assert total(summary, "host", "cycles") == pytest.approx((summary["end"] - summary["start"]) * 1e9, rel=0.01)

    assert saved.json("status")["pmu"].startswith("armv8")
    assert_explained(saved.group("status", "host")["events"]["cache-misses"], "not-supported")
    hardware = {event["name"] for event in saved.json("events")["events"] if event["kind"] == "hardware"}
    assert "instructions" in hardware and "cache-misses" not in hardware


@pytest.mark.parametrize("scraped", [False, True], ids=["unscraped", "scraped"])
@pytest.mark.parametrize("target", ["Process=$workload", "CPUs=0"], ids=["process", "cpu"])
def test_multiplexed_groups_are_scaled_within_one_percent(arm_guest, target, scraped):
    loop = 3_000_000_000
    groups = "".join(f"[Group {name}]\nEvents={instruction_events(name, 3)}\n{target}\n" for name in "abcd")
    saved = arm_guest(f"""
        start_workload
        start_daemon <<END
        [Daemon]
        Interval=500ms
        {groups}
        END
        if {str(scraped).lower()}; then
            while sleep 0.13; do save scrape$((scrapes = ${{scrapes:-0}} + 1)) /metrics; done &
            scraper=$!
        fi
        work execute-instructions {loop}
        [ -z "${{scraper-}}" ] || kill "$scraper"
        settle
        save summary /v1/summary
        save intervals /v1/intervals
        save metrics /metrics
        """)
    summary, metrics = saved.json("summary"), saved.metrics("metrics")
    intervals = [interval for interval in saved.json("intervals")["intervals"] if interval["end"] <= summary["end"]]
    prefix = "perf_process" if target.startswith("Process") else "perf"
    for group in "abcd":
        [row] = rows(summary, group)
        assert 0.3 < row["coverage"] < 0.7 and len(row["counts"]) == 3
        for event, count in row["counts"].items():
            assert count == pytest.approx(loop, rel=0.01)
            assert sum(total(interval, group, event) or 0 for interval in intervals) == count
            assert metrics.sum(f"{prefix}_{event}_user_total") == pytest.approx(loop, rel=0.01)
            running, enabled = (metrics.sum(f"{prefix}_event_{time}_seconds_total", event=f"{event}:u")
                                for time in ("running", "enabled"))
            assert running / enabled == pytest.approx(row["coverage"], abs=0.05)
    for number in range(1, 15 if scraped else 0):
        saved.metrics(f"scrape{number + 1}").assert_none_fell_since(saved.metrics(f"scrape{number}"))


def test_events_past_the_last_counter_drop_out(arm_guest):
    loop = 10_000_000
    saved = arm_guest(f"""
        start_workload
        start_daemon <<END
        [Daemon]
        Interval=100ms
        [Group large]
        Events={instruction_events("event", GENERAL_COUNTERS + 2)} task-clock
        Process=$workload
        END
        settle
        work execute-instructions {loop}
        settle
        save summary /v1/summary
        save status /v1/status
        """)
    group, summary = saved.group("status", "large"), saved.json("summary")
    assert group["state"] == group["events"]["task-clock"]["state"] == "counting"
    for number in range(GENERAL_COUNTERS):
        assert loop <= total(summary, "large", f"event{number}") < loop + COMMAND_INSTRUCTIONS
    for number in (GENERAL_COUNTERS, GENERAL_COUNTERS + 1):
        assert_explained(group["events"][f"event{number}"], "group-too-large")
        assert total(summary, "large", f"event{number}") is None


def test_group_whose_counters_are_held_says_so_and_counts_once_they_are_free(arm_guest):
    loop = 100_000_000
    saved = arm_guest(f"""
        start_workload
        hold_counters {GENERAL_COUNTERS}
        start_daemon <<END
        [Daemon]
        Interval=100ms
        [Group hardware]
        Events=instructions:u
        [Group software]
        Events=cs
        END
        sleep 3
        save held-status /v1/status
        save held-summary /v1/summary
        save held-metrics /metrics
        release_counters
        wait_for_state hardware counting
        settle
        save before /v1/summary
        work execute-instructions {loop}
        settle
        save after /v1/summary
        """)
    assert_explained(saved.group("held-status", "hardware"), "never-runs")
    assert total(saved.json("held-summary"), "hardware", "instructions:u") is None
    assert total(saved.json("held-summary"), "software", "cs") > 0
    assert saved.metrics("held-metrics").sum("perf_instructions_user_total") is None
    before, after = (total(saved.json(name), "hardware", "instructions:u") for name in ("before", "after"))
    assert loop <= after - before < loop * 1.2


def test_pinned_group_that_loses_its_counters_is_absent_until_they_return(arm_guest):
    loop = 50_000_000
    # The kernel places a CPU's pinned events before a task's.
    saved = arm_guest(f"""
        start_workload
        start_daemon <<END
        [Daemon]
        Interval=100ms
        [Group pinned]
        Events=instructions:u
        Pinned=yes
        Thread=$workload
        END
        work execute-instructions {loop}
        settle
        save before /v1/summary
        hold_counters {GENERAL_COUNTERS}
        work execute-instructions {30 * loop}
        wait_for_state pinned starved
        save starved-status /v1/status
        save starved-metrics /metrics
        release_counters
        runs_again() {{ work call 1; has_series '^perf_process_instructions_user_total'; }}
        retry runs_again
        settle
        save returned /v1/summary
        work execute-instructions {loop}
        settle
        save after /v1/summary
        save status /v1/status
        """)
    before, returned, after = (total(saved.json(name), "pinned", "instructions:u")
                               for name in ("before", "returned", "after"))
    assert loop <= before < loop + COMMAND_INSTRUCTIONS
    assert_explained(saved.group("starved-status", "pinned"), "never-runs")
    assert saved.metrics("starved-metrics").sum("perf_process_instructions_user_total") is None
    assert before <= returned
    assert loop <= after - returned < loop + COMMAND_INSTRUCTIONS
    assert saved.group("status", "pinned")["state"] == "counting"
