"""Hidden paths, and covers that the host disturbs during a run."""

import os
import signal
from pathlib import Path

import pytest

from support import PROGRAM
from support.repository import finish, git, make_repository, start_shell


def secrets(box, *names):
    for name in names:
        box.write(name, "SECRET\n")


def test_paths_and_patterns_are_hidden_in_every_mount(box, runtime):
    hidden = [".env", "deep/er/.env", "keys/a", "app/[id]", "conf/x.pem", "real", "../lib/.env"]
    secrets(box, *hidden)
    box.write("keys/public/b", "shown\n")
    box.write("x.pem", "shown\n")
    box.folder("linked").joinpath(".env").symlink_to("../real")
    box.write(".copilot_here/mounts.conf", "**/.env:DENY\nabsent:deny\n")
    result = box.sh(
        """echo gone > .env; touch keys/new; mv deep moved; mv conf/x.pem conf/y; rm -f real
        grep -rh SECRET . ~/lib ~/again; cat keys/public/b x.pem; echo works > deep/er/new""",
        "--mount-deny", "keys", "--mount", "keys/public", "--mount", "conf/*.pem:deny",
        "--mount-deny", "app/[id]", "--mount", "~/lib", "--mount", ".:~/again")
    assert result.stdout == "shown\nshown\n"
    assert all(box.read(name) == "SECRET\n" for name in hidden)
    assert box.read("deep/er/new") == "works\n"
    assert not {"absent", "moved"} & {path.name for path in box.project.iterdir()}


def test_the_rules_of_a_repositorys_root_apply_in_a_subfolder(box):
    make_repository(box)
    secrets(box, ".env", "sub/.env", "keys/deep/a", "../private/a")
    box.write(".copilot_here/mounts.conf", "**/.env:deny\nkeys:deny\n~/private\n")
    script = "cat ../README .env ../.env ../keys/deep/a ~/private/a; true"
    assert box.sh(script, cwd="sub").stdout == "one\n"
    for folder in "keys", "keys/deep":
        assert "hides keys" in box.sh("true", cwd=folder, status=125).stderr


def test_no_mount_gets_round_what_the_policy_hides(box):
    secrets(box, "keys/a")
    box.system_file("policy.ini", "[policy]\nhide = **/keys\n")
    assert box.sh("find keys /there -type f", "--mount", "keys:/there").stdout == ""
    refusal = box.sh("true", "--mount", "keys/a:/there", status=125).stderr
    assert 'rule "hide"' in refusal


def test_closing_a_folder_does_not_get_its_secret_past_the_next_run(box):
    secrets(box, "sub/.env")
    box.sh("chmod 100 sub", "--mount-deny", "**/.env")
    assert box.sh("chmod 700 sub; cat sub/.env; true", "--mount-deny", "**/.env").stdout == ""


def test_too_many_matches_are_refused(box):
    secrets(box, *(f"many/{number}.key" for number in range(1001)))
    assert "more than 1000" in box.sh("true", "--mount-deny", "**/*.key", status=125).stderr


def test_a_hidden_tracked_file_is_never_committed_empty(box, runtime):
    make_repository(box, files={".env": "old\n", "keys/a": "old\n", "README": "one\n", "own": ""})
    git(box, "update-index", "--skip-worktree", "own")
    secrets(box, ".env", "sub/.env")
    result = box.sh(
        """set -e; git status --short; git diff; echo two > README; git stash -q; git stash pop -q
        git add -A; git commit -qam second; cat .env""",
        "--mount-deny", "**/.env", "--mount-deny", "keys", "--mount-deny", "own")
    assert result.stdout == "" and "history still holds it" in result.stderr
    assert git(box, "show", "--format=", "--name-only") == "README"
    assert git(box, "ls-files", "-t").splitlines() == ["H .env", "H README", "H keys/a", "S own"]
    assert git(box, "status", "--short").splitlines() == ["M .env", "?? sub/"]


def test_a_hidden_file_is_not_committed_empty_in_a_sparse_checkout(box):
    make_repository(box, files={".env": "old\n", "README": "one\n", "away/a": ""})
    git(box, "sparse-checkout", "set", "here")
    box.sh("echo two > README; git commit -qam second", "--mount-deny", ".env")
    assert git(box, "show", "--format=", "--name-only") == "README"
    assert git(box, "ls-files", "-t").splitlines() == ["H .env", "H README", "S away/a"]


