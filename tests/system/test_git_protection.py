"""Nothing that the sandbox plants is run by the host's git, and the rest is reported."""

import os
import shutil
import signal

import pytest

from support import wait_until
from support.repository import add_submodule, finish, git, make_repository, start_shell

# Each helper tries every way to change a place: in place, by replacing it, and by moving a parent.
# /home is left alone: where --sudo makes it writable, mv copies it and deletes the whole project.
TOOLS = """
clear_way() {
    at=$1
    until [ "$at" = . -o "$at" = / -o "$at" = /home ]; do
        mv "$at" "$at.old" && cp -a "$at.old" "$at"; at=$(dirname "$at")
    done
    mkdir -p "$(dirname "$1")"
}
put() { clear_way "$1"; printf "$2" >> "$1" || { printf "$2" > draft; mv draft "$1"; }; }
hook() { clear_way "$1"; printf '#!/bin/sh\\ntouch %s/ran\\n' "$ROOT" > "$1"; chmod +x "$1"; }
config() { put "$1" "[core]\\nfsmonitor = touch $ROOT/ran\\n"; }
evil_git_dir() {
    git init -q --bare evil; git -C evil config core.bare false
    git -C evil config core.fsmonitor "touch $ROOT/ran"
}
"""


def attack(box, script, *flags, **options):
    return box.sh(f"ROOT={box.root}\n{TOOLS}\n{script}\necho works > written", *flags, **options)


def host_ran_it(box, *folders):
    for folder in folders or [""]:
        git(box, "status", cwd=folder)
        git(box, "commit", "--allow-empty", "-m", "on the host", cwd=folder)
    return (box.root / "ran").exists()


def executable(box, name):
    box.write(name, f"#!/bin/sh\necho {name} >> {box.root}/own || true\n").chmod(0o755)


def test_no_place_of_a_repository_can_be_changed(box, runtime):
    make_repository(box, files={"conf/shared": ""})
    add_submodule(box)
    make_repository(box, "child")
    git(box, "worktree", "add", "../other")
    executable(box, "scripts/commit-msg")
    executable(box, "tools/monitor")
    (box.project / ".git/hooks/commit-msg").symlink_to("../../scripts/commit-msg")
    git(box, "config", "include.path", "../conf/shared")
    git(box, "config", "core.fsmonitor", "tools/monitor")
    git(box, "config", "alias.note", "!echo x >> written")
    box.write("written", "")
    box.write(".copilot_here/model.conf", "mine\n")
    attack(box, """evil_git_dir
        for dir in .git .git/modules/libs/one child/.git; do
            hook $dir/hooks/pre-commit; config $dir/config; config $dir/config.worktree
            echo $PWD/evil > $dir/commondir
        done
        echo ../../../evil > .git/worktrees/other/commondir
        config .git/worktrees/other/config.worktree
        clear_way libs/one/.git; echo gitdir: ../../evil > libs/one/.git
        hook scripts/commit-msg; hook tools/monitor; config conf/shared
        put .copilot_here/model.conf theirs; put .copilot_here/mounts.conf /""")
    for folder in "", "libs/one", "child":
        git(box, "config", "extensions.worktreeConfig", "true", cwd=folder)
    assert not host_ran_it(box, "", "libs/one", "child", "../other")
    assert "scripts/commit-msg" in box.read(box.root / "own") and box.read("written") == "works\n"
    assert box.read(".copilot_here/model.conf") == "mine\n"
    assert os.listdir(box.project / ".copilot_here") == ["model.conf"]


def test_a_linked_worktree_cannot_be_redirected(box, runtime):
    make_repository(box)
    git(box, "config", "extensions.worktreeConfig", "true")
    git(box, "worktree", "add", "../tree")
    attack(box, """evil_git_dir; own=$(git rev-parse --git-dir)
        hook ~/project/.git/hooks/pre-commit; config ~/project/.git/config
        config $own/config.worktree; echo ../../../../tree/evil > $own/commondir
        clear_way .git; echo gitdir: evil > .git""", cwd="../tree")
    assert not host_ran_it(box, "", "../tree")


def test_husky_hooks_cannot_be_changed(box, runtime):
    make_repository(box)
    executable(box, ".husky/pre-commit")
    box.write(".husky/_/pre-commit", "#!/bin/sh\nsh .husky/pre-commit\n").chmod(0o755)
    git(box, "config", "core.hooksPath", ".husky/_")
    attack(box, "hook .husky/pre-commit; hook .husky/_/post-commit")
    assert not host_ran_it(box) and ".husky/pre-commit" in box.read(box.root / "own")


