"""Each rule of policy.ini, against a flag, a variable and an approved local file."""

import os
import pwd
import shutil
import socket

import pytest

from support import IMAGE, PROGRAM
from support.host import PLUGINDIR

ANY_PATH = {"allowed_paths": ["*"]}


@pytest.fixture
def policy(box):
    box.env["COPILOT_PROVIDER_BASE_URL"] = "https://models.example/v1"
    return lambda text: box.system_file("policy.ini", f"[policy]\n{text}\n")


def refused_by(box, rule, *arguments, files=None, env=None, flags=None):
    for name, content in (files or {}).items():
        box.write(f".copilot_here/{name}", content)
    flags = box.flags if flags is None else flags
    result = box.run(*flags, "--trust=once", *arguments, env=env, status=125)
    assert f"the rule {rule} in " in result.stderr, result
    for folder in (box.project / ".copilot_here", box.home / ".local/state/copilot_here/trust"):
        shutil.rmtree(folder, ignore_errors=True)


def test_no_variable_and_no_copy_of_the_program_moves_the_policy(box, policy):
    policy("allow_yolo = false")
    elsewhere = box.folder(box.home / "elsewhere")
    names = ("HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "SYSCONFDIR", "DESTDIR")
    refused_by(box, "allow_yolo", "--yolo", env=dict.fromkeys(names, elsewhere))
    shutil.copytree(PROGRAM.parent.parent, elsewhere / "copy", ignore=shutil.ignore_patterns("etc"))
    copied = box.host(elsewhere / "copy/bin/copilot_here", "--yolo", status=125)
    assert "allow_yolo" in copied.stderr


def test_nothing_runs_on_an_open_network_where_airlock_is_required(box, policy):
    policy("require_airlock = true")
    assert box.sh("echo in", "--airlock").stdout == box.sh("echo in", "--offline").stdout == "in\n"
    refused_by(box, "require_airlock")
    refused_by(box, "require_airlock", "--airlock=monitor")
    refused_by(box, "require_airlock", "--airlock", "--host-port", "3128")
    refused_by(box, "allow_sandbox_flags", "--airlock", env={"SANDBOX_FLAGS": "--network host"})
    box.write(box.config / "network.json", {"enabled": True})
    refused_by(box, "require_airlock", files={"network.json": {"enabled": False}})
    refused_by(box, "require_airlock", files={"network.json": {"enabled": True, "mode": "monitor"}})
    policy("require_airlock = true\nallow_host_ports = true")
    box.plan("--host-port", "3128")


def test_no_rule_may_allow_a_host_that_the_policy_leaves_out(box, policy):
    policy("hosts = *.Example.com, feed.example.org")

    def rules(*hosts):
        return {"enabled": True, "inherit_default_rules": False,
                "allowed_rules": [{"host": host, **ANY_PATH} for host in hosts]}

    box.write(box.config / "network.json", rules("a.example.com", "FEED.example.org."))
    box.plan("--exec", "true")
    refused_by(box, "hosts", "--airlock=monitor", "--exec", "true")
    for host in ("*", "*.org", "evilexample.com", "example.com.evil.net"):
        refused_by(box, "hosts", "--exec", "true", files={"network.json": rules(host)})
    box.write(box.config / "network.json", {"enabled": True})
    refused_by(box, "hosts", env={"COPILOT_PROVIDER_BASE_URL": "https://evil.net/v1"})


@pytest.mark.runtimes("docker")
def test_only_the_listed_runtimes_run(box, runtime, policy):
    policy("runtimes = bwrap")
    assert "runtime   bwrap" in box.run("--dry-run").stdout
    refused_by(box, "runtimes", "--runtime", "docker", flags=[])
    refused_by(box, "runtimes", "--image", IMAGE, flags=[],
               env={"DOCKER_HOST": "unix:///var/run/docker.sock"})
    refused_by(box, "runtimes", flags=[], files={"runtime.conf": "docker"})


def test_only_the_listed_agents_run(box, policy):
    policy("agents = copilot")
    assert box.plan()["agent"] == "github-copilot"
    refused_by(box, "agents", "--tool", "claude")
    refused_by(box, "agents", "--exec", "npx", "another-agent")
    refused_by(box, "agents", "--install-tool", "claude")
    refused_by(box, "agents", files={"tool.conf": "claude"})
    box.write(box.home / "xdg/copilot_here/tool.conf", "claude")
    refused_by(box, "agents", env={"XDG_CONFIG_HOME": box.home / "xdg"})
    policy("agents = copilot\nallow_exec = true")
    assert box.sh("echo in").stdout == "in\n"


@pytest.mark.runtimes("docker")
def test_only_the_listed_images_run(box, runtime, policy):
    policy("images = localhost/testbed:*")
    assert box.sh("echo in").stdout == "in\n"
    docker = ["--runtime", "docker"]
    refused_by(box, "images", "--image", "localhost/other:base", flags=docker)
    refused_by(box, "images", "--runtime", "bwrap", flags=[])
    refused_by(box, "images", flags=docker, files={"image.conf": "localhost/other:base"})
    refused_by(box, "allow_sandbox_flags", env={"SANDBOX_FLAGS": "--rm localhost/other:base"})


def test_no_mount_shows_what_the_policy_hides(box, policy):
    policy("hide = **/.env, ~/keys")
    box.write("app/.env", "secret\n")
    box.write("app/code", "code\n")
    keys = box.write(box.home / "keys/key", "secret\n").parent
    box.write(".copilot_here/mounts.conf", "app/.env:/local:rw\n")
    script = "cat app/.env app/code ~/keys/key /flag /local /keys/key; true"
    mounts = ["--mount-rw", "app/.env", "--mount", "app/.env:/flag", "--mount", keys,
              "--mount", f"{keys}:/keys"]
    assert box.sh(script, "--trust=once", *mounts).stdout == "code\n"
    real_home = pwd.getpwuid(os.getuid()).pw_dir
    assert f"{real_home}/keys" in str(box.plan("--trust=once")), "HOME must not move the rule"


def test_every_way_to_approve_all_is_refused_without_allow_yolo(box, policy):
    policy("allow_yolo = false")
    box.plan("--allow-tool", "write")
    for arguments in (["--yolo"], ["-Yolo"], ["--", "--yolo"], ["--allow-all-tools"],
                      ["--exec", "copilot", "--yolo"], ["--env", "COPILOT_ALLOW_ALL=true"],
                      ["--tool", "claude", "--permission-mode", "bypassPermissions"]):
        refused_by(box, "allow_yolo", *arguments)
    refused_by(box, "allow_yolo", env={"COPILOT_ALLOW_ALL": "true"},
               files={"config.ini": "[sandbox]\nenv = COPILOT_ALLOW_ALL\n"})
    assert "allow_yolo" in box.host(PROGRAM.with_name("copilot_yolo"), status=125).stderr


@pytest.mark.runtimes("docker")
def test_the_broker_is_refused_without_allow_broker(box, runtime, policy):
    policy("")
    box.plan("--dind")
    policy("allow_broker = false")
    refused_by(box, "allow_broker", "--dind")
    refused_by(box, "allow_broker", "--dind", files={"docker-broker.json": {"enabled": True}})
    refused_by(box, "allow_sandbox_flags",
               env={"SANDBOX_FLAGS": "-v /var/run/docker.sock:/var/run/docker.sock"})


@pytest.mark.runtimes("docker")
def test_a_build_is_refused_where_its_open_network_would_break_the_policy(box, runtime, policy):
    recipe = {"Containerfile": f"ENV BUILT={box.home.parent.name}\n"}
    for text in ("require_airlock = true", "hosts = example.com", "allow_builds = false"):
        policy(text)
        refused_by(box, text.split()[0], "--offline", "--exec", "true", files=recipe)
    refused_by(box, "allow_builds", "--build-image", "rust")
    policy("require_airlock = true\nallow_builds = true")
    box.write(".copilot_here/Containerfile", recipe["Containerfile"])
    assert box.sh("echo $BUILT", "--offline", "--trust=once").stdout.strip() == box.home.parent.name


def test_sandbox_flags_and_users_plugins_are_off_until_the_policy_allows_them(box, policy):
    folder = box.folder(box.home / "plugins")
    shutil.copy(PLUGINDIR / "workspace.so", folder)
    env = {"SANDBOX_FLAGS": "-e A=1", "COPILOT_HERE_PLUGIN_PATH": folder}
    policy("")
    refused_by(box, "allow_user_plugins", env=env)
    policy("allow_user_plugins = yes")
    refused_by(box, "allow_sandbox_flags", env=env)
    policy("allow_user_plugins = yes\nallow_sandbox_flags = yes")
    assert box.sh("echo $A", env=env).stdout == "1\n"


@pytest.mark.parametrize("text, cause", [
    ("require_airlok = true", 'policy.ini:2: unknown rule "require_airlok"; did you mean'),
    ("allow_yolo = never", 'policy.ini:2: allow_yolo: "never" is not true or false'),
    ('hide = ".env"', "policy.ini:2: hide: write values without quotes"),
    ("runtimes =", "the rule runtimes in"),
])
def test_a_broken_policy_or_an_empty_list_allows_nothing(box, policy, text, cause):
    policy(text)
    assert cause in box.sh("true", status=125).stderr


def test_a_policy_that_cannot_be_read_stops_the_run(box, policy):
    policy("").chmod(0)
    assert "Permission denied" in box.sh("true", status=125).stderr


def test_an_agent_of_the_users_cannot_pass_for_an_allowed_one_by_its_alias(box, policy):
    shipped = (PROGRAM.parent.parent / "share/copilot_here/agents/codex.ini").read_text()
    lines = [line for line in shipped.splitlines() if not line.startswith("aliases")]
    lines.insert(lines.index("[agent]") + 1, "aliases = claude")
    box.write(box.config / "agents/mine.ini", "\n".join(lines))
    policy("agents = claude")
    assert box.plan("--tool", "claude")["agent"] == "claude"
    refused_by(box, "agents", "--tool", "mine")


@pytest.mark.runtimes("docker")
def test_a_rule_that_an_engine_could_undo_keeps_the_broker_and_sockets_out(box, runtime, policy):
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(str(box.home / "s"))
    mount = ["--dry-run", "--mount", box.home / "s"]
    for text in ("require_airlock = true", "hide = .env", "allow_broker = false"):
        policy(text)
        rule = text.split()[0]
        refused_by(box, rule, "--airlock", "--dry-run", "--dind")
        refused_by(box, rule, "--airlock", *mount)
    refused_by(box, "allow_broker", "--dry-run", "--mount", "/run")
    box.plan("--mount", box.folder(box.home / "data"))
    policy("require_airlock = true\nallow_broker = true")
    box.plan("--airlock", "--dind")


def test_a_hidden_path_stays_hidden_in_a_folder_that_was_made_a_repository(box, policy):
    policy("hide = app/keys")
    box.write("app/keys", "secret\n")
    box.write("app/code", "code\n")
    for folder in (".", "app"):
        box.host("git", "init", "-q", folder)
    assert box.sh("cat keys code; true", "--offline", cwd="app").stdout == "code\n"
