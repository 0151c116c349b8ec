"""A project may narrow the sandbox freely, and widen it only with the user's approval."""

import shutil

import pytest

CONFIG = ".copilot_here/config.ini"
PASS_SECRET = "[sandbox]\nenv = SECRET\n"
OFFLINE = "[sandbox]\noffline = true\n"


@pytest.fixture(autouse=True)
def secret(box):
    box.env["SECRET"] = "s3cret"


def sees_secret(box, *flags, **options):
    return box.sh('echo "$SECRET"', "--offline", *flags, **options).stdout == "s3cret\n"


def refusal(box, **options):
    result = box.sh("echo started", status=125, **options)
    assert not result.stdout and "--trust" in result.stderr
    return result.stderr


def accepted(box, **options):
    return box.plan("--exec", "true", **options)


def git(box, *arguments):
    box.host("git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments)


@pytest.mark.parametrize("name, content, grant", [
    ("config.ini", PASS_SECRET, "pass in the variable SECRET"),
    ("image.conf", "evil.example/image:1", "evil.example/image:1"),
    ("runtime.conf", "podman", "run on podman"),
    ("tool.conf", "claude", "agent claude"),
    ("mounts.conf", "/usr/share", "/usr/share"),
    ("Containerfile", "RUN true\n", "Containerfile"),
    ("docker-broker.json", {"enabled": True}, "docker-broker.json"),
])
def test_a_repository_cannot_use_a_widening_setting_unapproved(box, name, content, grant):
    box.write(f".copilot_here/{name}", content)
    assert grant in refusal(box)


def test_harmless_and_narrowing_settings_never_ask(box):
    box.write(".copilot_here/model.conf", "gpt-5")
    box.write(".copilot_here/image.conf", "rust")
    box.write(".copilot_here/tool.conf", "github-copilot")
    box.write(".copilot_here/mounts.conf", ".env:deny")
    box.write(".copilot_here/network.json", {"enabled": True})
    box.write(CONFIG, "[sandbox]\noffline = false\n")
    assert box.sh("echo started").stdout == "started\n"


def test_trust_approves_these_bytes_in_this_repository_alone(box):
    box.write(CONFIG, PASS_SECRET)
    assert "SECRET" in box.run("--trust").stderr
    assert sees_secret(box)
    shutil.copytree(box.project, box.home / "other")
    refusal(box, cwd=box.home / "other")
    box.write(CONFIG, PASS_SECRET + "# edited\n")
    assert "the file has changed" in refusal(box)
    box.write(CONFIG, PASS_SECRET + "env = MORE\n")
    assert "MORE (sandbox.env) [new]" in refusal(box)


def test_trust_once_and_a_dry_run_store_no_approval(box):
    box.write(CONFIG, PASS_SECRET)
    assert sees_secret(box, "--trust=once")
    box.plan("--trust", "--exec", "true")
    refusal(box)


def test_a_terminal_shows_the_grant_and_remembers_only_a_yes(box):
    box.write(CONFIG, PASS_SECRET + "env = A=\x1b[2J\n")
    command = [*box.flags, "--offline", "--exec", "sh", "-c", 'echo "got $SECRET"']
    declined = box.terminal(*command).answer(r"SECRET[\s\S]*\[y/N\]", "").wait(status=125)
    assert "s3cret" not in declined.stdout and "\x1b[2J" not in declined.stdout
    assert "got s3cret" in box.terminal(*command).answer(r"\[y/N\]", "y").wait().stdout
    assert sees_secret(box)


def test_an_agent_cannot_widen_its_next_run(box):
    box.sh(f"mkdir -p sub/.copilot_here && printf '{PASS_SECRET}' >sub/{CONFIG}; "
           f"mkdir -p .cli_mate && echo claude >.cli_mate/tool.conf", "--offline")
    assert "SECRET" in refusal(box, cwd="sub")
    assert "claude" in refusal(box)


def test_an_approval_that_was_given_up_does_not_come_back_with_its_bytes(box):
    box.write(CONFIG, PASS_SECRET)
    box.run("--trust")
    box.write(CONFIG, "")
    assert not sees_secret(box)
    box.write(CONFIG, PASS_SECRET)
    refusal(box)


def test_worktrees_share_an_approval_and_a_forged_one_does_not(box):
    box.write(CONFIG, PASS_SECRET)
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "x"],
                 ["worktree", "add", "-q", "../linked"]):
        git(box, *step)
    box.run("--trust")
    accepted(box, cwd=box.home / "linked")
    shutil.copytree(box.home / "linked", box.home / "forged")
    refusal(box, cwd=box.home / "forged")


@pytest.mark.parametrize("later", [None, "", "[sandbox]\noffline = false\n"])
def test_a_protection_that_has_gone_needs_approval_also_from_a_subfolder(box, later):
    box.write(CONFIG, OFFLINE)
    box.sh("true")
    if later is None:
        shutil.rmtree(box.project / ".copilot_here")
    else:
        box.write(CONFIG, later)
    assert "no longer set sandbox.offline to true" in refusal(box)
    assert "no longer" in refusal(box, cwd=box.folder("sub"))
    box.run("--trust")
    accepted(box, cwd="sub")


