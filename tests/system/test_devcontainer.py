"""Dev containers, and builds that are held to the run's network."""

import json
import os

import pytest

from airlock_support import rule, set_global_rules
from mocks import DONE, Response
from support import IMAGE, need_program, need_runtime
from support.registry import Registry, entry, layer

FILE = ".devcontainer/devcontainer.json"
DOCKER = pytest.mark.runtimes("docker")


def run(box, script, *flags, **options):
    return box.run("--runtime", box.runtime, "--devcontainer", "--trust=once", *flags,
                   "--exec", "sh", "-c", script, **options)


def test_an_image_with_variables_mounts_and_commands_in_all_three_forms(
        box, network, install_agent):
    need_runtime("docker")
    box.write(box.home / "notes/file", "noted")
    box.write(FILE, '\ufeff// A comment with a "quote\r\n' + """{
        "name": "http://not.a/comment", /* another */
        "image": "%s",
        "containerEnv": {"PROJECT": "${localWorkspaceFolderBasename}", "BOTH": "container",},
        "remoteEnv": {"BOTH": "${localEnv:GIVEN}-${localEnv:ABSENT:default}",
                      "PATH": "${containerEnv:PATH}:/added"},
        "mounts": ["source=${localEnv:HOME}/notes,target=/notes,type=bind,readonly",
                   {"source": "history", "target": "/history", "type": "volume"},],
        "initializeCommand": "touch on-host", "privileged": true, "runArgs": ["--network=host"],
        "onCreateCommand": "echo string $PROJECT >> log",
        "postCreateCommand": ["sh", "-c", "echo \\"$0\\" >> log", "it's $a list"],
        "postStartCommand": {"one": "echo object >> log", "two": ["touch", "/history/kept"]},
    }""" % IMAGE)
    box.env["GIVEN"] = "given"
    assert "dev container is not in use" in box.sh("true", "--offline").stderr
    asked = box.launch("--devcontainer", "--exec", "true", status=125).stderr
    for line in ("read your variable GIVEN", f"mount {box.home}/notes at /notes, read-only"):
        assert line in asked
    box.run("--devcontainer", "--trust")

    install_agent("github-copilot")
    network.provider("echo $BOTH $(echo $PATH | grep -o /added) "
                     "$(cat /notes/file) $(ls /history) > seen")
    result = box.launch("--devcontainer", "--yolo", "look around")
    assert DONE in result.stdout
    assert "left out: initializeCommand, privileged, runArgs" in result.stderr
    assert box.read("seen") == "given-default /added noted kept\n"
    assert box.read("log") == "string project\nit's $a list\nobject\n"
    assert not (box.project / "on-host").exists()


def test_a_named_sandbox_runs_each_command_when_it_is_due(box):
    need_runtime("docker")
    box.write(FILE, {"image": IMAGE, "postCreateCommand": "echo create >> log",
                     "postStartCommand": "echo start >> log"})
    run(box, "echo first >> log", "--in", "work")
    run(box, "echo joined >> log", "--in", "work")
    box.run("--stop-sandbox", "work")
    run(box, "echo again >> log", "--in", "work")
    box.run("--stop-sandbox", "work")
    assert box.read("log").split() == ["create", "start", "first", "joined", "start", "again"]


@pytest.mark.runtimes("docker", "podman")
def test_a_dockerfile_is_built_through_airlock_without_hidden_files(box, runtime, network):
    allowed = network.origin(lambda request: Response(body=b"fetched"), "allowed.example.com")
    blocked = network.origin(lambda request: Response(body=b"leaked"), "blocked.example.com")
    set_global_rules(box, rule("allowed.example.com"))
    box.write("secret.env", "hidden")
    box.write("plain.txt", "plain")
    os.symlink(box.write(box.home / "private", "private"), box.project / "link")
    box.write(FILE, {"build": {"dockerfile": "Dockerfile", "context": "..", "target": "used",
                               "args": {"BASE": IMAGE, "HOST": "${localEnv:HOST}"}}})
    box.write(".devcontainer/Dockerfile", "ARG BASE\nFROM $BASE AS used\nARG HOST\nCOPY . /source\n"
              "RUN curl -sSf https://$HOST.example.com/ \\\n  > /got\nFROM used\nRUN false\n")
    hide = ("--mount", "secret.env:deny")
    result = run(box, "cat /got /source/plain.txt /source/secret.env /source/link; true", *hide,
                 env={"HOST": "allowed"})
    assert result.stdout == "fetchedplain" and allowed.requests
    failed = run(box, "true", *hide, env={"HOST": "blocked"}, status=125)
    assert "--allow-host blocked.example.com" in failed.stderr and not blocked.requests


