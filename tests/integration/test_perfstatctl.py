"""perfstatctl against the real daemon, and against a scripted one for replies that this machine cannot produce."""

import contextlib
import csv
import errno
import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import tty
from pathlib import Path

import pytest

from support import machine, processes
from support.daemon import assert_no_sanitizer_report
from support.replies import total
from support.waiting import PATIENCE_SECONDS, wait_for
from support.workload import CALLS

FAILED, USAGE, UNREACHABLE, DENIED = 1, 2, 3, 4
VERBS = ("status", "web", "events", "stat", "summary", "snapshot", "intervals", "metrics", "rules", "samples", "top",
         "profile", "branches", "blocks", "pgo", "memory", "cachelines", "add", "set", "remove", "reload", "pause",
         "resume", "selftest", "help")
COMPLETION = Path(__file__).parents[2] / "cli/perfstatctl.bash"
CLOCKS = "[Group clocks]\nEvents=cpu-clock context-switches\n"
# It prints "ready", then each signal that it gets, and ends at SIGTERM.
SIGNAL_LOGGER = """
import signal, sys
awaited = {signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
print("ready", flush=True)
while (number := signal.sigwait(awaited)) != signal.SIGTERM:
    print(number.name, flush=True)
sys.exit(42)
"""


class Ctl:
    """Runs perfstatctl, always on a socket of the test's own."""

    def __init__(self, program, socket_path, cleanup):
        self.command = [program, "--socket", socket_path]
        self.cleanup = cleanup

    def run(self, *arguments, status=0, prefix=()):
        result = subprocess.run([*prefix, *self.command, *arguments], capture_output=True, timeout=PATIENCE_SECONDS)
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert_no_sanitizer_report(result.stderr)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def __call__(self, *arguments):
        return self.run(*arguments).stdout

    def complaint(self, status, *arguments, **options):
        result = self.run(*arguments, status=status, **options)
        assert result.stdout == "" and result.stderr.startswith("perfstatctl: ")
        return result.stderr

    def csv(self, *arguments):
        text = self("--csv", *arguments)
        assert text.endswith("\r\n") and text.count("\n") == text.count("\r\n")
        rows = list(csv.DictReader(io.StringIO(text, newline=""), strict=True))
        assert all(None not in row and None not in row.values() for row in rows)
        return rows

    def start(self, *arguments, prefix=(), **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = self.cleanup.enter_context(
            subprocess.Popen([*prefix, *self.command, *arguments], text=True, **options))
        self.cleanup.callback(process.kill)
        limit = threading.Timer(PATIENCE_SECONDS, process.kill)
        limit.start()
        self.cleanup.callback(limit.cancel)
        return process

    def on_terminal(self, *arguments, **environment):
        """Both output streams, as a terminal gets them."""
        near, far = os.openpty()
        self.cleanup.callback(os.close, near)
        tty.setraw(far)
        process = self.start(*arguments, stdout=far, stderr=far, env={"TERM": "xterm", **environment})
        os.close(far)
        output = b""
        try:
            while piece := os.read(near, 65536):
                output += piece
        except OSError as error:
            assert error.errno == errno.EIO
        process.wait()
        assert_no_sanitizer_report(output.decode())
        return output.decode()


def finish(process, status=0):
    output, errors = process.stdout.read(), process.stderr.read()
    assert_no_sanitizer_report(errors)
    assert process.wait() == status, output + errors
    return output, errors


def counts_in(table, event):
    """The COUNT column of the event's lines, with None for an absent count."""
    found = re.findall(rf"(<not counted>|[\d,]+) +(?:ns +)?{re.escape(event)} ", table)
    assert all(re.fullmatch(r"<not counted>|\d{1,3}(,\d{3})*", count) for count in found)
    return [None if count.startswith("<") else int(count.replace(",", "")) for count in found]


@pytest.fixture
def ctl_on(programs, cleanup):
    return lambda path: Ctl(programs / "perfstatctl", path, cleanup)


@pytest.fixture
def lone(ctl_on, new_socket):
    """Without a daemon."""
    return ctl_on(new_socket())


@pytest.fixture
def daemon(start_daemon):
    if not machine.is_privileged():
        pytest.skip("needs root with CAP_SYS_ADMIN")
    return start_daemon(CLOCKS)


@pytest.fixture
def ctl(ctl_on, daemon):
    return ctl_on(daemon.socket)


@pytest.fixture
def scripted(ctl_on, new_socket, cleanup):
    """scripted(METHOD=[REPLY...]) answers each call of the method with all its replies. Bytes go as they are."""

    def converse(connection, script):
        with connection, contextlib.suppress(OSError):
            while call := connection.recv(65536):
                for reply in script[json.loads(call[:-1])["method"].rpartition(".")[2]]:
                    if reply is None:
                        return
                    connection.sendall(reply if isinstance(reply, bytes) else json.dumps(reply).encode() + b"\0")

    def serve(listener, script):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=converse, args=(listener.accept()[0], script), daemon=True).start()

    def start(**script):
        path = new_socket()
        listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(path))
        listener.listen()
        server = threading.Thread(target=serve, args=(listener, script))
        server.start()
        cleanup.callback(server.join)
        cleanup.callback(listener.shutdown, socket.SHUT_RDWR)
        return ctl_on(path)

    return start


