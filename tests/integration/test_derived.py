"""Derived metrics on the real kernel, their recording rules, and selftest."""

import random
import subprocess

import pytest

from support import machine
from support.prometheus import check_rules
from support.replies import rows
from support.waiting import wait_for
from support.workload import CALLS

pytestmark = pytest.mark.tracepoints
EVENTS = f"Events={CALLS}/name=calls/ signal:signal_generate/name=signals/"


@pytest.fixture
def control(programs):
    return lambda daemon, *arguments: subprocess.run([programs / "perfstatctl", "--socket", daemon.socket, *arguments],
                                                     text=True, check=True, stdout=subprocess.PIPE).stdout


def work(workload, calls, signals):
    workload.do("call", calls)
    for _ in range(signals):
        workload.do("signal", 40)


def test_a_ratio_of_sums_in_every_kind_of_row(tree, start_workload, start_daemon):
    if len(cpus := machine.usable_cpus()) < 2:
        pytest.skip("needs two CPUs")
    workload = start_workload(tree.inside("a"))
    daemon = start_daemon(f"""
        [Group host]
        Events={CALLS}/name=calls/ syscalls:sys_enter_kill/name=signals/
        [Group task]
        Events={CALLS}/name=calls/ syscalls:sys_enter_kill/name=signals/
        Process={workload.pid}
        [Group units]
        Events={CALLS}/name=calls/ syscalls:sys_enter_kill/name=signals/
        Cgroups={tree.name}/*
        [Metric ratio]
        Expression=signals / calls""")
    assert [row["metrics"] for row in rows(daemon.json("summary", fresh=True), "task")] == [{}]
    for cpu, calls, signals in ((cpus[0], 10, 5), (cpus[1], 90, 9)):
        workload.do("pin", cpu)
        work(workload, calls, signals)

    summary = daemon.json("summary", fresh=True)
    [unit] = [row for row in rows(summary, "units") if row["cgroup"].endswith("/a")]
    assert unit["metrics"] == rows(summary, "task")[0]["metrics"] == {"ratio": 0.14}
    for row in rows(summary, "host") + rows(daemon.json("summary", fresh=True, by="cpu"), "host"):
        if row["counts"]["calls"]:
            assert row["metrics"]["ratio"] == pytest.approx(row["counts"]["signals"] / row["counts"]["calls"])


@pytest.mark.tools("promtool")
def test_a_rate_in_metrics_and_stat_with_a_group_of_its_own(workload, start_daemon, control):
    daemon = start_daemon("Interval=200ms\n[Metric busy]\nExpression=cpu-clock / seconds / cpus")
    assert list(daemon.status()["groups"]) == ["metric-busy"]
    control(daemon, "add", "metric", "call-rate", f"Expression={CALLS} / seconds")
    workload.do("start-steady-calls", 10000)
    daemon.wait_for_intervals()
    metrics = daemon.metrics(by="global")
    subprocess.run(["promtool", "check", "metrics"], input=metrics.text, text=True, check=True)
    share = len(machine.counted_cpus()) / len(machine.read_cpu_list("online"))
    assert metrics.sum("perf_metric_busy") == pytest.approx(share, rel=0.05)
    assert metrics.sum("perf_metric_call_rate", group="metric-call-rate") == pytest.approx(10000, rel=0.5)
    table, _, summary = control(daemon, "stat", "-n", "2").partition("Summary")
    assert table.count(" call-rate") == 2 and summary.count(" call-rate") == 1
    assert ",call-rate," in control(daemon, "snapshot", "--csv")

    control(daemon, "pause")
    control(daemon, "resume")
    assert rows(daemon.json("summary", fresh=True), "metric-busy")[0]["metrics"] == {}


def test_a_changed_metric_reopens_nothing_and_applies_to_the_history(workload, start_daemon, control):
    daemon = start_daemon(f"[Group g]\n{EVENTS}\nProcess={workload.pid}")
    work(workload, 6, 3)
    daemon.wait_for_intervals()
    control(daemon, "add", "metric", "m", "Expression=calls / signals", "Check=calls > 9", "Reason=too few")
    [row] = rows(daemon.json("summary", since="1h"), "g")
    assert (row["metrics"], row["withheld"]) == ({}, {"m": "too few"}) and "too few" in control(daemon, "summary")
    control(daemon, "set", "metric", "m", "Check=")
    assert rows(daemon.json("summary", since="1h"), "g")[0]["metrics"] == {"m": 2}
    control(daemon, "add", "metric", "hidden", "Expression=calls", "--for", "1min")
    assert rows(daemon.json("summary"), "g")[0]["metrics"] == {"m": 2} and "hidden" in control(daemon, "summary")
    control(daemon, "add", "metric", "m.other", "Expression=calls", "Publish=no")
    assert rows(daemon.json("summary"), "g")[0]["metrics"] == {}
    assert daemon.log().count("Group g: counting") == 1