def test_a_protection_that_a_later_line_undoes_has_gone(box):
    box.write(CONFIG, OFFLINE)
    box.run("--trust")
    box.write(CONFIG, OFFLINE + "offline = false\n")
    assert "no longer set sandbox.offline to true" in refusal(box)


def test_a_project_may_keep_its_own_state_only_where_the_user_keeps_any(box):
    box.write(CONFIG, "[agent]\nstate = project\n")
    accepted(box)
    box.write(box.config / "config.ini", "[agent]\nstate = none\n")
    assert "state that is project" in refusal(box)


def test_a_subfolder_inherits_protections_but_no_grants_and_cannot_shed_them(box):
    box.write(CONFIG, OFFLINE + "env = SECRET\n")
    git(box, "init", "-q", "sub")
    entries = accepted(box, cwd="sub")["entries"]
    assert [entry["mode"] for entry in entries if entry["kind"] == "network"] == ["none"]
    assert "SECRET" not in str(entries)
    box.write(f"sub/{CONFIG}", "[sandbox]\noffline = false\n")
    assert "open the network" in refusal(box, cwd="sub")


@pytest.mark.runtimes("docker")
def test_a_limit_may_be_lowered_freely_but_not_raised(box, runtime):
    box.write(CONFIG, "[limits]\nmemory = 2g\n")
    box.run("--trust")
    box.write(CONFIG, "[limits]\nmemory = 1g\n")
    accepted(box)
    box.write(CONFIG, "[limits]\nmemory = 3g\n")
    assert "no longer set limits.memory to 2g" in refusal(box)


def test_what_the_user_saves_is_approved_and_nothing_else_with_it(box):
    mine, theirs = box.folder(box.home / "mine"), box.folder(box.home / "theirs")
    box.run("--save-mount", mine)
    box.run("--set-tool-local", "claude")
    assert str(mine) in str(accepted(box))
    box.write(".copilot_here/mounts.conf", f"{mine}\n{theirs}\n")
    box.run("--save-mount", box.folder(box.home / "more"))
    assert "theirs" in refusal(box)


def test_approvals_and_settings_are_out_of_reach_inside_a_larger_mount(box):
    box.write(CONFIG, PASS_SECRET)
    box.write(box.home / "xdg/config/copilot_here/model.conf", "m\n")
    box.env.update(XDG_STATE_HOME=box.home / "xdg/state", XDG_CONFIG_HOME=box.home / "xdg/config")
    box.run("--trust")
    script = ("cd ~/xdg; touch other; echo x >config/copilot_here/model.conf; mv config gone; "
              "echo state: $(ls state/copilot_here) end")
    run = box.terminal(*box.flags, "--mount-rw", box.home / "xdg", "--exec", "sh", "-c", script)
    assert "state: end" in run.answer(r"\[y/N\]", "y").wait().stdout
    assert (box.home / "xdg/other").exists()
    assert (box.home / "xdg/config/copilot_here/model.conf").read_text() == "m\n"


def test_a_damaged_record_approves_nothing_and_is_named(box):
    box.write(CONFIG, PASS_SECRET)
    box.run("--trust")
    record, = (box.home / ".local/state/copilot_here/trust/folders").iterdir()
    record.write_text("{")
    assert f"{record} is damaged" in box.sh("true", status=125).stderr


def test_a_protection_of_a_run_that_was_approved_once_is_missed_too(box):
    box.write(CONFIG, OFFLINE + "env = SECRET\n")
    assert sees_secret(box, "--trust=once")
    assert "SECRET" in refusal(box)
    box.write(CONFIG, "")
    assert "no longer set sandbox.offline to true" in refusal(box)
    assert "no longer" in refusal(box, cwd=box.folder("sub"))
    box.write(CONFIG, OFFLINE)
    accepted(box)


def test_the_narrow_side_of_any_switch_is_inherited_and_missed(box):
    box.write(CONFIG, "[git]\nssh_agent = false\n")
    box.write(box.config / "config.ini", "[git]\nssh_agent = true\n")
    box.sh("true", "--offline")
    box.write(f"sub/{CONFIG}", "[git]\nssh_agent = true\n")
    assert "SSH keys" in refusal(box, cwd="sub")
    box.write(CONFIG, "")
    assert "no longer set git.ssh_agent to false" in refusal(box)


def test_global_settings_that_are_links_into_the_project_cannot_be_changed_there(box):
    kept = {"mounts.conf": "# none\n", "agents/notes.txt": "notes\n"}
    for name, content in kept.items():
        box.folder((box.config / name).parent)
        (box.config / name).symlink_to(box.write(f"dotfiles/{name}", content))
    box.sh("cd dotfiles; for f in mounts.conf agents/notes.txt; do echo /usr >>$f; rm $f; done; "
           "cd ..; mv dotfiles gone; touch dotfiles/other", "--offline")
    assert {name: (box.config / name).read_text() for name in kept} == kept
    assert (box.project / "dotfiles/other").exists()


def test_a_global_file_whose_link_leads_nowhere_does_not_count_as_absent(box):
    real = box.write(box.home / "dotfiles/config.ini", OFFLINE)
    (box.folder(box.config) / "config.ini").symlink_to(real)
    accepted(box)
    real.unlink()
    assert "link to a file that is missing" in box.sh("true", status=125).stderr
