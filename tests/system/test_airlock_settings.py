"""network.json: its commands, its layers, and what in a project's copy needs approval."""

import json
import re

import pytest

from airlock_support import NETWORK_FILE, Shell, echo, rule, rules, set_global_rules, traffic

RUN = "--exec", "true"


def entries(plan, kind):
    return [entry for entry in plan["entries"] if entry["kind"] == kind]


def mode(box, *flags, **options):
    modes = [entry["mode"] for entry in entries(box.plan(*flags, *RUN, **options), "network")]
    return modes[0] if modes else "open"


def verdict(box, url, **options):
    return box.launch("--explain-url", url, status=None, **options).stdout.split()[0]


def refusal(box, *flags, **options):
    return box.launch(*flags, *RUN, status=125, **options).stderr


def test_the_switches_save_and_the_higher_layer_wins(box):
    assert mode(box) == "open"
    assert (mode(box, "--airlock"), mode(box, "--airlock=monitor")) == ("filtered", "monitored")
    box.run("--enable-global-airlock")
    assert mode(box) == "filtered" and mode(box, "--offline") == "none"
    box.run("--disable-airlock")
    assert mode(box) == "open"
    box.run("--disable-global-airlock")
    assert json.loads(box.read(box.config / "network.json"))["enabled"] is False
    box.run("-EnableAirlock")
    assert mode(box) == "filtered"
    info = json.loads(box.sh('echo "$COPILOT_HERE_SESSION_INFO"').stdout)["airlock"]
    assert info == {
        "enabled": True, "source": "local", "rules_path": f"{box.project}/{NETWORK_FILE}",
        "network_config": {"mode": "enforce", "logging_enabled": False, "rules_count": 0}}


def test_the_first_enabling_on_a_terminal_asks_for_the_mode(box):
    box.terminal("--enable-airlock").answer("onitor\\?", "m").wait()
    assert mode(box) == "monitored"


@pytest.mark.parametrize("flag, local", [("--edit-airlock-rules", True),
                                         ("--edit-global-airlock-rules", False)])
def test_an_edit_is_saved_and_approved_only_if_it_is_valid(box, flag, local):
    path = box.project / NETWORK_FILE if local else box.config / "network.json"
    text = json.dumps(rules(rule("10.1.2.3")))
    box.script("editor", f'[ "$1" = --wait ] && echo \'{text}\' > "$2"')
    box.run(flag, env={"EDITOR": "editor --wait", "VISUAL": "false"})
    assert "allow 10.1.2.3 (/*)" in box.launch("--show-airlock-rules").stdout
    assert mode(box) == "filtered"

    box.script("editor", 'echo \'{"enabled": "no"}\' > "$1"')
    message = box.run(flag, env={"VISUAL": "editor"}, status=125).stderr
    assert path.read_text().strip() == text
    assert '"no"' in box.read(re.search(r"Your version is in (\S+)", message)[1])


@pytest.mark.parametrize("text, message", [
    ('{\n"enabled": true,\n"allowedHosts": []}',
     'line 3: unknown key "allowedHosts"; did you mean "allowed_rules"'),
    ('{"enabled": true,\n "Enabled": false}', 'line 2: the key "enabled" appears twice'),
    ('{"mode": "audit"}', 'must be "enforce" or "monitor"'),
    ('{"allowed_rules": [\n{"host": "https://a.test"}]}', "line 2: .* is not a host"),
    ('{"allowed_rules": [{"host": "a.test", "allowed_paths": ["v1"]}]}', "start with a slash"),
    ('{"allowed_rules": [{"host": "a.test", "ports": [0]}]}', "port 0"),
    ('{"allowed_rules": [{"host": "a.test", "methods": []}]}', "is empty"),
    ('{"allowed_rules": [{"host": "a.test", "tunnel": true, "paths": ["/a"]}]}', "tunnel"),
])
def test_a_broken_file_stops_the_run_with_its_line_and_cause(box, text, message):
    box.write(NETWORK_FILE, text)
    assert re.search(f"network.json.*{message}", refusal(box))


@pytest.mark.parametrize("name, enable, edit", [
    (NETWORK_FILE, "--enable-airlock", "--edit-airlock-rules"),
    ("network.json", "--enable-global-airlock", "--edit-global-airlock-rules"),
    (".copilot_here/docker-broker.json", "--enable-docker-broker", "--edit-docker-broker-rules")])
