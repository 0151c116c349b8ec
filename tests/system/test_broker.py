"""Real clients, through the Docker broker, against real engines."""

import json
import signal
import socket

import pytest

from support import need_program, wait_until
from support.broker import CLIENTS, REDIS, Session, unique, write_rules
from vm import IN_VM

NETWORKS = pytest.mark.parametrize("flags", [[], ["--airlock"]], ids=["open", "airlock"])

TESTCONTAINERS = f"""
const {{ GenericContainer }} = require("{CLIENTS}/node_modules/testcontainers");
(async () => {{
  const redis = await new GenericContainer(process.env.REDIS).withExposedPorts(6379)
    .withCopyContentToContainer([{{ content: "copied", target: "/note" }}]).start();
  const link = require("net").connect(redis.getMappedPort(6379), redis.getHost());
  link.write("SET fruit pear\\r\\n");
  console.log(String(await new Promise((done) => link.once("data", done))).trim());
  link.end();
  console.log((await redis.exec(["sh", "-c", "redis-cli GET fruit; cat /note"])).output);
  await redis.stop();
}})();
"""

COMPOSE = """
services:
  cache:
    image: {image}
    ports: ["16379:6379"]
    volumes: ["store:/data"]
  app:
    build: app
    depends_on: [cache]
    volumes: ["{bind}:ro"]
    command: sh -c 'until redis-cli -h cache ping; do sleep 0.1; done; cat /built /src/app/note'
volumes:
  store:
"""


def exists(box, engine, kind, name):
    return box.host(engine, kind, "inspect", name, status=None).returncode == 0


@pytest.mark.parametrize("runtime_name, flags", [("docker", []), ("bwrap", ["--airlock"]),
                                                 ("podman", [])])
def test_the_docker_cli_runs_execs_copies_follows_and_builds(box, runtime_name, flags):
    box.runtime = runtime_name
    name = unique("cli")
    box.write("app/note", "from the context\n")
    box.write("app/Dockerfile", f"ARG BASE={REDIS}\r\nFROM $BASE AS first\r\nCOPY . /context\r\n"
                                "RUN ls -A /context \\\r\n  > /listing\r\n"
                                "FROM first\r\nCOPY --from=first /context/note /note\r\n")
    session = Session(box, *flags)

    piped = session.sh("echo in | docker run -i $REDIS sh -c 'cat; echo err >&2; exit 7'", 7)
    assert (piped.stdout, piped.stderr) == ("in\n", "err\n")

    session.sh(f"docker run -d --name {name} -P $REDIS")
    assert session.ask_redis(session.out(f"docker port {name} 6379").split(":")[1]) == "+PONG"
    assert "/dev/pts/" in session.out(
        f"""python3 -c 'import pty; pty.spawn("docker exec -it {name} tty".split())'""")
    session.sh(f"""head -c 3000000 /dev/urandom >/tmp/there; docker cp /tmp/there {name}:/file
        docker cp {name}:/file /tmp/back; cmp /tmp/there /tmp/back""")
    assert "DB saved" in session.out(f"""docker logs -f {name} >/tmp/log &
        until grep -q 'Ready to accept' /tmp/log; do sleep 0.1; done
        docker exec {name} redis-cli save; until grep -q 'DB saved' /tmp/log; do sleep 0.1; done
        docker stop {name}; wait; cat /tmp/log""")

    session.sh(f"docker build -t {name} app")
    assert session.out(f"docker run --rm {name} cat /note /listing").split("\n") == [
        "from the context", "Dockerfile", "note"]

    session.end()
    assert not exists(box, session.engine, "container", name)
    assert not exists(box, session.engine, "image", name)
    assert exists(box, session.engine, "image", REDIS)


@NETWORKS
def test_compose_builds_and_its_services_reach_each_other(box, flags):
    project = unique("compose")
    bind = ".:/src" if IN_VM else "./app:/src/app"  # there, only a whole mount can be bound
    box.write("compose.yaml", COMPOSE.format(image=REDIS, bind=bind))
    box.write("app/Dockerfile", f"FROM {REDIS}\nRUN echo built > /built\n")
    box.write("app/note", "bound\n")
    session = Session(box, *flags)
    compose = f"docker-compose -p {project}"

    session.sh(f"{compose} up -d --build cache")
    assert session.ask_redis(16379) == "+PONG"
    assert "PONG\nbuilt\nbound" in session.out(f"{compose} up --no-log-prefix app")
    assert exists(box, "docker", "volume", f"{project}_store")
    session.sh(f"{compose} down -v")
    assert not exists(box, "docker", "volume", f"{project}_store")
    assert not exists(box, "docker", "network", f"{project}_default")


@NETWORKS
def test_testcontainers_queries_a_real_redis_on_its_mapped_port(box, flags):
    box.write("test.js", TESTCONTAINERS)
    session = Session(box, "--mount", f"{need_program('node')}:/node", *flags)
    assert session.out("/node test.js").split() == ["+OK", "pear", "copied"]


