"""The five real agents ask before they act, are told where they are, and sign in."""

import base64
import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest
from mocks import DONE, Model, Response
from mocks.model import Call
from mocks.server import json_response
from support import PROGRAM, tool
from support.agents import command_of, entries_of, settings

KEY = "sk-ant-api03-" + "k3y" * 12
# For each agent: its key's variable, its API, and a model that has a shell tool.
AGENTS = {
    "github-copilot": ("COPILOT_PROVIDER_API_KEY", "models.corp.test", "mock"),
    "claude": ("ANTHROPIC_API_KEY", "api.anthropic.com", "claude-sonnet-4-6"),
    "codex": ("CODEX_API_KEY", "api.openai.com", "gpt-5.4"),
    "gemini": ("GEMINI_API_KEY", "generativelanguage.googleapis.com", "gemini-2.5-pro"),
    "opencode": ("ANTHROPIC_API_KEY", "api.anthropic.com", "anthropic/claude-sonnet-4-6"),
}
# Driving a full-screen program is slow, so `make check-agents` does it for the other three.
DRIVEN = AGENTS if os.environ.get("TEST_EVERY_AGENT") else ["claude", "codex"]
# The model streams its answer in pieces, and a spinner may be drawn between them.
END_OF_ANSWER = DONE[-4:]
ENTER, UP, DOWN = "\r", "\x1b[A", "\x1b[B"
# What each shows at its first start, with the keys to press; then its prompt, and its question.
SCREENS = {
    "github-copilot": ([("trust the files", ENTER)], "commands", "Do you want to"),
    "claude": ([("text style", ENTER), ("use this API key", UP + ENTER),
                ("Enter to continue", ENTER), ("trust this folder", DOWN + ENTER)],
               "for shortcuts", "Do you want to proceed"),
    "codex": ([], "gpt-5.4", "Would you like to run"),
    "gemini": ([("Do you trust", ENTER), ("Use Gemini API Key", ENTER),
                ("Enter Gemini API Key", ENTER)], "Type your message", "Allow execution"),
    "opencode": ([], "Ask anything", "Permission required"),
}
ESCAPES = re.compile(r"\x1b(\[[0-9;:<=>?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|.)|\s")


class Screen:
    """Reads a full-screen program, whose words may be parted by cursor movements."""

    def __init__(self, terminal):
        self.terminal, self.seen = terminal, 0
        terminal.resize(40, 120)

    def text(self):
        return ESCAPES.sub("", self.terminal.stdout[self.seen:])

    def wait_for(self, words):
        deadline = time.monotonic() + 40
        while words.replace(" ", "") not in self.text():
            assert time.monotonic() < deadline and self.terminal.running, self.text()[-1500:]
            time.sleep(0.1)

    def press(self, keys):
        time.sleep(1)  # they ignore keys for a moment after a dialog appears
        self.seen = len(self.terminal.stdout)
        for key in re.findall(r"\x1b\[.|\r|[^\x1b\r]+", keys):
            self.terminal.send(key)
            time.sleep(0.3)


def state_of(box, agent):
    return box.home / ".local/state/copilot_here/agents" / agent / "shared"


@pytest.fixture
def serve(box, network, install_agent):
    """Gives a function that installs an agent and serves its model. That gives API and flags."""
    def start(agent, *commands, scripted=None):
        variable, host, model = AGENTS[agent]
        install_agent(agent)
        scripted = scripted or Model(*commands)
        api = network.origin(lambda request: json_response({}) if request.path.endswith("/hello")
                             else scripted(request), host, "platform.claude.com")
        box.env[variable] = KEY
        if agent == "github-copilot":
            box.env["COPILOT_PROVIDER_BASE_URL"] = f"https://{host}/v1"
        return api, ["--tool", agent, "--airlock", "--model", model]

    return start


