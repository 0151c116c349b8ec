"""Credentials stay outside the sandbox, and Copilot and git work all the same."""

import base64
import os
import subprocess

import pytest

from airlock_support import Shell, echo, rule, set_global_rules, traffic
from mocks import DONE, GitHub, Model, NpmRegistry, Response
from mocks.server import _Handler
from vm import NEEDS_HOST_PROGRAMS

TOKEN = "gho_" + "Real0Token" * 3 + "abcdef"
KEY = "npm_" + "Feed0Token" * 3 + "abcdef"
# In two halves, or the command's own text would be found.
SEARCH = (f"needle='{TOKEN[:20]}''{TOKEN[20:]}'; echo \"$GH_TOKEN\" > seen; "
          'grep -rlsF -D skip "$needle" /proc/[0-9]*/environ /proc/[0-9]*/cmdline '
          "~ /run /tmp /etc/passwd > found; true")


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


@pytest.mark.parametrize("model, method", [("gpt-5-mini", "POST"), ("gpt-5.4", "WS")])
def test_copilot_finishes_a_turn_and_the_token_stays_outside(
        box, network, install_agent, runtime, model, method):
    install_agent()
    box.gh_login(TOKEN)
    github = network.github(SEARCH, token=TOKEN, websocket=True)
    assert DONE in box.launch("--airlock", "--yolo", "--model", model, "go").stdout
    turns = [request for request in github.requests
             if request.path in ("/responses", "/chat/completions") and request.body]
    assert {(turn.method, turn.headers["Authorization"].split()[1]) for turn in turns} == {
        (method, TOKEN)}
    seen = box.read("seen").strip()
    assert seen != TOKEN and seen.startswith("gho_") and len(seen) == len(TOKEN)
    assert box.read("found") == ""


@pytest.mark.parametrize("account", [{"plan": "business"}, {"plan": "enterprise"},
                                     {"tenant": "acme.ghe.com"}], ids=str)
def test_company_accounts_work_with_the_token_outside(box, network, install_agent, account):
    install_agent()
    site = account.get("tenant", "github.com")
    box.gh_login(TOKEN, host=site)
    network.github(SEARCH, token=TOKEN, **account)
    result = box.launch("--airlock", "--yolo", "--model", "gpt-5-mini", "go", env={"GH_HOST": site})
    assert DONE in result.stdout and box.read("found") == ""


