"""Trees like /sys for CPUs that are not at hand, with the names and codes that Linux 6.12's drivers give."""

from pathlib import Path

import pytest

BROADWELL = Path(__file__).resolve().parents[3] / "shared/sysfs/intel-broadwell-ep-xeon-e5-2630v4"

INTEL = {
    "format/event": "config:0-7", "format/umask": "config:8-15", "format/edge": "config:18", "format/any": "config:21",
    "format/inv": "config:23", "format/cmask": "config:24-31", "format/ldlat": "config1:0-15",
    "events/cpu-cycles": "event=0x3c", "events/bus-cycles": "event=0x3c,umask=0x01",
    "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3"
}
SKYLAKE = {"events/topdown-total-slots": "event=0x3c,umask=0x0,any=1", "events/topdown-total-slots.scale": "2",
           "events/topdown-slots-issued": "event=0xe,umask=0x1", "events/topdown-slots-retired": "event=0xc2,umask=0x2",
           "events/topdown-fetch-bubbles": "event=0x9c,umask=0x1", "events/topdown-recovery-bubbles.scale": "2",
           "events/topdown-recovery-bubbles": "event=0xd,umask=0x1,cmask=1,any=1"}
SHARES = ("retiring", "bad-spec", "fe-bound", "be-bound", "heavy-ops", "br-mispredict", "fetch-lat", "mem-bound")
GRACEMONT = {"events/topdown-retiring": "event=0xc2,umask=0x0", "events/topdown-bad-spec": "event=0x73,umask=0x0",
             "events/topdown-fe-bound": "event=0x71,umask=0x0", "events/topdown-be-bound": "event=0x74,umask=0x0",
             "events/mem-loads": "event=0xd0,umask=0x5,ldlat=3"}
ZEN = {"type": 4, "format/event": "config:0-7,32-35", "format/umask": "config:8-15", "format/cmask": "config:24-31"}
NEOVERSE = {"type": 8, "cpus": "0-7", "format/event": "config:0-15", "caps/slots": "0x00000008",
            **{f"events/{name}": f"event={code:#06x}" for name, code in (
                ("br_mis_pred", 0x10), ("cpu_cycles", 0x11), ("op_retired", 0x3a), ("op_spec", 0x3b),
                ("stall_slot_backend", 0x3d), ("stall_slot_frontend", 0x3e), ("stall_slot", 0x3f))}}
RAPL = {"type": 30, "cpumask": "0,4", "format/event": "config:0-7", "events/energy-pkg": "event=0x02",
        "events/energy-pkg.unit": "Joules", "events/energy-pkg.scale": "2.3283064365386962890625e-10"}


def slots(count):
    shares = {f"events/topdown-{name}": f"event=0x00,umask={0x80 + number:#x}" for number, name in enumerate(SHARES)}
    return {**INTEL, "type": 4, "events/slots": "event=0x00,umask=0x4", **dict(list(shares.items())[:count])}


def controllers(event, read, write):
    files = {"cpumask": "0,4", "format/event": "config:0-7", "format/umask": "config:8-15"}
    for name, mask in (("read", read), ("write", write)):
        files |= {f"events/cas_count_{name}": f"event={event},umask={mask}", f"events/cas_count_{name}.unit": "MiB",
                  f"events/cas_count_{name}.scale": "6.103515625e-5"}
    return {"uncore_imc_0": {**files, "type": 20}, "uncore_imc_1": {**files, "type": 21}, "power": RAPL,
            "uncore_imc_free_running_0": {"type": 22, "cpumask": "0,4"}}


def zen_controller(number, cpu):
    return {"type": number, "cpumask": cpu, "format/event": "config:0-7", "format/rdwrmask": "config:8-9"}


MACHINES = {
    "skylake": ("GenuineIntel-6-55", {"cpu": {**INTEL, **SKYLAKE, "type": 4}, **controllers(4, 0x03, 0x0c)}),
    "icelake": ("GenuineIntel-6-6A", {"cpu": slots(4), **controllers(4, 0x0f, 0x30)}),
    "sapphirerapids": ("GenuineIntel-6-8F", {"cpu": slots(8), **controllers(5, 0xcf, 0xf0)}),
    "alderlake": ("GenuineIntel-6-97", {
        "cpu_core": {**slots(8), "cpus": "0-1,4-5"}, "cpu_atom": {**INTEL, **GRACEMONT, "type": 10, "cpus": "2-3,6-7"}
    }),
    "zen4": ("AuthenticAMD-25-11", {"cpu": ZEN, "amd_umc_0": zen_controller(20, 0), "amd_umc_1": zen_controller(21,
                                                                                                                4)}),
    "neoverse": ("arm-0x41-0xd40-r1p1", {"armv8_pmuv3_0": NEOVERSE}),
}


def make_tree(directory, name):
    """Gives the tree, of two sockets with four CPUs each, and the CPU's id."""
    if name == "broadwell":
        if not BROADWELL.is_dir():
            pytest.skip(f"needs the recorded sysfs in {BROADWELL}")
        return BROADWELL, "GenuineIntel-6-4F"
    cpu, pmus = MACHINES[name]
    files = {
        "devices/system/cpu/online": "0-7", "devices/system/cpu/possible": "0-7", "devices/system/cpu/present": "0-7"
    }
    for number in range(8):
        files[f"devices/system/cpu/cpu{number}/topology/physical_package_id"] = number // 4
        files[f"devices/system/cpu/cpu{number}/topology/core_id"] = number % 4 // 2
    for pmu, own in {"software": {"type": 1}, **pmus}.items():
        files |= {f"bus/event_source/devices/{pmu}/{path}": text for path, text in own.items()}
    for path, text in files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text(f"{text}\n")
    return directory, cpu