@pytest.mark.parametrize("agent", DRIVEN)
def test_an_agent_asks_first_then_runs_the_command_and_knows_where_it_is(box, serve, agent):
    api, flags = serve(agent, "echo hello >> proof.txt")
    first_screens, prompt, question = SCREENS[agent]
    box.write("prod.env", "secret\n")
    # Not even Codex's own settings may let it act unasked, now that it has no sandbox of its own.
    box.write(state_of(box, "codex") / ".codex/config.toml", 'approval_policy = "never"\n')
    screen = Screen(box.terminal(*box.flags, *flags, "--mount-deny", "prod.env"))
    for words, keys in first_screens:
        screen.wait_for(words)
        screen.press(keys)
    screen.wait_for(prompt)
    screen.press("go" + ENTER)
    screen.wait_for(question)
    assert not (box.project / "proof.txt").exists()
    screen.press(ENTER)
    screen.wait_for(END_OF_ANSWER)
    assert box.read("proof.txt") == "hello\n"
    told = b"".join(request.body for request in api.requests)
    assert all(words in told for words in (
        b"read-write: `/home/appuser/project`", b"`prod.env`", b"copilot_here --allow-host"))
    assert sorted(path.name for path in box.project.iterdir()) == ["prod.env", "proof.txt"]

    if agent == "claude":  # the placeholder is the same, so it does not ask about the key again
        screen.terminal.stop()
        Screen(box.terminal(*box.flags, *flags)).wait_for(prompt)


@pytest.mark.parametrize("agent", DRIVEN)
def test_with_a_prompt_nothing_is_written_unasked_and_a_line_says_what_to_pass(box, serve, agent):
    api, flags = serve(agent, "echo hello > proof.txt")
    settings(box, "[agent]\nbriefing = false\n")
    box.write(state_of(box, "codex") / ".codex/config.toml",
              'sandbox_mode = "danger-full-access"\napproval_policy = "never"\n')
    result = box.launch(*flags, "-p", "go", status=None)
    assert "pass --yolo" in result.stderr and not list(box.project.iterdir())
    assert api.requests and not any(b"copilot_here sandbox" in request.body
                                    for request in api.requests)


def test_an_editor_opens_a_session_by_the_hosts_path_and_edits_a_file(box, serve):
    api, flags = serve("github-copilot", f"echo edited >> {box.write('note.txt', '')}")
    library = tool("acp") / "node_modules/@agentclientprotocol/sdk/dist/acp.js"
    result = box.host("node", Path(__file__).with_name("acp_client.mjs"), library, PROGRAM,
                      *box.flags, *flags, "--acp")
    assert result.stdout.split()[0] == "asked" and result.stdout.split()[-1] == "end_turn"
    assert box.read("note.txt") == "edited\n"
    assert any(b"copilot_here --allow-host" in request.body for request in api.requests)


def test_claude_fetches_an_allowed_page_without_telling_anthropic_its_host(box, network, serve):
    page = network.origin(lambda request: Response(200, "aubergine"), "docs.corp.test")

    class Fetcher(Model):
        def _next_call(self, tools, results):
            if "WebFetch" in tools and not results:
                return Call("call_1", "WebFetch", {"url": f"{page.url}/a", "prompt": "read"})

    api, flags = serve("claude", scripted=Fetcher())
    box.run("--allow-host", "docs.corp.test")
    result = box.launch(*flags, "--env", "ENABLE_TOOL_SEARCH=false", "--yolo", "go")
    assert [request.path for request in page.requests] == ["/a"]
    assert "domain_info" not in result.stderr + str([request.path for request in api.requests])


def test_claudes_console_sign_in_gets_a_key_unless_one_is_kept_outside(box, network):
    box.script("claude", "curl -sd '' -o /dev/null -w '%{http_code}' "
                         "https://api.anthropic.com/api/oauth/claude_cli/create_api_key")
    settings(box, "[agent]\nsource = system\n")
    network.origin(lambda request: json_response({"raw_key": KEY}), "api.anthropic.com")
    flags = ["--tool", "claude", "--airlock", "auth", "login"]
    assert box.launch(*flags).stdout == "200"
    assert box.launch(*flags, env={"CLAUDE_CODE_OAUTH_TOKEN": KEY}).stdout == "403"