@DOCKER
def test_features_come_from_the_project_and_from_a_registry(box, runtime):
    need_program("skopeo")
    registry = Registry(box)
    registry.push("1", name="features/base", layers=[layer(
        entry("./install.sh", b"#!/bin/sh\necho base $VERSION >> /installed\n"),
        entry("./devcontainer-feature.json", json.dumps({
            "id": "base", "privileged": True, "options": {"version": {"default": "lts"}},
            "containerEnv": {"PATH": "/base/bin:${PATH}"}}).encode()))])
    box.write(".devcontainer/tool/install.sh", '#!/bin/sh\necho "$GREETING_TEXT" >> /installed\n')
    box.write(".devcontainer/tool/devcontainer-feature.json", {
        "id": "tool", "dependsOn": {f"{registry.address}/features/base:1": {}},
        "postCreateCommand": "touch by-feature"})
    box.write(FILE, {"image": IMAGE, "features": {"./tool": {"greeting-text": "it's $5"}}})
    result = run(box, "cat /installed; echo $PATH", "--offline")
    assert result.stdout.startswith("base lts\nit's $5\n") and "/base/bin:" in result.stdout
    assert "left out: privileged" in result.stderr and (box.project / "by-feature").exists()

    box.run("--devcontainer", "--trust")
    box.plan("--devcontainer")
    box.write(".devcontainer/tool/install.sh", "#!/bin/sh\necho changed\n")
    assert "needs your approval" in box.run("--devcontainer", "--exec", "true", status=125).stderr


def test_one_of_several_configurations_is_chosen_by_name_or_path(box):
    need_runtime("docker")
    for name in ("api", "web"):
        box.write(f".devcontainer/{name}/devcontainer.json",
                  {"image": IMAGE, "containerEnv": {"PART": name}})
    assert "--devcontainer=.devcontainer/web/" in run(box, "true", status=125).stderr
    assert run(box, "echo $PART", "--devcontainer=api", "--offline").stdout == "api\n"
    box.write(".copilot_here/config.ini", "[image]\ndevcontainer = .devcontainer/web\n")
    box.run("--set-runtime-global", "bwrap")
    assert box.run("--trust=once", "--offline", "--exec", "printenv", "PART").stdout == "web\n"


@pytest.mark.parametrize("content, dockerfile, cause", [
    ({"dockerComposeFile": "compose.yml"}, "", "Compose is not supported"),
    ({"build": {"dockerfile": "Dockerfile", "context": "../.."}}, "", "outside the project"),
    ({"build": {"dockerfile": "link"}}, "", "is not followed"),
    ({"build": {"dockerfile": "Dockerfile"}}, "RUN --network=host true", "has a flag"),
    ({"build": {"dockerfile": "Dockerfile"}}, "add https://a.example/ /", "fetch a URL"),
    ({"build": {"dockerfile": "Dockerfile"}}, 'COPY --chown="a b" --from=dir:c / /', "name=value"),
    ({"image": IMAGE, "mounts": ["target=/tmp/../proc/self/root/x"]}, "", "for itself"),
    ('{\n"image": /* unclosed', "", "line 2"),
])
def test_what_cannot_be_honoured_is_refused_by_name(box, content, dockerfile, cause):
    box.write(FILE, content)
    box.write(".devcontainer/Dockerfile", f"FROM {IMAGE}\n{dockerfile}\n")
    os.symlink("/etc/hostname", box.project / ".devcontainer/link")
    assert cause in run(box, "true", status=125).stderr


@DOCKER
def test_a_policy_can_hold_a_containerfile_to_the_runs_network(box, runtime):
    box.write(".copilot_here/Containerfile", "RUN ls /sys/class/net > /interfaces\n")
    box.system_file("policy.ini", "[policy]\nallow_open_builds = false\n")
    refused = box.sh("true", "--offline", "--trust=once", status=125).stderr
    assert "allow_open_builds" in refused and "--build-network=run" in refused
    box.write(box.config / "config.ini", "[image]\nbuild_network = run\n")
    result = box.sh("cat /interfaces", "--offline", "--trust=once")
    assert "with the run's own network" in result.stderr and "eth0" not in result.stdout
    assert "lo" in result.stdout.split()


