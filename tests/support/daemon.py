import contextlib
import functools
import http.client
import json
import os
import re
import signal
import subprocess
import urllib.parse
from collections import namedtuple
from pathlib import Path

from support import processes
from support.replies import Metrics, total
from support.varlink import Varlink
from support.waiting import PATIENCE_SECONDS, wait_for

Reply = namedtuple("Reply", "status headers body")


def assert_no_sanitizer_report(log):
    assert not re.search(r"Sanitizer|runtime error:", log), log


def bus_beside(socket):
    """Where a daemon looks for its system bus. Nothing is there unless the test starts one."""
    return socket.with_name("bus")


def environment_with_bus(path):
    return {**os.environ, "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={path}"}


class Daemon:
    """A running perfstatd, and HTTP and varlink clients for it."""

    def __init__(self, command, log_path, config, socket):
        self.log_path = log_path
        self.config = config
        self.socket = socket
        self.runtime_drop_in = Path(f"{socket}.conf")
        self.saved_drop_in = Path(f"{config}.d/saved.conf")
        self.token_path = Path(f"{socket}.token")
        self.tls_context = None
        self.expected_status = 0
        self.connections = contextlib.ExitStack()
        with log_path.open("w") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                            env=environment_with_bus(bus_beside(socket)))
        self.pid = self.process.pid

    def log(self):
        return self.log_path.read_text(errors="replace")

    def addresses(self):
        found = re.findall(r"Serving https?://\[?(\S*?)\]?:(\d+)/metrics", self.log())
        return [(host, int(port)) for host, port in found]

    def wait_until_serving(self):
        wait_for(lambda: self.addresses() or self.process.poll() is not None, "the daemon to listen")
        assert self.process.poll() is None, self.log()
        self.address = self.addresses()[0]

    def stop(self, stop_signal=signal.SIGTERM):
        running = self.process.poll() is None
        with self.connections, processes.expected_to_exit(processes.children(self.pid) if running else ()):
            self.process.send_signal(stop_signal)
            try:
                self.process.wait(PATIENCE_SECONDS)
            finally:
                self.process.kill()
        assert_no_sanitizer_report(self.log())
        assert self.process.returncode == self.expected_status, self.log()

    def kill(self):
        self.expected_status = -signal.SIGKILL
        self.stop(signal.SIGKILL)

    def opener_pid(self):
        [pid] = processes.children(self.pid)
        return pid

    def hang_up(self):
        """Send SIGHUP, and give the line of the log that tells how the reload ended."""

        def outcomes():
            return re.findall(r"^Reload(?:ed| failed).*(?=\n)", self.log(), re.MULTILINE)

        earlier = len(outcomes())
        self.process.send_signal(signal.SIGHUP)
        return wait_for(lambda: outcomes()[earlier:], "the reload")[0]

    def varlink(self, account=None):
        """A new connection."""
        return self.connections.enter_context(Varlink(self.socket, account))

    @functools.cached_property
    def control(self):
        return self.varlink()

    @contextlib.contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def connect(self, address=None):
        if self.tls_context:
            return http.client.HTTPSConnection(*(address or self.address), timeout=PATIENCE_SECONDS,
                                               context=self.tls_context)
        return http.client.HTTPConnection(*(address or self.address), timeout=PATIENCE_SECONDS)

    @contextlib.contextmanager
    def open(self, path, method="GET", headers=None, address=None):
        with contextlib.closing(self.connect(address)) as connection:
            connection.request(method, path, headers=headers or {})
            with connection.getresponse() as response:
                yield response

    def request(self, path, **options):
        with self.open(path, **options) as response:
            return Reply(response.status, response.headers, response.read())

    def authorization(self):
        return {"Authorization": f"Bearer {self.token_path.read_text().strip()}"}

    def get(self, path, private=False, **parameters):
        """A parameter that is True has no value, and `from_` stands for `from`."""
        query = "&".join(name if value is True else f"{name.rstrip('_')}={urllib.parse.quote(str(value))}"
                         for name, value in parameters.items())
        reply = self.request(f"{path}?{query}" if query else path, headers=self.authorization() if private else None)
        assert reply.status == 200, reply.body
        return reply.body.decode()

    def json(self, name, **parameters):
        return json.loads(self.get(f"/v1/{name}", **parameters))

    def analysis(self, name, **parameters):
        return self.json(name, private=True, **parameters)

    def sampler(self, name):
        return self.status()["samplers"][name]

    def metrics(self, **parameters):
        return Metrics(self.get("/metrics", **parameters))

    def status(self):
        return self.json("status")

    def group(self, name):
        return self.status()["groups"][name]

    def intervals(self, **parameters):
        return self.json("intervals", **parameters)["intervals"]

    def wait_for_intervals(self, count=2):
        """After the default of two, all that happened before the call is in an interval that has ended."""
        goal = self.status()["intervals"] + count
        wait_for(lambda: self.status()["intervals"] >= goal, f"{count} intervals")

    def wait_for_state(self, group, state):
        wait_for(lambda: self.group(group)["state"] == state, f"{group} to be {state}")

    def count(self, group, event):
        """The total of all that happened before the call."""
        self.wait_for_intervals()
        return total(self.json("summary"), group, event)
