"""Agents that are described in INI files: the real ones, their state, and users' own."""

import re
import shutil
from pathlib import Path

import pytest
from mocks import DONE, Model
from support import tool
from support.agents import command_of, entries_of, settings

KEY = "sk-real-" + "k3y" * 12
# For each real agent: its key's variable, API, header, and a model that has a shell tool.
AGENTS = {
    "claude": ("ANTHROPIC_API_KEY", "api.anthropic.com", "x-api-key", "claude-sonnet-4-6"),
    "codex": ("OPENAI_API_KEY", "api.openai.com", "Authorization", "gpt-5.4"),
    "gemini": ("GEMINI_API_KEY", "generativelanguage.googleapis.com", "x-goog-api-key",
               "gemini-2.5-pro"),
    "opencode": ("ANTHROPIC_API_KEY", "api.anthropic.com", "x-api-key",
                 "anthropic/claude-sonnet-4-6"),
}
CODEX_ASKS = "-c sandbox_mode=danger-full-access --ask-for-approval on-request"
LOOK_AROUND = "cat /proc/[0-9]*/environ > seen.txt 2>/dev/null; echo hello > proof.txt"


def lend_node(box):
    """The testbed's image has no Node.js, so mount the host's."""
    node = Path(shutil.which("node")).resolve()
    return [] if box.runtime == "bwrap" else ["--mount", f"{node}:/usr/local/bin/node"]


@pytest.mark.runtimes("bwrap", "docker")
@pytest.mark.parametrize("agent", AGENTS)
def test_a_real_agent_makes_a_shell_call_under_airlock_with_its_key_outside(
        box, runtime, network, install_agent, agent):
    variable, host, header, model = AGENTS[agent]
    install_agent(agent)
    api = network.origin(Model(LOOK_AROUND), host)
    flags = ["--tool", agent, "--airlock", "--yolo", "--model", model,
             *(lend_node(box) if agent == "gemini" else [])]
    first = box.launch(*flags, "-p", "-aubergine", env={variable: KEY})
    assert DONE in first.stdout and "changed during" not in first.stderr
    assert box.read("proof.txt") == "hello\n"
    seen = (box.project / "seen.txt").read_bytes()
    assert b"PATH=" in seen and KEY.encode() not in seen
    assert any(b"copilot_here --allow-host" in request.body for request in api.requests)
    assert any(request.headers.get(header, "").endswith(KEY) for request in api.requests)

    if runtime == "bwrap":
        api.requests.clear()
        assert DONE in box.launch(*flags, "--continue", "which word?", env={variable: KEY}).stdout
        assert any(b"-aubergine" in request.body for request in api.requests)


