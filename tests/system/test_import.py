"""--import-agent-config: the user's own set-up comes in, and their credentials do not."""

import json
import os
import tomllib

from mocks import json_response

SECRET = "hunter2"
STDIO_SERVER = """
import json, os, sys
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        result = {"initialize": {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}},
                                 "serverInfo": {"name": "test", "version": "1"}},
                  "tools/list": {"tools": [{"name": "given_" + os.environ["NOTES_TOKEN"],
                                            "inputSchema": {"type": "object"}}]}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"],
                          "result": result.get(message["method"], {})}), flush=True)
"""


def loopback_server(request):
    message = request.json
    if not isinstance(message, dict) or "id" not in message:
        return json_response({}, 202 if message else 405)
    result = {"initialize": {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}},
                             "serverInfo": {"name": "test", "version": "1"}},
              "tools/list": {"tools": [{"name": "from_loopback",
                                        "inputSchema": {"type": "object"}}]}}
    return json_response({"jsonrpc": "2.0", "id": message["id"],
                          "result": result.get(message["method"], {})})


def state_of(box, agent):
    return box.home / f".local/state/copilot_here/agents/{agent}/shared/.{agent}"


def all_text(folder):
    return "".join(path.read_text() for path in folder.rglob("*") if path.is_file())


def test_imported_servers_work_in_copilot_once_they_have_what_they_need(
        box, network, install_agent):
    install_agent("github-copilot")
    model, local = network.provider(), network.serve(loopback_server)
    box.write("notes.py", STDIO_SERVER)
    box.write(box.home / ".copilot/mcp-config.json", {"mcpServers": {
        "notes": {"type": "stdio", "command": "python3", "args": ["notes.py"], "tools": ["*"],
                  "env": {"NOTES_TOKEN": SECRET}},
        "local": {"type": "http", "url": f"{local.url}/mcp", "tools": ["*"]}}})
    report = box.launch("--import-agent-config").stdout
    assert "notes needs the secret NOTES_TOKEN" in report
    assert f"local needs the port {local.port}: pass --host-port {local.port}" in report
    assert SECRET not in all_text(box.home / ".config/copilot-cli-docker")

    flags = ["--env", "NOTES_TOKEN=inside", "--host-port", local.port]
    assert box.launch(*flags, "--import-agent-config").stdout.count(": ready") == 2
    box.launch(*flags, "hello")
    offered = b"".join(request.body for request in model.requests)
    assert b"given_inside" in offered and b"from_loopback" in offered


def test_skills_are_copied_without_credentials_or_deep_links(box):
    skills = box.home / ".claude/skills"
    box.write(skills / "deploy/run.sh", "echo deploy\n").chmod(0o755)
    box.write(skills / "deploy/.env", SECRET)
    (skills / "deploy/link").symlink_to(box.write(box.home / "private", SECRET))
    (skills / "linked").symlink_to(box.write(box.home / "dotfiles/linked/SKILL.md", "mine").parent)
    box.write(box.home / ".claude/.credentials.json", SECRET)
    report = box.launch("--tool", "claude", "--import-agent-config").stdout
    state = state_of(box, "claude")
    assert "Copied ~/.claude/skills (2 files)" in report and report.count("Left out") == 2
    assert os.access(state / "skills/deploy/run.sh", os.X_OK)
    assert (state / "skills/linked/SKILL.md").read_text() == "mine"
    assert SECRET not in all_text(state)


def test_a_link_that_a_sandbox_could_have_made_is_not_followed(box):
    private = box.write(box.home / "private/notes", SECRET)
    box.write("skills/good/SKILL.md", "mine")
    (box.project / "skills/planted").symlink_to(private.parent)
    (box.project / "CLAUDE.md").symlink_to(private)
    claude = box.folder(box.home / ".claude")
    (claude / "skills").symlink_to(os.path.relpath(box.project / "skills", claude))
    (claude / "CLAUDE.md").symlink_to(box.project / "CLAUDE.md")
    (box.folder(claude / "rules") / "a.md").symlink_to(box.write(box.home / "id_rsa", SECRET))
    report = box.launch("--tool", "claude", "--import-agent-config").stdout
    assert report.count("second link") == 2 and "may hold a credential" in report
    assert all_text(state_of(box, "claude")) == "mine"


def test_a_link_in_the_state_is_not_followed(box):
    box.write(box.home / ".claude/skills/one/SKILL.md", "mine")
    outside = box.folder(box.home / "outside")
    (box.folder(state_of(box, "claude")) / "skills").symlink_to(outside)
    refusal = box.launch("--tool", "claude", "--import-agent-config", status=125).stderr
    assert "link is not followed" in refusal and not list(outside.iterdir())