class GitHost:
    """An app that serves the bare repositories in a folder to the owner of TOKEN."""

    def __init__(self, root):
        self.root = root

    def __call__(self, request):
        given = request.headers.get("Authorization", "Basic ")[6:]
        if base64.b64decode(given).partition(b":")[2].decode() != TOKEN:
            return Response(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        output = subprocess.run(["git", "http-backend"], input=request.body, check=True, env={
            "PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": str(self.root), "REMOTE_USER": "me",
            "GIT_HTTP_EXPORT_ALL": "1", "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path, "QUERY_STRING": request.target.partition("?")[2],
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }, stdout=subprocess.PIPE).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        return Response(200, body, dict(line.split(": ", 1) for line in head.decode().splitlines()))


def test_the_default_rules_lend_the_token_for_this_repository_alone(box, network, install_agent):
    install_agent()
    box.gh_login(TOKEN)
    hosted = box.folder(box.root / "hosted")
    for name in "app", "app-secrets":
        box.host("git", "init", "-q", "--bare", hosted / f"me/{name}.git")
    box.host("sh", "-ec",
             "git init -q -b main; git remote add origin https://github.com/me/app.git;"
             "git config user.name Me; git config user.email me@example.test;"
             "git config core.compression 0; head -c 20M /dev/urandom > large;"
             "git add large; git commit -qm large")
    network.origin(GitHost(hosted), "github.com")
    app = GitHub(Model(), token=TOKEN)
    api = network.origin(lambda request: app(request) or echo(request), *app.hosts)
    flags = "--airlock", "--tool", "github-copilot"
    shell = Shell(box, *flags)

    assert "main -> main" in shell("git push origin main")
    assert shell("git clone -qb main https://github.com/me/app.git /tmp/copy && "
                 "cmp large /tmp/copy/large && echo same") == "same\n"
    assert "403" in shell("git ls-remote https://github.com/me/app-secrets.git")
    expected = {
        "GET /user": 200, "GET /repos/me/app": 200, "POST /repos/me/app/issues": 200,
        "GET /repos/me/app-secrets": 403, "GET /repos/me/app/../other": 403, "POST /gists": 403,
        "DELETE /repos/me/app": 403, "POST /repos/me/app/keys": 403, "POST /user/keys": 403,
        "POST /repos/me/app/Hooks": 403, "PUT /repos/me/app/collaborators/x": 403,
        "PUT /repos/me/app/actions/secrets/X": 403, "POST /repos/me/app/transfer": 403}
    header = "Authorization: token " + shell("printf %s $GH_TOKEN")
    before = len(api.requests)
    assert expected == {case: shell.status("-H", header, "-X", *case.replace(
        " ", " https://api.github.com").split()) for case in expected}
    assert len(api.requests) == before + 3
    shell.close()

    box.host("git", "remote", "set-url", "origin", "git@github.com:me/app-secrets.git")
    assert "me/app-secrets" in box.sh("true", *flags, status=125).stderr
    box.sh("git ls-remote https://github.com/me/app-secrets.git", *flags, "--trust=once")


def test_a_secret_goes_only_to_its_hosts_and_header_and_displaces_others(box, network, monkeypatch):
    monkeypatch.setattr(_Handler, "do_TRACE", _Handler.do_GET, raising=False)
    feed = network.origin(echo, "feed.test", "keyed.test", "elsewhere.test")
    plain = network.origin(echo, "plain.test", tls=False)
    set_global_rules(box, rule("*", allow_insecure=True), enable_logging=True)
    box.write(box.config / "config.ini",
              "[secret FEED]\nhost = feed.test, plain.test\nfrom = MY_KEY\n"
              "[secret OTHER]\nhost = keyed.test/v1/*\nheader = X-Token\n")
    shell = Shell(box, "--env", "MY_KEY", env={"MY_KEY": KEY, "OTHER": "hunter2"})
    placeholder, other, passed = shell("echo $FEED $OTHER $MY_KEY").split()
    assert passed == placeholder != KEY and placeholder.startswith("npm_") and "hunter" not in other

    def received(url, *headers, server=feed):
        assert shell.status(url, *(f"-H{header}" for header in headers)) == 200
        return {name: value for name, value in server.requests[-1].headers.items()
                if name not in ("Host", "User-Agent", "Accept")}

    bearer = f"Authorization: bearer {placeholder}"
    assert received("https://feed.test", bearer) == {"Authorization": f"bearer {KEY}"}
    assert received("https://feed.test", "Authorization: " + basic(f"me:{placeholder}")) == {
        "Authorization": basic(f"me:{KEY}")}
    assert received("https://feed.test", f"X-Echo: {placeholder}") == {"X-Echo": placeholder}
    assert received("https://elsewhere.test", bearer) == {"Authorization": f"bearer {placeholder}"}
    assert received("http://plain.test", bearer, server=plain) == {}
    assert received("https://keyed.test/v1/a", f"X-Token: {other}") == {"X-Token": "hunter2"}
    assert received("https://keyed.test/v2/a", f"X-Token: {other}") == {}
    assert received("https://keyed.test/v1/a", f"X-Token: {placeholder}") == {}
    assert received("https://feed.test/?access%5Ftoken=theirs&page=2",
                    "Authorization: token theirs", "Cookie: a=theirs", "X-Api-Key: theirs") == {}
    assert feed.requests[-1].target == "/?page=2"
    assert received("https://feed.test", "X_Api_Key: theirs", "X_Own: kept") == {"X_Own": "kept"}
    shell.curl("-X", "TRACE", "-H", bearer, "https://feed.test")
    assert feed.requests[-1].method == "TRACE" and "Authorization" not in feed.requests[-1].headers
    assert KEY not in shell.close().stderr + str(traffic(box))


@NEEDS_HOST_PROGRAMS
def test_npm_installs_from_a_private_feed_with_the_token_outside(box, network):
    registry = NpmRegistry(scheme="https")
    registry.publish("@acme/tool", "1.0.0", {"index.js": "console.log('from the feed')"})
    feed = network.origin(
        lambda request: registry(request) if request.headers["Authorization"] == f"Bearer {KEY}"
        else Response(401), "feed.test")
    set_global_rules(box, rule("feed.test"))
    box.write(box.config / "config.ini", "[secret NPM_TOKEN]\nhost = feed.test\n")
    box.write(".npmrc", "registry=https://feed.test/\n//feed.test/:_authToken=${NPM_TOKEN}\n")
    box.write("package.json", {})
    result = box.sh("npm install --no-audit --no-fund --no-update-notifier @acme/tool && "
                    "node node_modules/@acme/tool && env", env={"NPM_TOKEN": KEY})
    assert "from the feed" in result.stdout and KEY not in result.stdout
    assert "/@acme%2ftool" in [request.target for request in feed.requests]
