"""The Copilot plugin: its command line, and the real CLI in a sandbox."""

import json
import os
import re

import pytest
from mocks import DONE
from support.agents import command_of, docker_image, settings

STATE = ".config/copilot-cli-docker"
PROJECT = "/home/appuser/project"


@pytest.mark.parametrize("given, expected", [
    ([], ["--banner"]),
    (["--model", "m"], ["--banner", "--model", "m"]),
    (["explain this"], ["--prompt=explain this"]),
    (["-p", "-d"], ["--prompt=-d"]),
    (["-p", "{} and {}"], ["--prompt={} and {}"]),
    (["--continue"], ["--continue"]),
    (["--resume"], ["--resume"]),
    (["--resume", "0cb916d"], ["--resume=0cb916d"]),
    (["--agent", "reviewer", "look"], ["--agent", "reviewer", "--prompt=look"]),
    (["--yolo", "--model", "m", "mcp", "list"], ["mcp", "list"]),
    (["--help2"], ["--help"]),
    (["--", "--yolo", "x"], ["--yolo", "x"]),
])
def test_what_the_user_asks_for_becomes_copilots_command_line(box, given, expected):
    assert command_of(box.plan(*given)) == ["copilot", *expected]


def test_yolo_mode_adds_each_mounted_folder_and_no_file(box):
    box.folder(box.home / "notes")
    box.write(box.home / "file.txt", "")
    command = command_of(box.plan("--yolo", "--mount", "~/notes", "--mount", "~/file.txt", "go"))
    assert command == ["copilot", "--yolo", "--add-dir", PROJECT, "--add-dir",
                       "/home/appuser/notes", "--prompt=go"]


def test_copilot_edits_the_project_and_continues_and_sees_no_more_of_the_home(
        box, runtime, network, install_agent):
    install_agent("github-copilot")
    diary = box.write(box.home / "diary.txt", "dear diary")
    box.write("note.txt", "first\n")
    server = network.provider(
        f"echo second >> note.txt; cat note.txt ~/diary.txt {diary} > seen.txt;"
        "test -e ~/.cache/copilot/pkg && touch unpacked-again")
    assert DONE in box.launch("--yolo", "remember the word aubergine").stdout
    assert box.read("seen.txt") == "first\nsecond\n"
    assert (box.project / "seen.txt").stat().st_uid == os.getuid()
    assert not (box.project / "unpacked-again").exists()
    assert (box.home / STATE / "session-state").is_dir()

    server.requests.clear()
    again = box.launch("--continue", "-p", "which word?")
    assert DONE in again.stdout
    assert any(b"aubergine" in request.body for request in server.requests)
    assert "Fetching" not in again.stderr and "Unpacking" not in again.stderr


def test_copilot_starts_from_compiled_code_that_no_run_can_change(box, runtime, install_agent):
    install_agent("github-copilot")
    result = box.sh("NODE_DEBUG_NATIVE=COMPILE_CACHE copilot help >/dev/null;"
                    "cd /tmp/node-compile-cache; touch */*; mkdir other",
                    "--tool", "copilot", "--offline")
    assert re.search(r"cache for \S+ \S+/app.js was accepted", result.stderr)
    assert "Read-only file system" in result.stderr


@pytest.mark.parametrize("flag, value", [("--mount-rw", "{}:/tmp"),
                                         ("--env", f"TMPDIR={PROJECT}/lasting"),
                                         ("--env", f"TMP={PROJECT}/lasting"),
                                         ("--env", f"TEMP={PROJECT}/lasting")])
def test_copilot_keeps_no_compiled_code_in_a_temporary_folder_that_lasts(box, install_agent, flag,
                                                                         value):
    install_agent("github-copilot")
    lasting = box.folder(box.project / "lasting")
    result = box.sh("NODE_DEBUG_NATIVE=COMPILE_CACHE copilot help >/dev/null", "--tool", "copilot",
                    "--offline", flag, value.format(lasting))
    assert re.search(r"cache for \S+ \S+/app.js was accepted", result.stderr)
    assert not (lasting / "node-compile-cache").exists()


def test_damage_to_the_compiled_code_costs_only_time(box, install_agent):
    install_agent("github-copilot")
    compiled, = box.cache.glob("**/unpacked/node-compile-cache")
    (compiled / "astray").symlink_to("/home/appuser/.copilot")
    lent = box.sh("ls /tmp/node-compile-cache", "--tool", "copilot", "--offline").stdout
    assert lent.startswith("v") and "astray" not in lent
    compiled.chmod(0)
    result = box.launch("--offline", "--exec", "copilot", "--version", status=None)
    compiled.chmod(0o755)
    assert "GitHub Copilot CLI" in result.stdout and "instead" not in result.stderr


def test_exec_gives_copilot_and_its_state_only_to_a_command_that_names_it(box, install_agent):
    install_agent("github-copilot")
    assert "GitHub Copilot CLI" in box.launch("--exec", "copilot", "--version").stdout
    assert box.plan("--exec", "gh", "copilot")["agent"] == "github-copilot"
    assert box.plan("--exec", "gh", "pr")["agent"] is None
    box.sh("test ! -e ~/.copilot && test -z \"$GH_TOKEN\"", env={"GH_TOKEN": "gho_kept"})


def test_copilots_own_sandbox_gets_a_warning_that_names_the_way_out(box):
    assert "/sandbox" not in box.launch("--dry-run").stderr
    box.write(box.home / STATE / "settings.json",
              "// mine\n" + json.dumps({"sandbox": {"enabled": True}}))
    assert "--no-sandbox" in box.launch("--dry-run").stderr
    assert "/sandbox" not in box.launch("--dry-run", "--no-sandbox").stderr


def test_copilots_own_sandbox_can_be_switched_off_for_a_run(box, network, install_agent):
    install_agent("github-copilot")
    box.write(box.home / STATE / "settings.json", {"sandbox": {"enabled": True}})
    network.provider("touch made")
    box.launch("--yolo", "--no-sandbox", "go")
    assert (box.project / "made").exists()


@pytest.mark.runtimes("docker")
def test_language_servers_follow_the_image_until_the_user_has_their_own(box, runtime):
    def start(image):
        box.run("--runtime", "docker", "--image", image, "--no-pull", "--offline", "--", "-v")

    def image_with(*names):
        files = "".join(f"echo '{json.dumps({'lspServers': {name: {'command': name}}})}' "
                        f"> {name}.json; " for name in names)
        return docker_image(box, "mkdir -p /etc/copilot/lsp-config.d; cd /etc/copilot/lsp-config.d;"
                                 f"{files} ln -s /bin/true /usr/local/bin/copilot")

    settings(box, "[agent]\nsource = system\n")
    config, outside = box.home / STATE / "lsp-config.json", box.home / "outside.json"
    with image_with("go", "rust") as first, image_with("java") as second:
        start(first)
        assert list(json.loads(config.read_text())["lspServers"]) == ["go", "rust"]
        start(second)
        assert json.loads(config.read_text()) == {"lspServers": {"java": {"command": "java"}}}
        config.write_text("{}")
        start(first)
        assert config.read_text() == "{}"
        config.unlink()
        config.symlink_to(outside)
        start(first)
        assert not outside.exists()