def test_an_empty_file_stops_the_run_until_a_command_fills_it(box, name, enable, edit):
    path = (box.project if "/" in name else box.config) / name
    box.script("editor", 'echo "{}" > "$1"')
    for text, command in ("", edit), (" \r\n", enable):
        box.write(path, text)
        assert "it is empty" in refusal(box)
        box.run(command, env={"EDITOR": "editor"})
        assert json.loads(path.read_text()).get("enabled", False) == (command == enable)
    if "broker" not in name:
        assert mode(box) == "filtered"


def test_files_from_other_editors_and_from_the_original_are_read(box):
    box.write(NETWORK_FILE, '\ufeff\r\n{"Enabled": true,\r\n"MODE": "Enforce", "rules": [1]}\r\n')
    assert mode(box) == "filtered"
    assert '"rules" is ignored' in box.launch("--dry-run", *RUN).stderr


def test_a_users_rule_replaces_the_default_for_its_host_but_no_denial(box):
    box.host("sh", "-ec", "git init -q; git remote add origin git@github.com:me/app.git")
    assert verdict(box, "api.github.com/user") == "ALLOW"
    for order in 1, -1:
        set_global_rules(box, *[rule("github.com", "/{{GITHUB_OWNER}}/{{GITHUB_REPO}}*"),
                                rule("api.github.com", "/repos/*")][::order])
        expected = {"api.github.com/user": "BLOCK", "api.github.com/repos/a/b": "ALLOW",
                    "POST api.github.com/repos/a/b/keys": "BLOCK", "github.com/repos/a": "BLOCK",
                    "github.com/me/app.git/info": "ALLOW", "github.com/me/app-two": "BLOCK",
                    "api.githubcopilot.com/models": "ALLOW"}
        assert {url: verdict(box, url) for url in expected} == expected
    assert "network.json" in box.launch("--explain-url", "api.github.com/repos/a/b").stdout
    set_global_rules(box, inherit_default_rules=False)
    assert verdict(box, "api.githubcopilot.com/models") == "BLOCK"


def test_a_project_may_turn_airlock_on_freely_but_not_loosen_it_later(box):
    box.write(NETWORK_FILE, rules(rule("a.test")))
    box.launch(*RUN)
    for later, told in [(rules(rule("a.test"), rule("b.test")), "b.test"),
                        (rules(rule("a.test"), mode="monitor"), "no longer"),
                        ({"enabled": False}, "no longer")]:
        box.write(NETWORK_FILE, later)
        assert told in refusal(box)
    (box.project / NETWORK_FILE).unlink()
    assert "no longer" in refusal(box)


@pytest.mark.parametrize("local, told", [
    (rules(rule("a.test", "/v1/x"), denied_rules=[{"host": "bad.test"}]), None),
    (rules(rule("a.test"), denied_rules=[{"host": "bad.test"}]), "allow a.test (/*)"),
    (rules(denied_rules=[{"host": "bad.test"}]), "bring back any default rules for a.test"),
    (rules(rule("a.test", "/v1/x", extends_defaults=True), denied_rules=[{"host": "bad.test"}]),
     "bring back any default rules for a.test"),
    (rules(), "drop Airlock's denial of bad.test"),
    (rules(mode="monitor"), "only monitor"),
    ({"enabled": False}, "switch Airlock off"),
])
def test_going_beyond_the_global_rules_needs_approval(box, local, told):
    set_global_rules(box, rule("a.test", "/v1/*"), denied_rules=[{"host": "bad.test"}])
    box.write(NETWORK_FILE, local)
    if told:
        assert told in refusal(box)
        box.launch("--trust")
    box.launch(*RUN)


def test_a_project_cannot_bring_back_default_rules_unasked(box):
    set_global_rules(box, inherit_default_rules=False)
    box.write(NETWORK_FILE, rules())
    assert "bring back Airlock's default rules" in refusal(box)

    set_global_rules(box)
    box.write(NETWORK_FILE, rules(rule("api.github.com", "/user")))
    box.launch("--trust")
    box.write(NETWORK_FILE, rules())
    assert "no longer replace any default rules for api.github.com" in refusal(box)


def test_the_first_run_under_the_flag_asks_about_a_projects_hosts(box):
    box.write(NETWORK_FILE, rules(rule("a.test")))
    for flag in "--airlock", "--airlock=monitor":
        assert "network.json" in refusal(box, flag)
    box.launch("--airlock", "--trust")
    box.launch("--allow-host", "b.test")
    box.launch("--airlock", *RUN)