@pytest.mark.runtimes("docker", "podman")
def test_offline_a_port_is_published_in_the_sandbox_alone_and_follows_its_container(box, runtime):
    first, second = unique("first"), unique("second")
    if runtime == "docker":  # as with an engine in a VM
        box.env["COPILOT_HERE_GATES"] = "stream"
    session = Session(box, "--offline")
    with socket.create_server(("127.0.0.1", 0)) as taken_on_the_host:
        port = taken_on_the_host.getsockname()[1]
        session.sh(f"docker run -d --name {first} -p {port}:6379 $REDIS")
        assert session.ask_redis(port) == "+PONG"
    assert box.host(runtime, "port", first).stdout == ""
    assert f"127.0.0.1:{port}->6379/tcp" in session.out("docker ps")

    session.refused(f"docker run -d --name {second} -p {port}:6379 $REDIS", f"port {port}")
    session.sh(f"docker rm -f {first}; docker start {second}")
    assert session.ask_redis(port) == "+PONG"
    session.sh(f"docker restart {second}")
    assert session.ask_redis(port) == "+PONG"


@pytest.mark.runtimes("docker", "podman")
def test_the_next_run_removes_what_a_crashed_run_created(box, runtime):
    name = unique("crash")
    session = Session(box, *(["--offline"] if runtime == "docker" else []))
    session.sh(f"""docker network create {name}
        docker run -d --name {name} --network {name} -v {name}:/store $REDIS""")
    mounts = json.loads(box.host(runtime, "container", "inspect", name).stdout)[0]["Mounts"]
    things = [("container", name), ("network", name), *(("volume", m["Name"]) for m in mounts)]
    assert len(things) == 4
    if runtime == "docker":  # what seals its network
        labels = json.loads(box.host(runtime, "network", "inspect", name).stdout)[0]["Labels"]
        things += [("network", labels["copilot_here.broker.base"]),
                   ("image", labels["copilot_here.broker.keeper"])]

    # The monitor is stopped first, so that neither can clear up for the other.
    monitor = box.host("pgrep", "-P", session.process.pid).stdout.strip()
    broker = box.host("pgrep", "-P", monitor, "-x", "docker-broker").stdout.strip()
    session.process.signal(signal.SIGSTOP)
    box.host("sh", "-c", f"kill -STOP {monitor}; kill -KILL {broker} {monitor}")
    session.process.signal(signal.SIGKILL)
    session.process.wait(status=None)
    assert all(exists(box, runtime, *thing) for thing in things)

    box.sh("true")
    wait_until(lambda: not any(exists(box, runtime, *thing) for thing in things))


def test_the_commands_save_rules_that_apply_without_a_question(box):
    def gates():
        return [entry["path"] for entry in box.plan()["entries"] if entry["kind"] == "gate"]

    def saved(folder):
        return json.loads(box.read(folder / "docker-broker.json"))

    box.env["GH_TOKEN"] = "gho_" + "0" * 36
    local = box.project / ".copilot_here"
    assert gates() == []
    box.run("--add-global-docker-broker-image", "redis:*")
    assert gates() == ["/var/run/docker.sock"]
    box.run("--add-docker-broker-image", "postgres:16")
    box.run("--remove-docker-broker-image", "redis:*")
    box.run("--allow-privileged-docker-broker")
    assert saved(local)["body_inspection"] == {"allowed_images": ["postgres:16"],
                                               "reject_privileged": False}
    assert gates() == ["/var/run/docker.sock"]
    shown = box.run("--show-docker-broker-rules").stdout
    assert "postgres:16" in shown and "redis" not in shown and "(local)" in shown

    box.run("--deny-privileged-docker-broker")
    box.run("--disable-docker-broker")
    assert saved(local)["body_inspection"]["reject_privileged"] is True
    assert gates() == []
    assert "only with --dind" in box.run("--show-docker-broker-status").stdout
    box.run("--enable-docker-broker")
    assert gates() == ["/var/run/docker.sock"]

    box.run("--disable-global-docker-broker")
    box.run("--allow-privileged-global-docker-broker")
    box.run("--edit-global-docker-broker-rules",
            env={"EDITOR": box.script("editor", 'sed -i s/redis/valkey/ "$1"')})
    assert saved(box.config)["enabled"] is False
    assert saved(box.config)["body_inspection"] == {"allowed_images": ["valkey:*"],
                                                    "reject_privileged": False}
    assert "no image name" in box.run("--add-docker-broker-image", "a b", status=125).stderr


def test_a_projects_own_rules_need_approval_and_a_wrong_key_is_named(box):
    box.write(".copilot_here/docker-broker.json",
              {"enabled": True, "body_inspection": {"reject_privileged": False}})
    refusal = box.sh("true", status=125).stderr
    assert "--trust" in refusal and "be privileged" in refusal

    strict = {"enable_logging": True, "inherit_default_rules": False}
    write_rules(box, **strict)
    box.write(".copilot_here/docker-broker.json", "{}")
    refusal = box.sh("true", status=125).stderr
    assert "default endpoints" in refusal and "broker's log" in refusal
    box.write(".copilot_here/docker-broker.json", strict)
    box.sh("true")

    local = box.write(".copilot_here/docker-broker.json", "{")
    assert str(local) in box.sh("true", status=125).stderr
    local.unlink()
    write_rules(box, inspection={"alowed_images": []})
    assert 'did you mean "allowed_images"' in box.sh("true", status=125).stderr