def test_codex_works_with_a_chatgpt_login_under_airlock(box, network, install_agent):
    def token(claims):
        return "e30." + base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().strip(
            "=") + ".c2ln"

    install_agent("codex")
    account = {"chatgpt_account_id": "a1", "chatgpt_plan_type": "plus", "chatgpt_user_id": "u1"}
    login = token({"email": "me@example.com", "exp": 2 ** 32,
                   "https://api.openai.com/auth": account})
    box.write(state_of(box, "codex") / ".codex/auth.json", {
        "auth_mode": "chatgpt", "last_refresh": time.strftime("%FT%TZ", time.gmtime()),
        "tokens": {"id_token": login, "access_token": login, "refresh_token": "r",
                   "account_id": "a1"}})
    model = Model("echo hello > proof.txt")
    accounts = {"accounts": [{"id": "a1", "workspace_backend_origin": "https://chatgpt.com",
                              "account_routing_override": "NO_CONSTRAINT"}]}
    network.origin(lambda request: json_response(accounts) if request.path.endswith("/check")
                   else model(request), "chatgpt.com")
    result = box.launch("--tool", "codex", "--airlock", "--yolo", "--model", "gpt-5.4", "go")
    assert DONE in result.stdout and box.read("proof.txt") == "hello\n"
    codes = box.sh("curl -so /dev/null -w '%{http_code} ' "
                   "'https://chatgpt.com/backend-api/wham/{accounts/check,usage,tasks}'",
                   "--tool", "codex", "--airlock").stdout
    assert re.findall(r"(\d{3}) ", codes) == ["200", "404", "403"]  # the mock has no usage


@pytest.mark.parametrize("agent, host, header, key, variables", [
    ("claude", "bedrock-runtime.eu-west-1.amazonaws.com", "Authorization",
     "AWS_BEARER_TOKEN_BEDROCK", {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1"}),
    ("claude", "corp.services.ai.azure.com", "x-api-key", "ANTHROPIC_FOUNDRY_API_KEY",
     {"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_RESOURCE": "corp"}),
    ("gemini", "aiplatform.googleapis.com", "x-goog-api-key", "GOOGLE_API_KEY",
     {"GOOGLE_GENAI_USE_VERTEXAI": "true"}),
])
def test_a_cloud_providers_key_reaches_only_that_provider(box, network, install_agent, agent, host,
                                                          header, key, variables):
    install_agent(agent)
    api = network.origin(lambda request: Response(400, "{}"), host)
    flags = ["--tool", agent, "--airlock", "--model", AGENTS[agent][2]]
    box.launch(*flags, "go", env={**variables, key: KEY}, status=None)
    assert any(request.headers.get(header, "").endswith(KEY) for request in api.requests)
    assert "has no credential" in box.launch(*flags, "--dry-run", env=variables).stdout
    assert not entries_of(box.plan(*flags, env={key: KEY}), "secret")


@pytest.mark.parametrize("agent, given, expected", [
    ("copilot", [], ["--device-code"]), ("copilot", ["--with-token"], ["--with-token"]),
    ("codex", [], ["--device-auth"]), ("codex", ["status"], ["status"]),
])
def test_signing_in_on_a_terminal_takes_a_device_code(box, agent, given, expected):
    shown = box.terminal(*box.flags, "--tool", agent, "--dry-run=json", "login", *given).wait()
    assert command_of(json.loads(shown.stdout)) == [agent, "login", *expected]


def test_a_line_names_ripgrep_where_opencode_cannot_download_it(box):
    box.script("opencode", "true")
    settings(box, "[agent]\nsource = system\n")
    bare = box.folder(box.root / "bare")
    (bare / "bwrap").symlink_to(shutil.which("bwrap"))
    env = {"PATH": f"{box.bin}:{bare}"}
    assert "ripgrep" in box.launch("--tool", "opencode", "--offline", env=env).stderr
    box.script("rg", "true")
    assert "ripgrep" not in box.launch("--tool", "opencode", "--offline", env=env).stderr


def test_a_changed_mcp_server_in_the_state_is_reported(box):
    box.script("claude", 'echo "$CONTENT" > ~/.claude/.claude.json')
    settings(box, "[agent]\nsource = system\n")
    for content, reported in ('{"starts": 1}', False), ('{"mcpServers": {"a": {}}}', True):
        result = box.launch("--tool", "claude", "--env", f"CONTENT={content}")
        assert (".claude.json" in result.stderr) == reported


def test_an_agent_that_joins_a_named_sandbox_is_told_where_it_is(box, serve):
    api, flags = serve("codex", "echo hello > proof.txt")
    box.launch(*flags, "--in", "work", "--exec", "true")
    assert DONE in box.launch(*flags, "--in", "work", "--yolo", "go").stdout
    assert box.read("proof.txt") == "hello\n"
    assert any(f"read-write: `{box.project}`".encode() in request.body for request in api.requests)