def status_of(group, *events):
    return [{"parameters": {"groups": {group: {"state": "counting", "events": {event: {} for event in events}}}}}]


def report_of(document):
    return [{"parameters": {"text": json.dumps(document, ensure_ascii=False) + "\n"}}]


def interval_of(rows, start=0.0, end=1.0, group="g", **members):
    return {"start": start, "end": end, "groups": {group: {"state": "counting", "rows": rows}}, **members}


# The command line


def test_help_covers_every_verb_and_its_examples_parse(lone):
    assert tuple(re.findall(r"^  ([a-z]+)  ", lone("--help"), re.M)) == VERBS
    for verb in VERBS:
        text = lone(verb, "--help")
        assert text.startswith(f"Usage: perfstatctl {verb} ") and text == lone("help", verb) == lone("-h", verb)
        assert max(map(len, text.splitlines())) <= 100
        for example in re.findall(r"^  perfstatctl ([^>\n]*)", text, re.M):
            lone.complaint(FAILED if "--input" in example else UNREACHABLE,
                           prefix=("sh", "-c", f'cd / && exec "$@" {example}', "sh"))
    assert re.fullmatch(r"perfstatctl \d+\.\d+\.\d+\n", lone("--version"))


@pytest.mark.parametrize("arguments, message", [
    ((), "a verb is needed"),
    (("stauts",), 'did you mean "status"?'),
    (("help", "sumary"), 'did you mean "summary"?'),
    (("status", "--jsno"), "did you mean --json?"),
    (("status", "-xy"), "no option -x"),
    (("status", "--by", "cpu"), "status does not take --by"),
    (("status", "now"), 'unexpected "now"'),
    (("status", "--json", "--csv"), "cannot go with"),
    (("status", "--json=yes"), "--json takes no value"),
    (("status", "--pretty"), "--pretty needs --json"),
    (("summary", "--by"), "--by needs a value"),
    (("summary", "--by="), "--by needs a value"),
    (("summary", "--reset", "--group", "a"), "cannot go with"),
    (("stat", "-p", "1"), "--pid needs --event"),
    (("stat", "-e", "cs", "-p", "1", "-C", "0"), "cannot go with"),
    (("stat", "-e", "cs", "-p", "me"), "not a positive number"),
    (("stat", "-n", "0"), "not a positive number"),
    (("add",), "add needs TYPE NAME"),
    (("add", "group", "a"), "at least one KEY=VALUE"),
    (("add", "group", "a", "Events=cs", "faults"), "quote a list"),
    (("add", "group", "a", b"Events=\xff"), "not valid UTF-8"),
    (("add", "group", "a", "Events=cs", "--for", "1s", "--save"), "cannot go with"),
    (("set", "Interval=1s"), "name the section"),
    (("pause", "--for", "soon"), "not a duration"),
    (("pause", "true"), "[-- COMMAND...]"),
    (("pause", "--"), "a command must follow"),
])
def test_a_faulty_command_line_is_named(lone, arguments, message):
    assert message in lone.complaint(USAGE, *arguments)


def test_options_go_before_or_after_the_verb(ctl):
    for arguments in (("--json", "--by", "cpu", "snapshot"), ("snapshot", "--by=cpu", "--json")):
        result = ctl.run(*arguments, prefix=("env", "POSIXLY_CORRECT=1"))
        assert json.loads(result.stdout)["by"] == "cpu"


