"""Tokens, the Host header, and TLS."""

import contextlib
import http.client
import json
import socket
import ssl
import subprocess

import pytest

HOST = "[Group host]\nEvents=cs\n"
OLD_TOKEN = "old-token-of-the-fleet"
NEW_TOKEN = "new-token-of-the-fleet"
OPEN_PATHS = ("/metrics", "/v1/status", "/v1/events", "/v1/snapshot", "/v1/summary", "/v1/intervals", "/v1/stream")
GUARDED_PATHS = ("/v1/top", "/v1/profile", "/v1/branches", "/v1/blocks", "/v1/pgo", "/v1/memory", "/v1/cachelines",
                 "/debug/pprof/profile", "/debug/anything", "/v1/%74op", "/v1/top?pretty")

needs_openssl = pytest.mark.tools("openssl")


def status_with(daemon, token, path="/metrics"):
    with daemon.open(path, headers={"Authorization": f"Bearer {token}"} if token is not None else {}) as response:
        return response.status


def own_token(daemon):
    return daemon.token_path.read_text().strip()


def write_secret(path, text):
    path.write_text(text)
    path.chmod(0o600)


class Identity:
    """A self-signed certificate and its key."""

    def __init__(self, directory, name):
        self.certificate, self.key = directory / f"{name}.crt", directory / f"{name}.key"
        self.renew()

    def renew(self):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                        "-subj", "/CN=perfstatd", "-addext", "subjectAltName=IP:127.0.0.1,IP:127.0.0.2",
                        "-keyout", self.key, "-out", self.certificate], check=True, capture_output=True)

    def settings(self):
        return f"TLSCertificate={self.certificate}\nTLSKey={self.key}\n"

    def trusting_context(self):
        return ssl.create_default_context(cafile=self.certificate)


def test_paths_that_name_code_need_the_token(start_daemon):
    daemon = start_daemon(HOST)
    assert {status_with(daemon, None, path) for path in OPEN_PATHS} == {200}
    for path in GUARDED_PATHS:
        assert status_with(daemon, None, path) == status_with(daemon, OLD_TOKEN, path) == 401, path
        assert status_with(daemon, own_token(daemon), path) == {"/v1/pgo": 400, "/debug/anything": 404}.get(path, 200)
    reply = daemon.request("/v1/top")
    assert reply.headers["WWW-Authenticate"].startswith("Bearer") and json.loads(reply.body)["error"]


def test_required_token_guards_all_but_healthz(start_daemon):
    daemon = start_daemon(f"RequireToken=yes\n{HOST}")
    token = own_token(daemon)
    assert {status_with(daemon, None, path) for path in (*OPEN_PATHS, "/nothing")} == {401}
    assert status_with(daemon, None, "/") == 200
    assert {status_with(daemon, token, path) for path in OPEN_PATHS} == {200}
    assert status_with(daemon, None, "/healthz") == 200
    for wrong in ("", token[:-1], token + "0", token[:-1] + "!", "!" + token[1:], token * 100):
        assert status_with(daemon, wrong) == 401, wrong
    assert daemon.request("/metrics", headers={"Authorization": f"Basic {token}"}).status == 401
    assert daemon.request("/metrics", method="HEAD").status == 401
    assert token not in daemon.log() + json.dumps(daemon.control.call("Status"))


def test_token_is_made_once_for_each_daemon(start_daemon):
    daemon = start_daemon(f"RequireToken=yes\n{HOST}")
    token = own_token(daemon)
    assert len(token) >= 16 and daemon.token_path.stat().st_mode & 0o027 == 0
    assert own_token(start_daemon(HOST)) != token
    daemon.stop()
    assert status_with(start_daemon(daemon.config, socket=daemon.socket), token) == 200


def test_fleet_token_rotates(start_daemon, tmp_path):
    tokens = tmp_path / "tokens"
    write_secret(tokens, f"# a comment as long as a token\n\n{OLD_TOKEN}\n")
    daemon = start_daemon(f"RequireToken=yes\nTokenFile={tokens}\n{HOST}")

    def statuses():
        return [status_with(daemon, token) for token in (OLD_TOKEN, NEW_TOKEN, own_token(daemon))]

    assert statuses() == [200, 401, 200]
    assert status_with(daemon, "# a comment as long as a token") == status_with(daemon, "") == 401
    write_secret(tokens, f"{OLD_TOKEN}\r\n{NEW_TOKEN}")
    assert daemon.hang_up().startswith("Reloaded")
    assert statuses() == [200, 200, 200]
    write_secret(tokens, f"{NEW_TOKEN}\n")
    daemon.control.call("Reload")
    assert statuses() == [401, 200, 200]