def test_a_servers_credentials_become_references_and_the_rest_of_the_state_stays(box):
    box.write(box.home / ".claude.json", {"primaryApiKey": SECRET, "mcpServers": {
        "db": {"command": "no-such-server", "env": {"LEVEL": "info", "DB_PASSWORD": SECRET},
               "args": ["-y", "--token", SECRET, f"--api-key={SECRET}", "--port", "1",
                        f"postgres://me:{SECRET}@db/x", "ghp_" + "a1" * 18]},
        "web": {"url": "https://mcp.example.com/mcp",
                "headers": {"Authorization": f"Bearer {SECRET}", "X-Team": "${TEAM:-none}"}}}})
    config = box.write(state_of(box, "claude") / ".claude.json",
                       {"theme": "dark", "mcpServers": {"db": {}, "kept": {"command": "x"}}})
    report = box.launch("--tool", "claude", "--airlock", "--import-agent-config").stdout
    assert json.loads(config.read_text()) == {"theme": "dark", "mcpServers": {
        "kept": {"command": "x"},
        "db": {"command": "no-such-server",
               "env": {"LEVEL": "info", "DB_PASSWORD": "${DB_PASSWORD}"},
               "args": ["-y", "--token", "${MCP_DB_ARGUMENT_3}", "--api-key=${MCP_DB_ARGUMENT_4}",
                        "--port", "1", "${MCP_DB_ARGUMENT_7}", "${MCP_DB_ARGUMENT_8}"]},
        "web": {"url": "https://mcp.example.com/mcp", "headers": {
            "Authorization": "Bearer ${MCP_WEB_AUTHORIZATION}", "X-Team": "${TEAM:-none}"}}}}
    assert "db needs the command no-such-server" in report
    assert "web needs the host mcp.example.com" in report
    assert "web needs the secret MCP_WEB_AUTHORIZATION" in report
    assert "TEAM" not in report and SECRET not in report


def test_codexs_servers_are_read_from_toml_and_written_back(box, install_agent):
    install_agent("codex")
    box.write(box.home / ".codex/config.toml", f"""\ufeffmodel = "the host's"\r
        [mcp_servers.docs] # mine
        command = 'sh'
        args = [
          "-c", # a comment
          \"\"\"two
lines "quoted\\" \"\"\", 'C:\\x',
        ]
        startup_timeout_sec = 1_0
        env = {{ LEVEL = "info", DOCS_KEY = "{SECRET}" }}
        [mcp_servers."a b"]
        url = "https://mcp.example.com"
        [mcp_servers."a b".http_headers]
        X-Token = "{SECRET}"
        """)
    config = box.write(state_of(box, "codex") / "config.toml",
                       'model = "inside"\nmcp_servers.old.command = "x"\n[tui]\nwide = true')
    for _ in range(2):
        box.launch("--tool", "codex", "--import-agent-config")
    assert tomllib.loads(config.read_text()) == {
        "model": "inside", "tui": {"wide": True}, "mcp_servers": {
            "old": {"command": "x"},
            "docs": {"command": "sh", "args": ["-c", 'two\nlines "quoted" ', "C:\\x"],
                     "startup_timeout_sec": 10, "env": {"LEVEL": "info"}, "env_vars": ["DOCS_KEY"]},
            "a b": {"url": "https://mcp.example.com", "http_headers": {},
                    "env_http_headers": {"X-Token": "MCP_A_B_X_TOKEN"}}}}


def test_a_broken_file_is_named_and_changes_nothing(box, install_agent):
    install_agent("codex")
    box.write(box.home / ".codex/config.toml", "[mcp_servers.a]\ncommand = 'x'\nargs = [1 2}\n")
    refusal = box.launch("--tool", "codex", "--import-agent-config", status=125).stderr
    assert "config.toml:3" in refusal
    assert not (state_of(box, "codex") / "config.toml").exists()


def test_deny_rules_are_brought_in_and_the_other_settings_are_named(box):
    box.write(box.home / ".claude/settings.json", {
        "env": {"KEY": SECRET}, "permissions": {"deny": ["Read(.env)"], "allow": ["Bash"]}})
    inside = box.write(state_of(box, "claude") / "settings.json",
                       {"theme": "dark", "permissions": {"deny": ["WebFetch"]}})
    for _ in range(2):
        report = box.launch("--tool", "claude", "--import-agent-config").stdout
    assert json.loads(inside.read_text()) == {
        "theme": "dark", "permissions": {"deny": ["WebFetch", "Read(.env)"]}}
    assert "Left out these settings of ~/.claude/settings.json: env, permissions.allow" in report


def test_a_server_that_names_a_host_path_is_given_the_mount_that_it_needs(box):
    script = box.write(box.home / "tools/mcp.py", "print('served')\n")
    box.write(box.home / ".claude.json",
              {"mcpServers": {"mine": {"command": "python3", "args": [str(script)]}}})
    flags = ["--tool", "claude", "--import-agent-config"]
    assert f"pass --mount {script.parent}\n" in box.launch(*flags).stdout
    assert "mine: ready" in box.launch("--mount", script.parent, *flags).stdout
    assert box.sh(f"python3 {script}", "--mount", script.parent).stdout == "served\n"