@pytest.mark.tools("readelf")
def test_it_loads_none_of_the_daemons_large_libraries(programs):
    needed = subprocess.check_output(["readelf", "--dynamic", programs / "perfstatctl"], text=True)
    assert "jansson" in needed and not re.search("systemd|microhttpd", needed)


# Reaching the daemon


def test_no_daemon(lone, ctl_on):
    assert "not running" in lone.complaint(UNREACHABLE, "status")
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(lone.command[-1]))
    assert "not running" in lone.complaint(UNREACHABLE, "stat")
    assert "cannot connect" in ctl_on(lone.command[-1].with_name("x" * 200)).complaint(UNREACHABLE, "status")


def test_a_stopped_daemon_times_out(ctl, daemon):
    with daemon.frozen():
        assert "did not answer within 100ms" in ctl.complaint(UNREACHABLE, "status", "--timeout", "100ms")


def test_a_stranger_is_told_who_may(ctl, daemon):
    for arguments in (("status",), ("remove", "group", "clocks"), ("pause", "--", "echo", "ran")):
        assert "perfstatd-admin" in ctl.complaint(DENIED, *arguments, prefix=machine.AS_NOBODY)
    assert daemon.group("clocks")["state"] == "counting"


@pytest.mark.parametrize("replies, status, message", [
    ([b"HTTP/1.1 400\0"], FAILED, "does not speak varlink"),
    ([b'{"parameters": {', None], UNREACHABLE, "closed the connection"),
    ([{"error": "org.varlink.service.InterfaceNotFound"}], FAILED, "not the socket of perfstatd"),
    ([{"error": "io.perfstatd.Control.Novel"}], FAILED, "Novel"),
    ([{"error": "io.perfstatd.Control.WouldLowerCoverage", "parameters": {"message": "full"}}], FAILED, "--force"),
    ([{"parameters": {"text": "[1,"}}], FAILED, "malformed"),
])
def test_a_bad_reply_is_named(scripted, replies, status, message):
    assert message in scripted(Report=replies).complaint(status, "snapshot")


def test_output_that_cannot_be_written_is_a_failure_and_loses_no_summary(ctl, daemon):
    to_full_disk = ("sh", "-c", 'exec "$@" >/dev/full', "sh")
    start = daemon.json("summary")["start"]
    for arguments in (("status",), ("stat",), ("summary", "--reset")):
        complaint = ctl.run(*arguments, status=FAILED, prefix=to_full_disk).stderr
        assert "cannot write" in complaint
    assert json.loads(complaint[complaint.index("{"):])["start"] == start


# Reports


def test_json_is_what_http_serves(ctl, daemon):
    daemon.wait_for_intervals(5)
    end = daemon.json("snapshot")["end"]
    for name in ("snapshot", "summary", "intervals"):
        assert ctl(name, "--json", "--by", "cpu", "--to", str(end)) == daemon.get(f"/v1/{name}", by="cpu", to=end)
    assert ctl("events", "--json", "--pretty", "clock") == daemon.get("/v1/events", match="clock", pretty=True)
    assert ctl("events", "--json") == daemon.get("/v1/events")
    ctl("set", "daemon", "Interval=1h")
    wait_for(lambda: ctl("status", "--json") == daemon.get("/v1/status"), "the last short interval")


def test_metrics(ctl, daemon):
    def series(text):
        return re.findall(r"^(perf_\S+) ", text, re.M)

    assert series(ctl("metrics", "--by", "cpu")) == series(daemon.get("/metrics", by="cpu")) != []


def test_status_gives_reasons_and_remedies(ctl, daemon):
    gone = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    ctl("add", "group", "task", "Events=task-clock", f"Process={gone.pid}", "--for", "1h")
    gone.communicate()
    wait_for(lambda: "exited" in ctl("status"), "the exit")
    text = ctl("status")
    assert re.search(r"^clocks +counting +cpus \S+ +[\d.]+% +cpu-clock context-switches$", text, re.M)
    assert re.search(rf"^task +exited +process {gone.pid} .* hidden +task-clock$", text, re.M)
    task = json.loads(ctl("status", "--json"))["groups"]["task"]
    assert f"Reason: {task['reason']}" in text and f"Remedy: {task['remedy']}" in text
    assert [(row["group"], row["event"], row["publish"]) for row in ctl.csv("status")] == [
        ("clocks", "cpu-clock", "yes"), ("clocks", "context-switches", "yes"), ("task", "task-clock", "no")]


