"""The mocks and the harness do what the other tests rely on."""

import os

import pytest

from mocks import DONE, NpmRegistry
from support import need_program, tool
from support.host import SYSCONFDIR


@pytest.mark.parametrize("model, method, path", [("claude-sonnet-4.6", "POST", "/v1/messages"),
                                                 ("gpt-5.4", "WS", "/responses")])
def test_copilot_accepts_the_fake_github(box, network, model, method, path):
    copilot = tool("agents") / "node_modules/.bin/copilot"
    github = network.github("echo $((6 * 7))", token="gho_mock", websocket=True)
    result = box.host(copilot, "-p", "go", "--yolo", "--model", model, env={"GH_TOKEN": "gho_mock"})
    assert DONE in result.stdout
    assert "42" in github.app.model.results[0]
    assert (method, path) in [(request.method, request.path) for request in github.requests]


def test_npm_installs_from_the_registry_mock(box, network):
    registry = NpmRegistry()
    registry.publish("@scope/name", "1.9.0", {"index.js": "old"})
    registry.publish("@scope/name", "1.10.0", {"index.js": "new"})
    box.host(need_program("npm"), "install", "--prefix=.", "--no-audit", "@scope/name",
             env={"npm_config_registry": network.serve(registry).url})
    assert box.read("node_modules/@scope/name/index.js") == "new"


def test_a_box_has_system_files_of_its_own(box):
    box.system_file("policy.ini", "private")
    policy = SYSCONFDIR / "copilot_here/policy.ini"
    result = box.host("sh", "-c", 'cat "$0"; echo " $(id -u) $TMPDIR"', policy)
    assert result.stdout == f"private {os.getuid()} {box.tmp}\n"
    assert not policy.exists()


def test_a_question_on_a_terminal_is_answered(box):
    terminal = box.spawn("sh", "-c", 'echo "Name?"; read -r name </dev/tty; echo "<$name>"',
                         terminal=True)
    assert "<Ada>" in terminal.answer(r"Name\?", "Ada").wait().stdout
