"""/v1/stream."""

import contextlib
import itertools
import json
import socket

import pytest

from support.replies import total
from support.waiting import wait_for
from support.workload import CALLS

HOST = "[Group host]\nEvents=cs\n"


def take(lines, count):
    return [json.loads(line) for line in itertools.islice(lines, count)]


def assert_unbroken(intervals):
    assert [interval["start"] for interval in intervals[1:]] == [interval["end"] for interval in intervals[:-1]]


@pytest.mark.tracepoints
def test_stream_delivers_every_count_once(start_daemon, workload):
    daemon = start_daemon(f"{HOST}[Group calls]\nEvents={CALLS}")
    with daemon.open("/v1/stream?group=calls&by=cpu") as stream:
        intervals = take(stream, 1)
        workload.do("call", 4242)
        daemon.wait_for_intervals()
        last_end = daemon.json("snapshot")["end"]
        while intervals[-1]["end"] < last_end:
            intervals += take(stream, 1)
    assert_unbroken(intervals)
    assert sum(total(interval, "calls", CALLS) for interval in intervals) == 4242
    assert all(interval in daemon.intervals(group="calls", by="cpu") for interval in intervals)


def test_stream_starts_with_new_intervals_or_with_the_history(start_daemon):
    daemon = start_daemon(HOST)
    daemon.wait_for_intervals(5)
    history = daemon.intervals()
    with daemon.open("/v1/stream?pretty") as stream:
        assert take(stream, 1)[0]["start"] >= history[-1]["end"]
    with daemon.open("/v1/stream?from=-1h") as stream:
        intervals = take(stream, len(history) + 5)
    assert intervals[:len(history)] == history
    assert_unbroken(intervals)


def test_stream_ends_with_its_range(start_daemon):
    daemon = start_daemon(HOST)
    daemon.wait_for_intervals()
    until = f"{daemon.json('snapshot')['end'] + 0.21:.6f}"
    streamed = [json.loads(line) for line in daemon.get("/v1/stream", from_="-1h", to=until).splitlines()]
    assert streamed == daemon.intervals(to=until)


def test_server_sent_events(start_daemon):
    daemon = start_daemon(HOST)
    with daemon.open("/v1/stream", headers={"Accept": "text/event-stream"}) as stream:
        assert stream.headers["Content-Type"].startswith("text/event-stream")
        intervals = take((line[len(b"data:"):] for line in stream if line.startswith(b"data:")), 3)
        assert stream.readline() == b"\n"
    assert len(intervals) == 3
    assert_unbroken(intervals)


@pytest.mark.privileged
def test_reader_that_stalls_delays_nobody_and_catches_up(start_daemon):
    # Long names fill the socket's buffers within a second.
    events = " ".join(f"software/config=0,name={'x' * 40}{number}/" for number in range(60))
    daemon = start_daemon("Interval=10ms\n" + "".join(f"[Group g{n}]\nEvents={events}\nCPUs=0\n" for n in range(10)))
    with contextlib.closing(daemon.connect()) as connection:
        connection.connect()
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 17)
        connection.request("GET", "/v1/stream")
        daemon.wait_for_intervals(160)
        assert daemon.request("/metrics").status == 200
        assert_unbroken(take(connection.getresponse(), 170))


def test_streams_are_limited_and_their_places_come_back(start_daemon):
    daemon = start_daemon(HOST)

    def stream_status():
        with daemon.open("/v1/stream") as response:
            return response.status

    with contextlib.ExitStack() as streams:
        assert {streams.enter_context(daemon.open("/v1/stream")).status for _ in range(32)} == {200}
        assert stream_status() == 503
        assert daemon.request("/metrics").status == 200
    wait_for(lambda: stream_status() == 200, "a free place")


def test_daemon_stops_with_a_stream_open(start_daemon):
    daemon = start_daemon(f"Interval=1h\n{HOST}")
    with daemon.open("/v1/stream") as stream:
        assert stream.status == 200
        daemon.stop()