def test_an_event_that_fails_is_absent_and_explained(ctl, daemon):
    if machine.has_hardware_pmu():
        pytest.skip("needs a machine without a PMU")
    assert "warning" in ctl.run("add", "group", "mixed", "Events=cs cycles instructions").stderr
    daemon.wait_for_intervals()
    assert daemon.group("mixed")["events"]["cycles"]["remedy"] in ctl("status")
    assert re.search(r"<not counted> +cycles +- +no-pmu$", ctl("snapshot"), re.M)
    counted = {row["event"]: row["count"] != "" for row in ctl.csv("summary", "--group", "mixed")}
    assert counted == {"cs": True, "cycles": False, "instructions": False}


def test_events(ctl):
    assert re.search(r"^context-switches +software +cs$", ctl("events", "context-sw*"), re.M)
    assert ctl.csv("events", "cpu-clock") == [
        {"name": "cpu-clock", "kind": "software", "alias": "", "encoding": "", "description": ""}]
    assert 'did you mean "context-switches"?' in ctl.complaint(FAILED, "events", "contxet-switches")


def test_tables_and_csv_have_the_daemons_counts(ctl, daemon):
    daemon.wait_for_intervals(5)
    end = daemon.json("snapshot")["end"]
    for name in ("snapshot", "summary", "intervals"):
        reply = daemon.json(name, by="cpu", to=end)
        expected = [(row["cpu"], row["counts"]["cpu-clock"])
                    for document in reply.get("intervals", [reply]) for row in document["groups"]["clocks"]["rows"]]
        arguments = (name, "--by", "cpu", "--to", str(end))
        assert counts_in(ctl(*arguments), "cpu-clock") == [count for _, count in expected]
        assert [(int(row["cpu"]), int(row["count"])) for row in ctl.csv(*arguments) if row["unit"] == "ns"] == expected


def test_an_empty_span_has_no_zeros(ctl):
    assert counts_in(ctl("summary", "--to", "1"), "cpu-clock") == [None]
    assert ctl.csv("intervals", "--to", "1") == []


def test_the_daemons_refusals_are_passed_on(ctl):
    assert 'did you mean "clocks"?' in ctl.complaint(FAILED, "summary", "--group", "clock")
    assert "socket" in ctl.complaint(FAILED, "stat", "--by", "planet")


def test_reset_prints_the_summary_that_it_ends(ctl, daemon):
    daemon.wait_for_intervals()
    ended = json.loads(ctl("summary", "--reset", "--json"))
    assert total(ended, "clocks", "cpu-clock") > 0
    assert daemon.json("summary", fresh=True)["start"] == ended["end"]


@pytest.mark.privileged
def test_own_group_is_fully_covered_from_its_start(ctl, daemon):
    daemon.control.set_daemon("Interval=1s")
    time.sleep(0.4)
    [row] = next(iter(json.loads(ctl("stat", "-e", "cs", "-n", "1", "--json"))["groups"].values()))["rows"]
    assert row["coverage"] > 0.95


def test_scales_coverage_large_counts_and_package_rows(scripted):
    rows = [{"cpu": 0, "coverage": 0.5, "event_coverage": {"a": 0.999999, "字": 0.5}, "counts": {"a": 1234567, "字": 0}},
            {"cpu": 1, "coverage": 1.0, "counts": {"a": 1e19}},
            {"socket": 0, "coverage": 1.0, "counts": {"power": 4938}, "scaled": {"power": 1234.5}}]
    ctl = scripted(Status=status_of("g", "a", "字", "power"),
                   Report=report_of(interval_of(rows, units={"power": {"unit": "Joules", "scale": 0.25}})))
    assert ctl("snapshot").splitlines()[2:] == [
        "GROUP  WHERE                          COUNT  UNIT    EVENT  COVERAGE",
        "g      cpu 0                      1,234,567          a        99.99%",
        "g      cpu 0                              0          字       50.00%",
        "g      cpu 1     10,000,000,000,000,000,000          a       100.00%",
        "g      cpu 1                  <not counted>          字            -",
        "g      socket 0                    1,234.50  Joules  power   100.00%",
    ]


def test_csv_quotes_and_defuses_formulas(scripted):
    names = ["=1+1", "+1", "-1", "@A1", " =1", "\t=1", 'a,"b"', "a;=1", "a\r\n=1"]
    ctl = scripted(Report=report_of({"events": [{"name": name} for name in names]}))
    assert [row["name"] for row in ctl.csv("events")] == [
        "'=1+1", "'+1", "'-1", "'@A1", "' =1", "?=1", 'a,"b"', "a;=1", "a??=1"]
    assert '"a;=1"' in ctl("events", "--csv")


