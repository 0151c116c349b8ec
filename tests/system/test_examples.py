"""The SDK's examples, built as a third party would build them."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from mocks import DONE, Model
from support import IMAGE, PROGRAM, need_program, need_testbed, tool
from support.agents import command_of, entries_of, settings
from test_plugins import sdk_environment

EXAMPLES = Path(__file__).parents[2] / "sdk/examples"
KEY = "sk-real-" + "k3y" * 12
CRUN = ["--runtime", "crun"]
ON_CRUN = [*CRUN, "--offline", "--exec", "sh", "-c"]


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    need_program("cc")
    subprocess.run([need_program("make"), "-j2", "-f", EXAMPLES / "Makefile",
                    "CFLAGS=-std=gnu11 -Wall -Wextra -Werror"], cwd=folder, check=True,
                   env={**os.environ, **{name: str(value) for name, value in
                                         sdk_environment().items() if value}})
    return folder


@pytest.fixture
def install(box, built):
    """A function that installs an example for the user, and returns its path."""
    folder = box.folder(box.home / ".local/lib/copilot_here/plugins")
    return lambda name: shutil.copy(built / f"{name}.so", folder)


@pytest.fixture
def crun(install):
    need_testbed()
    need_program("crun")
    return install("crun")


@pytest.fixture
def claude(box, install):
    program = next(tool("agents").glob("node_modules/@anthropic-ai/claude-code-linux-*/claude"))
    settings(box, f"[own-claude]\nprogram = {program}\n")
    return install("own_claude")


def check(box, plugin, *flags):
    report = box.run(*flags, "--check-plugin", plugin).stdout
    assert "The plugin conforms" in report
    return report


def test_the_mount_example_shows_the_notes_read_only(box, install):
    box.write(box.home / "notes/idea.txt", "an idea")
    plugin = install("notes")
    assert "none of its settings is set" in check(box, plugin, *box.flags)
    assert "none of its settings is set" not in check(box, plugin, *box.flags, "--notes")
    assert box.sh("cat /notes/idea.txt && ! touch /notes/new", "--notes").stdout == "an idea"


@pytest.mark.runtimes("docker")
def test_the_image_example_chooses_the_image_of_a_go_project(box, runtime, install):
    check(box, install("by_language"), *box.flags, "--offline")
    settings(box, f"[by-language]\ngo = {IMAGE}\n")
    box.write("go.mod", "module example\n")
    box.run("--runtime", runtime, "--no-pull", "--offline", "--exec", "true")


def test_the_policer_example_hears_its_bell(box, install):
    check(box, install("doorbell"), *box.flags, "--doorbell", "4000")
    result = box.sh("bash -c 'cat < /dev/tcp/127.0.0.1/4000'", "--doorbell", "4000")
    assert "the agent is calling for you" in result.stderr


def test_the_command_example_counts_writable_mounts(box, install):
    check(box, install("writable"), *box.flags)
    before = int(box.launch("--count-writable").stdout)
    more = box.folder(box.home / "more")
    assert int(box.launch("--mount-rw", more, "--count-writable").stdout) == before + 1


def test_the_runtime_example_proves_its_claims_and_is_refused_an_open_network(box, crun):
    assert "a read-only mount is so all the way down" in check(box, crun)
    assert "--offline" in box.run(*CRUN, "--exec", "true", status=125).stderr


def test_the_runtime_example_takes_any_folder_name(box, crun):
    folder = box.folder('a "b\\ é')
    box.run(*ON_CRUN, "cat > new.txt; exit 3", cwd=folder, input="hello", status=3)
    assert (folder / "new.txt").read_text() == "hello"
    assert (folder / "new.txt").stat().st_uid == os.getuid()


def test_the_runtime_example_gives_a_terminal_of_its_own(box, crun):
    script = 'trap "exit 3" INT; ls /dev/pts/0 && stty size; while :; do sleep 0.1; done'
    terminal = box.terminal(*ON_CRUN, script)
    terminal.expect("24 100")
    terminal.send("\x03")
    terminal.wait(status=3)


def test_the_runtime_example_never_hands_over_the_users_terminal(box, crun):
    piped = box.spawn("sh", "-c", '"$@" | cat', "sh", PROGRAM, *ON_CRUN,
                      "test -t 0 || test -t 2 || echo apart", terminal=True)
    piped.expect("apart")
    piped.wait()


def test_the_runtime_example_passes_a_signal_on(box, crun):
    process = box.start(*ON_CRUN, 'trap "exit 3" TERM; echo up; while :; do sleep 0.1; done')
    process.expect("up")
    process.signal(signal.SIGTERM)
    process.wait(status=3)


def test_the_agent_example_conforms_and_forms_its_command(box, claude):
    check(box, claude, *box.flags)
    plan = box.plan("--tool", "own-claude", "--resume", "abc", "--max-turns", "2", "hi",
                    env={"ANTHROPIC_API_KEY": KEY})
    assert command_of(plan) == "claude --resume=abc --max-turns 2 --print -- hi".split()
    assert [secret["name"] for secret in entries_of(plan, "secret")] == ["ANTHROPIC_API_KEY"]
    assert entries_of(plan, "mount", role="state")
    assert not entries_of(box.plan("--tool", "own-claude", "--ephemeral"), "mount", role="state")
    settings(box, "")
    assert "[own-claude]" in box.launch("--tool", "own-claude", "hi", status=125).stderr


def test_the_agent_example_takes_a_turn_on_the_runtime_example_with_its_key_outside(
        box, network, crun, claude):
    look_around = "cat /proc/[0-9]*/environ > seen.txt 2>/dev/null; echo hello > proof.txt"
    api = network.origin(Model(look_around), "api.anthropic.com")
    result = box.run(*CRUN, "--tool", "own-claude", "--airlock", "--yolo", "--model",
                     "claude-sonnet-4-6", "look around", env={"ANTHROPIC_API_KEY": KEY})
    assert DONE in result.stdout and "blocked" not in result.stderr.lower()
    assert box.read("proof.txt") == "hello\n"
    seen = box.read("seen.txt")
    assert "ANTHROPIC_API_KEY=" in seen and KEY not in seen
    assert any(request.headers.get("x-api-key") == KEY for request in api.requests)
    assert list(box.home.glob(".local/state/copilot_here/agents/own-claude/shared/**/*.jsonl"))
