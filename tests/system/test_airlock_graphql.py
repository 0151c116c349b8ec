"""Rules that read GraphQL. The parser's own cases are in tests/unit/graphql_test.c."""

import json

from airlock_support import NETWORK_FILE, Shell, echo, rule, rules, set_global_rules, traffic
from support import wait_until

API = "https://api.github.com"


def ask(shell, url, query, *flags, **variables):
    return shell.status("-d", json.dumps({"query": query, "variables": variables}), *flags, url)


def test_a_rule_allows_queries_and_named_mutations_and_nothing_that_it_cannot_read(box, network):
    site = network.origin(echo, "site.test")
    set_global_rules(box, rule("site.test", "/graphql", graphql={"mutations": ["addComment"]}),
                     rule("site.test"), enable_logging=True)
    box.write("large", json.dumps({"query": "{a}", "variables": {"x": "y" * (1 << 20)}}))
    shell, url = Shell(box), "https://site.test/graphql"
    for flag in "--http1.1", "--http2":
        assert ask(shell, url, "{ viewer { login } }", flag) == 200
        assert ask(shell, url, "mutation { addComment(input: {}) { id } }", flag) == 200
        assert ask(shell, url, "mutation addComment { addComment: drop { id } }", flag) == 403
    assert site.requests[0].json["query"] == "{ viewer { login } }"
    assert site.requests[0].headers["Content-Type"] == "application/json"
    assert shell.status("-G", "--data-urlencode", "query={ a }", url) == 200
    assert shell.status("-d", "{ a }", "-H", "Content-Type: application/graphql", url) == 200
    assert shell.status("-d", "anything", "https://site.test/other") == 200
    allowed = len(site.requests)

    query, mutation = '{"query": "{a}"}', "query=mutation%7Bdrop%7D"
    for arguments in (["-G", "-d", mutation, url], ["-d", mutation, url],
                      ["-d", query, f"{url}?{mutation}"], ["-X", "PUT", "-d", query, url],
                      ["-X", "GET", "-d", '{"query": "mutation{drop}"}', f"{url}?query=%7Ba%7D"],
                      ["-d", '{"query": "mutation{drop}"}', "https://site.test/GraphQL/"],
                      ["-d", query, "-H", "Content-Encoding: gzip", url],
                      ["--http1.1", "-H", "Connection: Upgrade", "-H", "Upgrade: websocket",
                       f"{url}?query=%7Ba%7D"]):
        assert shell.status(*arguments) == 403, arguments
    assert shell.status("-d", "@large", url) == 413
    assert "the GraphQL mutation drop is not allowed" in shell.close().stderr
    assert len(site.requests) == allowed and traffic(box)[-1]["action"] == "BLOCK"


MANY_BODIES = r"""
import os, socket
clients = [socket.create_connection(("127.0.0.1", os.environ["HTTP_PROXY"].split(":")[-1]), 60)
           for _ in range(70)]
for client in clients:
    client.sendall(b"POST http://site.test/graphql HTTP/1.1\r\nHost: site.test\r\n"
                   b"Content-Length: 1048576\r\nExpect: 100-continue\r\n\r\n")
    print(client.recv(4096).split()[1].decode())
"""


def test_the_bodies_that_are_held_to_be_read_share_one_limit(box, network):
    network.origin(echo, "site.test")
    set_global_rules(box, rule("site.test", "/graphql", graphql={}, allow_insecure=True))
    shell = Shell(box)
    assert shell.python(MANY_BODIES).split() == ["100"] * 64 + ["503"] * 6
    wait_until(lambda: ask(shell, "https://site.test/graphql", "{ a }") == 200)


def start_on_github(box, network, **settings):
    box.host("sh", "-ec", "git init -q; git remote add origin https://github.com/me/app.git")
    network.origin(echo, "api.github.com", "github.com")
    set_global_rules(box, rule("api.github.com"), rule("github.com"), **settings)
    return Shell(box)


def statuses(shell, expected):
    return {case: shell.status("-X", *case.split()) for case in expected}


def test_github_can_be_made_read_only(box, network):
    shell = start_on_github(box, network, github_read_only=True)
    assert ask(shell, f"{API}/graphql", '{ repository(owner: "you", name: "lib") { id } }') == 200
    assert ask(shell, f"{API}/graphql", "mutation { addStar(input: {}) { id } }") == 403
    expected = {f"GET {API}/repos/me/app": 200, f"POST {API}/repos/me/app/issues": 403,
                f"DELETE {API}/repos/me/app/git/refs/heads/main": 403,
                "POST https://github.com/me/app.git/git-upload-pack": 200,
                "POST https://github.com/me/app.git/git-receive-pack": 403}
    assert statuses(shell, expected) == expected
    shell.close()

    box.write(NETWORK_FILE, rules())
    assert "no longer have Airlock keep GitHub read-only" in box.sh("true", status=125).stderr


def test_github_can_be_held_to_the_origin_repository(box, network):
    shell = start_on_github(box, network, github_origin_only=True)
    query = "query($o: String!, $n: String!) { repository(owner: $o, name: $n) { id } }"
    assert ask(shell, f"{API}/graphql", query, o="me", n="app") == 200
    assert ask(shell, f"{API}/graphql", query, o="me", n="app-secrets") == 403
    assert ask(shell, f"{API}/graphql", "mutation { createIssue(input: {}) { id } }") == 200
    expected = {f"POST {API}/repos/me/app/issues": 200, f"GET {API}/user": 200,
                f"GET {API}/repos/me/app-secrets": 403, f"GET {API}/repos/me/app/..%2Fx": 403,
                f"GET {API}/search/code": 403, f"POST {API}/gists": 403,
                "POST https://github.com/me/app.git/git-receive-pack": 200,
                "GET https://github.com/me/app-secrets.git/info/refs": 403}
    assert statuses(shell, expected) == expected
