"""A real Prometheus that scrapes one target."""

import http.client
import json
import re
import subprocess
import time
import urllib.parse

from support.waiting import PATIENCE_SECONDS, wait_for


class Prometheus:
    def __init__(self, target, directory, cleanup):
        job = {"job_name": "perfstatd", "scrape_interval": "250ms", "static_configs": [{"targets": [target]}]}
        (directory / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        log = directory / "prometheus.log"
        process = subprocess.Popen(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                                    "--web.listen-address=127.0.0.1:0"],
                                   cwd=directory, stderr=cleanup.enter_context(log.open("w")))
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
        wait_for(lambda: "Server is ready" in log.read_text() or process.poll() is not None, "Prometheus to start")
        assert process.poll() is None, log.read_text()
        self.port = int(wait_for(lambda: re.search(r"127\.0\.0\.1:([1-9]\d*)", log.read_text()), "its port")[1])

    def query(self, expression, at=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        query = urllib.parse.urlencode({"query": expression, "time": at or time.time()})
        connection.request("GET", f"/api/v1/query?{query}")
        result = json.load(connection.getresponse())["data"]["result"]
        connection.close()
        return float(result[0]["value"][1]) if result else 0


def check_rules(directory, rules, series, expected, at):
    """Runs `promtool test rules`. `series` have a value a minute; an expected value of None is an absent series."""
    (directory / "rules.yml").write_text(rules)
    checks = [{"expr": f"count({selector})" if value is None else
               f"count(abs({selector} - {value!r}) < {abs(value)!r} / 1e6 + 1e-12)",
               "eval_time": at, "exp_samples": [] if value is None else [{"labels": "{}", "value": 1}]}
              for selector, value in expected.items()]
    test = {"interval": "1m", "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": checks}
    (directory / "test.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": [test]}))
    result = subprocess.run(["promtool", "test", "rules", "test.yml"], cwd=directory, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
