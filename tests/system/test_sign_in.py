"""Copilot's sign-in: where the token comes from, its scopes, and where it may go."""

import os

import pytest
from mocks import DONE, Model, json_response
from support.agents import entries_of, settings, stand_in_copilot

TOKEN = "gho_" + "a1" * 18
GOOD = ("copilot", "read:packages")
VARIABLES = ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "GH_COPILOT_TOKEN"]


@pytest.fixture
def base(box):
    """Puts in a Copilot that prints its tokens, and gives the settings that choose it."""
    return stand_in_copilot(box, 'echo "$GH_TOKEN $GITHUB_TOKEN $COPILOT_GITHUB_TOKEN"')


def test_with_no_login_one_message_gives_the_ways_to_sign_in(box, runtime):
    result = box.launch("hello", status=125)
    assert result.stderr.count("not signed in") == 1
    assert "gh auth login -h github.com" in result.stderr
    assert "COPILOT_PROVIDER_BASE_URL" in result.stderr
    assert "Fetching" not in result.stderr


def test_the_token_comes_from_the_first_variable_that_is_set_and_then_from_gh(box, base):
    settings(box, base + "[copilot]\ncheck_scopes = false\n")
    box.gh_login("from-gh")
    for first, name in enumerate(VARIABLES):
        result = box.launch(env={variable: f"of-{variable}" for variable in VARIABLES[first:]})
        assert result.stdout.split() == [f"of-{name}"] * 2
        assert f"of-{name}" not in result.stderr
    assert not (box.home / ".mock-gh/calls").exists()
    assert box.launch().stdout.split() == ["from-gh"] * 2


def test_a_dry_run_neither_asks_gh_nor_shows_a_token(box):
    box.gh_login(TOKEN)
    assert [secret["pending"] for secret in entries_of(box.plan(), "secret")] == [True, True]
    assert not (box.home / ".mock-gh/calls").exists()
    assert TOKEN not in box.launch("--dry-run", env={"GH_TOKEN": TOKEN}).stdout


@pytest.mark.parametrize("scopes", [GOOD, ("copilot", "write:packages", "repo"), None, ()])
def test_a_token_that_will_do_is_checked_once(box, base, network, scopes):
    github = network.github(token=TOKEN, scopes=scopes)
    box.gh_login(TOKEN)
    for _ in range(2):
        assert TOKEN in box.launch().stdout
    assert len(github.requests) == 1
    kept = [path for path in (box.home / ".local").rglob("*") if path.is_file()]
    assert kept and not any(TOKEN.encode() in bytes(path) + path.read_bytes() for path in kept)


def test_a_missing_scope_is_mentioned_once_and_stops_nothing(box, base, network):
    network.github(scopes=("repo", "copilot"))
    box.gh_login(TOKEN)
    first, second = box.launch(), box.launch()
    assert "gh auth refresh -h github.com -s copilot,read:packages" in first.stderr
    assert TOKEN in first.stdout and "gh auth refresh" not in second.stderr


def test_a_classic_token_gives_way_to_ghs_login(box, base, network):
    network.github(token=TOKEN)
    classic = {"GITHUB_TOKEN": "ghp_classic"}
    assert "GITHUB_TOKEN is a classic token" in box.launch(env=classic, status=125).stderr
    assert "classic token" in box.run("--doctor", env=classic, status=1).stdout
    box.script("gh", f'echo "${{GITHUB_TOKEN:-{TOKEN}}}"')  # as the real one does
    result = box.launch(env=classic)
    assert result.stdout.split() == [TOKEN] * 2 and "using the token from gh" in result.stderr


def test_doctors_last_line_says_whether_a_run_would_work(box, network):
    def verdict(*flags, **options):
        return box.launch(*flags, "--doctor", **options).stdout.splitlines()[-1]

    assert verdict(status=1).startswith("Not ready")
    assert verdict("--tool", "claude", status=1).startswith("Not ready")
    assert verdict("--tool", "claude", env={"ANTHROPIC_API_KEY": "k"}).startswith("Ready")
    network.github(token=TOKEN)
    box.gh_login(TOKEN)
    assert verdict().startswith("Ready")


def test_a_token_that_github_refuses_is_named_by_its_source(box, base, network):
    network.github(token=TOKEN)
    refusal = box.launch(env={"GITHUB_TOKEN": "gho_stale"}, status=125).stderr
    assert "refused the token from GITHUB_TOKEN" in refusal and "gho_stale" not in refusal


