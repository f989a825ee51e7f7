"""The man pages format cleanly, and keep up with the programs."""

import re
import subprocess

import pytest

from support.packaging import ROOT

pytestmark = pytest.mark.tools("groff")

OPTION = r"(?<![\w-])--[a-z][a-z-]*|(?<![\w-])-[A-Za-z](?=,)"


def source(page):
    return ROOT / "docs/man" / page


def entries(page):
    """The tags of the page's lists, without markup: a mention in passing does not describe a thing."""
    tags = re.findall(r"^\.TP\n(?:\.[BIR]+ )?(.*)", source(page).read_text(), re.MULTILINE)
    return re.sub(r"\\f[BIR]", "", "\n".join(tags)).replace("\\-", "-")


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def options_in(text):
    return set(re.findall(OPTION, text))


@pytest.fixture
def verbs(build):
    listing = output(build / "perfstatctl", "--help").partition("Verbs:\n")[2].partition("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


@pytest.mark.parametrize("page", ["perfstatd.8", "perfstatd.conf.5", "perfstatctl.1"])
def test_formats_without_warnings(page):
    result = subprocess.run(["groff", "-man", "-Tutf8", "-ww", "-z", source(page)], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_has_the_daemons_options(build):
    assert options_in(entries("perfstatd.8")) == options_in(output(build / "perfstatd", "--help"))


def test_has_every_verb(verbs):
    assert "status" in verbs
    assert set(verbs) - {line.split()[0] for line in entries("perfstatctl.1").splitlines()} == set()


def test_has_the_options_of_every_verb(build, verbs):
    helps = "".join(output(build / "perfstatctl", *verb, "--help") for verb in [(), *zip(verbs)])
    listed = re.findall(r"^ +(?:-\w, )?--\S+", helps, re.MULTILINE)
    assert options_in(entries("perfstatctl.1")) == options_in("\n".join(listed))


def test_has_every_key():
    table = (ROOT / "daemon/settings/keys.c").read_text().partition("Key keys[] = {")[2].partition("\n};")[0]
    keys = set(re.findall(r'^ +\{"(\w+)"', table.replace("KEY_RESET", '"Reset"'), re.MULTILINE))
    assert set(re.findall(r"\b([A-Z]\w+)=", entries("perfstatd.conf.5"))) == keys


def test_example_configuration_is_valid(plan):
    example = source("perfstatd.conf.5").read_text().partition(".EX\n")[2].partition(".EE")[0]
    assert "faults" in plan(example.replace("\\-", "-").replace(".sp", ""))["groups"]
