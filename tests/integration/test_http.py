"""Paths, parameters, listeners and limits."""

import contextlib
import json
import socket
from pathlib import Path

import pytest

from support.waiting import PATIENCE_SECONDS, wait_for

TWO_GROUPS = "[Group one]\nEvents=cs\n[Group two]\nEvents=page-faults\n"
JSON_PATHS = ["/v1/status", "/v1/events", "/v1/snapshot", "/v1/summary", "/v1/intervals"]


@pytest.fixture
def daemon(start_daemon):
    daemon = start_daemon(TWO_GROUPS)
    daemon.wait_for_intervals()
    return daemon


@pytest.fixture
def ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("no IPv6 loopback")


def assert_error(reply, status, request):
    assert reply.status == status, request
    assert json.loads(reply.body)["error"], request


def test_healthz(daemon):
    assert daemon.get("/healthz").strip() == "ok"


def test_replies_name_their_host(daemon):
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    for reply in (daemon.status(), daemon.json("snapshot"), daemon.json("summary"), daemon.intervals()[0]):
        assert reply["host"] == socket.gethostname()
        assert reply["boot_id"].replace("-", "") == boot_id.replace("-", "")
        assert reply["cpu_model"]


def test_json_is_compact_or_pretty(start_daemon):
    daemon = start_daemon(f"Interval=1h\n{TWO_GROUPS}")
    for path in JSON_PATHS:
        compact, pretty = daemon.request(path), daemon.get(path, pretty=True)
        assert compact.headers["Content-Type"].startswith("application/json")
        assert b"\n" not in compact.body.strip() and "\n " in pretty
        assert json.loads(compact.body).keys() == json.loads(pretty).keys()


def test_pretty_intervals_hold_the_same(daemon):
    compact = daemon.intervals(by="cpu")
    assert daemon.intervals(by="cpu", pretty=True)[:len(compact)] == compact


def test_group_parameter_selects(daemon):
    for name in ("snapshot", "summary"):
        assert set(daemon.json(name)["groups"]) == set(daemon.json(name, group="two,one")["groups"]) == {"one", "two"}
        assert set(daemon.json(name, group="two")["groups"]) == {"two"}
    assert {tuple(interval["groups"]) for interval in daemon.intervals(group="one")} == {("one",)}


def test_head_has_no_body_and_the_connection_is_kept(daemon):
    with contextlib.closing(daemon.connect()) as connection:
        connection.connect()
        first_socket = connection.sock
        for path in ["/metrics", "/healthz", "/v1/summary", "/v1/status"]:
            for method in ("HEAD", "GET"):
                connection.request(method, path)
                response = connection.getresponse()
                assert (response.status, bool(response.read())) == (200, method == "GET")
        assert connection.sock is first_socket


def test_bad_parameters_give_400(daemon):
    for request in ("/metrics?by=rack", "/v1/snapshot?by=rack", "/v1/summary?by=%ff%22", "/v1/stream?by=rack",
                    "/v1/intervals?from=yesterday", "/v1/intervals?to=-5parsecs", "/v1/intervals?from=nan",
                    "/v1/intervals?from=1e999", "/v1/summary?fresh&from=-1min"):
        assert_error(daemon.request(request), 400, request)


def test_unknown_paths_and_groups_give_404(daemon):
    for request in ("/v1/nothing", "/v1/status/more", "/metricsx", "/%ff", "/v1/summary?group=three",
                    "/v1/snapshot?group=one,three", "/v1/stream?group=ONE", "/v1/intervals?group=" + "x" * 4000):
        assert_error(daemon.request(request), 404, request)


def test_other_methods_give_405(daemon):
    for method in ("POST", "PUT", "DELETE"):
        assert_error(daemon.request("/v1/status", method=method), 405, method)


def test_oversized_and_broken_requests_leave_it_serving(daemon):
    assert daemon.request("/v1/status?" + "x" * 50000).status == 414
    assert daemon.request("/healthz", headers={"X-Padding": "x" * 50000}).status == 431
    for request in (b"hello\r\n\r\n", b"GET /metrics HTTP/1.1\r\nHost", b"\x16\x03\x01\x00\x00"):
        with socket.create_connection(daemon.address) as client:
            client.sendall(request)
    assert daemon.request("/healthz").status == 200


def test_cookies_of_other_local_programs_fit(daemon):
    assert daemon.request("/", headers={"Cookie": "a=" + "x" * 16000}).status == 200


def test_head_of_a_stream_does_not_spoil_the_next_reply(daemon):
    with contextlib.closing(daemon.connect()) as connection:
        for method, path in (("HEAD", "/v1/stream"), ("GET", "/healthz")):
            connection.request(method, path)
            response = connection.getresponse()
            assert (response.status, bool(response.read())) == (200, method == "GET")


def test_idle_connections_do_not_lock_out_a_scrape(daemon, cleanup):
    idle = []
    for _ in range(300):
        idle.append(cleanup.enter_context(contextlib.closing(daemon.connect())))
        idle[-1].request("GET", "/healthz")
        assert idle[-1].getresponse().read().strip() == b"ok"
    assert daemon.request("/metrics").status == 200
    idle[0].sock.settimeout(PATIENCE_SECONDS)
    assert idle[0].sock.recv(1) == b""


def test_ipv4_and_ipv6_listeners_serve_one_daemon(start_daemon, ipv6):
    daemon = start_daemon(f"Listen=127.0.0.1:0\nListen=[::1]:0\n{TWO_GROUPS}", listen=())
    wait_for(lambda: len(daemon.addresses()) == 2, "both listeners")
    assert [host for host, _ in daemon.addresses()] == ["127.0.0.1", "::1"]
    replies = [json.loads(daemon.request("/v1/status", address=address).body) for address in daemon.addresses()]
    assert replies[0]["started"] == replies[1]["started"]


@pytest.mark.privileged
def test_default_address_is_loopback(start_daemon):
    daemon = start_daemon(None, listen=(), prefix=("unshare", "--net"))
    assert daemon.addresses() == [("127.0.0.1", 10073)]


def test_port_in_use_fails_the_start(daemon, perfstatd, write_config):
    address = "%s:%d" % daemon.address
    result = perfstatd("--config", write_config(TWO_GROUPS), "--listen", address)
    assert result.returncode == 1
    assert address in result.stderr and "in use" in result.stderr
