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
