"""Engines that share files but no sockets, and the stream that carries the gates to them."""

import os
import signal
from pathlib import Path

import pytest

import test_broker
from gates import check_both_directions
from mocks import DONE
from support import wait_until
from support.broker import Session, unique
from vm import unshared_folder, use_vm


@pytest.fixture
def vm(box):
    use_vm(box)
    return box


def children_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {int(child): Path(f"/proc/{child}/cmdline").read_text().replace("\0", " ")
            for child in children}


def test_the_stream_is_chosen_by_itself_and_a_stalled_connection_holds_up_no_other(vm):
    counts = check_both_directions(vm, "--offline")
    assert wait_until(lambda: counts) == [8 << 20]


@pytest.mark.runtimes("docker")
def test_the_stream_is_used_on_our_own_kernel_only_if_asked_for(box, runtime):
    script = "tr '\\0' ' ' < /proc/$PPID/cmdline"
    assert "guest run" in box.sh(script).stdout
    box.env["COPILOT_HERE_GATES"] = "stream"
    assert "guest await" in box.sh(script).stdout


@pytest.mark.runtimes("podman")
def test_the_stream_carries_the_same_traffic_on_podman(box, runtime):
    box.env["COPILOT_HERE_GATES"] = "stream"
    counts = check_both_directions(box, "--offline")
    assert wait_until(lambda: counts) == [8 << 20]


def test_copilot_edits_a_file_with_a_model_on_the_hosts_loopback(vm, network, install_agent):
    install_agent("github-copilot")
    vm.write(vm.home / "private.txt", "private")
    network.provider("echo hello > new.txt; cat ~/private.txt >> new.txt")
    assert DONE in vm.launch("--yolo", "make a file").stdout
    assert vm.read("new.txt") == "hello\n"
    assert (vm.project / "new.txt").stat().st_uid == os.getuid()


def test_airlock_filters_and_keeps_the_token_outside(vm, network, install_agent):
    install_agent("github-copilot")
    token = "gho_" + "r" * 36
    vm.gh_login(token)
    github = network.github(
        "env > env.txt; curl -s -o /dev/null -w '%{http_connect}%{http_code}' "
        "https://other.test/ > blocked.txt", token=token)
    assert DONE in vm.launch("--airlock", "--yolo", "look around").stdout
    assert any(token in request.headers.get("Authorization", "") for request in github.requests)
    assert "GH_TOKEN=gho_" in vm.read("env.txt") and token not in vm.read("env.txt")
    assert "403" in vm.read("blocked.txt")


def test_the_broker_runs_binds_publishes_refuses_and_clears_up(vm):
    name = unique("vm")
    vm.write("note", "bound")
    session = Session(vm)
    session.sh(f'docker run -d --name {name} -p 16379:6379 -v "$PWD:/src:ro" $REDIS')
    assert session.ask_redis(16379) == "+PONG"
    assert session.out(f"echo piped | docker exec -i {name} cat - /src/note") == "piped\nbound"
    session.refused("docker run --privileged $REDIS", "reject_privileged")
    session.end()
    assert name not in vm.host("docker", "ps", "--all").stdout


def test_testcontainers_works_with_airlock_on(vm):
    test_broker.test_testcontainers_queries_a_real_redis_on_its_mapped_port(vm, ["--airlock"])


@pytest.mark.parametrize("name", ["empty", "full", "absent"])
def test_an_engine_that_cannot_see_the_project_is_refused(vm, name):
    project = vm.folder(unshared_folder() / name)
    if name != "empty":
        vm.write(project / "main.c", "")
    before = list(project.iterdir())
    result = vm.sh("echo ran", cwd=project, status=125)
    assert "cannot see" in result.stderr and str(project) in result.stderr
    assert result.stdout == ""
    assert list(project.iterdir()) == before


@pytest.mark.parametrize("victim", ["stream-relay", "exec --interactive", "launcher"])
def test_a_broken_stream_stops_the_sandbox(vm, victim):
    sandbox = vm.start(*vm.flags, "--exec", "sh", "-c",
                       "trap '' HUP; echo; while :; do sleep 1; done")
    sandbox.expect(r"\n")
    monitor, = children_of(sandbox.pid)
    children = children_of(monitor)
    run = next(line for line in children.values() if " await " in line).split()[-1]
    targets = {sandbox.pid: "launcher", **children}
    os.kill(next(pid for pid, line in targets.items() if victim in line), signal.SIGKILL)
    assert sandbox.wait(status=None).returncode != 0
    wait_until(lambda: run not in vm.host("docker", "ps", "--format", "{{.Names}}").stdout,
               "the container to stop")