def test_units_sort_by_a_metric(tree, start_workload, start_daemon, control):
    daemon = start_daemon(f"[Group u]\n{EVENTS}\nCgroups={tree.name}/*\n[Metric m]\nExpression=1 / calls")
    for name, calls in (("many", 9), ("few", 2)):
        workload = start_workload(tree.inside(name))
        workload.do("start-steady-calls", 1000 * calls)
    wait_for(lambda: sum("m" in row["metrics"] for row in rows(daemon.json("snapshot"), "u")) == 2, "both to call")
    for order, first, second in (("calls", "many", "few"), ("m", "few", "many")):
        text = control(daemon, "stat", "--by", "unit", "--sort", order, "-n", "10").partition("Summary")[2]
        assert text.index(f"/{first}") < text.index(f"/{second}"), text


def random_expression(generator, depth):
    if depth == 0 or generator.random() < 0.15:
        return generator.choice(["calls", "signals", "calls", "signals", "cpus", "0", "2", "0.5"])
    a, b, c = (random_expression(generator, depth - 1) for _ in range(3))
    operator = generator.choice(["+", "-", "*", "/", "/", "<", "<=", ">", ">=", "==", "!="])
    return generator.choice([f"({a} {operator} {b})"] * 4 + [f"min({a}, {b})", f"max({a}, {b})", f"abs({a})", f"-{a}",
                                                             f"({a} if {b} else {c})"])


def series_of(metrics, instance, coverage=1):
    """Counters that grow in each second by what they have now."""
    series = {}
    for (name, labels), value in metrics.samples.items():
        text = ",".join(f'{key}="{text}"' for key, text in (*labels, ("job", "j"), ("instance", instance)))
        step = 60 * value * (coverage if "running" in name else 1)
        value *= coverage if name == "perfstatd_group_coverage_ratio" else 1
        series[f"{name}{{{text}}}"] = f"0+{step:f}x6" if name.endswith("_total") else f"{value:f}+0x6"
    return series


@pytest.mark.tools("promtool")
def test_random_expressions_agree_with_python_and_with_their_rules(workload, start_daemon, control, tmp_path):
    generator = random.Random(8)
    texts = [f"calls * 0 + {random_expression(generator, 1 + number % 3)}" for number in range(60)]
    daemon = start_daemon(f"[Group g]\n{EVENTS}\nProcess={workload.pid}\n" + "".join(
        f"[Metric m{number}]\nExpression={text}\n" for number, text in enumerate(texts)))
    work(workload, 7, 3)
    ours = rows(daemon.json("summary", fresh=True), "g")[0]["metrics"]
    for number, text in enumerate(texts):
        try:
            value = pytest.approx(eval(text, {"calls": 7, "signals": 3, "cpus": len(machine.read_cpu_list("online"))}))
        except ZeroDivisionError:
            value = None
        assert ours.get(f"m{number}") == value, text
    assert 40 < len(ours) < 60
    check_rules(tmp_path, control(daemon, "rules"), series_of(daemon.metrics(), "a"),
                {f"{level}:perf_process_metric_m{number}:rate5m": ours.get(f"m{number}")
                 for number in range(60) for level in ("instance", "job")}, "6m")


