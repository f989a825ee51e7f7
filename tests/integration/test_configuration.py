"""Files as people save them, their faults, and the command line."""

import json
import signal

import pytest

from support import machine
from support.replies import total

PLAIN = "[Daemon]\nInterval=500ms\n[Group web]\nEvents=cs page-faults\nCPUs=0\n"

SAME_AS_PLAIN = {
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "byte-order-mark": "\ufeff" + PLAIN,
    "no-final-newline": PLAIN.rstrip(),
    "letter-case": "[DAEMON]\ninterval=500ms\n[group web]\nEVENTS=cs page-faults\ncpus=0\n",
    "spaces": "  [Group web]  \n\tEvents = cs\t page-faults  \n    CPUs =0\n",
    "quoted-value": '[Group web]\nEvents="cs page-faults"\nCPUs=\'0\'\n',
    "quoted-items": '[Group web]\nEvents="cs" "page-faults"\nCPUs="0"\n',
    "commas": "[Group web]\nEvents=cs, page-faults\nCPUs=0\n",
    "comments": "# é\n; x\n[Group web] # why\nEvents=cs page-faults # cycles\nCPUs=0 ; 1\n",
    "repeated-lines": "[Group web]\nEvents=cs\nCPUs=0\nEvents=page-faults\n",
    "repeated-sections": "[Group web]\nEvents=cs\nCPUs=0\n[Daemon]\n[Group web]\nEvents=page-faults\n",
    "continuation": "[Group web]\nEvents=cs \\\r\n   page-faults\nCPUs=0\n",
    "reset": "[Group web]\nEvents=migrations\nEvents=\nEvents=cs page-faults\nCPUs=0\n",
    "long-comment": "#" + "Events=x " * 500 + "\n" + PLAIN,
}

FAULTS = {
    "key": ("[Daemon]\n\nIntervall=1s\n", 3, '"Interval'),
    "section": ("[Gruop web]\nEvents=cs\n", 1, '"Group'),
    "event": ("[Group web]\r\nEvents=cs\r\nEvents=cycels\r\n", 3, 'unknown event "cycels"; did you mean "cycles"?'),
    "after-continuation": ("[Group web]\nEvents=cs \\\n faults\nPined=yes\n", 4, '"Pinned'),
    "short-interval": ("[Daemon]\nInterval=9ms\n", 2, "10ms"),
    "long-interval": ("[Daemon]\nInterval=61min\n", 2, "1h"),
    "duration": ("[Daemon]\nHistory=soon\n", 2, "soon"),
    "size": ("[Daemon]\nHistoryMemory=5G\n", 2, "4G"),
    "rollup": ("[Daemon]\nMetricsBy=sokcet\n", 2, "socket"),
    "address": ("[Daemon]\nListen=127.0.0.1:99999\n", 2, "99999"),
    "cpu-list": ("[Group web]\nEvents=cs\nCPUs=3-1\n", 3, "3-1"),
    "modifier": ("[Group web]\nEvents=software/config=3/z\n", 2, "z"),
    "open-slash": ("[Group web]\nEvents=software/config=3\n", 2, "software/config=3"),
    "outside-a-section": ("Interval=1s\n", 1, "[Section]"),
    "no-equals-sign": ("[Group web]\nEvents=cs\npage-faults\n", 3, ""),
    "group-name": ("[Group a/b]\nEvents=cs\n", 1, "a/b"),
    "no-events": ("[Group web]\nCPUs=0\n", None, "Events"),
    "two-targets": ("[Group web]\nEvents=cs\nCPUs=0\nProcess=1\n", None, "Process"),
    "shared-metric-name": ("[Group web]\nEvents=cs software/config=2,name=context_switches/\n", 2, "context_switches"),
    "too-many-events": ("[Group web]\nEvents=" + " ".join(f"cs/name=n{n}/" for n in range(65)), None, "64"),
}


def event_names(plan, group):
    return [event["name"] for event in plan["groups"][group]["events"]]


@pytest.mark.parametrize("style", SAME_AS_PLAIN)
def test_style_makes_no_difference(plan, style):
    assert event_names(plan(PLAIN), "web") == ["cs", "page-faults"]
    assert plan(SAME_AS_PLAIN[style]) == plan(PLAIN)


def test_long_line_is_not_cut(plan):
    names = [f"{'n' * 45}{number}" for number in range(60)]
    line = "Events=" + " ".join(f"software/config=3,name={name}/" for name in names)
    assert len(line) > 4000
    assert event_names(plan(f"[Group web]\n{line}\n"), "web") == names


def test_drop_ins_apply_in_the_order_of_their_names(plan):
    reply = plan(PLAIN, drop_ins={
        "20-later.conf": "[Group web]\nEvents=major-faults\n",
        "10-earlier.conf": "[Group web]\nEvents=\nEvents=minor-faults\n[Group extra]\nEvents=cs\n",
        "30-backup.conf~": "not a configuration",
    })
    assert event_names(reply, "web") == ["minor-faults", "major-faults"]
    assert event_names(reply, "extra") == ["cs"]


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_reported_with_its_place(perfstatd, write_config, fault):
    text, line, hint = FAULTS[fault]
    path = write_config(text)
    result = perfstatd("--check", "--config", path)
    assert result.returncode == 1
    place = f"{path}:{line}: " if line else f"{path}:"
    assert any(hint in message.partition(place)[2] for message in result.stderr.splitlines() if place in message)

    result = perfstatd("--check", "--json", "--config", path)
    reply = json.loads(result.stdout)
    assert (result.returncode, reply["valid"]) == (1, False) and reply["errors"]


