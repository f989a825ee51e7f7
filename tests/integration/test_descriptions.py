"""config/openapi.yml and the varlink interface, against what the daemon does."""

import json
import re
import urllib.parse
from pathlib import Path

import pytest

from support import machine
from support.data_sources import HITM, L1_STORE, memory_events
from support.perf_data import (ANY_BRANCH, BASIC, BRANCH_STACK, CONDITIONAL, INDIRECT_CALL, TYPE_SAVE, Event, Recording,
                               branch)
from support.sampling import run, shared_recording
from support.varlink import INTERFACE, SERVICE, VarlinkError
from support.waiting import wait_for

jsonschema = pytest.importorskip("jsonschema", reason="needs python3-jsonschema")
if not hasattr(jsonschema, "Draft202012Validator"):
    pytest.skip("needs python3-jsonschema 4", allow_module_level=True)
yaml = pytest.importorskip("yaml", reason="needs python3-yaml")

CONFIG = Path(__file__).parents[2] / "config"
API = yaml.safe_load((CONFIG / "openapi.yml").read_text())
CODE, HEAP = 0x5500_0000_0000, 0x5600_0000_0000


def expanded(node):
    """Follows references, merges allOf, and closes objects, so that a member that is not described is a fault."""
    if isinstance(node, list):
        return [expanded(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        return expanded(API["components"][kind][name])
    node = {key: expanded(value) for key, value in node.items()}
    for base in node.pop("allOf", ()):
        node["properties"] = {**base["properties"], **node.get("properties", {})}
        node["required"] = sorted({*base.get("required", ()), *node.get("required", ())})
    return {**node, "additionalProperties": False} if "properties" in node else node


OPERATIONS = {path: item["get"] for path, item in expanded(API["paths"]).items()}
SCHEMAS = expanded(API["components"]["schemas"])
ON_SAMPLES = [path for path, operation in OPERATIONS.items()
              if any(parameter["name"] == "sampler" for parameter in operation.get("parameters", ()))]


def validate(document, schema):
    jsonschema.Draft202012Validator(schema).validate(document)
    return document


def fetch(daemon, path, query=(), status=200, headers=None):
    """The body of a reply, which must be as it is described."""
    url = f"{path}?{urllib.parse.urlencode(query)}"
    with daemon.open(url, headers=daemon.authorization() if headers is None else headers) as reply:
        kind = reply.headers.get_content_type()
        body = reply.readline() if path == "/v1/stream" else reply.read()
    assert status in (None, reply.status), (url, body)
    described = OPERATIONS[path]["responses"]["200" if reply.status == 200 else "default"]
    for name, header in described.get("headers", {}).items():
        validate(json.loads(reply.headers[name]), header["content"]["application/json"]["schema"])
    if "schema" not in described["content"][kind]:
        return body
    return validate(json.loads(body) if kind.endswith("json") else body.decode(), described["content"][kind]["schema"])


def values_of(parameter):
    schema = parameter["schema"]
    if schema.get("type") == "boolean":
        return ["true", "false"]
    if "enum" in schema:
        return schema["enum"]
    example = validate(parameter["example"], schema)
    return [",".join(example) if isinstance(example, list) else example]


def test_schemas_are_schemas():
    for schema in API["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)


def test_paths_parameters_and_tokens_are_the_daemons(start_daemon):
    daemon = start_daemon("")
    assert daemon.status()["version"] == API["info"]["version"]
    listed = validate(json.loads(daemon.request("/nowhere").body), SCHEMAS["Error"])["error"]
    assert set(re.findall(r" (/\S*)", listed)) == set(OPERATIONS)
    for path, operation in OPERATIONS.items():
        if path in ("/", "/healthz"):
            fetch(daemon, path, headers={})
            continue
        refusal = fetch(daemon, path, {"unheard": "of"}, 400)
        taken = (refusal if isinstance(refusal, str) else refusal["error"]).partition("this takes:")[2].split()
        assert sorted(taken) == sorted(parameter["name"] for parameter in operation["parameters"]), path
        needs_token = {} not in operation.get("security", API["security"])
        fetch(daemon, path, {"unheard": "of"}, 401 if needs_token else 400, headers={})
        for parameter in operation["parameters"]:
            if "enum" in parameter["schema"]:
                refusal = str(fetch(daemon, path, {parameter["name"]: "unheard"}, 400))
                choices = set(re.findall(r"[\w-]+", refusal.partition(" is not ")[2])) - {"or"}
                assert choices and choices <= set(parameter["schema"]["enum"]), refusal


@pytest.mark.privileged
def test_live_replies_with_every_parameter(start_daemon, workload):
    probe = "Tracepoint=syscalls:sys_exit_read"
    daemon = start_daemon(f"""Presets=scheduler profile units basic? memory?
[Sampler preset-profile]\nEvent=cpu-clock\nFrequency=199
[Sampler faults]\nEvent=page-faults\nMemory=loads\nPeriod=10
[Group task]\nEvents=task-clock cycles\nProcess={workload.pid}
[Group faulty]\nEvents=cs\nUnheard=of
[Metric withheld]\nExpression=page-faults\nCheck=0
[Probe values]\n{probe}\nCountBy=ret
[Probe buckets]\n{probe}\nHistogram=ret""", prefix=machine.WITH_TRACEFS if machine.has_syscall_tracepoints() else ())
    wait_for(lambda: fetch(daemon, "/v1/top")["rows"], "samples")
    daemon.wait_for_intervals()
    assert fetch(daemon, "/v1/status")["config_errors"] and fetch(daemon, "/v1/topology")["cpus"]
    assert fetch(daemon, "/v1/timeline")["slices"]
    fetch(daemon, "/v1/memory", {"sampler": "faults"}, None)
    fetch(daemon, "/v1/stream", headers={"Accept": "text/event-stream"})
    for path, operation in OPERATIONS.items():
        for parameter in operation.get("parameters", ()) if path != "/v1/pgo" else ():
            window = {"since": "1min"} if path in ON_SAMPLES or path == "/v1/stream" else {}
            # Each wait lasts until the rings are next read, so one path stands for all.
            if parameter["name"] == "seconds" and path != "/debug/pprof/profile":
                continue
            for value in values_of(parameter):
                fetch(daemon, path, {**({} if parameter["name"] == "seconds" else window), parameter["name"]: value})


def replay_reports(start_daemon, path):
    daemon = start_daemon("", arguments=("--replay", path))
    assert fetch(daemon, "/v1/status")["replay"]
    for parameter in OPERATIONS["/v1/memory"]["parameters"]:
        for value in values_of(parameter) if parameter["name"] == "by" else ():
            fetch(daemon, "/v1/memory", {"by": value}, None)
    fetch(daemon, "/v1/topology")
    return daemon, {path: fetch(daemon, path) for path in ON_SAMPLES if path != "/v1/pgo"}


@pytest.mark.tools("readelf")
def test_branch_reports(start_daemon, programs, tmp_path):
    program = programs / "split"
    offset = int(re.search(r"\.text +PROGBITS +\w+ (\w+)", run("readelf", "-SW", program))[1], 16)
    identity = re.search(r"Build ID: (\w+)", run("readelf", "-n", program))[1]
    recording = Recording([Event(sample_type=BASIC | BRANCH_STACK, branch_type=ANY_BRANCH | TYPE_SAVE)],
                          build_ids={str(program): identity})
    recording.comm(7, "split")
    recording.mmap(7, CODE, 0x10000, str(program), inode=3)
    at = CODE + offset
    recording.branches(7, at, [branch(at + 40, at, 9, CONDITIONAL, 1), branch(at + 20, at + 30, 5, INDIRECT_CALL)] * 2)
    daemon, replies = replay_reports(start_daemon, recording.write(tmp_path / "perf.data"))
    assert all(replies["/v1/branches"][name] for name in ("hottest", "most_mispredicted", "indirect_calls"))
    assert replies["/v1/blocks"]["rows"]
    for form in values_of(expanded(API["components"]["parameters"]["pgoFormat"])):
        assert fetch(daemon, "/v1/pgo", {"format": form, "path": "split", "build_id": identity})


def test_memory_reports(start_daemon, tmp_path):
    recording = Recording(memory_events())
    recording.comm(7, "app")
    recording.mmap(7, CODE, 0x1000, "/nowhere/app", inode=3)
    recording.mmap(7, HEAP, 0x1000, "[heap]", HEAP, executable=False)
    for thread in (7, 8) * 4:
        recording.access(7, CODE, HEAP + 8 * (thread - 7), HITM, 200, tid=thread)
        recording.access(7, CODE, HEAP + 8 * (thread - 7), L1_STORE, tid=thread, event=1)
    _, replies = replay_reports(start_daemon, recording.write(tmp_path / "perf.data"))
    assert all(replies["/v1/memory"][name] for name in ("levels", "nodes", "rows"))
    assert replies["/v1/cachelines"]["lines"][0]["offsets"][0]["writers"]


@pytest.mark.parametrize("name", ["amd-zen4-lbr-spec", "intel-skylake-sp-pebs-latency-struct",
                                  "intel-raptorlake-hybrid", "arm64-etm-branches-hwindex"])
def test_reports_on_a_public_recording(start_daemon, name):
    replay_reports(start_daemon, shared_recording(f"{name}.data"))


def declarations(text):
    """{name: [{field: type} for each list of fields]}, and the interface's name."""
    text = re.sub(r"#.*", "", text)
    fields = r"\(([^()]*)\)"
    pattern = rf"\b(?:method|error) (\w+){fields}(?: -> {fields})?"
    found = {name: [dict(re.findall(r"(\w+): ([^,\s]+)", part)) for part in parts]
             for name, *parts in re.findall(pattern, text)}
    return found, re.sub(pattern, "", text).split()


def varlink_schema(kind):
    if isinstance(kind, dict):
        return {"type": "object", "properties": {name: varlink_schema(each) for name, each in kind.items()},
                "required": [name for name, each in kind.items() if each[0] != "?"], "additionalProperties": False}
    if kind.startswith("?"):
        return {"anyOf": [{"type": "null"}, varlink_schema(kind[1:])]}
    if kind.startswith("[]"):
        return {"type": "array", "items": varlink_schema(kind[2:])}
    if kind.startswith("[string]"):
        return {"type": "object", "additionalProperties": varlink_schema(kind[8:])}
    return {"type": {"int": "integer", "float": "number", "bool": "boolean"}.get(kind, kind)}


def test_varlink_interface_is_the_daemons_and_fits_its_replies(start_daemon):
    daemon = start_daemon("[Group g]\nEvents=cs")
    declared, rest = declarations((CONFIG / f"{INTERFACE}.varlink").read_text())
    served = daemon.control.call(f"{SERVICE}.GetInterfaceDescription", interface=INTERFACE)["description"]
    assert (declared, rest) == declarations(served) and rest == ["interface", INTERFACE]
    called = set()

    def call(method, **parameters):
        called.add(method)
        validate(parameters, varlink_schema(declared[method][0]))
        reply = next(daemon.varlink().stream(method, **parameters)) if method == "Watch" else \
            daemon.control.call(method, **parameters)
        return validate(reply, varlink_schema(declared[method][1]))

    validate(call("Status"), SCHEMAS["Status"])
    validate(call("Watch", query=["by=cpu"])["interval"], SCHEMAS["Counts"])
    validate(call("ResetSummary")["summary"], SCHEMAS["Counts"])
    validate(call("Report", name="top")["report"], SCHEMAS["Top"])
    validate(call("Report", name="profile", query=["format=pprof"])["about"], SCHEMAS["ProfileAbout"])
    assert call("Report", name="metrics")["text"] and call("Link")["urls"]
    call("Add", type="metric", name="twice", settings=["Expression=2 * cs"], duration="1min", force=False)
    call("Remove", type="metric", name="twice")
    call("Set", type="daemon", settings=["Interval=50ms"], hold=True)
    for method in ("Reload", "Pause", "Resume"):
        call(method)
    assert called == set(re.findall(r"^method (\w+)", served, re.M))

    with pytest.raises(VarlinkError) as refusal:
        call("Report", name="unheard")
    validate(refusal.value.parameters, varlink_schema(declared[refusal.value.name.rpartition(".")[2]][0]))