def test_near_addresses_and_secrets_always_need_approval(box):
    box.write(NETWORK_FILE, rules(rule("127.0.0.1"), rule("192.168.1.1")))
    box.write(".copilot_here/config.ini", "[secret AWS_KEY]\nhost = a.test\n")
    message = refusal(box)
    assert "127.0.0.1" in message and "192.168.1.1" in message and "AWS_KEY" in message


@pytest.mark.parametrize("enabled", [True, False])
def test_an_agent_under_the_flag_cannot_write_rules_for_the_next_run(box, enabled):
    box.launch("--airlock", *RUN)
    box.write(NETWORK_FILE, rules(rule("*", extends_defaults=True), enabled=enabled))
    assert "--trust" in refusal(box, "--airlock")
    (box.project / NETWORK_FILE).unlink()
    box.run("--enable-airlock")
    box.launch("--airlock", *RUN)


def test_a_parent_folders_airlock_holds_in_a_subfolder(box):
    box.host("git", "init", "-q")
    box.write(NETWORK_FILE, rules(rule("a.test")))
    below = box.folder("src/deep")
    assert mode(box, cwd=below) == "filtered" and verdict(box, "a.test", cwd=below) == "ALLOW"
    box.launch("--allow-host", "b.test", cwd=below)
    assert mode(box, cwd=below) == "filtered" and verdict(box, "a.test", cwd=below) == "ALLOW"
    box.write(below / NETWORK_FILE, {"enabled": False})
    assert "switch Airlock off" in refusal(box, cwd=below)


def test_allowing_a_host_takes_effect_in_this_projects_running_sandboxes(box, network):
    site = network.origin(echo, "new.test", "kept.test", "sneaked.test")
    set_global_rules(box, rule("kept.test"))
    here, elsewhere = Shell(box), Shell(box, cwd=box.folder(box.home / "other"))
    assert here.status(site.url) == 403
    assert "1 running sandbox" in box.launch("--allow-host", "NEW.test").stderr
    assert (here.status(site.url), elsewhere.status(site.url)) == (200, 403)
    box.sh(f"curl -sf {site.url} && curl -sf https://kept.test")

    box.launch("--allow-host", "http://api.github.com:8080")
    assert verdict(box, "http://api.github.com:8080/x") == "ALLOW"
    assert verdict(box, "api.github.com/user") == "ALLOW"

    saved = json.loads(box.read(NETWORK_FILE))
    box.write(NETWORK_FILE, rules(*saved["allowed_rules"], rule("sneaked.test")))
    assert "sneaked.test" in box.launch("--allow-host", "third.test", status=125).stderr
    assert here.status("https://sneaked.test") == 403 and "third" not in box.read(NETWORK_FILE)


def test_the_policy_limits_what_can_be_allowed(box):
    box.system_file("policy.ini", "[policy]\nhosts = *.github.com, github.com, "
                                  "*.githubcopilot.com, good.test\n")
    assert "bad.test" in box.launch("--allow-host", "bad.test", status=125).stderr
    assert not (box.project / NETWORK_FILE).exists()
    box.launch("--allow-host", "good.test")
    assert verdict(box, "good.test") == "ALLOW"


def test_a_monitored_run_is_logged_and_becomes_rules_that_allow_it(box, network):
    site = network.origin(echo, "few.test", "many.test")
    work = (f"curl -sf {site.url}/a && curl -sf -d x {site.url}/b && "
            "curl -sf 'https://many.test/pkg/[1-12]'")
    assert "--airlock=monitor" in box.launch("--learn-airlock-rules", status=125).stderr
    box.sh(work, "--airlock=monitor")
    assert {(entry["action"], entry["mode"]) for entry in traffic(box)} == {("ALLOW", "monitor")}

    learnt = json.loads(box.launch("--learn-airlock-rules").stdout)["allowed_rules"]
    assert [(each["host"], each["allowed_paths"], each["methods"]) for each in learnt] == [
        ("few.test", ["/a", "/b"], ["GET", "POST"]), ("many.test", ["/pkg/*"], ["GET"])]
    set_global_rules(box, *learnt)
    box.sh(f"{work} && ! curl -sf {site.url}/c")