@pytest.mark.parametrize("scope", ["admin:org", "manage_runners:org", "write:public_key",
                                   "delete_repo"])
def test_a_broad_token_is_refused_unattended_unless_a_setting_allows_it(box, base, network, scope):
    network.github(scopes=(*GOOD, scope))
    box.gh_login(TOKEN)
    refusal = box.launch(status=125).stderr
    assert scope in refusal and "copilot.allow_broad_scopes" in refusal
    settings(box, base + "[copilot]\nallow_broad_scopes = true\n")
    assert TOKEN in box.launch().stdout
    settings(box, base)
    box.launch(status=125)


def test_a_broad_token_is_asked_about_again_only_when_it_grows(box, base, network):
    github = network.github(scopes=(*GOOD, "admin:org"))
    box.gh_login(TOKEN)
    terminal = box.terminal(*box.flags)
    terminal.answer("admin:org", "y")
    terminal.wait()

    def a_month_later(status):
        for record in box.home.glob(".local/state/**/tokens/*"):
            os.utime(record, (0, record.stat().st_mtime - 30 * 86400))
        return box.launch(status=status)

    assert TOKEN in a_month_later(0).stdout
    github.app.scopes += ("delete_repo",)
    assert "delete_repo" in a_month_later(125).stderr


def test_a_github_that_cannot_be_verified_gets_a_warning_and_no_token(box, base, network):
    github = network.github()
    result = box.launch(env={"GH_TOKEN": TOKEN, "SSL_CERT_FILE": None, "CURL_CA_BUNDLE": None})
    assert "scopes were not checked" in result.stderr
    assert TOKEN in result.stdout and not github.requests


def test_a_token_with_a_line_break_inside_is_refused(box, base):
    refusal = box.launch(env={"GH_TOKEN": "abc\nX-Other: 1"}, status=125).stderr
    assert "GH_TOKEN holds a space" in refusal


@pytest.mark.parametrize("account", [{"plan": "business"}, {"tenant": "acme.ghe.com"}])
def test_the_models_listed_are_the_accounts(box, network, account):
    network.github(token=TOKEN, **account)
    box.gh_login(TOKEN, host=account.get("tenant", "github.com"))
    listed = box.run("--list-models", env={"GH_HOST": account.get("tenant")}).stdout
    assert listed.split() == ["gpt-5-mini", "claude-sonnet-4.6", "gpt-5.4"]


def test_the_models_listed_with_a_provider_are_the_providers(box, network):
    server = network.serve(lambda request: json_response({"data": [{"id": "small"}]}))
    env = {"COPILOT_PROVIDER_BASE_URL": f"{server.url}/v1/", "COPILOT_PROVIDER_API_KEY": "key"}
    assert box.run("--list-models", env=env).stdout == "small\n"
    assert server.requests[0].path == "/v1/models"
    assert server.requests[0].headers["Authorization"] == "Bearer key"


def test_doctor_gives_the_fix_for_a_missing_scope(box, network):
    network.github(scopes=("repo",))
    box.gh_login(TOKEN)
    assert "gh auth refresh" in box.run("--doctor").stdout


@pytest.mark.parametrize("url, kind, fields", [
    ("http://localhost:11434/v1", "gate", {"port": 11434, "host_port": 11434}),
    ("HTTP://127.0.0.1:8080", "gate", {"port": 8080, "host_port": 8080}),
    ("https://LLM.example.com/team/v1/", "rule",
     {"host": "llm.example.com", "paths": ["/team/v1/*"], "ports": ["443"], "insecure": False}),
    ("http://localhost.example.com:81", "rule",
     {"host": "localhost.example.com", "paths": ["/*"], "ports": ["81"], "insecure": True}),
])
def test_a_provider_gets_its_port_or_its_rule_and_nothing_of_github(box, url, kind, fields):
    plan = box.plan(env={"COPILOT_PROVIDER_BASE_URL": url})
    assert entries_of(plan, kind, **fields) == entries_of(plan, "gate") + entries_of(plan, "rule")
    assert entries_of(plan, kind) and not entries_of(plan, "secret")


@pytest.mark.parametrize("url", ["localhost:11434", "http://", "http://host:0", "http://h:99999"])
def test_a_provider_that_is_no_url_is_named(box, url):
    refusal = box.launch("--dry-run", env={"COPILOT_PROVIDER_BASE_URL": url}, status=125).stderr
    assert "COPILOT_PROVIDER_BASE_URL is not a URL" in refusal


