"""Overflow sampling on the emulated PMU, and rings across CPU hotplug."""

import pytest

from support.sampling import assert_split, by_name


@pytest.mark.tools("qemu-system-aarch64")
def test_hardware_cycles_are_sampled_on_overflow(arm_guest):
    saved = arm_guest("""
        start_daemon <<END
        [Sampler cycles]
        Period=200000
        Budget=100%
        END
        ./split 400
        ./split 100 name through-plt plt
        ./perfstatctl top --process split --json >top.reply
        ./perfstatctl top --process through-plt --json >plt.reply
        save status /v1/status
        ./perfstatctl set sampler cycles Period= Frequency=500
        ./split 400 name by-frequency
        ./perfstatctl top --process by-frequency --json >by-frequency.reply
    """)
    sampler = saved.json("status")["samplers"]["cycles"]
    assert (sampler["state"], sampler["event"], sampler["period"]) == ("sampling", "cycles", 200000)
    assert "cause" not in sampler
    for name in ("top", "by-frequency"):
        assert_split(saved.json(name))
        # The emulated CPU runs at 1 GHz.
        assert saved.json(name)["period"] == pytest.approx(4e8, rel=0.1)
        assert by_name(saved.json(name), "total_pct")["main"] > 90
    assert "gnu_get_libc_version@plt" in by_name(saved.json("plt"))


@pytest.mark.tools("qemu-system-x86_64")
def test_cpu_that_comes_back_is_sampled_again_and_modules_are_named(x86_guest):
    saved = x86_guest("""
        start_daemon <<END
        [Sampler clock]
        Event=cpu-clock
        Frequency=500
        CPUs=5
        Budget=100%
        END
        set_online 5 0
        retry has_series 'sampler_state.*failed'
        set_online 5 1
        retry has_series 'sampler_state.*sampling'
        taskset -c 5 ./split 1000
        taskset -c 5 find /usr/include -name none
        ./perfstatctl top --process split --cpu 5 --json >top.reply
        ./perfstatctl top --process find --limit 0 --json >modules.reply
    """)
    assert_split(saved.json("top"))
    assert any(row["file"] == "[overlay]" and row["function"].startswith("ovl_")
               for row in saved.json("modules")["rows"])
