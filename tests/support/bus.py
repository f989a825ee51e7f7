"""A private system bus, and systemd's clients on it."""

import contextlib
import ctypes
import json
import re
import subprocess

from support.daemon import environment_with_bus
from support.waiting import PATIENCE_SECONDS, wait_for

NAME = "io.perfstatd.Daemon1"
OBJECT = "/io/perfstatd/Daemon1"
ACCESS_DENIED = "org.freedesktop.DBus.Error.AccessDenied"

# The bus lets everything through, so every refusal is the daemon's own.
CONFIGURATION = """<busconfig>
  <listen>unix:path={path}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow user="*"/>
    <allow own="*"/>
    <allow send_destination="*" eavesdrop="true"/>
    <allow eavesdrop="true"/>
  </policy>
</busconfig>
"""


def change(method, section_type, name, *settings, duration="", hold=False, save=False, force=False):
    """The arguments of busctl for Add and Set."""
    return (method, "ssassbbb", section_type, name, len(settings), *settings, duration, hold, save, force)


class Bus:
    def __init__(self, path, prefix=()):
        self.path = path
        self.prefix = prefix
        self.process = None

    def start(self):
        configuration = self.path.with_suffix(".xml")
        configuration.write_text(CONFIGURATION.format(path=self.path))
        self.process = subprocess.Popen([*self.prefix, "dbus-daemon", f"--config-file={configuration}", "--nofork",
                                         "--nosyslog", "--print-address"], stdout=subprocess.PIPE)
        assert self.process.stdout.readline(), "dbus-daemon did not start"

    def stop(self):
        if self.process and self.process.returncode is None:
            self.process.terminate()
            self.process.communicate(timeout=PATIENCE_SECONDS)

    def run(self, *arguments, account=None):
        # Only its debug log has the name of an error.
        environment = {**environment_with_bus(self.path), "SYSTEMD_LOG_LEVEL": "debug", "SYSTEMD_LOG_TARGET": "console"}
        return subprocess.run(["busctl", "--system", *map(str, arguments)], env=environment, capture_output=True,
                              text=True, timeout=PATIENCE_SECONDS, **(account.identity if account else {}))

    def output(self, *arguments, account=None):
        result = self.run(*arguments, account=account)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def wait_for_daemon(self):
        wait_for(lambda: self.run("get-property", NAME, OBJECT, NAME, "Version").returncode == 0, "the daemon's name")

    def call(self, *arguments, account=None):
        reply = json.loads(self.output("--json=short", "call", NAME, OBJECT, NAME, *arguments, account=account))
        assert reply["type"] == "s"
        return json.loads(reply["data"][0])

    def error(self, *arguments, account=None):
        result = self.run("call", NAME, OBJECT, NAME, *arguments, account=account)
        assert result.returncode != 0, result.stdout
        return re.findall(r"type=error .*error-name=(\S+)", result.stderr)[-1]

    def property(self, name, account=None):
        reply = self.output("--json=short", "get-property", NAME, OBJECT, NAME, name, account=account)
        return json.loads(reply)["data"]

    @contextlib.contextmanager
    def signals(self, log_path):
        """Gives a function that lists the arguments of the daemon's signals of one name so far."""

        def received(member):
            messages = map(json.loads, re.findall(r"^\{.*\}(?=\n)", log_path.read_text(), re.MULTILINE))
            return [message["payload"]["data"] for message in messages if message.get("member") == member]

        command = ["busctl", "--system", "--json=short", f"--match=type='signal',path='{OBJECT}'", "monitor"]
        with log_path.open("w") as log:
            monitor = subprocess.Popen(command, env=environment_with_bus(self.path), stdout=log, stderr=log)
        try:
            wait_for(lambda: self.output("emit", OBJECT, "test.Monitor", "Ready") or received("Ready"), "the monitor")
            yield received
        finally:
            monitor.kill()
            monitor.wait()

    @contextlib.contextmanager
    def lasting_call(self, method, signature, *arguments):
        """Stay connected for the block, which busctl cannot."""
        library = ctypes.CDLL("libsystemd.so.0")
        connection = ctypes.c_void_p()
        assert library.sd_bus_new(ctypes.byref(connection)) >= 0
        try:
            assert library.sd_bus_set_address(connection, f"unix:path={self.path}".encode()) >= 0
            assert library.sd_bus_set_bus_client(connection, True) >= 0
            assert library.sd_bus_start(connection) >= 0
            assert library.sd_bus_call_method(connection, NAME.encode(), OBJECT.encode(), NAME.encode(),
                                              method.encode(), None, None, signature.encode(), *arguments) >= 0
            yield
        finally:
            library.sd_bus_close_unref(connection)
