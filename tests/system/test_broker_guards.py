"""What the Docker broker refuses, against real engines, each beside the case that it allows."""

import json
import select
import socket

import pytest

from support import IMAGE
from support.broker import REDIS, Session, import_tiny_image, provide_redis, unique, write_rules
from test_images import Registry
from vm import IN_VM, NEEDS_HOST_NETWORK

ENGINES = pytest.mark.runtimes("docker", "podman")

# What is put in HostConfig, and what the refusal must name.
DANGERS = [
    ({"Privileged": True}, "reject_privileged"),
    ({"Devices": [{"PathOnHost": "/dev/null", "PathInContainer": "/x"}]}, "Devices"),
    ({"DeviceCgroupRules": ["c 1:3 rwm"]}, "DeviceCgroupRules"),
    ({"SecurityOpt": ["seccomp=unconfined"]}, "SecurityOpt"),
    ({"MaskedPaths": ["/none"]}, "MaskedPaths"),
    ({"Sysctls": {"kernel.domainname": "x"}}, "sysctl"),
    ({"CapAdd": ["cap_sys_admin"]}, "reject_dangerous_capabilities"),
    ({"CapAdd": ["ALL"]}, "reject_dangerous_capabilities"),
    *(({key: "host"}, "reject_host_namespaces")
      for key in ("NetworkMode", "PidMode", "IpcMode", "UTSMode", "UsernsMode", "CgroupnsMode")),
    ({"LogConfig": {"Type": "syslog"}}, "LogConfig.Type"),
    ({"VolumesFrom": ["other"]}, "VolumesFrom"),
    ({"Mounts": [{"Type": "apisocket", "Target": "/x"}]}, "apisocket"),
    ({"Mounts": [{"Type": "volume", "Target": "/x", "VolumeOptions": {
        "DriverConfig": {"Options": {"o": "bind"}}}}]}, "DriverConfig.Options"),
    ({"Tmpfs": {"/x": "bind"}}, "tmpfs option"),
    ({"FromTheFuture": 1}, "FromTheFuture"),
]

# One container broadcasts until the other has answered.
SHOUT = """
import select, socket, sys
link = socket.socket(type=socket.SOCK_DGRAM)
link.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
link.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
if sys.argv[1] == "echo":
    link.bind(("", {port}))
    link.sendto(*link.recvfrom(9))
else:
    while not select.select([link], [], [], 0.1)[0]:
        for to in "255.255.255.255", "224.0.0.1":
            link.sendto(b"hello", (to, {port}))
"""


def refusal(answer):
    assert answer[0] == 403, answer
    return json.loads(answer[1])["message"]


def create(session, body, **options):
    return session.request("POST", "/v1.41/containers/create", body, **options)


def addresses_called(server):
    addresses = set()
    while select.select([server], [], [], 0)[0]:
        with server.accept()[0] as call:
            addresses.add(call.getsockname()[0])
    return addresses


@pytest.fixture
def users(box, runtime):
    """The name of a container, a volume, a network and an image that the user already has."""
    name = unique("users")
    provide_redis(box, runtime)
    import_tiny_image(box, runtime, f"localhost/{name}")
    for kind in ("volume", "network"):
        box.host(runtime, kind, "create", name)
    box.host(runtime, "create", "--name", name, REDIS)
    yield name
    # These fail if the sandbox has removed one.
    box.host(runtime, "rm", "-v", name)
    for kind in ("volume", "network"):
        box.host(runtime, kind, "rm", name)
    box.host(runtime, "rmi", f"localhost/{name}")


