"""The rules under promtool, and the dashboard on a real Prometheus."""

import http.server
import json
import re
import subprocess
import threading
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from support.sampling import run
from support.sysfs import make_tree
from support.waiting import PATIENCE_SECONDS, wait_for

yaml = pytest.importorskip("yaml", reason="needs python3-yaml")

ROOT = Path(__file__).parents[2]
RULES = ROOT / "config/rules/perfstatd.yml"
DASHBOARD = json.loads((ROOT / "config/grafana/perfstatd.json").read_text())
FLEET_PAGE = (ROOT / "docs/fleet.md").read_text()
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
RULE_LIST = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
RECORDS = {rule["record"]: rule["expr"] for rule in RULE_LIST if "record" in rule}
HOST = {"job": "perfstatd", "instance": "db1"}
POD = "0b0e4c5d-1111-2222-3333-444455556666"
with_promtool = pytest.mark.tools("promtool")


def series(family, **labels):
    return family + "{" + ",".join(f'{name}="{value}"' for name, value in labels.items()) + "}"


def of_host(family, **labels):
    return series(family, **HOST, **labels)


def of_cgroup(event, cgroup, group="preset-units", **labels):
    return of_host(f"perf_cgroup_{event}_total", group=group, cgroup=cgroup, **labels)


@pytest.fixture
def promtool(tmp_path):
    """Takes series with a value a minute, and the checks of one test of promtool's."""

    def check(inputs, **checks):
        test = {"interval": "1m", "input_series": [{"series": name, "values": text} for name, text in inputs.items()]}
        (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [{**test, **checks}]}))
        result = subprocess.run(["promtool", "test", "rules", tmp_path / "test.yml"], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    return check


def alerts(name, minute, summary=None, **labels):
    """At that minute this one alert fires, or without a summary none does."""
    [rule] = [rule for rule in RULE_LIST if rule.get("alert") == name]
    firing = {"exp_labels": {**HOST, **rule["labels"], **labels},
              "exp_annotations": {**rule["annotations"], "summary": summary}}
    return {"alertname": name, "eval_time": f"{minute}m", "exp_alerts": [firing] if summary else []}


def records(name, *samples):
    return {"expr": name, "eval_time": "10m",
            "exp_samples": [{"labels": of_host(name, **labels), "value": value} for labels, value in samples]}


@with_promtool
def test_low_coverage_fires_unless_the_group_is_paused(promtool):
    inputs = {}
    for group, coverage, state in (("low", 0.125, "counting"), ("shared", 0.5, "counting"), ("lent", 0, "paused")):
        inputs[of_host("perfstatd_group_coverage_ratio", group=group)] = f"{coverage}+0x20 1+0x10"
        inputs[of_host("perfstatd_group_state", group=group, state=state)] = "1+0x30"
    name = "PerfstatdLowCoverage"
    promtool(inputs, alert_rule_test=[alerts(name, 14), alerts(name, 30),
                                      alerts(name, 20, "low on db1 counts 12.5% of the time", group="low")])


@with_promtool
def test_lost_samples_fire_above_a_hundredth(promtool):
    inputs = {}
    for sampler, taken, lost in (("lossy", 900, 100), ("good", 1000, 1), ("quiet", 0, 0)):
        inputs[of_host("perf_samples_total", sampler=sampler, event="cycles")] = f"0+{taken}x30"
        inputs[of_host("perf_samples_lost_total", sampler=sampler, event="cycles")] = f"0+{lost}x20 {20 * lost}+0x10"
    name = "PerfstatdLostSamples"
    promtool(inputs, alert_rule_test=[alerts(name, 14), alerts(name, 30),
                                      alerts(name, 20, "lossy on db1 loses 10% of its samples", sampler="lossy")])


@with_promtool
@pytest.mark.parametrize("fault", ["failed", "invalid"])
def test_failed_group_fires_and_a_disabled_one_does_not(promtool, fault):
    inputs = {of_host("perfstatd_group_state", group=state, state=state): "1+0x10"
              for state in ("counting", "disabled", "paused", "exited")}
    inputs[of_host("perfstatd_group_state", group="cache", state=fault)] = "1+0x7 stale"
    name = "PerfstatdGroupFailed"
    promtool(inputs, alert_rule_test=[alerts(name, 4), alerts(name, 9),
                                      alerts(name, 6, f"cache on db1 is {fault}", group="cache", state=fault)])


@with_promtool
def test_fallen_ipc_fires_for_a_busy_unit_alone(promtool):
    inputs = {}
    for cgroup, later, seconds in (("/db.service", 600, 60), ("/steady.service", 1000, 60), ("/cron.service", 600, 1),
                                   ("other", 600, 60), ("idle", 600, 60)):
        inputs[of_cgroup("cycles", cgroup)] = "0+600x200"
        inputs[of_cgroup("instructions", cgroup)] = f"0+1200x99 120000+{later}x100"
        inputs[of_cgroup("cpu_clock_seconds", cgroup)] = f"0+{seconds}x200"
    name = "PerfstatdUnitIPCFell"
    promtool(inputs, alert_rule_test=[
        alerts(name, 99), alerts(name, 110), alerts(name, 200),
        alerts(name, 125, "/db.service on db1 has 50% of its earlier IPC", cgroup="/db.service")])


@with_promtool
def test_ipc_is_a_ratio_of_sums(promtool):
    inputs = {of_host(f"perf_{event}_total", socket=socket): f"0+{step}x10" for event, socket, step in (
        ("cycles", 0, 60), ("cycles", 1, 180), ("instructions", 0, 300), ("instructions", 1, 180))}
    promtool(inputs, promql_expr_test=[records("instance:perf_ipc:rate5m", ({}, 2))])


@with_promtool
def test_pods_get_their_own_names_and_stay_without_one(promtool):
    """The scrape of a DaemonSet brings the daemon's own pod and namespace, and kube-state-metrics has two replicas."""
    inputs = {series("kube_pod_info", instance=replica, uid=POD, namespace="shop", pod="cart-0"): "1+0x10"
              for replica in "ab"}
    for uid, group in ((POD, "preset-units"), (POD, "second"), ("nameless", "preset-units"), ("", "preset-units")):
        for event, step in (("cpu_clock_seconds", 30), ("cycles", 60), ("instructions", 120)):
            inputs[of_cgroup(event, f"/{uid}", group, pod_uid=uid, namespace="ops", pod="perfstatd")] = f"0+{step}x10"
    named, nameless = {"pod_uid": POD, "namespace": "shop", "pod": "cart-0"}, {"pod_uid": "nameless"}
    promtool(inputs, promql_expr_test=[records("pod:perf_busy_cpus:rate5m", (named, 0.5), (nameless, 0.5)),
                                       records("pod:perf_ipc:rate5m", (named, 2), (nameless, 2))])


@with_promtool
def test_fleet_page_has_a_valid_configuration(tmp_path):
    blocks = re.findall(r"```yaml\n# prometheus.yml\n(.*?)```", FLEET_PAGE, re.S)
    assert blocks
    text = "".join(blocks).replace("/usr/share/perfstatd", str(ROOT / "config"))
    (tmp_path / "prometheus.yml").write_text(text)
    (tmp_path / "perfstatd.token").write_text("0123456789abcdef")
    (tmp_path / "hosts.yml").write_text("[]")
    assert f"{len(RULE_LIST)} rules found" in run("promtool", "check", "config", tmp_path / "prometheus.yml")


def families_in(expression):
    """Those of the daemon, also behind recorded names."""
    found = set()
    for name in re.findall(r'(?<![\w:"])(?:\w+:\w+:\w+|perf(?:statd)?_\w+)', expression):
        found |= families_in(RECORDS[name]) if ":" in name else {name}
    return found


@pytest.fixture
def pmu_families(plan, tmp_path):
    """What the daemon would serve on an Intel and an AMD server."""
    found = set()
    for name in ("icelake", "zen4"):
        directory, cpu = make_tree(tmp_path / name, name)
        events = directory / "bus/event_source/devices/power/events"
        for path in list(events.glob("energy-pkg*")):
            (events / path.name.replace("pkg", "ram")).write_text(path.read_text().replace("event=0x02", "event=0x03"))
        reply = plan("[Daemon]\nPresets=basic units topdown memory-bandwidth power\n"
                     "[Group preset-units]\nPresets=basic\n", "--sysfs", directory, "--cpu", cpu)
        for group in reply["groups"].values():
            prefix = "perf_cgroup" if "cgroups" in group["target"] else "perf"
            found |= {event["metric"] for event in group["events"] if "cause" not in event}
            found |= {f"{prefix}_metric_{metric}" for metric in group["metrics"]}
    return found


def serve_made_up_host(families, cleanup):
    """A target with rising values in these families, and with kube_pod_info. Gives its address."""
    info = series("kube_pod_info", uid=POD, namespace="shop", pod="cart-0") + " 1"
    rows = [{"cgroup": "/db.service", "unit": "db.service"}, {"cgroup": f"/pod{POD}", "pod_uid": POD}]
    rising = [series(family, **labels) for family in families for labels in (
        [{"group": "preset-units", **row} for row in rows] if family.startswith("perf_cgroup") else [{"socket": 0}])]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write("\n".join([info, *(f"{name} {time.monotonic()}" for name in rising), ""]).encode())

        def log_message(self, *arguments):
            pass

    server = cleanup.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever, args=(0.05,)).start()
    cleanup.callback(server.shutdown)
    return f"127.0.0.1:{server.server_port}"