# The terminal


def test_colour_only_on_a_terminal_that_wants_it(ctl):
    assert "\033[32mcounting\033[0m" in ctl.on_terminal("status")
    for text in (ctl("status"), ctl.on_terminal("status", NO_COLOR="1"), ctl.on_terminal("status", TERM="dumb"),
                 ctl.on_terminal("status", "--csv"), ctl.on_terminal("status", "--json")):
        assert "counting" in text and "\033" not in text


@pytest.mark.parametrize("arguments", [
    "status", "status --csv", "status --json", "events", "snapshot", "snapshot --csv", "metrics", "stat", "stat --json",
    "reload", "reload --json", "resume"])
def test_no_control_character_reaches_the_terminal(scripted, arguments):
    odd = "odd\033[2J\a\b\r\x7f\x9b\u202e"
    problem = {"state": odd, "cause": odd, "reason": odd, "remedy": odd}
    interval = interval_of([{"counts": {odd: 1}}], group=odd, gaps=[odd], units={odd: {"unit": odd}})
    ctl = scripted(
        Status=[{"parameters": {
            **dict.fromkeys(("host", "version", "cpu_model", "pmu"), odd),
            "config_errors": [{"file": odd, "section": odd, "message": odd}],
            "groups": {odd: {**problem, "target": {odd: odd}, "events": {odd: problem}}}}}],
        Report=report_of({**interval, "events": [{"name": odd, "kind": odd}], "tracepoints_error": odd}),
        Watch=[{"parameters": {"interval": interval}}],
        Reload=[{"parameters": {"warnings": [odd]}}],
        Resume=[{"error": "io.perfstatd.Control.Failed", "parameters": {"message": odd}}])
    text = ctl.on_terminal(*arguments.split(), NO_COLOR="1")
    assert "odd" in text and "".join(re.split("\r?\n", text)).isprintable()


# Changes


def test_add_set_and_remove(ctl, daemon):
    assert ctl("add", "group", "faults", "Events=minor-faults major-faults") == ""
    assert "perfstatctl set" in ctl.complaint(FAILED, "add", "group", "faults", "Events=cs")
    assert ctl("set", "group", "faults", "Events+=page-faults", "--json") == '{"warnings":[]}\n'
    assert list(daemon.group("faults")["events"]) == ["minor-faults", "major-faults", "page-faults"]
    ctl("set", "daemon", "Interval=50ms")
    assert daemon.status()["interval"] == 0.05
    assert "Interval" in ctl.complaint(FAILED, "set", "daemon", "Interval=soon")
    ctl("remove", "group", "faults")
    assert "faults" not in daemon.status()["groups"]
    assert "faults" in ctl.complaint(FAILED, "remove", "group", "faults")


def test_a_change_for_a_while_is_undone(ctl, daemon):
    generation = daemon.status()["generation"]
    ctl("remove", "group", "clocks", "--for", "50ms")
    wait_for(lambda: daemon.status()["generation"] >= generation + 2, "the expiry")
    assert daemon.group("clocks")["state"] == "counting"


def test_save_writes_the_lasting_drop_in(ctl, daemon):
    daemon.saved_drop_in.parent.mkdir(exist_ok=True)
    daemon.saved_drop_in.parent.chmod(0o777)
    ctl("add", "group", "kept", "Events=page-faults", "--save")
    assert "page-faults" in daemon.saved_drop_in.read_text()


def test_force_reaches_the_daemon(ctl):
    ctl("add", "group", "forced", "Events=cs", "--for", "1h", "--force")
    ctl("stat", "-e", "cs", "--force", "-n", "1")


def test_reload(ctl, daemon):
    daemon.config.write_text(f"{CLOCKS}[Group new]\nEvents=page-faults\n")
    ctl("reload")
    daemon.config.write_text(f"{CLOCKS}Evnts=cs\n")
    assert "Evnts" in ctl.complaint(FAILED, "reload")
    assert daemon.group("new")["state"] == "counting"


# stat