@pytest.mark.tracepoints
def test_misspelt_tracepoint_names_the_nearest(perfstatd, write_config):
    result = perfstatd("--check", "--config", write_config("[Group web]\nEvents=sched:sched_wakup\n"))
    assert result.returncode == 1 and '"sched:sched_wakeup"' in result.stderr


def test_fault_in_a_drop_in_names_that_file(perfstatd, write_config):
    path = write_config(PLAIN, {"10-bad.conf": "[Group web]\nEvnets=cs\n"})
    result = perfstatd("--check", "--config", path)
    assert result.returncode == 1 and f"{path}.d/10-bad.conf:2: " in result.stderr


@pytest.mark.parametrize("content", [PLAIN.encode("utf-16"), b"[Group web]\nEvents=cs\0 faults\n",
                                     b"[Group web]\nEvents=\xff\xfe\n", PLAIN.encode() + b"#\n" * (1 << 19)],
                         ids=["utf-16", "nul", "not-utf-8", "too-large"])
def test_unreadable_content_is_refused(perfstatd, write_config, content):
    path = write_config(content)
    result = perfstatd("--check", "--json", "--config", path)
    assert result.returncode == 1
    assert json.loads(result.stdout)["errors"][0]["file"] == str(path)


@pytest.mark.privileged
def test_faulty_group_is_left_out_and_the_rest_runs(start_daemon, write_config):
    path = write_config("[Daemon]\nInterval=20ms\n[Group bad]\nEvents=faults cycels\n[Group good]\nEvents=cs\n")
    daemon = start_daemon(path)
    [error] = daemon.status()["config_errors"]
    assert (error["file"], error["line"], error["section"]) == (str(path), 4, "Group bad")
    assert "cycles" in error["message"] and f"{path}:4: " in daemon.log()
    assert daemon.group("bad")["state"] == "invalid"
    assert daemon.count("good", "cs") > 0
    metrics = daemon.metrics()
    assert (metrics.sum("perfstatd_config_errors"), metrics.sum("perf_page_faults_total")) == (1, None)


@pytest.mark.parametrize("text", ["[Daemon]\nInterval=never\n", "Events=cs\n"])
def test_fault_in_daemon_or_outside_sections_stops_the_start(perfstatd, write_config, text):
    result = perfstatd("--listen", "127.0.0.1:0", "--config", write_config(text + "[Group good]\nEvents=cs\n"))
    assert result.returncode == 1 and "Serving" not in result.stderr


def test_sections_can_be_turned_off(start_daemon, plan):
    cpu_id = plan(PLAIN)["cpu_id"]
    daemon = start_daemon(f"""
        [Daemon]
        ConditionCPU=no-such-cpu
        Interval=1h
        [Group off]
        Events=cs
        Enabled=no
        [Group elsewhere]
        Events=cs
        ConditionCPU=no-such-cpu*
        [Group not-here]
        Events=cs
        ConditionCPU=* !{cpu_id}
        [Group here]
        Events=cs
        ConditionCPU=no-such-cpu {cpu_id.swapcase()[:-1]}?
        """)
    status = daemon.status()
    assert {name for name, group in status["groups"].items() if group["state"] != "disabled"} == {"here"}
    assert len(status["groups"]) == 4 and status["interval"] == 0.02


@pytest.mark.parametrize("text, seconds", [("10ms", 0.01), ("1min 30s", 90), ("2", 2), ("1h", 3600), ("", 1)])
def test_durations(start_daemon, text, seconds):
    assert start_daemon(f"Interval={text}\n[Group host]\nEvents=cs").status()["interval"] == seconds


@pytest.mark.privileged
def test_system_files_override_the_built_in_default(start_daemon, tmp_path):
    system = tmp_path / "etc/perfstatd"
    (system / "perfstatd.conf.d").mkdir(parents=True)
    (system / "perfstatd.conf").write_text("[Daemon]\nInterval=1h\n[Group preset-basic]\nEnabled=no\n")
    (system / "perfstatd.conf.d/site.conf").write_text("[Daemon]\nInterval=20ms\n[Group site]\nEvents=cs\n")
    prefix = machine.after_mounts(f"mount -t overlay -o lowerdir={tmp_path}/etc:/etc overlay /etc")
    daemon = start_daemon(None, prefix=prefix)
    assert daemon.status()["interval"] == 0.02 and daemon.status()["config_errors"] == []
    assert daemon.group("preset-basic")["state"] == "disabled"
    assert daemon.count("site", "cs") > 0
    assert daemon.count("preset-scheduler", "context-switches") > 0

    alone = start_daemon("[Group alone]\nEvents=cs", prefix=prefix)
    assert list(alone.status()["groups"]) == ["alone"]
    assert total(alone.json("summary", fresh=True), "alone", "cs") is not None


def test_missing_file_is_an_error(perfstatd, tmp_path):
    result = perfstatd("--check", "--config", tmp_path / "absent.conf")
    assert result.returncode == 1 and "absent.conf" in result.stderr


@pytest.mark.parametrize("arguments", ["--nonsense", "--config", "stray", "--listen nowhere", "--json", "--sysfs /sys"])
def test_faulty_command_line_exits_with_2(perfstatd, arguments):
    result = perfstatd(*arguments.split())
    assert result.returncode == 2 and result.stderr


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGINT])
def test_signal_stops_it_cleanly(start_daemon, stop_signal):
    start_daemon("Interval=1h\n[Group host]\nEvents=cs").stop(stop_signal)