def test_a_dangerous_request_is_refused_by_name_however_it_is_sent(box):
    write_rules(box, enable_logging=True)
    session = Session(box)
    outside = str(box.tmp)
    binds = {"Binds": [f"{outside}:/x"]}, {
        "Mounts": [{"Type": "bind", "Source": outside, "Target": "/x"}]}
    for fields, cause in DANGERS + [(bind, "reject_forbidden_binds") for bind in binds]:
        assert cause in refusal(create(session, {"Image": REDIS, "HostConfig": fields}))

    privileged = {"Image": REDIS, "HostConfig": {"Privileged": True}}
    padding = {"Env": ["A=" + "a" * 900_000]}
    assert "Privileged" in refusal(create(session, {**padding, **privileged}, chunked=True))
    assert create(session, {**padding, "Cmd": ["a" * 200_000]}, chunked=True)[0] == 413
    for rest in ('"Ho\u017ftConfig": {"Privileged": true}', '"Privileged": true',
                 '"HostConfig": {}, "hostconfig": {"privileged": true}',
                 '"HostConfig": {"Privileged": false, "Privileged": true}',
                 '"HostConfig": {"PidMode": "\\u0000host"}', '"Tty": false} {"Tty": true'):
        refusal(create(session, f'{{"Image": "{REDIS}", {rest}}}'))

    status, created = create(session, {**padding, "Image": REDIS, "HostConfig": {
        "MaskedPaths": [], "CapAdd": ["CHOWN"], "Memory": 2 ** 50}}, chunked=True)
    assert status == 201, created
    container = json.loads(created)["Id"]
    seen = json.loads(box.host("docker", "inspect", container).stdout)[0]["HostConfig"]
    assert "/proc/kcore" in seen["MaskedPaths"]

    for method, path, body, cause in [
        ("POST", f"/containers/{container}/exec", {"Privileged": True}, "Privileged"),
        ("POST", f"/containers/{container}/update", {"CgroupParent": "x"}, "CgroupParent"),
        ("POST", f"/v1.23/containers/{container}/start", {"Privileged": True}, "API version"),
        ("POST", "/volumes/create", {"DriverOpts": {"o": "bind"}}, "DriverOpts"),
        ("POST", "/networks/create", {"Name": "x", "Driver": "macvlan"}, "Driver"),
        ("GET", "/secrets", "", "allowed_endpoints"),
        ("GET", "/events?until=1", "", "allowed_endpoints"),
        ("GET", "/containers/%2e%2e/secrets", "", "dots"),
        ("POST", "/images/load", "", "allowed_endpoints"),
        ("POST", "/images/create?fromSrc=-", "", "imported"),
        ("POST", "/build?version=2", "", "DOCKER_BUILDKIT"),
        ("POST", "/v1.41/libpod/containers/create", {}, "cannot be inspected"),
    ]:
        assert cause in refusal(session.request(method, path, body))

    session.end()
    log = list(map(json.loads, box.read(".copilot_here/logs/docker-broker.jsonl").splitlines()))
    assert set(log[0]) == {"ts", "action", "method", "target", "reason", "mode"}
    assert log[0]["action"] == "BLOCK" and "Privileged" in log[0]["reason"]
    assert [line["target"] for line in log if line["action"] == "ALLOW"] == [
        "/v1.41/containers/create"]


@pytest.mark.parametrize("rules", [
    {"mode": "monitor"},
    {"inspection": {"reject_privileged": False},
     "allowed_endpoints": [{"method": "GET", "path": "/events"}]},
], ids=["monitor", "settings"])
def test_the_setting_that_a_refusal_names_lifts_it_but_not_in_a_sealed_sandbox(box, rules):
    write_rules(box, **rules)
    privileged = {"Image": REDIS, "HostConfig": {"Privileged": True}}
    session = Session(box)
    assert create(session, privileged)[0] == 201
    assert session.request("GET", "/events?until=1")[0] == 200
    assert "--offline" in refusal(create(Session(box, "--offline"), privileged))


@ENGINES
def test_the_users_own_things_are_neither_listed_nor_used_nor_pruned(box, runtime, users):
    own = unique("own")
    box.write("compose.yaml", f"services: {{a: {{image: '{REDIS}', volumes: ['store:/v']}}}}\n"
                              f"volumes: {{store: {{name: {users}}}}}\n")
    box.write("Dockerfile", f"FROM {REDIS}\n")
    write_rules(box, allowed_endpoints=[{"method": "GET", "path": "/events"}])
    session = Session(box)
    session.sh(f"""docker network create {own}; docker volume create {own}
        docker create --name {own} --network {own} -v {own}:/v $REDIS; docker build -t {own} .""")
    events = (f"events --since 5m >/tmp/events 2>&1 & until grep -q {own} /tmp/events; "
              "do sleep 0.1; done; cat /tmp/events")
    for listing in ("ps -a", "volume ls", "network ls", "images", events):
        listed = session.out(f"docker {listing}")
        assert own in listed and users not in listed

    for command in (f"logs {users}", f"rm {users}", f"start {users}", f"volume create {users}",
                    f"volume rm {users}", f"network rm {users}", f"network connect {users} {own}",
                    *(f"create {flag} $REDIS" for flag in (
                        f"-v {users}:/v", f"--network {users}", f"--link {users}:x",
                        f"--network container:{users}", f"--pid container:{users}"))):
        session.refused(f"docker {command}", "not created by this sandbox")
    session.refused(f"docker-compose -p {own} up -d", "not created by this sandbox")
    session.sh(f"docker-compose -p {own} down -v", status=None)
    for command in ("rmi $REDIS", "tag $REDIS other", f"tag {own} localhost/{users}",
                    "build -t $REDIS ."):
        session.refused(f"docker {command}", "this sandbox")

    session.sh(f"docker volume create {own}-2; docker volume rm {own}-2")
    shorter = f"docker volume create {users[:-1]}; docker volume rm {users[:-1]}"
    if runtime == "podman":
        session.refused(shorter, "whose name starts so")
    else:
        session.sh(shorter)

    unnamed = import_tiny_image(box, runtime)
    session.sh("docker system prune -f --volumes")
    assert own not in session.out("docker ps -a; docker network ls")
    box.host(runtime, "rmi", unnamed)