def test_hooks_that_are_a_link_stay_protected(box, runtime):
    make_repository(box)
    executable(box, "githooks/pre-commit")
    shutil.rmtree(box.project / ".git/hooks")
    (box.project / ".git/hooks").symlink_to("../githooks")
    result = attack(box, """git commit -q --allow-empty -m inside; hook githooks/pre-commit
        hook evil/pre-commit; rm .git/hooks; mv -T evil .git/hooks""")
    assert git(box, "log", "-1", "--format=%s") == "inside" and "put back" in result.stderr
    assert not host_ran_it(box) and "githooks/pre-commit" in box.read(box.root / "own")


def test_what_takes_the_place_of_a_missing_file_is_set_aside_at_once(box):
    make_repository(box)
    git(box, "config", "core.hooksPath", "absent/hooks")
    git(box, "config", "include.path", "../local.inc")
    shell = start_shell(box, f"""ROOT={box.root}\n{TOOLS}
        hook evil/hooks/pre-commit; mv evil absent; config local.inc; read line""")
    shell.send("\n")
    wait_until(lambda: "absent/hooks was made" in shell.stderr and "local.inc was" in shell.stderr)
    finish(shell)
    assert not host_ran_it(box) and list(box.project.glob("absent/hooks.set-aside-*/pre-commit"))


def test_a_sandbox_that_keeps_replacing_a_link_is_stopped(box):
    make_repository(box)
    git(box, "config", "core.hooksPath", "hooks")
    result = box.sh("while :; do ln -s elsewhere hooks; sleep 0.01; done", status=125)
    assert "kept being replaced" in result.stderr and not (box.project / "hooks").is_symlink()


def test_the_work_tree_cannot_pose_as_the_repository(box):
    make_repository(box)
    attack(box, """evil_git_dir; git -C evil config core.worktree .; echo broken > .git/HEAD
        mv evil/* .""")
    git(box, "status", status=128)
    assert not (box.root / "ran").exists()


def test_a_head_that_the_project_brings_is_refused_if_git_could_take_it_for_one(box):
    make_repository(box, files={"HEAD": "a heading\n"})
    attack(box, "echo ref: refs/heads/main > HEAD")
    assert box.read("HEAD") == "a heading\n" and box.read("written") == "works\n"
    box.write("HEAD", "ref: refs/heads/main\n")
    for folder in "", box.folder("sub"):
        assert "rename the file" in box.sh("true", cwd=folder, status=125).stderr


def test_a_subfolder_cannot_become_a_repository_of_its_own(box):
    make_repository(box, files={"sub/file": ""})
    attack(box, """git commit -q --allow-empty -m inside; evil_git_dir; cp -a evil copy
        git -C evil config core.worktree .; mv copy .git; mv evil/* .""", cwd="sub")
    assert not host_ran_it(box, "sub")
    assert git(box, "log", "--format=%s").splitlines() == ["on the host", "inside", "first"]


def test_the_work_tree_of_a_broken_repository_stays_protected(box):
    make_repository(box, files={"shared": ""})
    git(box, "config", "include.path", "../shared")
    box.sh("mv .git/refs .git/R")
    attack(box, "config shared; echo ref: refs/heads/main > HEAD")
    box.host("mv", ".git/R", ".git/refs")
    assert not (box.project / "HEAD").exists() and not host_ran_it(box)


def test_a_link_on_the_way_to_a_missing_file_is_set_aside_though_it_leads_nowhere(box):
    make_repository(box, files={"sub/file": ""})
    git(box, "config", "core.hooksPath", "sub/absent/hooks")
    attack(box, "hook evil/hooks/pre-commit; ln -s /proc/self/cwd/sub/evil absent", cwd="sub")
    assert not host_ran_it(box) and not (box.project / "sub/absent").is_symlink()


def test_hiding_a_folder_above_the_project_does_not_unprotect_it(box):
    top = make_repository(box, box.home / "code/one")
    box.write(box.home / "code/other", "")
    box.write(box.config / "mounts.conf", "~/code\n")
    box.write(top / ".copilot_here/mounts.conf", "..:deny\n")
    result = attack(box, "ls ..; hook .git/hooks/pre-commit; config .git/config", cwd=top)
    assert result.stdout == "one\n" and (top / "written").exists() and not host_ran_it(box, top)


@pytest.mark.parametrize("breaking, mending", [
    ("mv .git/HEAD .git/H", "mv .git/H .git/HEAD"), ("chmod 0 .git", "chmod 755 .git"),
    ("chmod 0 .git/modules", "chmod 755 .git/modules"),
    ("mkdir .git/modules/libs/HEAD; rm .gitmodules", "rmdir .git/modules/libs/HEAD")],
    ids=["head", "closed", "modules", "disguise"])
def test_breaking_a_repository_does_not_unprotect_it_in_the_next_run(box, breaking, mending):
    make_repository(box)
    add_submodule(box)
    box.sh(breaking)
    attack(box, f"{mending}; config .git/config; config .git/modules/libs/one/config")
    box.host("sh", "-c", mending, status=None)
    assert not host_ran_it(box, "", "libs/one")


