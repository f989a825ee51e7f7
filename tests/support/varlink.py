"""A varlink client that can also misbehave."""

import contextlib
import json
import socket
import subprocess

from support.waiting import PATIENCE_SECONDS

INTERFACE = "io.perfstatd.Control"
SERVICE = "org.varlink.service"


def qualified(name):
    return name if "." in name else f"{INTERFACE}.{name}"


def encode(method, parameters=None, **flags):
    return json.dumps({"method": qualified(method), "parameters": parameters or {}, **flags}).encode() + b"\0"


class VarlinkError(Exception):
    def __init__(self, name, parameters):
        super().__init__(name, parameters)
        self.name = name
        self.parameters = parameters


class Varlink:
    def __init__(self, path, account=None):
        self.socket = socket.socket(socket.AF_UNIX)
        self.unread = bytearray()
        if account:
            # The kernel records who connected, whoever uses the socket afterwards.
            subprocess.run(["true"], check=True, preexec_fn=lambda: self.socket.connect(str(path)), **account.identity)
        else:
            self.socket.connect(str(path))
        self.socket.settimeout(PATIENCE_SECONDS)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.socket.close()

    def send_bytes(self, data):
        """The daemon may hang up before it has read them all."""
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            self.socket.sendall(data)

    def send(self, method, parameters=None, **flags):
        self.send_bytes(encode(method, parameters, **flags))

    def receive(self):
        """The next message, or None once the daemon has closed the connection."""
        while (end := self.unread.find(b"\0")) < 0:
            try:
                data = self.socket.recv(1 << 20)
            except ConnectionResetError:
                return None
            if not data:
                return None
            self.unread += data
        message = json.loads(self.unread[:end])
        del self.unread[:end + 1]
        return message

    def reply(self):
        message = self.receive()
        assert message is not None, "the daemon closed the connection"
        if "error" in message:
            raise VarlinkError(message["error"], message.get("parameters", {}))
        return message

    def call(self, method, **parameters):
        self.send(method, parameters)
        return self.reply().get("parameters", {})

    def stream(self, method, **parameters):
        self.send(method, parameters, more=True)
        while True:
            message = self.reply()
            yield message.get("parameters", {})
            if not message.get("continues"):
                return

    def add(self, group, *settings, **options):
        return self.call("Add", type="group", name=group, settings=settings, **options)["warnings"]

    def set(self, group, *settings, **options):
        return self.call("Set", type="group", name=group, settings=settings, **options)["warnings"]

    def set_daemon(self, *settings, **options):
        return self.call("Set", type="daemon", settings=settings, **options)["warnings"]

    def remove(self, group, **options):
        return self.call("Remove", type="group", name=group, **options)["warnings"]

    def report(self, name, *query):
        return self.call("Report", name=name, query=query)["report"]

    def groups(self):
        return self.call("Status")["groups"]

    @contextlib.contextmanager
    def held_by_another_process(self):
        """Give the connection to a process that is killed at the end of the block."""
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[self.socket.fileno()]) as holder:
            self.close()
            try:
                yield
            finally:
                holder.kill()


@contextlib.contextmanager
def refused(error, mentioning=""):
    """The block must end with this error."""
    try:
        yield
    except VarlinkError as refusal:
        assert refusal.name == qualified(error), refusal
        assert mentioning in " ".join(map(str, refusal.parameters.values())), refusal
        assert refusal.name.startswith(SERVICE) or refusal.parameters["message"], refusal
    else:
        raise AssertionError(f"the call succeeded where {error} was due")