def start_prometheus(targets, directory, cleanup):
    """With the rules. Gives a function that calls its API."""
    (directory / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"}, "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "perfstatd", "static_configs": [{"targets": targets}]}]}))
    log = directory / "prometheus.log"
    process = subprocess.Popen(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                                "--web.listen-address=127.0.0.1:0"],
                               cwd=directory, stderr=cleanup.enter_context(log.open("w")))
    cleanup.callback(process.wait)
    cleanup.callback(process.kill)
    wait_for(lambda: "Server is ready" in log.read_text() or process.poll() is not None, "Prometheus to start")
    assert process.poll() is None, log.read_text()
    port = wait_for(lambda: re.search(r"127\.0\.0\.1:([1-9]\d*)", log.read_text()), "its port")[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, parameters):
        url = f"http://127.0.0.1:{port}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with opener.open(url, timeout=PATIENCE_SECONDS) as reply:
            return json.load(reply)["data"]

    return call


@pytest.mark.privileged
@pytest.mark.tools("prometheus")
def test_every_query_of_the_dashboard_finds_data(start_daemon, tree, pmu_families, tmp_path, cleanup):
    """In the daemon's own series; or, if this machine lacks them, in made-up ones under the names that a plan gives."""
    daemon = start_daemon(f"Presets=scheduler profile units\n[Group preset-units]\nCgroups={tree.name}/*")
    for cgroup in ("db.service", f"pod{POD}"):
        run(*tree.inside(cgroup), "true")
    daemon.wait_for_intervals()
    served = {family for family, _ in daemon.metrics().samples}
    for expression in QUERIES + [rule["expr"] for rule in RULE_LIST]:
        assert families_in(expression) <= served | pmu_families, expression

    real, made_up = "{}:{}".format(*daemon.address), serve_made_up_host(pmu_families, cleanup)
    call = start_prometheus([real, made_up], tmp_path, cleanup)

    def filled(text, instance=""):
        return text.replace("$job", "perfstatd").replace("$instance", instance).replace("$__rate_interval", "1m")

    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            query = filled(target["expr"], real if families_in(target["expr"]) <= served else made_up)
            legend = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
            wait_for(lambda: any(legend <= set(row["metric"]) for row in call("query", {"query": query})["result"]),
                     f"{query} with {legend}")

    for variable, expected in zip(DASHBOARD["templating"]["list"][1:], ("perfstatd", real)):
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", filled(variable["query"])).groups()
        assert call(f"label/{label}/values", {"match[]": selector}) == [expected]
    [join] = re.findall(r"```promql\n(.*?)```", FLEET_PAGE, re.S)
    assert [row["metric"]["pod"] for row in call("query", {"query": join})["result"]] == ["cart-0"]
    assert {rule["health"] for group in call("rules", {})["groups"] for rule in group["rules"]} == {"ok"}
    assert call("query", {"query": 'ALERTS{alertname="PerfstatdGroupFailed"}'})["result"] == []