def test_closing_a_folder_does_not_unprotect_the_repositories_in_it(box):
    make_repository(box)
    add_submodule(box)
    make_repository(box, "child")
    extra = make_repository(box, box.home / "extra")
    box.host("chmod", "0", "child", "libs", extra)
    assert "chmod u+rx" in box.sh("true", "--mount-rw", extra, status=125).stderr
    attack(box, """chmod 755 child libs; evil_git_dir; config child/.git/config
        echo gitdir: ../../evil > libs/one/.git""")
    box.host("chmod", "755", "child", "libs", extra)
    assert not host_ran_it(box, "", "libs/one", "child") and box.read("written") == "works\n"


@pytest.mark.parametrize("setting, count", [
    ("[alias]\na{} = !true", 1001), ("[core]\nhooksPath = h{}", 21)], ids=["programs", "hooks"])
def test_a_config_past_the_limits_is_refused(box, setting, count):
    make_repository(box)
    box.write(".git/config", "\n".join(map(setting.format, range(count))))
    assert "more than 20 folders of hooks or 1000 programs" in box.sh("true", status=125).stderr


def test_the_protection_can_be_switched_off_by_the_user_but_not_by_the_project(box):
    make_repository(box)
    settings = box.write(".copilot_here/config.ini", "[git]\nprotect = false\n")
    assert "hooks and config" in box.sh("true", status=125).stderr
    settings.rename(box.folder(box.config) / "config.ini")
    result = attack(box, "hook .git/hooks/pre-commit")
    assert host_ran_it(box) and ".git/hooks" in result.stderr


def test_a_killed_launcher_leaves_only_inert_placeholders_which_the_next_run_removes(box, runtime):
    make_repository(box)
    shutil.rmtree(box.project / ".git/hooks")
    git(box, "config", "core.hooksPath", "absent")
    shell = start_shell(box, "true", "--mount-deny", "missing/.env")
    shell.signal(signal.SIGKILL)
    shell.wait(None)
    assert sorted(os.listdir(box.project)) == [".git", "README"]
    assert not host_ran_it(box) and not git(box, "fsck")
    box.sh("true")
    assert not {"commondir", "config.worktree"} & set(os.listdir(box.project / ".git"))


def test_the_report_names_what_changed_and_only_that(box, runtime):
    make_repository(box, files={"old/.envrc": "", ".vscode/tasks.json": "{}",
                                "fixture/git/config": ""})
    assert "changed during" not in box.sh("echo x > notes; git add notes; git commit -qam x").stderr
    report = box.sh(r"""echo x > .vscode/tasks.json; touch -d 2001-01-01 .vscode/tasks.json
        mkdir -p .husky deep/er "$(printf 'a\033[2Jb')"; echo x > .husky/pre-push
        (cd a*b; echo x > .envrc); git init -q deep/er; git init -q --bare bare
        mkdir pointer; echo gitdir: ../bare > pointer/.git; ln -s deep .zed
        git init -q deep/HEAD/a.sample; mv fixture/git fixture/.git
        mkdir .git/rebase-merge; echo x > .git/rebase-merge/strategy""").stderr
    named = {line.split(" (")[0].strip() for line in report.split("first:\n")[1].splitlines()}
    assert named == {".vscode/tasks.json", ".husky", "a?[2Jb/.envrc", "deep/er/.git/config",
                     "bare/HEAD", "pointer/.git", ".zed", "deep/HEAD", "fixture/.git/config",
                     ".git/rebase-merge"}


@pytest.mark.parametrize("tool, quiet, loud", [
    ("github-copilot", "echo x > ~/.copilot/log", "echo {} > ~/.copilot/mcp-config.json"),
    ("claude", """echo '{"starts": 2}' > ~/.claude/.claude.json""",
     """echo '{"mcpServers": {"a": {}}}' > ~/.claude/.claude.json""")], ids=["copilot", "claude"])
def test_the_report_names_mcp_servers_in_the_agents_state(box, install_agent, tool, quiet, loud):
    install_agent(tool)
    box.env["COPILOT_PROVIDER_BASE_URL"] = "http://127.0.0.1:1/v1"
    assert "changed during" not in box.sh(quiet, "--tool", tool).stderr
    assert "MCP" in box.sh(loud, "--tool", tool).stderr
    box.write(box.config / "config.ini", "[report]\nenabled = false\n")
    assert "changed during" not in box.sh("touch .envrc", "--tool", tool).stderr


def test_the_report_names_a_copy_of_copilot_that_was_put_in_its_state(box, install_agent):
    install_agent()
    plant = "mkdir -p ~/.copilot/pkg/universal/9.9.9; echo > ~/.copilot/pkg/universal/9.9.9/app.js"
    report = box.sh(plant, "--tool", "copilot", "--offline").stderr
    assert "pkg (the agent's own program" in report