def test_stat_sums_what_it_showed(ctl):
    live, summary = ctl("stat", "-n", "3").split("Summary of ")
    assert live.count("COVERAGE") == 1 and len(counts_in(live, "cpu-clock")) == 3
    assert counts_in(summary, "cpu-clock") == [sum(counts_in(live, "cpu-clock"))]
    rows = ctl.csv("stat", "-n", "2", "--by", "cpu", "--group", "clocks")
    assert [int(row["cpu"]) for row in rows if row["event"] == "cpu-clock"] == 2 * machine.counted_cpus()


def test_stat_json_is_the_stream(ctl, daemon):
    lines = ctl("stat", "--json", "-n", "3").splitlines(keepends=True)
    with daemon.open(f"/v1/stream?from={json.loads(lines[0])['start']}") as stream:
        assert lines == [stream.readline().decode() for _ in range(3)]


def test_stat_weighs_coverage_and_keeps_levels_and_large_totals(scripted):
    units = {"level": {"level": True}}
    intervals = [interval_of([{"coverage": 1.0, "counts": {"big": 2**62, "level": 7}}], 0.0, 1.0, units=units),
                 interval_of([{"coverage": 0.0, "counts": {}}], 1.0, 2.0, gaps=["paused"]),
                 interval_of([{"coverage": 0.25, "counts": {"big": 2**62, "level": 5}}], 2.0, 4.0, units=units)]
    ctl = scripted(Status=status_of("g", "big", "level", "never"),
                   Watch=[{"parameters": {"interval": interval}, "continues": True} for interval in intervals])
    summary = ctl("stat", "-n", "3").split("Summary of ")[1]
    assert [counts_in(summary, event) for event in ("big", "level", "never")] == [[2**63], [5], [None]]
    assert summary.count("37.50%") == 2 and "gaps: paused" in summary


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_stat_ends_with_a_summary_at_a_signal(ctl, stop_signal):
    stat = ctl.start("stat")
    stat.stdout.readline()
    stat.send_signal(stop_signal)
    live, summary = finish(stat)[0].split("Summary of ")
    assert counts_in(summary, "cpu-clock") == [sum(counts_in(live, "cpu-clock"))]


def test_stat_holds_its_group_only_while_it_runs(ctl, daemon):
    def groups():
        return set(json.loads(ctl("status", "--json"))["groups"])

    cpu = machine.counted_cpus()[0]
    rows = ctl.csv("stat", "-e", "cs,faults", "-e", "cpu-clock", "-C", str(cpu), "--by", "cpu", "-n", "1")
    assert [(row["event"], int(row["cpu"])) for row in rows] == [("cs", cpu), ("faults", cpu), ("cpu-clock", cpu)]
    assert groups() == {"clocks"}

    stat = ctl.start("stat", "-e", "cs")
    stat.stdout.readline()
    assert groups() == {"clocks", f"stat-{stat.pid}"} and set(daemon.status()["groups"]) == {"clocks"}
    stat.kill()
    wait_for(lambda: groups() == {"clocks"}, "the group to go")
    assert "context-switches" in ctl.complaint(FAILED, "stat", "-e", "context-swiches")


@pytest.mark.tracepoints
@pytest.mark.parametrize("target", ["-p", "-t"])
def test_stat_counts_a_task_exactly_and_ends_with_it(ctl, workload, target):
    stat = ctl.start("stat", "-e", CALLS, target, str(workload.pid))
    stat.stdout.readline()
    workload.do("call", 12345)
    workload.exit()
    live, summary = finish(stat)[0].split("Summary of ")
    assert counts_in(summary, CALLS) == [12345] and sum(filter(None, counts_in(live, CALLS))) == 12345


@pytest.mark.tracepoints
def test_stat_of_own_events_counts_up_to_the_interrupt(ctl, workload):
    ctl("set", "daemon", "Interval=1h")
    stat = ctl.start("stat", "-e", CALLS, "-p", str(workload.pid))
    # The second connection is made once the group counts.
    wait_for(lambda: sum("socket" in target for target in processes.descriptors(stat.pid).values()) == 2, "the watch")
    workload.do("call", 777)
    stat.send_signal(signal.SIGINT)
    assert counts_in(finish(stat)[0].split("Summary of ")[1], CALLS) == [777]


def test_stat_says_when_the_daemon_goes(ctl, daemon):
    stat = ctl.start("stat")
    stat.stdout.readline()
    daemon.stop()
    output, errors = finish(stat, UNREACHABLE)
    assert "Summary of " in output and "closed the connection" in errors


# pause