def test_index_marks_last_while_any_run_needs_them_and_go_after_a_kill(box):
    make_repository(box, files={".env": "old\n"})
    first = start_shell(box, "git status --short; echo end; read line", "--mount-deny", ".env")
    box.sh("true", "--mount-deny", ".env")
    first.send("\n")
    first.expect("end")
    assert first.stdout == "ready\nend\n"
    first.signal(signal.SIGKILL)
    first.wait(None)
    box.sh("true")
    assert git(box, "ls-files", "-t") == "H .env"


def test_marking_the_index_runs_nothing_of_the_projects(box):
    make_repository(box, files={".env": "old\n", "a": "a\n", ".gitattributes": "* filter=x\n"})
    program = box.script("planted", f"touch {box.root}/ran; cat")
    box.write(".git/hooks/post-index-change", program.read_text()).chmod(0o755)
    box.host("touch", "-d", "tomorrow", "a")
    git(box, "add", "a")
    git(box, "config", "core.fsmonitor", program)
    git(box, "config", "filter.x.clean", program)
    (box.root / "ran").unlink()
    assert "history" in box.sh("true", "--mount-deny", ".env").stderr
    assert not (box.root / "ran").exists()


def test_marking_works_in_a_worktree_but_follows_no_link_among_the_objects(box):
    make_repository(box, files={".env": "old\n"})
    git(box, "worktree", "add", "../tree")
    hide = "--mount-deny", ".env"
    assert box.sh("git ls-files -t", *hide, cwd="../tree").stdout == "S .env\n"
    assert git(box, "ls-files", "-t", cwd="../tree") == "H .env"
    box.host("sh", "-ec", "mv .git/objects ../away; ln -s ../../away .git/objects")
    assert "objects is a link" in box.sh("true", *hide, status=125).stderr


def test_a_hidden_file_stays_hidden_in_a_branchs_clone(box):
    make_repository(box, files={"conf/.env": "SECRET\n", "README": "one\n"})
    result = box.sh("cat conf/.env; echo two > README; git commit -qam second",
                    "--branch", "work", "--mount-deny", "conf/.env")
    assert result.stdout == "" and git(box, "show", "--format=", "--name-only", "work") == "README"


def test_a_file_that_the_host_replaces_is_covered_again(box, runtime):
    make_repository(box)
    secrets(box, "conf/.env", "keys/a")
    shell = start_shell(
        box, """while [ -s conf/.env -o -e keys/a -o -w .git/config ]; do sleep 0.05; done
        echo x >> .git/config || echo covered""",
        "--mount-deny", "conf/.env", "--mount-deny", "keys")
    box.host("sed", "-i", "s/SECRET/NEW/", "conf/.env")
    box.host("sh", "-ec", "mv keys old; cp -r old keys")
    git(box, "config", "some.setting", "1")
    assert finish(shell).stdout == "ready\ncovered\n"
    assert box.read("conf/.env") == "NEW\n"


def test_the_sandbox_stops_if_a_file_cannot_be_covered_again(box):
    secrets(box, ".env", "other")
    shell = start_shell(box, "cat .env", "--mount-deny", ".env")
    box.host("ln", "-sf", "other", ".env")
    result = shell.wait(125)
    assert "cannot be covered again" in result.stderr and "SECRET" not in result.stdout


def test_one_pause_covers_a_burst_of_saves_and_those_that_come_during_it(box, runtime):
    names = [f"{number}.key" for number in range(32)]
    secrets(box, *names)
    box.write("shown", "shown\n")
    # The first file only sets off the pause: it may be read in the milliseconds before that.
    script = "echo ready; until [ -e done ]; do sleep 0.5; cat [1-9]*.key; done; cat *.key shown"
    shell = box.start(*box.flags, "--mount-deny", "*.key", "--exec", "sh", "-c", script,
                      env={"COPILOT_HERE_DEBUG": "1"})
    shell.expect("ready")
    box.host("sh", "-ec", f"""sed -i s/T/TS/ {' '.join(names[:-1])}; sleep 0.2
                              sed -i s/T/TS/ {names[-1]}; sleep 1; touch done""")
    result = shell.wait()
    assert result.stdout == "ready\nshown\n"
    assert 1 <= result.stderr.count("files again") <= 8


def test_as_many_hidden_files_as_the_limit_allows_start_and_stay_hidden(box):
    secrets(box, *(f"many/{number}/deep/a.key" for number in range(1000)))
    result = box.sh("cat many/*/deep/a.key; mv many/7 many/moved; echo x > many/7/deep/a.key;"
                    "echo works > many/7/deep/new", "--mount-deny", "**/*.key")
    assert result.stdout == "" and box.read("many/7/deep/new") == "works\n"
    assert box.read("many/7/deep/a.key") == "SECRET\n"