def test_the_profile_in_the_manual_runs_a_sixth_agent(box, network):
    tool("sixth-agent")
    manual = (Path(__file__).parents[2] / "docs/agents.md").read_text()
    box.write(box.config / "agents/qwen.ini", re.search(r"```ini\n(.*?)```", manual, re.S)[1])
    api = network.origin(Model(LOOK_AROUND), "api.openai.com")
    env = {"OPENAI_BASE_URL": f"{api.url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "mock"}
    assert DONE in box.launch("--tool", "qwen", "--airlock", "--yolo", "go", env=env).stdout
    assert box.read("proof.txt") == "hello\n"
    assert api.requests[-1].headers["Authorization"] == f"Bearer {KEY}"
    assert KEY.encode() not in (box.project / "seen.txt").read_bytes()


@pytest.mark.parametrize("agent, given, expected", [
    ("claude", ["--resume"], "claude --resume"),
    ("claude", ["--permission-mode", "plan", "hi"], "claude --print --permission-mode plan -- hi"),
    ("codex", ["--resume"], f"codex resume {CODEX_ASKS}"),
    ("codex", ["--resume", "abc"], f"codex resume abc {CODEX_ASKS}"),
    ("codex", ["fork", "--last"], f"codex {CODEX_ASKS} fork --last"),
    ("codex", ["-s", "read-only"], "codex -s read-only"),
    ("codex", ["--yolo", "login"], "codex login"),
    ("gemini", ["--continue", "--model", "m"], "gemini --resume=latest --model m"),
    ("gemini", ["hi"], "gemini --skip-trust --prompt=hi"),
    ("opencode", [], "opencode"),
])
def test_each_agent_gets_its_own_forms(box, agent, given, expected):
    assert command_of(box.plan("--tool", agent, *given)) == expected.split()


def test_an_agent_gets_only_its_own_credentials_and_state(box):
    keys = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GH_TOKEN"], KEY)
    sources = set()
    for agent, name in ("claude", "ANTHROPIC_API_KEY"), ("codex", "CODEX_API_KEY"):
        plan = box.plan("--exec", agent, "--version", env=keys)
        assert plan["agent"] == agent
        assert [secret["name"] for secret in entries_of(plan, "secret")] == [name]
        assert not keys.keys() & {variable["name"] for variable in entries_of(plan, "variable")}
        [state] = entries_of(plan, "mount", role="state")
        assert state["target"] == f"/home/appuser/.{agent}"
        assert state["source"] != str(box.home / f".{agent}")
        sources.add(state["source"])
    assert len(sources) == 2


@pytest.fixture
def counter(box):
    """Gives a function that runs an agent which counts its runs in its state."""
    box.script("counter", "mkdir -p ~/.config/counter; cd ~/.config/counter\n"
                          "echo >> runs; wc -l < runs\n"
                          '[ "$1" != login ] || echo \'{"token": "t"}\' > auth.json')
    box.write(box.config / "agents/Counter.INI",
              "\ufeff[Agent]\r\nCommand = counter\r\n\r\n[STATE]\r\nfolders = .config/counter\r\n"
              "sign_in = .config/counter/auth.json\r\n[arguments]\r\nsubcommands = login\r\n")
    return lambda *flags, **options: box.launch("--tool", "counter", *flags, **options)


def test_state_is_shared_or_kept_for_each_project_or_not_at_all(box, counter):
    other = box.folder(box.home / "other")
    assert [int(counter(cwd=cwd).stdout) for cwd in (None, other)] == [1, 2]
    assert [int(counter("--ephemeral").stdout) for _ in range(2)] == [1, 1]
    assert int(counter().stdout) == 3
    settings(box, "[agent]\nstate = project\n")
    assert [int(counter(cwd=cwd).stdout) for cwd in (None, other, None)] == [1, 1, 2]


def test_a_project_may_keep_its_state_apart_but_not_ask_for_the_shared_one(box, counter):
    counter()
    box.write(".copilot_here/config.ini", "[agent]\nstate = project\n")
    assert int(counter().stdout) == 1
    box.write(".copilot_here/config.ini", "[agent]\nstate = shared\n")
    assert "--trust" in counter(status=125).stderr


def test_what_agents_write_by_themselves_is_not_reported_and_the_rest_is(box):
    box.script("writer", 'cd; eval "$1"')
    box.write(box.config / "agents/writer.ini", "[agent]\ncommand = writer\n[forms]\nprompt = {}\n"
              "[state]\nfolders = .claude .codex .config/opencode\n")
    config = ".config/opencode/opencode.jsonc"
    assert "changed during" not in box.launch("--tool", "writer", rf"""
        mkdir -p .claude/plugins/store .codex/skills/.system
        touch .claude/plugins/store/a .codex/skills/.system/a
        printf '{{\n  "$schema": "https://opencode.ai/config.json"\n}}' > {config}""").stderr
    report = box.launch("--tool", "writer",
                        f"touch .claude/plugins/a .codex/skills/a; echo x >> {config}").stderr
    assert all(name in report for name in (".claude/plugins", ".codex/skills", config))


def test_a_policy_against_yolo_keeps_codexs_own_sandbox_on(box):
    box.system_file("policy.ini", "[policy]\nallow_yolo = false\n")
    box.plan("--tool", "codex")
    box.plan("--tool", "codex", "--sandbox", "read-only")
    for flag in "--sandbox", "-s":
        assert "allow_yolo" in box.launch("--tool", "codex", "--dry-run", flag,
                                          "danger-full-access", status=125).stderr
    for words in (["-a", "never", "-c", "sandbox_mode=danger-full-access"], ["resume", "-anever"],
                  ["--ask-for-approval=never"], ["-sdanger-full-access"]):
        assert "allow_yolo" in box.launch("--tool", "codex", "--dry-run", "--", *words,
                                          status=125).stderr
    # These ask about nothing, so they must keep Codex's own sandbox.
    for words in ["e", "go"], ["-m", "gpt", "exec", "go"], ["-m", "gpt", "review"]:
        assert "danger-full-access" not in box.launch("--tool", "codex", "--dry-run", "--",
                                                      *words).stdout


def test_the_banner_says_when_a_credential_is_inside(counter):
    assert "credential" not in counter("login").stderr
    assert "credential is inside" in counter().stderr
    assert "credential" not in counter("--ephemeral").stderr


def test_a_form_that_the_profile_lacks_is_named(counter):
    assert 'no "prompt" in [forms]' in counter("hello", status=125).stderr


@pytest.mark.parametrize("text, cause", [
    ("[agent]\ncomand = x\n", r':2: unknown key "comand".*command'),
    ("[agents]\ncommand = x\n", r":2: unknown section \[agents\]"),
    ("[agent]\ncommand = x\ncommand = y\n", ":3: .*twice"),
    ("[agent]\ncommand = ../x\n", ":2: .*not a plain name"),
    ("[agent]\npackage = x@1\n", ":2: .*not the name of an npm package"),
    ("[state]\nfolders = .ok ../.ssh\n", r':2: "\.\./\.ssh" is not a plain relative path'),
    ("[airlock]\nallow = example.com\n", ":2: .*is not a rule"),
    ("[agent]\nhelp = x\n", ': .*no "command"'),
    ("[agent]\ncommand = x\n[secret KEY]\nheader = x\n", ': .*needs both "hosts"'),
])
def test_a_broken_profile_gives_its_name_line_and_cause(box, text, cause):
    box.write(box.config / "agents/mine.ini", text)
    refusal = box.launch("--tool", "mine", "--dry-run", status=125).stderr
    assert re.search(r"mine\.ini" + cause, refusal)


def test_a_users_profile_replaces_ours_except_under_a_policy(box):
    box.write(box.config / "agents/claude.ini", "[agent]\ncommand = mine\n")
    box.write(".copilot_here/agents/claude.ini", "[agent]\ncommand = the-projects\n")
    assert command_of(box.plan("--tool", "claude")) == ["mine"]
    box.system_file("policy.ini", "[policy]\nagents = claude\n")
    assert command_of(box.plan("--tool", "claude")) == ["claude"]
