"""The time from starting the daemon to the end of its first scrape."""

import socket
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from .client import Client
from .process import running
from .report import aligned
from .session import Session

CONFIGURATIONS = {"the default": None, "without units": "[Daemon]\nPresets=scheduler profile basic? topdown? memory?\n"}


def start_ms(session: Session, configuration: str | None) -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with tempfile.TemporaryDirectory(prefix="perfstatd-bench-") as directory:
        command = [session.built("perfstatd"), "--socket", f"{directory}/control", "--listen", address]
        if configuration:
            Path(directory, "bench.conf").write_text(configuration)
            command += ["--config", f"{directory}/bench.conf"]
        start = time.perf_counter()
        with running("perfstatd", command) as process:
            while True:
                try:
                    with closing(Client(address)) as client:
                        client.scrape()
                    return (time.perf_counter() - start) * 1000
                except ConnectionRefusedError:
                    process.check_alive()
                    time.sleep(0.0005)


def measure(session: Session) -> None:
    rows = [[name, f"{median(start_ms(session, text) for _ in range(5 * session.rounds)):.1f} ms", "50 ms"]
            for name, text in CONFIGURATIONS.items()]
    print("\n".join(aligned([("from the start to the first scrape", "<"), ("median", ">"), ("target", ">")], rows)))