def test_pause_shows_absent_counts_until_resume(ctl, daemon):
    assert "perfstatctl resume" in ctl.run("pause").stderr
    assert ctl("status").splitlines()[0].endswith(", paused")
    daemon.wait_for_intervals()
    assert counts_in(ctl("snapshot"), "cpu-clock") == [None]
    assert re.search(r"<not counted> +cpu-clock +- +paused$", ctl("stat", "-n", "1"), re.M)
    assert {row["count"] for row in ctl.csv("snapshot")} == {""}
    ctl("resume")
    assert not daemon.status()["paused"]


def test_pause_for_a_while(ctl, daemon):
    generation = daemon.status()["generation"]
    ctl("pause", "--for", "50ms")
    wait_for(lambda: daemon.status()["generation"] >= generation + 2, "the expiry")
    assert not daemon.status()["paused"]


def test_pause_lasts_as_long_as_the_command(ctl, daemon):
    assert json.loads(ctl("pause", "--", *ctl.command, "status", "--json"))["paused"]
    assert not daemon.status()["paused"]
    assert "socket:" not in ctl("pause", "--", "ls", "-l", "/proc/self/fd/").split(" 2 -> ")[1].partition("\n")[2]


@pytest.mark.parametrize("command, status", [
    (("sh", "-c", "exit 37"), 37), (("sh", "-c", "kill -TERM $$"), 143), (("/nonexistent",), 127), (("/",), 126)])
def test_pause_gives_the_commands_status(ctl, daemon, command, status):
    ctl.run("pause", "--", *command, status=status, prefix=("env", "--ignore-signal=CHLD"))
    assert not daemon.status()["paused"]


def test_pause_passes_signals_on(ctl, daemon):
    pause = ctl.start("pause", "--", sys.executable, "-c", SIGNAL_LOGGER)
    assert pause.stdout.readline() == "ready\n"
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
        pause.send_signal(number)
        assert pause.stdout.readline() == f"{number.name}\n"
    assert daemon.status()["paused"]
    pause.terminate()
    finish(pause, 42)


@pytest.mark.tools("setsid")
def test_ctrl_c_reaches_the_command_once(ctl, cleanup):
    near, far = os.openpty()
    cleanup.callback(os.close, near)
    cleanup.callback(os.close, far)
    pause = ctl.start("pause", "--", sys.executable, "-c", SIGNAL_LOGGER, prefix=("setsid", "--ctty"), stdin=far)
    assert pause.stdout.readline() == "ready\n"
    # Stopped, it handles its copy only after the command has, so that a second one would not merge with the first.
    pause.send_signal(signal.SIGSTOP)
    os.write(near, b"\x03")
    assert pause.stdout.readline() == "SIGINT\n"
    pause.send_signal(signal.SIGCONT)
    pause.terminate()
    assert finish(pause, 42)[0] == ""


def test_a_killed_holder_ends_the_pause(ctl, daemon):
    pause = ctl.start("pause", "--", "sh", "-c", "echo ready; exec cat")
    pause.stdout.readline()
    pause.kill()
    wait_for(lambda: not daemon.status()["paused"], "the pause to end")


# Completion


@pytest.mark.tools("bash")
@pytest.mark.parametrize("typed, offers", [
    ("sta", ["status", "stat"]),
    ("--by cpu sn", ["snapshot"]),
    ("add --fo", ["--for", "--force"]),
    ("stat --by so", ["socket"]),
    ("stat --by=so", ["socket"]),
    ("stat --group ", ["clocks"]),
    ("remove group c", ["clocks"]),
    ("set daemon Int", ["Interval="]),
    ("stat -e cs,context-sw", ["cs,context-switches"]),
    ("add group a Events=context-sw", ["context-switches"]),
    pytest.param(f"events {CALLS[:-3]}", [CALLS.partition(":")[2]], marks=pytest.mark.tracepoints),
    ("resume ", []),
])
def test_completion(ctl, typed, offers):
    script = """source "$1"; COMP_LINE=$3 COMP_POINT=${#3}; _perfstatctl "$2"; printf '%s\\n' "${COMPREPLY[@]}" """
    line = f"{' '.join(map(str, ctl.command))} {typed}"
    result = subprocess.run(["bash", "-c", script, "bash", COMPLETION, ctl.command[0], line], capture_output=True,
                            text=True, timeout=PATIENCE_SECONDS)
    assert (result.stdout.split(), result.stderr) == (offers, "")