def test_faulty_token_file_fails_a_reload_or_a_start(start_daemon, perfstatd, tmp_path):
    tokens = tmp_path / "tokens"
    write_secret(tokens, OLD_TOKEN)
    daemon = start_daemon(f"RequireToken=yes\nTokenFile={tokens}\n{HOST}")
    for spoil in (lambda: write_secret(tokens, f"{NEW_TOKEN}\nfifteen-letters\n"), tokens.unlink):
        spoil()
        outcome = daemon.hang_up()
        assert outcome.startswith("Reload failed") and str(tokens) in outcome
        assert (status_with(daemon, OLD_TOKEN), status_with(daemon, NEW_TOKEN)) == (200, 401)
        result = perfstatd("--config", daemon.config, "--listen", "127.0.0.1:0")
        assert result.returncode == 1 and str(tokens) in result.stderr
    assert "fifteen-letters" not in daemon.log()


def test_reload_turns_the_token_on_for_open_connections_too(start_daemon):
    daemon = start_daemon(HOST)
    with contextlib.closing(daemon.connect()) as connection:
        statuses = []
        for value in ("yes", "no"):
            connection.request("HEAD", "/healthz")
            connection.getresponse().read()
            daemon.config.write_text(f"[Daemon]\nRequireToken={value}\n{HOST}")
            daemon.control.call("Reload")
            connection.request("GET", "/metrics")
            with connection.getresponse() as response:
                response.read()
                statuses.append(response.status)
    assert statuses == [401, 200]


def test_loopback_listener_refuses_a_foreign_host_header(start_daemon):
    daemon = start_daemon(HOST)
    port = daemon.address[1]
    for host in ("localhost", f"LocalHost:{port}", f"127.0.0.1:{port}", "127.1.2.3", f"[::1]:{port}",
                 f"{socket.gethostname()}:{port}"):
        assert daemon.request("/v1/status", headers={"Host": host}).status == 200, host
    for host in ("rebound.example", f"rebound.example:{port}", "localhost.example", "127.0.0.1.example", "192.0.2.1",
                 "[2001:db8::1]", f"{socket.gethostname()}.example", "x" * 4000):
        reply = daemon.request("/v1/status", headers={"Host": host})
        assert reply.status == 403 and json.loads(reply.body)["error"], host


@needs_openssl
def test_every_listener_speaks_https_alone(start_daemon, tmp_path):
    identity = Identity(tmp_path, "server")
    daemon = start_daemon(identity.settings() + HOST, listen=("127.0.0.1:0", "127.0.0.2:0"))
    daemon.control.call("Status")
    assert daemon.log().count("Serving https://") == 2 and "Serving http://" not in daemon.log()
    for address in daemon.addresses():
        daemon.tls_context = None
        with pytest.raises((ConnectionError, http.client.HTTPException)):
            daemon.request("/healthz", address=address)
        daemon.tls_context = identity.trusting_context()
        assert b"\nperfstatd_build_info{" in daemon.request("/metrics", address=address).body


@needs_openssl
def test_certificate_reloads(start_daemon, tmp_path):
    identity = Identity(tmp_path, "server")
    daemon = start_daemon(identity.settings() + HOST)
    daemon.tls_context = identity.trusting_context()
    with daemon.open("/v1/stream") as stream:
        daemon.control.call("Reload")
        assert all(stream.readline() for _ in range(daemon.status()["intervals"] + 2))

    identity.renew()
    assert daemon.request("/healthz").status == 200
    assert daemon.hang_up().startswith("Reloaded")
    with pytest.raises(ssl.SSLCertVerificationError):
        daemon.request("/healthz")
    daemon.tls_context = identity.trusting_context()
    assert daemon.request("/healthz").status == 200


@needs_openssl
def test_faulty_certificate_leaves_the_old_one(start_daemon, tmp_path):
    identity, other = Identity(tmp_path, "server"), Identity(tmp_path, "other")
    daemon = start_daemon(identity.settings() + HOST)
    daemon.tls_context = identity.trusting_context()
    for spoil in (lambda: identity.key.write_bytes(other.key.read_bytes()),
                  lambda: identity.certificate.write_text("not a certificate"), identity.key.unlink):
        spoil()
        assert daemon.hang_up().startswith("Reload failed")
        assert daemon.request("/healthz").status == 200


@needs_openssl
def test_reload_turns_tls_on_and_off(start_daemon, tmp_path):
    identity = Identity(tmp_path, "server")
    daemon = start_daemon(HOST)
    for settings, context in ((identity.settings(), identity.trusting_context()), ("", None)):
        daemon.config.write_text(f"[Daemon]\n{settings}{HOST}")
        daemon.control.call("Reload")
        daemon.tls_context = context
        assert daemon.request("/healthz").status == 200


@pytest.mark.parametrize("settings", ["TLSCertificate={directory}/alone.crt", "TLSKey={directory}/alone.key",
                                      "TokenFile=relative"])
def test_half_a_setting_is_a_fault(perfstatd, write_config, tmp_path, settings):
    result = perfstatd("--check", "--config", write_config(f"[Daemon]\n{settings.format(directory=tmp_path)}\n{HOST}"))
    assert result.returncode == 1