def test_the_allowlist_covers_run_pull_and_every_base_of_a_build(box, network):
    server = network.serve(lambda request: None)
    registry = f"127.0.0.1:{server.port}"
    users = f"localhost/{unique('private')}"
    image_id = import_tiny_image(box, "docker", users)
    write_rules(box, images=[REDIS, f"{registry}/listed:*"])
    session = Session(box, "--offline")
    for command in (f"create {users} x", f"create {image_id[7:19]} x", f"save {users} >/dev/null",
                    f"run {registry}/other", f"pull {registry}/listed/other:1"):
        session.refused(f"docker {command}", "--add-docker-broker-image")
    session.refused(f"docker pull {registry}/listed:1", "cannot be pulled with --offline")

    for dockerfile, cause in [
        (f"FROM {users}", "allowed_images"),
        (f"ARG BASE={REDIS}\nFROM ${{BASE}}", "allowed_images"),
        (f"FROM {REDIS}\nFR\\\nOM {image_id}", "allowed_images"),
        (f"FROM {REDIS}\nCOPY --from={users} / /", "allowed_images"),
        (f"FROM {REDIS}\nONBUILD COPY --from={users} / /", "ONBUILD"),
        (f"FROM {REDIS}\nADD {server.url} /", "URL"),
        (f"FROM {REDIS}\nADD {server.url}/file\f/", "URL"),
    ]:
        box.write("Dockerfile", dockerfile)
        session.refused(f"docker build --compress --build-arg BASE={users} .", cause)
    built = unique("built")
    session.sh(f"""echo "FROM $REDIS" | docker build -t {built} -
        echo 'FROM {built}' | docker build -t {built}:2 -; docker run --rm {built}:2 true""")
    box.host("docker", "rmi", users)
    assert not server.requests


@ENGINES
@NEEDS_HOST_NETWORK
def test_under_airlock_a_listed_image_is_pulled_or_built_on_and_stays(box, runtime):
    registry = Registry(box)
    images = {tag: registry.push(tag) for tag in ("pulled", "base", "other")}
    write_rules(box, images=[f"{registry.repository}:{tag}" for tag in ("pulled", "base")])
    session = Session(box, "--airlock")
    session.sh(f"docker pull {registry.repository}:pulled")
    session.sh(f"docker create {registry.repository}:pulled command")
    # Podman cannot build on an image that has no history, as these have none.
    session.sh(f"echo 'FROM {registry.repository}:base' | docker build -" if runtime == "docker"
               else f"docker pull {registry.repository}:base")
    session.refused(f"docker pull {registry.repository}:other", "--add-docker-broker-image")
    session.end()
    assert {tag: registry.local(tag) for tag in images} == {**images, "other": ""}
    box.host(runtime, "rmi", f"{registry.repository}:pulled", f"{registry.repository}:base")


@ENGINES
def test_a_bind_shows_no_more_than_the_sandbox_sees(box, runtime):
    box.write("sub/.env", "secret")
    box.write("settings.conf", "single")
    docs = box.write(box.home / "docs/page", "page").parent
    session = Session(box, "--mount", f"{docs}:/docs", "--mount-deny", "sub/.env")
    assert session.out("""docker run --name bound-$$ -v "$PWD:/app" -v /docs:/docs \
        -v "$PWD/settings.conf:/settings" $REDIS sh -c '
            cat /app/sub/.env /docs/page /settings; echo made >/app/made
            echo x >/docs/page; mv /app/sub /app/moved; true'""") == "pagesingle"
    assert (box.read("made"), box.read(docs / "page"), box.read("sub/.env")) == (
        "made\n", "page", "secret")

    session.refused("docker cp $(docker ps -aq):/app/sub/.env -", "protected paths")
    session.refused('docker create -v "$PWD/sub/.env:/x" $REDIS', "hidden")
    session.refused(f'ln -s {docs} link; docker create -v "$PWD/link:/x" $REDIS', "is a link")
    # A link in the image, or one made before a second start, could displace the covers.
    linked = unique("linked")
    session.sh(f"printf 'FROM {REDIS}\\nRUN ln -s /tmp /app' | docker build -t {linked} -")
    session.refused(f'docker create -v "$PWD:/app" {linked}', "real folders")
    session.sh(f'docker run --name {linked} -v "$PWD:/srv/app" $REDIS test -f /srv/app/made')
    session.refused(f"docker start {linked}", "second start")


