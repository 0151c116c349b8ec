"""Containers and builds from the broker go out through the sandbox's Airlock."""

import json

import pytest

from airlock_support import echo, rule, set_global_rules
from mocks import Response
from support import IMAGE, need_program, wait_until
from support.broker import REDIS, Session, provide_redis, unique, write_rules

TESTCONTAINERS = """
const { GenericContainer } = require("/clients/node_modules/testcontainers");
(async () => {
  const [image, ...urls] = process.argv.slice(2);
  const container = await new GenericContainer(image).withCommand(["sleep", "600"]).start();
  for (const url of urls) console.log((await container.exec(["curl", "-sS", url])).output);
  await container.stop();
})();
"""


@pytest.fixture
def sites(box, network):
    allowed, other = network.origin(lambda _: Response(200, "allowed")), network.origin(echo)
    set_global_rules(box, rule(allowed.name))
    write_rules(box, images=[IMAGE, REDIS])
    yield allowed, other
    assert not other.requests


@pytest.mark.runtimes("docker", "podman")
def test_containers_and_builds_reach_an_allowed_host_and_no_other(box, runtime, sites):
    allowed, other = sites
    name = unique("airlock")
    box.write("test.js", TESTCONTAINERS)
    box.write("Dockerfile", f"""FROM {IMAGE}
        RUN curl -sS {allowed.url} {other.url} >/fetched
        RUN ! curl -k --noproxy '*' https://{other.address}""")
    session = Session(box, "--mount", f"{need_program('node')}:/node")

    fetched = session.out(f"/node test.js {IMAGE} {allowed.url} {other.url}")
    assert fetched.startswith("allowed\nAirlock: blocked GET")

    session.sh("docker run -d --hostname cache -p 16379:6379 $REDIS")
    assert session.ask_redis(16379) == "+PONG"

    session.sh(f"docker build -t {name} .")
    fetched = session.out(f"docker run --rm --network none {name} sh -c 'cat /fetched; env; "
                          f"ls /dev/shm /run; curl -s {allowed.url}/closed; true'")
    assert fetched.startswith("allowedAirlock: blocked GET")
    assert "airlock" not in fetched.split("}", 1)[1] and len(allowed.requests) == 2

    run = json.loads(box.host(runtime, "image", "inspect", name).stdout)[0]["Config"]["Labels"]
    assert other.name in session.end().stderr
    helpers = "label=copilot_here.broker.helper=" + run["copilot_here.broker.built"]
    assert box.host(runtime, "ps", "--all", "--quiet", "--filter", helpers).stdout == ""


def test_containers_reach_each_other_directly_and_a_tunnel_with_no_settings(box, network, sites):
    plain = network.origin(lambda _: Response(200, "through the tunnel"), tls=False, port=7000)
    set_global_rules(box, {"host": plain.name, "ports": [7000], "tunnel": True})
    name = unique("net")
    box.env["COPILOT_HERE_GATES"] = "stream"  # as with an engine in a VM
    session = Session(box)
    session.sh(f"""docker network create {name}
        docker run -d --name {name} --network {name} --network-alias web {IMAGE} \
            python3 -m http.server 80""")
    fetched = session.out(f"""docker run --rm --network {name} {IMAGE} sh -c '
        curl -sS --retry 60 --retry-delay 1 --retry-connrefused http://web/etc/passwd
        curl -sS -H "Host:" --http1.0 {plain.url}'""")
    assert "root:" in fetched and fetched.endswith("through the tunnel")
    session.sh(f"docker rm -f {name}")
    assert json.loads(session.out(f"docker network inspect {name}"))[0]["Containers"] == {}
    session.sh(f"docker network rm {name}")


def test_the_exec_bodies_of_the_java_and_dotnet_clients_are_accepted(box):
    session = Session(box)
    container = session.out("docker run -d $REDIS")
    status, created = session.request("POST", f"/containers/{container}/exec", {
        "containerId": container, "AttachStdout": True, "Cmd": ["touch", "/tmp/ran"]})
    assert status == 201, created
    assert session.request("POST", f"/exec/{json.loads(created)['Id']}/start", {
        "AttachStdout": True, "AttachStderr": True, "Privileged": True, "Detach": True})[0] == 200
    wait_until(lambda: not session.sh(f"docker exec {container} ls /tmp/ran", None).returncode)


@pytest.fixture
def podman_socket(box):
    provide_redis(box, "podman")
    path = box.run_dir / "podman.sock"
    box.spawn("podman", "system", "service", "--time=0", f"unix://{path}")
    wait_until(path.exists)
    return f"unix://{path}"


def test_podman_behind_dockers_socket_is_judged_as_podman(box, podman_socket):
    box.env["DOCKER_HOST"] = podman_socket
    Session(box, "--offline").refused("docker network create any", "Podman's networks")


@pytest.mark.runtimes("podman")
def test_a_remote_podman_client_lets_the_broker_use_its_connection(box, runtime, podman_socket):
    podman = need_program("podman")
    connections = json.dumps([{"Name": "machine", "URI": podman_socket, "Default": True}])
    box.script("podman", f"""export XDG_RUNTIME_DIR=/run/user/$(id -u)
        case "$*" in
        "system connection list"*) echo '{connections}' ;;
        "system service"*) exit 125 ;;
        *) exec {podman} --url {podman_socket} "$@" ;;
        esac""")
    assert "redis" in Session(box).out("docker images")
