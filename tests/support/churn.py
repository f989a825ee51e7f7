"""Processes, cgroups, changes and clients that come and go around a daemon."""

import concurrent.futures
import itertools
import random
import socket
import threading

from support.sampling import run

CONFIGURATION = """
Interval=10ms
History=5s
SampleMemory=2M
[Group host]
Events=cs page-faults
[Group units]
Events=cpu-clock
Cgroups={}/*
MaxCgroups=50
[Metric faults_per_switch]
Expression="page-faults" / cs
[Sampler clock]
Event=cpu-clock
Frequency=199
Budget=100%
[Probe exits]
Tracepoint=sched:sched_process_exit
"""
STEADY = ("perf_context_switches", "perf_page_faults", "perf_cgroup_", "perf_probe_")
PATHS = ("/metrics", "/metrics?by=cpu", "/v1/status", "/v1/summary?fresh", "/v1/intervals?since=1s", "/v1/top",
         "/v1/profile?format=pprof&since=10s", "/v1/timeline", "/v1/top?by=unit", "/healthz")


class Churn:
    def __init__(self, daemon, tree, split):
        self.daemon, self.tree, self.split = daemon, tree, split
        self.random = random.Random(1)
        self.numbers = itertools.count()
        self.totals = daemon.metrics()

    def start_processes(self):
        unit = f"job{next(self.numbers)}.service"
        run(*self.tree.inside(unit), "sh", "-c", f"{self.split} 10; true | true")
        self.tree.make(unit).rmdir()

    def change(self):
        with self.daemon.varlink() as control:
            name = f"g{next(self.numbers)}"
            control.add(name, f"Events=software/config=3,name={name}/ minor-faults", hold=True)
            control.call("Add", type="sampler", name="passing", settings=["Event=page-faults", "Period=100"])
            control.set("host", self.random.choice(["Events=cs page-faults", "Events+=cpu-migrations"]))
            control.call("Remove", type="sampler", name="passing")
            control.call(self.random.choice(["Reload", "ResetSummary", "Status", "Status"]))
            if self.random.random() < 0.1:
                control.call("Pause", hold=True)

    def ask(self):
        for path in PATHS:
            assert self.daemon.request(path, headers=self.daemon.authorization()).status == 200, path
        totals = self.daemon.metrics()
        for key, value in totals.samples.items():
            assert not key[0].startswith(STEADY) or value >= self.totals.samples.get(key, 0), key
        self.totals = totals

    def leave_early(self):
        with self.daemon.varlink() as watcher, socket.create_connection(self.daemon.address) as stream:
            stream.sendall(b"GET /v1/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
            next(watcher.stream("Watch"))

    def run(self, seconds):
        """Gives how many rounds each kind made."""

        def repeat(step):
            for rounds in itertools.count():
                if ended.wait(0.02):
                    return rounds
                step()

        ended = threading.Event()
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            jobs = [
                pool.submit(repeat, step) for step in (self.start_processes, self.change, self.ask, self.leave_early)
            ]
            concurrent.futures.wait(jobs, seconds, concurrent.futures.FIRST_EXCEPTION)
            ended.set()
        self.daemon.connections.close()
        return [job.result() for job in jobs]
