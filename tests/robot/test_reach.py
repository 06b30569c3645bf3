"""Who can hear a process that runs beside a robot, under a sourced ROS."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import pytest

from roboretry.launching.console import console_graph
from roboretry.launching.domain import own_domain
from roboretry.launching.graphs import monitor_graph
from roboretry_core.config import Settings
from roboretry_core.ros import dds
from support.graph import probe

SOURCED = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_STATIC_PEERS": "127.0.0.2"}
HUMBLE = {"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "0"}
FILE = "FASTRTPS_DEFAULT_PROFILES_FILE"


def shell(**variables):
    kept = {key: it for key, it in os.environ.items() if "PROFILES_FILE" not in key}
    return mock.patch.dict(os.environ, kept | variables, clear=True)


@pytest.mark.parametrize(
    "define",
    [
        lambda settings: monitor_graph(settings, "aloha2", "", None, marked=False),
        lambda settings: console_graph(settings, None, terminal=False, any_port=True),
    ],
)
def test_the_monitor_and_the_console_keep_to_this_host_unless_told_otherwise(define):
    for assignments, reach in (
        ([], ["LOCALHOST", ""]),
        (["safety.this_host_only=false"], list(SOURCED.values())),
    ):
        with shell(**SOURCED), define(Settings.load(None, assignments)) as graph:
            assert [{**os.environ, **graph.environment}[it] for it in SOURCED] == reach


def test_a_node_that_is_started_by_hand_keeps_to_this_host():
    code = (
        "import os, unittest.mock as mock; from roboretry_core.ros import endpoint\n"
        "with mock.patch.object(endpoint, 'Endpoint'), endpoint.process('monitor'):\n"
        "    print(os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'])"
    )
    said = subprocess.check_output([sys.executable, "-c", code], env=os.environ | SOURCED)
    assert said == b"LOCALHOST\n"


@pytest.mark.parametrize(
    "chosen",
    [{"ROS_LOCALHOST_ONLY": "1"}, {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}, {FILE: "/my.xml"}],
)
def test_humble_falls_back_on_its_own_switch_where_our_profile_would_not_count(chosen):
    with shell(**HUMBLE | chosen):
        reach = dds.reach(Settings.load())
    assert (reach["ROS_LOCALHOST_ONLY"], FILE in reach) == ("1", False)


@pytest.mark.parametrize("bridge", [False, True])
def test_on_humble_a_profile_finds_this_hosts_programs_and_ignores_other_hosts(tmp_path, bridge):
    """The wheels' Fast DDS 3 stands in for Humble's 2.6, which spells one setting otherwise."""
    with shell(**HUMBLE):
        os.environ.update(dds.reach(Settings.load()))
        os.environ.update(dds.udp_only() if bridge else dds.usual())
        assert os.environ["ROS_LOCALHOST_ONLY"] == "0"
        text = Path(os.environ[FILE]).read_text()
    tree = ElementTree.fromstring(text)
    assert tree.findtext(".//{*}ignoreParticipantFlags") == "FILTER_DIFFERENT_HOST"
    assert {it.text for it in tree.iterfind(".//{*}address")} == {"127.0.0.1"}
    (file := tmp_path / "3.xml").write_text(text.replace("heartbeatPeriod", "heartbeat_period"))
    code = (
        "import os; from roboretry_core.ros.endpoint import Endpoint\n"
        "it = Endpoint('humble')\n"
        "while True: it.spin()"
    )
    with own_domain(None) as domain, probe(domain) as driver:
        variables = {"ROS_DOMAIN_ID": str(domain), "FASTDDS_DEFAULT_PROFILES_FILE": str(file)}
        child = subprocess.Popen(
            [sys.executable, "-c", code], env=os.environ | variables, stderr=subprocess.PIPE
        )
        try:
            driver.until(lambda: "humble" in driver.node.get_node_names() or child.poll())
        finally:
            child.kill()
        assert child.communicate()[1] == b""
