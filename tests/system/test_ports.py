"""--host-port and --publish."""

import os
import signal
import socket
from pathlib import Path

import pytest

import traffic
from gates import check_both_directions, lend_traffic, spare_port
from support import wait_until


def gates(plan):
    return sorted((entry["host_port"], entry["port"])
                  for entry in plan["entries"] if entry["kind"] == "gate")


def test_ports_carry_much_and_many_both_ways_beside_stalled_connections(box, runtime):
    counts = check_both_directions(box)
    assert wait_until(lambda: counts) == [8 << 20]


@pytest.mark.parametrize("flags", [[], ["--offline"], ["--airlock"]], ids=str)
def test_only_the_named_port_of_the_host_is_reached_in_any_network_mode(box, flags):
    lend_traffic(box)
    with traffic.Server(address="::1") as named, traffic.Server() as other:
        result = box.sh(f"""python3 traffic.py upload {named.port} 1 && echo named
                            python3 traffic.py upload {other.port} 1 && echo other; true""",
                        *flags, "--host-port", named.port)
    assert result.stdout == "named\n"
    assert "ConnectionRefusedError" in result.stderr


def test_a_published_port_is_on_loopback_alone_and_hangs_up_until_a_server_listens(box):
    lend_traffic(box)
    with spare_port() as port:
        sandbox = box.start(*box.flags, "--offline", "--publish", port, "--exec", "sh", "-c",
                            f"echo up; read -r _; python3 traffic.py serve {port} ::1")
        sandbox.expect("up")
        with socket.create_connection(("127.0.0.1", port)) as early:
            assert early.recv(1) == b""
        sandbox.send("\n")
        sandbox.expect("serving")
        traffic.upload(port, 1)
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", port))


def test_a_port_that_the_host_uses_stops_the_run_and_names_the_way_round(box):
    with traffic.Server() as server:
        result = box.sh("touch ran", "--publish", server.port, status=125)
    assert f"--publish OTHER:{server.port}" in result.stderr
    assert not (box.project / "ran").exists()


@pytest.mark.parametrize("text", ["0", "65536", "http", "80:", ":80", "0.0.0.0:80:80", "80/udp"])
def test_what_is_no_port_is_refused(box, text):
    assert "is not a port" in box.sh("true", "--publish", text, status=125).stderr


@pytest.mark.parametrize("flags, clash", [
    ("--host-port 3000 --publish 3000", "3000 of the sandbox"),
    ("--host-port 3000:1 --publish 3000:2", "3000 of the host"),
    ("--host-port 1:3000 --host-port 2:3000", "3000 of the sandbox"),
    ("--publish 3000:1 --publish 3000:2", "3000 of the host"),
    ("--airlock --publish 31280", "31280 of the sandbox"),
])
def test_gates_that_clash_or_lead_into_each_other_are_refused(box, flags, clash):
    assert f"port {clash}" in box.sh("true", *flags.split(), status=125).stderr


def test_the_users_lists_add_to_the_flags_and_a_projects_need_approval(box):
    box.write(box.config / "config.ini", "[ports]\nhost = 5432\nhost = 80:8080\npublish = 3000\n")
    plan = box.plan("--host-port", "5432", "--publish", "3001:3000", "--exec", "true")
    assert gates(plan) == [(80, 8080), (3000, 3000), (3001, 3000), (5432, 5432)]

    box.write(".copilot_here/config.ini", "[ports]\nhost = 6379\n")
    assert "reach this machine's port 6379" in box.sh("true", status=125).stderr
    box.run("--trust")
    assert (6379, 6379) in gates(box.plan("--exec", "true"))


def descendants(pid):
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        yield int(child)
        yield from descendants(child)


def test_a_killed_relay_is_reported_and_the_next_connection_works(box):
    lend_traffic(box)
    with traffic.Server() as server:
        upload = f"python3 traffic.py upload {server.port} 1 && echo sent"
        sandbox = box.start(*box.flags, "--offline", "--host-port", server.port, "--exec", "sh",
                            "-c", f"{upload} first; read -r _; {upload} second")
        sandbox.expect("sent first")
        [relay] = [pid for pid in descendants(sandbox.pid)
                   if Path(f"/proc/{pid}/comm").read_text() == "ports-relay\n"]
        os.kill(relay, signal.SIGKILL)
        sandbox.send("\n")
        sandbox.expect("sent second")
        assert "the next connection starts a new one" in sandbox.wait().stderr