def test_signing_in_from_inside_is_remembered_and_the_banner_says_so(box, network, install_agent):
    install_agent("github-copilot")
    github = network.github(token=TOKEN)
    box.write(box.home / ".config/copilot-cli-docker/settings.json", {"storeTokenPlaintext": True})
    first = box.launch("--airlock", "login", "--with-token", input=TOKEN)
    assert "credential is inside" not in first.stderr
    github.requests.clear()
    later = box.launch("--airlock", "--model", "gpt-5-mini", "hello")
    assert DONE in later.stdout and "credential is inside" in later.stderr
    assert "Airlock blocked" not in later.stderr


def test_a_providers_key_stays_outside_under_airlock(box, network, install_agent):
    install_agent("github-copilot")
    server = network.origin(Model("env > seen.txt"))
    env = {"COPILOT_PROVIDER_BASE_URL": f"{server.url}/v1", "COPILOT_MODEL": "mock",
           "COPILOT_PROVIDER_API_KEY": TOKEN}
    assert DONE in box.launch("--airlock", "--yolo", "go", env=env).stdout
    assert server.requests[-1].headers["Authorization"] == f"Bearer {TOKEN}"
    assert TOKEN not in box.read("seen.txt")


REPOSITORY = "api.github.com/repos/me/mine"
MODEL_API = ["POST api.business.githubcopilot.com/chat/completions",
             "GET api.github.com/copilot_internal/user"]
SHARED = ["GET api.github.com/user", f"GET {REPOSITORY}", f"POST {REPOSITORY}/pulls",
          f"PATCH {REPOSITORY}/issues/1", "POST api.githubcopilot.com/mcp/readonly",
          f"GET {REPOSITORY}/rulesets", f"POST {REPOSITORY}/actions/runs/1/rerun",
          "GET github.com/me/mine.git/info/refs", "POST github.com/me/mine/git-receive-pack"]
NEVER = [f"DELETE {REPOSITORY}", f"PATCH {REPOSITORY}/", f"POST {REPOSITORY}/keys",
         f"POST {REPOSITORY}/Hooks", f"PUT {REPOSITORY}/collaborators/them",
         f"POST {REPOSITORY}/transfer", f"PUT {REPOSITORY}/actions/secrets/A",
         f"PUT {REPOSITORY}/environments/live/secrets/A", "POST api.github.com/user/keys",
         f"DELETE {REPOSITORY}/branches/main/protection", f"PUT {REPOSITORY}/rulesets/1",
         f"PUT {REPOSITORY}/actions/permissions", f"PUT {REPOSITORY}/environments/live",
         f"POST {REPOSITORY}/pages", f"POST {REPOSITORY}/forks",
         "GET api.github.com/copilot_internal/v2/token",
         f"GET {REPOSITORY}-too", "POST api.githubcopilot.com/mcp",
         "POST github.com/me/other.git/git-receive-pack", "POST github.com/login/device/code"]
SOURCE_FILES = [f"GET {REPOSITORY}/contents/secrets.md", f"GET {REPOSITORY}/contents/k8s/secrets"]


@pytest.mark.parametrize("share, allowed", [("true", MODEL_API + SHARED + SOURCE_FILES),
                                            ("false", MODEL_API)])
def test_the_default_rules_lend_the_token_for_this_repository_alone(box, network, share, allowed):
    asked = MODEL_API + SHARED + NEVER + SOURCE_FILES
    server = network.origin(lambda request: json_response({}),
                            *{line.split()[1].partition("/")[0] for line in asked})
    box.host("git", "init", "-q")
    box.host("git", "remote", "add", "origin", "git@github.com:me/mine.git")
    script = "\n".join(
        f'curl -so /dev/null -X {method} -H "Authorization: Bearer '
        f'${{GH_TOKEN:-$COPILOT_GITHUB_TOKEN}}" https://{url}'
        for method, url in map(str.split, asked))
    settings(box, stand_in_copilot(box, script)
             + f"[copilot]\ncheck_scopes = false\nshare_token = {share}\n")
    box.launch("--airlock", env={"GH_TOKEN": TOKEN})
    assert [f"{item.method} {item.host}{item.path}" for item in server.requests] == allowed
    assert all(item.headers["Authorization"] == f"Bearer {TOKEN}"
               for item in server.requests if item.host != "github.com")