@pytest.mark.runtimes("podman")
def test_a_build_cannot_take_a_file_of_the_host_for_an_image(box, runtime):
    archive = box.home / "backup.tar"
    archive.write_bytes(layer(entry("private", b"private words")))
    copy = f"AS host\nFROM {IMAGE}\nCOPY --from=host /private /got"
    for dockerfile in (f"FROM tarball:{archive} {copy}",
                       f"ARG A=tar B\nARG C=${{A}}$B\nFROM \"$C\":{archive} {copy}",
                       f"FROM {IMAGE}\nCOPY --fr\"om\"=tarball:{archive} /private /got",
                       f"FROM {IMAGE}\nARG B\nCOPY --from=tar$B:{archive} /private /got"):
        box.write(FILE, {"build": {"dockerfile": "Dockerfile", "args": {"B": "ball"}}})
        box.write(".devcontainer/Dockerfile", dockerfile + "\n")
        result = run(box, "cat /got", "--offline", status=None)
        assert not result.stdout and "a stage or an image in a registry" in result.stderr
    box.write(FILE, {"image": f"docker-archive:{archive}"})
    assert "must be a reference" in run(box, "true", status=125).stderr


@DOCKER
def test_hiding_a_file_makes_a_new_image_without_it(box, runtime):
    box.write("secret.env", "words")
    box.write(FILE, {"build": {"dockerfile": "Dockerfile", "context": ".."}})
    box.write(".devcontainer/Dockerfile",
              f'ARG A="{IMAGE}"\nFROM ${{B:-$A}} AS first\nCOPY --chown="${{C:-0}}" . /source\n'
              f"FROM {IMAGE}\nCOPY --from=first /source /source\n")
    script = "cat /source/secret.env; true"
    assert run(box, script, "--offline").stdout == "words"
    assert run(box, script, "--offline", "--mount-deny", "secret.env").stdout == ""


@DOCKER
def test_a_context_past_the_size_limit_is_refused_and_not_cut_short(box, runtime):
    box.write(FILE, {"build": {"dockerfile": "Dockerfile", "context": "../data"}})
    box.write(".devcontainer/Dockerfile", f"FROM {IMAGE}\nCOPY . /data\n")
    os.truncate(box.write("data/large", ""), 5 << 30)
    assert "more than 4 GiB" in run(box, "true", "--offline", status=125).stderr


def test_a_repository_of_the_whole_home_does_not_widen_the_context(box):
    box.host("git", "init", "-q", box.home)
    box.write(FILE, {"build": {"dockerfile": "Dockerfile", "context": str(box.home / ".ssh")}})
    box.write(".devcontainer/Dockerfile", f"FROM {IMAGE}\nCOPY . /keys\n")
    assert "outside the project" in box.launch("--devcontainer", "--exec", "true",
                                               status=125).stderr


def test_the_approval_names_every_variable_and_covers_where_each_file_is(box):
    box.write(FILE, {"image": IMAGE, "features": {"../tool": {}},
                     "mounts": ["consistency=${,target=/${localEnv:TOKEN:none}"]})
    box.write("tool/devcontainer-feature.json", {"id": "tool"})
    box.write("tool/examples/step.sh", "true\n")
    asked = box.launch("--devcontainer", "--exec", "true", status=125).stderr
    assert "read your variable TOKEN" in asked
    box.launch("--devcontainer", "--trust")
    box.plan("--devcontainer")
    (box.project / "tool/examples").rename(box.project / "tool/install.d")
    asked = box.launch("--devcontainer", "--exec", "true", status=125).stderr
    assert "needs your approval" in asked


def test_a_symlink_left_in_a_volume_is_not_followed_at_the_next_start(box):
    need_runtime("docker")
    box.write(FILE, {"image": IMAGE, "mounts": ["source=settings,target=/etc"]})
    run(box, "true", "--offline")
    (volume,) = box.home.glob("**/devcontainer-volumes-1/*/*")
    (volume / "hosts").unlink(missing_ok=True)
    (volume / "hosts").symlink_to(f"/oldroot{box.home}/made")
    assert "cannot mount at /etc/hosts" in run(box, "true", "--offline", status=125).stderr
    assert not (box.home / "made").exists()


@pytest.mark.runtimes("docker", "podman")
def test_a_build_with_the_runs_network_gets_no_password_of_the_users_proxy(box, runtime):
    proxy = "http://user:hunter2@127.0.0.1:9"
    box.write(box.home / ".docker/config.json", {"proxies": {"default": {"httpsProxy": proxy}}})
    box.write(FILE, {"build": {"dockerfile": "Dockerfile"}})
    box.write(".devcontainer/Dockerfile", f"FROM {IMAGE}\nRUN env > /seen # {box.root.name}\n")
    seen = run(box, "cat /seen", "--offline", env={"https_proxy": proxy}).stdout
    assert "PATH=" in seen and "hunter2" not in seen