@pytest.mark.tools("promtool")
@pytest.mark.parametrize("kind", ["perf", "perf_process", "perf_cgroup"])
def test_a_fleets_ratio_leaves_out_hosts_that_cannot_tell(kind, tree, start_workload, start_daemon, control, tmp_path):
    workload = start_workload(tree.inside("a.service"))
    target = {"perf": "", "perf_process": f"Process={workload.pid}", "perf_cgroup": f"Cgroups={tree.name}/*"}[kind]
    scrapes = []
    for formula, calls, pages in (("calls / page-faults", 100, 10), ("calls / page-faults", 900, 700),
                                  ("2 * calls / page-faults", 5, 5)):
        daemon = start_daemon(
            f"[Group g]\nEvents={CALLS}/name=calls/ page-faults\n{target}\n[Metric m]\nExpression={formula}")
        workload.do("call", calls)
        workload.do("touch-pages", pages)
        daemon.wait_for_intervals()
        scrapes.append((daemon.metrics(), control(daemon, "rules")))
    (a, rules), (b, _), (other_formula, _) = scrapes
    lacking = {name: values for name, values in series_of(b, "lacking").items() if "page_faults_total" not in name}
    labels = {"unit": "a.service"} if kind == "perf_cgroup" else {}
    calls, faults = ([one.sum(f"{kind}_{name}_total", **labels) for one in (a, b)] for name in ("calls", "page_faults"))
    unit = 'unit="a.service"' if labels else ""
    check_rules(tmp_path, rules, {**series_of(a, "a"), **series_of(b, "b"), **series_of(a, "starved", 0.05), **lacking,
                                  **series_of(other_formula, "other")},
                {f"job:{kind}_metric_m:rate5m{{{unit}}}": sum(calls) / sum(faults),
                 f'instance:{kind}_metric_m:rate5m{{instance="a",{unit}}}': calls[0] / faults[0],
                 f'instance:{kind}_metric_m:rate5m{{instance!~"a|b"}}': None}, "6m")


def test_no_rule_for_a_part_of_a_host_family(start_daemon):
    if len(cpus := machine.counted_cpus()) < 2:
        pytest.skip("needs two CPUs")
    daemon = start_daemon(f"[Group part]\nEvents=cs\nCPUs={cpus[0]}\n[Group all]\nEvents=cs\n[Metric m]\nExpression=cs")
    assert [group["name"].split()[1] for group in daemon.json("rules")["groups"]] == ["all"]


@pytest.mark.parametrize("text, message", [
    ("Expression=cs +", "column 5: expected a number, a name or ( at the end"),
    ("Expression=cs cs", "column 4: expected an operator"),
    ("Expression=(cs", "column 4: expected an operator or )"),
    ("Expression=2 * page-fualts", 'column 5: unknown event "page-fualts"; did you mean "page-faults"?'),
    ("Expression=cs-cs", "A minus needs spaces"),
    ("Expression=cs if cs", "column 9: expected else"),
    ("Expression=min(cs)", "column 7: expected a comma"),
    ("Expression=1e999 * cs", "column 1: this is no number"),
    ("Expression=1 + m", 'column 5: "m" is defined by itself'),
    ("Expression=a\n[Metric a]\nExpression=cs / m", 'column 6: "m" is defined by itself'),
    ("Expression=" + "(" * 1000 + "cs" + ")" * 1000, "column 33: it is nested over 32 deep"),
    ("Expression=" + "-" * 1000 + "cs", "nested over 32 deep"),
    ("Expression=" + " + ".join(f"cs * {number}" for number in range(200)), "256 parts"),
    ("Expression=a0\n" + "".join(f"[Metric a{n}]\nExpression=a{n + 1} + a{n + 1}\n" for n in range(30)) +
     "[Metric a30]\nExpression=cs", "5000 names"),
    ("Expression=3", "uses no event"),
    ("Expression=cs\nGroup=h", "there is no [Group h]"),
    ("Expression=cs / page-faults\nGroup=g", "[Group g] lacks an event"),
    ("Check=cs", "no Expression="),
    ("Expression=cs\n[Daemon]\nPresets=topdwon", 'did you mean "topdown"'),
], ids=lambda value: value[:24])
def test_bad_metric_is_refused_with_its_column(perfstatd, write_config, text, message):
    result = perfstatd("--check", "--config", write_config(f"[Group g]\nEvents=context-switches\n[Metric m]\n{text}\n"))
    assert result.returncode == 1 and message in result.stderr


def test_selftest_passes_what_this_machine_has(start_daemon, control):
    daemon = start_daemon("")
    verdicts = {line[13:31].strip(): line.split()[0] for line in control(daemon, "selftest").splitlines()[1:]}
    assert len(verdicts) == 8 and verdicts.pop("software counting") == verdicts.pop("timer sampling") == "pass"
    assert machine.has_hardware_pmu() or set(verdicts.values()) == {"unsupported"}
    assert daemon.status()["groups"] == {}
