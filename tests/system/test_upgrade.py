"""What a user stored with the first release works unchanged."""

from pathlib import Path

import pytest

from mocks import DONE
from support import tool
from support.repository import git, make_repository
from test_abi import FLAGS, RELEASES, SCRIPT, install

ON_BWRAP = ("--runtime", "bwrap")


def first_release():
    program = tool("first-release") / "prefix/bin/copilot_here"
    if not program.exists():
        pytest.skip("needs the repository's history, to build the first release")
    return program


@pytest.fixture
def old(box):
    """Runs the first release as the box's user."""
    program = first_release()
    return lambda *arguments, **options: box.host(program, *arguments, **options)


def files_below(*folders):
    return {path: path.read_bytes() for folder in folders for path in Path(folder).rglob("*")
            if path.is_file() and path.suffix != ".lock"}


def test_settings_and_approvals_still_hold(box, old, install_agent):
    install_agent()
    make_repository(box, files={".env": "SECRET\n"})
    git(box, "remote", "add", "origin", "https://github.com/ada/engine.git")
    box.write(box.home / "notes/idea.txt", "an idea\n")
    old("--set-runtime-global", "bwrap")
    old("--set-model", "gpt-5-mini")
    old("--save-mount", "~/notes")
    old("--save-mount", ".env:deny")
    old("--enable-airlock")
    old("--allow-host", "feed.example.com")
    box.write(".copilot_here/config.ini", "[sandbox]\nenv = MOOD=bold\n")
    old("--trust")
    script = ("--exec", "sh", "-c", "pwd; cat .env ~/notes/idea.txt; echo $MOOD $HTTPS_PROXY")
    before = old(*script).stdout
    old("--tool", "github-copilot", *script, env={"GH_TOKEN": "gho_0"})  # records the origin
    saved = files_below(box.config, box.project / ".copilot_here")

    assert box.run(*script).stdout == before and "an idea\nbold http" in before
    assert "gpt-5-mini" in box.run("--dry-run", env={"GH_TOKEN": "gho_0"}).stdout
    assert "feed.example.com" in box.run("--show-airlock-rules").stdout
    assert files_below(box.config, box.project / ".copilot_here") == saved
    git(box, "remote", "set-url", "origin", "https://github.com/eve/engine.git")
    for run in old, box.run:
        refusal = run("--tool", "github-copilot", *script, env={"GH_TOKEN": "gho_0"}, status=125)
        assert "eve/engine" in refusal.stderr and "--trust" in refusal.stderr


def test_a_branch_goes_on_with_its_uncommitted_work(box, old):
    make_repository(box)
    flags = (*ON_BWRAP, "--offline", "--branch", "idea", "--exec", "sh", "-ec")
    old(*flags, "echo two >README; git commit -qam second; echo draft >unfinished")
    assert "idea" in box.run("--list-branches").stdout
    box.run(*flags, "git add unfinished; git commit -qm third")
    assert git(box, "log", "--format=%s", "idea").split() == ["third", "second", "first"]
    assert git(box, "show", "idea:unfinished") == "draft"


def test_copilot_continues_a_conversation_from_the_same_store(box, old, network, install_agent):
    install_agent()
    model = network.provider()
    assert DONE in old(*ON_BWRAP, "--yolo", "remember the walrus").stdout
    model.requests.clear()
    result = box.run(*ON_BWRAP, "--yolo", "--continue", "what was it?")
    assert DONE in result.stdout and "Fetching" not in result.stderr
    assert any(b"remember the walrus" in request.body for request in model.requests)


def test_a_users_plugins_and_their_state_go_on(box, old):
    install(box, RELEASES[0], "agent", "policer", "runtime", sanitize=False)
    assert old(*FLAGS, SCRIPT).stdout == "1\nbold\nplaceholder\nhello\n"
    assert box.run(*FLAGS, SCRIPT).stdout == "2\nbold\nplaceholder\nhello\n"
