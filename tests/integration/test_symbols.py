"""Live samples get the right names, whatever happens to the program and its files."""

import contextlib
import ctypes
import os
import re
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support.perf_data import Recording
from support.sampling import FAST_SAMPLER, assert_split, build_id, by_name, folded, run

pytestmark = [pytest.mark.privileged, pytest.mark.tools("gcc", "objcopy")]
LIFE = "350"


@pytest.fixture
def daemon(start_daemon):
    return start_daemon(FAST_SAMPLER)


def top(daemon, process="split", **parameters):
    return daemon.analysis("top", process=process, **parameters)


@contextlib.contextmanager
def waiting(*command):
    """The program has started, and does its work when the block ends."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process
        process.communicate(b"\n")
        assert process.returncode == 0


@pytest.mark.parametrize("options", [("-pie",), ("-no-pie",), ("-static",), ("-no-pie", "-Wl,-Ttext-segment=0x7654000"),
                                     ("-rdynamic", "-s"), ("-Wl,--build-id=none",)], ids=" ".join)
def test_split_is_seen_after_the_program_has_exited(daemon, build_split, options):
    run(build_split(*options), LIFE)
    assert_split(top(daemon))


@pytest.mark.parametrize("manner", ["fork", "thread"])
def test_child_and_thread_have_the_mappings(daemon, programs, manner):
    run(programs / "split", LIFE, manner)
    assert_split(top(daemon))


def test_stacks_and_totals(daemon, programs):
    run(programs / "split", LIFE)
    report = top(daemon)
    assert by_name(report, "total_pct")["main"] > 90 > 5 > report["stacks_ended_early_pct"]
    stacks = folded(daemon.get("/v1/profile", private=True, process="split"))
    heaviest = max(stacks, key=stacks.get)
    assert (heaviest[0], *heaviest[-4:]) == ("split", "main", "repeat", "work", "heavy")
    assert sum(stacks.values()) == report["period"]


def test_lack_of_frame_pointers_is_told(daemon, build_split):
    run(build_split("-O2", "-fomit-frame-pointer"), LIFE)
    assert top(daemon)["stacks_ended_early_pct"] > 90


def test_library_opened_later_with_segments_at_a_fixed_address(daemon, programs, build_split):
    library = build_split("-shared", "-fPIC", "-DHEAVY=of_library", "-Wl,-Ttext-segment=0x3000000", name="libsplit.so")
    run(programs / "split", LIFE, "dlopen", library)
    assert_split(top(daemon), "of_library")
    assert max(top(daemon, by="file")["rows"], key=lambda row: row["self"])["file"] == str(library)


def test_program_that_began_before_the_daemon(start_daemon, build_split):
    with waiting(build_split(), LIFE, "wait"):
        daemon = start_daemon(FAST_SAMPLER)
    assert_split(top(daemon))


def test_program_that_an_upgrade_replaces_while_it_runs(daemon, build_split):
    with waiting(build_split(), LIFE, "wait"):
        os.rename(build_split("-DHEAVY=upgraded", name="new"), build_split(name="gone").with_name("split"))
    assert_split(top(daemon))


def test_program_that_is_written_over_between_two_runs(daemon, build_split):
    program, newer = build_split(), build_split("-DHEAVY=upgraded", name="new")
    run(program, LIFE)
    first = top(daemon)
    assert_split(first)
    shutil.copyfile(newer, program)
    run(program, LIFE)
    weights = by_name(top(daemon))
    assert weights["heavy"] == by_name(first)["heavy"] and weights["upgraded"] > weights["heavy"] / 2


def test_programs_too_short_to_be_caught_alive(daemon, programs):
    run("sh", "-c", 'for i in $(seq 150); do "$0" 0; done', programs / "split")
    assert {"heavy", "light"} <= set(by_name(top(daemon, limit=0)))


@pytest.mark.tools("unshare")
def test_container_with_another_file_at_the_path_and_its_own_debug_file(daemon, build_split, tmp_path):
    inside, decoy = build_split("-DHEAVY=contained", name="inside"), build_split()
    identity = build_id(inside)
    place = tmp_path / "lib/debug/.build-id" / identity[:2]
    place.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", inside, place / f"{identity[2:]}.debug")
    run("strip", inside)
    script = 'mount --bind "$1" "$2" && mount -t overlay overlay -o "lowerdir=$3:/usr/lib" /usr/lib && exec "$2" $4'
    run("unshare", "--mount", "sh", "-c", script, "sh", inside, decoy, tmp_path / "lib", LIFE)
    assert_split(top(daemon), "contained")


@pytest.mark.parametrize("identity", ["sha1", "none"])
@pytest.mark.parametrize("is_right", [True, False])
def test_debug_link_is_followed_to_the_right_file_alone(daemon, build_split, identity, is_right):
    program = build_split(f"-Wl,--build-id={identity}")
    debug = program.with_name("split.debug")
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    if not is_right:
        run("objcopy", "--only-keep-debug", build_split(f"-Wl,--build-id={identity}", "-DHEAVY=no", name="no"), debug)
    run(program, LIFE)
    if is_right:
        assert_split(top(daemon))
    else:
        assert top(daemon)["rows"][0]["function"].startswith("split+0x")


@pytest.mark.tools("go")
@pytest.mark.parametrize("options", [("-pie",), ("-no-pie",), ("-no-pie", "-Wl,-z,noseparate-code")], ids=" ".join)
def test_go_tool_pprof_names_a_stripped_program_from_its_whole_copy(daemon, build_split, tmp_path, options):
    whole = build_split("-g", *options, name="whole")
    run("objcopy", "--strip-all", whole, tmp_path / "split")
    run(tmp_path / "split", LIFE)
    reply = daemon.request("/v1/profile?format=pprof&process=split", headers=daemon.authorization())
    (tmp_path / "cpu.pb.gz").write_bytes(reply.body)
    table = run("go", "tool", "pprof", "-symbolize=local", "-top", whole, tmp_path / "cpu.pb.gz")
    assert table.partition("cum%")[2].split()[5] == "heavy", table


@pytest.mark.tools("xz")
def test_mini_debug_info(daemon, build_split):
    program = build_split()
    run("objcopy", "--only-keep-debug", program, f"{program}.mini")
    run("xz", f"{program}.mini")
    run("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={program}.mini.xz", program)
    run(program, LIFE)
    assert_split(top(daemon))


@pytest.mark.parametrize("mangled, name", [("_ZN5space5ClassIiE4workEv", "space::Class<int>::work"),
                                           ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
                                           ("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar")])
def test_demangling(daemon, build_split, mangled, name):
    run(build_split(f"-DHEAVY={mangled}"), LIFE)
    assert_split(top(daemon), name)


@pytest.mark.parametrize("options", [(), ("-Wl,-z,now", "-fcf-protection", "-Wl,-z,ibtplt")], ids=["lazy", "ibt"])
def test_plt_entry(reader, build_split, tmp_path, options):
    """From a recording, since some CPUs take no interrupt at a lone jump."""
    program = build_split("-pie", *(options if os.uname().machine == "x86_64" else ()))
    entry = int(re.search(r"^(\w+) <gnu_get_libc_version@plt>:", run("objdump", "-d", program), re.M)[1], 16)
    recording = Recording(build_ids={str(program): build_id(program)})
    recording.mmap(7, 0x100000, 0x100000, str(program))
    recording.stack(7, [0x100000 + entry])
    assert list(by_name(reader.json(recording.write(tmp_path / "perf.data"), "top"))) == ["gnu_get_libc_version@plt"]


def test_vdso_and_kernel(daemon, programs):
    run(programs / "split", LIFE, "clock")
    assert by_name(top(daemon, by="file"), "self_pct")["[vdso]"] > 20
    assert any("clock_gettime" in row["function"] for row in top(daemon, limit=0)["rows"] if row["file"] == "[vdso]")
    run("dd", "if=/dev/zero", "of=/dev/null", "bs=64", "count=300000")
    assert by_name(top(daemon, "dd", sort="total"), "total_pct")["vfs_read"] > 2


@pytest.mark.tools("unshare")
@pytest.mark.parametrize("preparation, is_used", [("true", True), ("ln -s real /tmp/perf-1.map", False),
                                                  ("touch /tmp/perf-1.map; chown 1 /tmp/perf-1.map", False)])
def test_jit_map_in_the_processs_root_if_it_is_its_own(daemon, programs, preparation, is_used):
    script = f'exec 3<"$0"; mount -t tmpfs -o mode=755 tmpfs /tmp; {preparation}; exec /dev/fd/3 {LIFE} name split jit'
    run("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", script, programs / "split")
    first = top(daemon)["rows"][0]
    assert (first["file"], first["function"]) == ("[jit]", "LazyCompile:~made here; ?" if is_used else "[jit]")


@pytest.mark.tools("unshare")
def test_jit_code_in_a_memory_file_and_a_map_that_is_written_anew(daemon, programs):
    script = ('exec 3<"$0"; mount -t tmpfs tmpfs /tmp; (sleep 0.5; sed -i s/Lazy/Later/ /tmp/perf-1.map) & '
              'exec /dev/fd/3 1500 name split memfd')
    run("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", script, programs / "split")
    assert top(daemon)["rows"][0]["function"].startswith("LaterCompile")


def test_files_that_were_only_mapped_do_not_cost_the_history(start_daemon, programs):
    daemon = start_daemon("[Daemon]\nSampleMemory=4M\n" + FAST_SAMPLER)
    run(programs / "split", LIFE)
    before = top(daemon)
    for _ in range(150):
        run(programs / "split", "0", "name", "litter", "litter")
    assert top(daemon, process="litter")["samples"] > 0
    after = top(daemon)
    assert after["estimated_pct"] == 0 and by_name(after)["heavy"] >= by_name(before)["heavy"]


def test_names_after_more_files_than_may_be_open(daemon, programs, tmp_path):
    for number in range(1200):
        run(shutil.copy(programs / "split", tmp_path / f"copy{number}"), "1")
    run(shutil.copy(programs / "split", tmp_path / "late"), "800")
    (tmp_path / "late").unlink()
    assert_split(top(daemon, "late"))


@pytest.mark.parametrize("offset, value", [(0x28, 2**62), (0x3c, 0xfff0_ffff), (0x3c, 0), (0x3a, 1)])
def test_hostile_section_headers_cost_that_file_alone(daemon, build_split, programs, offset, value):
    hostile = build_split(name="hostile")
    with hostile.open("r+b") as file:
        file.seek(offset)
        file.write(struct.pack("<Q" if offset == 0x28 else "<I", value))
    run(hostile, "150")
    run(programs / "split", LIFE)
    assert top(daemon, "hostile")["samples"] > 100
    assert_split(top(daemon))


def test_fifo_as_debug_file(daemon, build_split):
    program = build_split("-rdynamic")
    debug = program.with_name("split.debug")
    debug.write_bytes(b"x")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    debug.unlink()
    os.mkfifo(debug)
    run(program, LIFE)
    assert_split(top(daemon))


@contextlib.contextmanager
def opens_hang(path):
    """As on a filesystem that has stalled: fanotify holds each open for a verdict that never comes."""
    libc = ctypes.CDLL(None, use_errno=True)
    class_content, mark_add, open_permission, current_directory = 4, 1, 0x10000, -100
    fd = libc.fanotify_init(class_content | 1, os.O_RDONLY)
    if fd < 0 or libc.fanotify_mark(fd, mark_add, ctypes.c_uint64(open_permission), current_directory, bytes(path)):
        pytest.skip(f"this kernel has no fanotify permission events: {os.strerror(ctypes.get_errno())}")
    try:
        yield
    finally:
        os.close(fd)


@pytest.mark.tools("unshare")
def test_stalled_filesystem_costs_its_files_alone(start_daemon, programs, tmp_path):
    script = f'mount -t tmpfs tmpfs "$1" && cp "$0" "$1/stalled" && exec "$1/stalled" {LIFE} wait'
    with contextlib.ExitStack() as stall:
        with waiting("unshare", "--mount", "sh", "-c", script, programs / "split", tmp_path) as process:
            stall.enter_context(opens_hang(Path(f"/proc/{process.pid}/exe")))
            daemon = start_daemon(FAST_SAMPLER)
        started = time.monotonic()
        assert daemon.request("/metrics").status == 200 and time.monotonic() - started < 0.5
        stalled = top(daemon, "stalled")
        assert stalled["rows"][0]["function"].startswith("stalled+0x")
        assert stalled["lost"] == 0 and stalled["period"] > 0.8 * int(LIFE) * 1e6
        run(programs / "split", LIFE)
        assert_split(top(daemon))
        daemon.control.add("added", "Events=cs")
