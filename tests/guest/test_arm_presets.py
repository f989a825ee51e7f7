"""The counter plan, derived metrics and selftest on the emulated PMU, which has a cycle counter and six others."""

import re

import pytest

pytestmark = pytest.mark.tools("qemu-system-aarch64")


def test_plan_ipc_and_selftest(arm_guest):
    saved = arm_guest("""
        start_workload
        start_daemon <<END
        [Daemon]
        Presets=basic? profile units
        END
        settle
        save status /v1/status
        record add ./perfstatctl add group app Presets=basic Process=$workload
        perf stat -x, -o perf.reply -e cycles,instructions -p $workload -- sh -c \\
          'echo execute-instructions 300000000 >commands; head -n1 answers'
        save summary '/v1/summary?fresh'
        save crowded /v1/status
        ./perfstatctl remove group app
        ./perfstatctl set daemon Presets= # QEMU samples well on its cycle counter alone
        record selftest ./perfstatctl selftest
        record vendor ./perfstatctl add group vendor Events=INST_RETIRED --for 1h --force
        ./perfstatctl remove daemon
        stop_daemon

        hold_counters 3
        start_daemon <<END
        [Daemon]
        Presets=basic? profile units
        END
        settle
        save held /v1/status
    """.replace("\\\n", ""))
    for name, general, has_units in (("status", 6, True), ("crowded", 6, False), ("held", 3, False)):
        status = saved.json(name)
        assert status["counters"] == {"general": general, "fixed": ["cycles"], "reserve": 1, "assumed": False}
        assert status["groups"]["preset-basic"]["coverage"] == 1
        assert "ipc" in status["groups"]["preset-basic"]["metrics"]
        assert ("ipc" in status["groups"]["preset-units"]["metrics"]) == has_units, name

    cycles, instructions = (float(count) for count in re.findall(r"^(\d+),", saved.text("perf"), re.M))
    assert saved.group("summary", "app")["rows"][0]["metrics"]["ipc"] == pytest.approx(instructions / cycles, rel=0.01)
    assert [line.split()[0] for line in saved.output("selftest").splitlines()[1:]] == ["pass"] * 5 + ["unsupported"] * 3
    saved.output("vendor")