@ENGINES
def test_swapping_a_bound_folder_for_a_link_after_the_check_gains_nothing(box, runtime):
    box.write("data/file", "the project's")
    outside = box.write(box.home / "outside/file", "the user's").parent
    session = Session(box)
    create_it = 'docker create -v "$PWD/data:/x" $REDIS cat /x/file'
    if runtime == "podman" or IN_VM:
        session.refused(create_it, "bind a whole mount")
        return
    container = session.out(create_it)
    assert session.out(f"mv data old; ln -s {outside} data; docker start -a {container}") == (
        "the project's")
    session.end()
    assert box.read("old/file") == "the project's"


@ENGINES
def test_a_container_that_binds_the_socket_gets_the_broker(box, runtime):
    session = Session(box)
    inner = ("docker run -v /var/run/docker.sock:/var/run/docker.sock -v /clients:/clients "
             "$REDIS /clients/env/bin/docker")
    if IN_VM:
        session.refused(f"{inner} ps -q", "cannot share the broker's socket")
        return
    assert len(session.out(f"{inner} ps -q").split()) == 1
    session.refused(f"{inner} create --privileged $REDIS", "reject_privileged")


@pytest.mark.parametrize("runtime_name, flags", [
    ("bwrap", []), ("bwrap", ["--airlock"]), ("podman", []), ("podman", ["--offline"])])
@NEEDS_HOST_NETWORK
def test_containers_and_builds_have_no_more_network_than_the_sandbox(box, runtime_name, flags):
    box.runtime = runtime_name
    name = unique("net")
    session = Session(box, *flags)
    commands = [f"build -t {name} .", f"run --rm {name} sh /probe"]
    if session.engine == "docker":
        session.sh(f"docker network create {name}")
        commands.append(f"run --rm --network {name} {name} sh /probe")
    with socket.create_server(("0.0.0.0", 0)) as server:
        # It tries the server as a mock origin, on loopback, and at the gateway that is the host.
        gateway = "$(ip route | awk '/default/ {print $3}')" if session.engine == "docker" else ""
        box.write("probe", f"""for to in 198.51.100.9 127.0.0.1 {gateway}; do
            timeout 1 nc $to {server.getsockname()[1]} </dev/null & done; wait""")
        box.write("Dockerfile", f"FROM {REDIS}\nCOPY probe /\nRUN sh /probe\n")
        for command in commands:
            session.sh(f"docker {command}")
            reached = addresses_called(server)
            if flags:
                assert not reached, command
            elif (session.engine, command) != ("podman", commands[0]):  # Podman 4 builds offline
                assert "198.51.100.9" in reached, command
            assert "127.0.0.1" not in reached, command
    if session.engine == "docker" and flags:
        assert f"-under-{name}" in box.host("docker", "network", "ls").stdout
        session.sh(f"docker network rm {name}")
        assert name not in box.host("docker", "network", "ls").stdout


@NEEDS_HOST_NETWORK
def test_a_broadcast_reaches_the_host_from_a_bridge_and_only_siblings_when_sealed(box):
    write_rules(box, images=[IMAGE])
    with socket.socket(type=socket.SOCK_DGRAM) as host:
        host.bind(("0.0.0.0", 0))
        box.write("shout.py", SHOUT.format(port=host.getsockname()[1]))
        run = f"docker run --rm -i {IMAGE} python3 - <shout.py"
        # Both start at once, so that each finds the default network missing.
        both = f"{run} echo & {run} shout; wait $!"
        session = Session(box, "--offline")
        session.sh(both)
        assert not select.select([host], [], [], 0)[0]
        box.host("sh", "-ec", f'cd "$0"; {both}', box.project)
        assert select.select([host], [], [], 0)[0]

    default = session.out("docker network ls --format {{.Name}}")
    session.end()
    assert default not in box.host("docker", "network", "ls").stdout
    helpers = "label=copilot_here.broker.helper=" + default.removeprefix("copilot_here-")
    assert box.host("docker", "images", "--quiet", "--filter", helpers).stdout == ""