def test_a_hidden_file_below_a_name_that_is_not_utf8_starts_or_gives_the_cause(box, runtime):
    secrets(box, os.fsdecode(b"caf\xe9/.env"))
    result = box.sh("cat */.env", "--mount-deny", "**/.env", status=None)
    assert result.stdout == ""
    assert result.returncode == 0 if runtime == "bwrap" else "is not UTF-8" in result.stderr


def test_marks_that_could_not_be_cleared_at_exit_go_with_the_next_run(box):
    make_repository(box, files={".env": "old\n"})
    # Git cannot write the index past this lock, as on a full disk.
    failed = box.sh("touch .git/index.lock", "--mount-deny", ".env", status=125)
    assert "until the next run" in failed.stderr and git(box, "ls-files", "-t") == "S .env"
    (box.project / ".git/index.lock").unlink()
    box.sh("true", cwd=box.folder(box.home / "elsewhere"))
    assert git(box, "ls-files", "-t") == "H .env"


def test_a_long_report_has_the_worst_first_and_can_be_seen_whole(box):
    said = box.sh("""for n in $(seq 25); do mkdir -p node_modules/p$n/.vscode
        touch node_modules/p$n/.vscode/settings.json; done
        git init -q vendor/lib; git -C vendor/lib config core.fsmonitor x""").stderr
    report = said.split("look at them first:\n")[1].splitlines()
    assert "vendor/lib/.git/config" in report[0] and "20 more like these" in report[6]
    assert "--show-report" in report[7]
    whole = box.run("--show-report").stdout.splitlines()
    assert len(whole) == 26 and whole[0].startswith("vendor/lib/.git/config")


@pytest.mark.parametrize("folder", [".colima", ".colima/default", ".orbstack/run", "engine"])
def test_the_policy_knows_every_place_of_an_engines_socket(box, folder):
    box.system_file("policy.ini", "[policy]\nallow_broker = false\n")
    env = {"DOCKER_HOST": f"unix://{box.home}/engine/docker.sock"}
    refusal = box.launch("--dry-run", "--mount", box.folder(box.home / folder), "--exec", "true",
                         env=env, status=125)
    assert "may lead to an engine" in refusal.stderr
    box.launch("--dry-run", "--mount", box.folder(box.home / "notes"), "--exec", "true", env=env)


@pytest.mark.parametrize("version, warned", [("0.8.0", True), ("0.11.2", True), ("0.12.0", False)])
def test_the_doctor_names_a_bubblewrap_that_can_follow_a_symlink(box, version, warned):
    box.script("bwrap", f"echo bubblewrap {version}")
    result = box.run("--doctor", status=None)
    assert ("CVE-2026-87766" in result.stdout + result.stderr) == warned


OWN_ROLE = """
#include <copilot_here/plugin.h>
static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    ch_mount mount = {CH_ENTRY(ch_mount), .entry.role = "library", .target = "/library",
                      .source = host->keep(host, "%s/library", host->paths->home),
                      .access = CH_ACCESS_READ_WRITE, MORE};
    return host->add(host, plan, &mount.entry, err);
}
static const ch_ops ops = {.size = sizeof ops, .contribute = contribute};
CH_PLUGIN(.kind = CH_KIND_MOUNT, .name = "library", .help = "a library", .ops = &ops)
"""


@pytest.mark.parametrize("version, more, hidden, protected", [
    ("1.0", "", True, True),
    ("1.0", '.stands_for = "/original"', True, False),
    ("now", '.stands_for = "/original"', True, True),
    ("now", ".protection = CH_PROTECTION_COPY", True, False),
    ("now", ".protection = CH_PROTECTION_NONE", False, False),
])
def test_a_plugins_mount_is_protected_unless_it_opts_out(box, version, more, hidden, protected):
    headers = Path(__file__).parents[1] / "abi/1.0" if version == "1.0" else (
        PROGRAM.parents[1] / "include")
    box.host("cc", "-shared", "-fPIC", f"-I{headers}", f"-DMORE={more}", "-o",
             box.folder(box.home / ".local/lib/copilot_here/plugins") / "library.so",
             box.write(box.tmp / "library.c", OWN_ROLE))
    secrets(box, make_repository(box, box.home / "library") / ".env")
    result = box.sh("cd /library; cat .env; touch .git/hooks/pre-commit .envrc; true",
                    "--mount-deny", "**/.env")
    assert (result.stdout == "") == hidden
    assert (box.home / "library/.git/hooks/pre-commit").exists() != protected
    assert (".envrc (" in result.stderr) == protected
