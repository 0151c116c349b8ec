"""Snapshots: --show-changes, --list-snapshots and --undo."""

import fcntl
import json
import os
import re
import signal
import stat
from pathlib import Path

import pytest
from mocks import DONE
from support import wait_until
from support.agents import settings, stand_in_copilot
from support.repository import finish, git, make_repository, start_shell
from support.trees import describe


def run(box, script, *flags, **options):
    return box.sh(script, "--offline", "--snapshot", *flags, **options)


def stores(box):
    return box.home / ".local/state/copilot_here/snapshots"


def store(box):
    return next(stores(box).glob("project-*"))


def stored_bytes(box):
    return b"".join(path.read_bytes() for path in stores(box).rglob("*") if path.is_file())


def numbers(box):
    return [int(line.split()[0]) for line in box.run("--list-snapshots").stdout.splitlines()]


def git_state(box):
    return [git(box, *command.split()) for command in (
        "for-each-ref", "symbolic-ref HEAD", "ls-files -s -v", "stash list")]


def test_all_that_copilot_destroys_comes_back(box, runtime, network, install_agent):
    install_agent("github-copilot")
    make_repository(box, files={"README": "one\n", "src/main.c": "int main;\n",
                                ".gitignore": "*.log\nbuild/\n"})
    make_repository(box, "vendor/inner")
    box.host("sh", "-ec", """git branch packed; git tag -am one v1; git gc -q; git branch loose
        echo stashed >> README; git stash -q; echo staged >> README; git add README
        echo unstaged >> README; echo ignored > notes.log; mkdir -p build/empty
        echo new > untracked; chmod 600 untracked; chmod 750 src; ln -s src/main.c symlink
        ln notes.log second.log; mkfifo pipe""")
    box.sh("true", "--offline")  # what any run leaves, such as a mount point, is there already
    state, before = git_state(box), describe(box.project, links=True)
    network.provider("git clean -ffdx; git branch -D packed loose; git stash clear;"
                     "find . -mindepth 1 -delete 2>/dev/null; true")
    result = box.launch("--yolo", "tidy up")
    assert DONE in result.stdout
    assert os.listdir(box.project) == [".git"] and not (box.project / ".git/objects").exists()
    assert re.search(r"run 1 changed \d+ files .* refs; see --show-changes.* --undo", result.stderr)

    assert "while the run was going counts as the run's" in box.run("--undo").stderr
    assert describe(box.project, links=True) == before
    assert git_state(box) == state
    assert box.host("git", "fsck", "--strict", "--no-dangling").stdout == ""


def test_only_an_agent_gets_a_snapshot_unasked(box):
    stand_in_copilot(box, "echo more >> file")
    box.gh_login("gho_token")
    assert "has no snapshot" in box.run("--undo", status=125).stderr
    box.sh("echo one > file", "--offline")
    box.launch("--offline", "--no-snapshot", "go")
    assert not stores(box).exists() and "No snapshots" in box.run("--list-snapshots").stdout
    assert "run 1 changed 1 file (1 modified)" in box.launch("--offline", "go").stderr
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [
        stores(box), store(box), *store(box).glob("objects/*/*"), *store(box).glob("runs/1/*")])
    assert "changed" not in run(box, f"test ! -e {stores(box)}").stderr
    assert "--undo 1" in box.run("--undo").stderr
    assert box.read("file") == "one\nmore\nmore\n"
    box.run("--undo", "1")
    assert box.read("file") == "one\nmore\n"
    assert "no snapshot 9" in box.run("--undo", "9", status=125).stderr

    box.write(".copilot_here/config.ini", "[snapshot]\nenabled = false\n")
    assert "no snapshot to go back to" in box.launch("--offline", "go", status=125).stderr


def test_changes_are_shown_as_a_list_as_json_and_as_a_patch(box):
    make_repository(box, files={"edit": "one\n", "gone": "x\n", "tool": "", "binary": b"\0\1",
                                "becomes/folder": "x", ".gitattributes": "* text diff=none\n"})
    box.host("cp", "-a", ".", box.home / "twin")
    run(box, r"""git commit -q --allow-empty -m next; git branch topic; printf 'two\r\n' >> edit
        rm -r gone becomes; echo file > becomes; chmod +x tool; printf '\0\2' > binary; mkdir empty
        ln -s edit symlink; echo odd > "$(printf 'a\033[2J\377')" """)
    listing = box.run("--show-changes").stdout
    for line in ("modified  edit", "deleted   gone", "mode      tool (644 to 755)",
                 "added     empty/", "replaced  becomes", "added     a?[2J?",
                 "moved     refs/heads/main (", "added     refs/heads/topic ("):
        assert line in listing
    assert box.run("--show-changes", "--only-path", "edit").stdout == "modified  edit\n"

    shown = json.loads(box.run("--show-changes=json").stdout.encode())
    files = {file["path"]: file for file in shown["files"]}
    assert files["edit"]["after"] == {"type": "file", "mode": "0644", "size": 9}
    assert bytes.fromhex(files["a?[2J?"]["path_hex"]) == b"a\x1b[2J\xff"
    assert {"git_dir": ".git", "name": "refs/heads/topic", "before": None,
            "after": git(box, "rev-parse", "topic")} in shown["refs"]

    patch = box.run("--show-changes=patch").stdout.encode(errors="surrogateescape")
    twin = box.home / "twin"
    box.host("sh", "-ec", "rm -rf .git; git apply", input=patch, cwd=twin)
    assert describe(twin) == {path: value for path, value in describe(box.project).items()
                              if path.split(b"/")[0] not in (b".git", b"empty")}
    assert "use =patch or =json" in box.run("--show-changes=diff", status=125).stderr


def test_later_edits_stay_and_an_undo_can_be_undone(box):
    for name in "both", "agents", "users", "other", "folder/deep":
        box.write(name, "first\n")
    run(box, "for name in both agents other; do echo agent > $name; done; rm -r folder;"
             "mkdir new; touch new/agents")
    for name in "both", "users", "new/users":
        box.write(name, "user\n")
    edited = describe(box.project)

    assert "not among the changes" in box.run("--undo", "users", status=125).stderr
    assert "The undo changed" in box.run("--undo", "folder/deep").stderr
    assert "--changes-of 2 shows what was taken back" in box.run("--show-changes").stderr
    assert (box.read("folder/deep"), box.read("other")) == ("first\n", "agent\n")
    box.run("--undo", "2")
    assert describe(box.project) == edited

    for _ in range(2):
        assert "both (the earlier version is beside it" in box.run("--undo", status=1).stderr
        assert {path.decode(): value[1] for path, value in describe(box.project).items()
                if value[1]} == {
            "both": b"user\n", "both.before-run-1": b"first\n", "agents": b"first\n",
            "users": b"user\n", "other": b"first\n", "folder/deep": b"first\n",
            "new/users": b"user\n"}
    assert numbers(box) == [4, 3, 2, 1]
    box.run("--undo", "4")
    assert describe(box.project) == edited


@pytest.mark.parametrize("afterwards", ["true", "git gc -q --prune=now"])
def test_what_the_user_commits_after_the_run_survives_the_undo(box, afterwards):
    make_repository(box)
    box.host("sh", "-ec", "git branch doomed $(git commit-tree -m lone HEAD^{tree});"
                          "git branch shared")
    first, doomed = git(box, "rev-parse", "main", "doomed").split()
    run(box, "set -e; echo agent > file; git add file; git commit -qm agent; git branch -D doomed;"
             "git branch -f shared")
    box.host("sh", "-ec", "touch README; git status; for name in mine shared; do "
             "git branch -f $name $(git commit-tree -p HEAD -m user HEAD^{tree}); done;"
             + afterwards)
    assert "refs/heads/shared" in box.run("--undo", status=1).stderr
    assert git(box, "rev-parse", "main", "doomed", "shared.before-run-1").split() == [
        first, doomed, first]
    for name in "mine", "shared":
        assert git(box, "log", "--format=%s", name).split() == ["user", "agent", "first"]
    assert git(box, "status", "--porcelain") == ""
    box.host("git", "fsck", "--no-reflogs")


def test_hidden_paths_and_our_own_marks_stay_out(box):
    make_repository(box, files={"README": "", "tracked.key": "in history\n", "own.key": ""})
    git(box, "update-index", "--skip-worktree", "own.key")
    for name in "tracked.key", "deep/.env", "secrets/token":
        box.write(name, "hunter2")
    state = git_state(box)
    hiding = [word for rule in ("*.key", "**/.env", "secrets") for word in ("--mount-deny", rule)]
    assert "changed" not in run(box, "git status", *hiding).stderr
    process = start_shell(box, "rm -rf .git/* README 2>/dev/null; true", "--snapshot", *hiding)
    box.write("late/.env", "hunter2")
    assert "marked" not in finish(process).stderr
    box.write("deep/.env", "hunter2, edited")
    assert b"hunter2" not in stored_bytes(box)
    assert "hunter2" not in box.run("--show-changes=patch").stdout
    box.run("--undo")
    assert (box.read("deep/.env"), box.read("late/.env")) == ("hunter2, edited", "hunter2")
    assert git_state(box) == state
    assert not (box.project / ".git/commondir").exists()


def test_marks_that_stay_in_a_broken_repository_go_with_the_undo(box):
    make_repository(box, files={".env": "in history\n"})
    assert "still marked" in run(box, "rm .git/HEAD", "--mount-deny", ".env", status=125).stderr
    box.run("--undo")
    assert git(box, "ls-files", "-t") == "H .env"


def test_what_is_left_out_is_said_at_the_start_and_other_mounts_are_covered(box):
    settings(box, "[snapshot]\nmax_file = 1k\n")
    for name in "app/node_modules/module.js", "small", "../library/code", "../single":
        box.write(name, "first")
    box.write("large", "x" * 2000)
    result = run(box, "echo started >&2; mv large moved; rm -r app/node_modules ~/library/code;"
                      "head -c 3000 /dev/zero > small",
                 "--mount-rw", "~/library", "--mount-rw", "~/single")
    start, end = result.stderr.split("started\n")
    assert "not cover app/node_modules (snapshot.skip), large (too large), /" in start
    assert "single (a mount that is no folder)" in start
    assert "does not hold them:\n    app/node_modules\n    large" in end
    box.run("--undo")
    assert (box.read("small"), box.read("../library/code")) == ("first", "first")
    assert (len(box.read("small.after-run-1")), len(box.read("moved"))) == (3000, 2000)


def test_an_undo_in_a_subfolder_finds_a_run_that_destroyed_the_repository(box):
    make_repository(box, files={"sub/file": "one"})
    state = git_state(box)
    run(box, "rm -rf ../.git/* file 2>/dev/null; true", cwd="sub")
    box.run("--undo", cwd="sub")
    assert git_state(box) == state and box.read("sub/file") == "one"


def test_two_runs_at_once_share_their_changes_and_a_killed_run_is_undone(box):
    one = start_shell(box, "touch one", "--offline", "--snapshot")
    two = start_shell(box, "touch two; echo done; sleep 600", "--offline", "--snapshot")
    assert "--undo 1" in finish(one).stderr
    assert "run 2 is still at work" in box.run("--undo", "1", status=125).stderr
    two.send("\n")
    two.expect("done")
    assert box.run("--show-changes").stdout == "added     one\nadded     two\n"
    two.signal(signal.SIGKILL)
    two.wait(None)
    wait_until(lambda: "running" not in box.run("--list-snapshots").stdout)
    assert "run 1 went on at the same time" in box.run("--undo").stderr
    assert os.listdir(box.project) == []


def test_content_is_stored_once_and_old_snapshots_go(box):
    settings(box, "[snapshot]\nmax_size = 1m\n")
    same = os.urandom(200_000)
    box.write("one", same)
    box.write("two", same)
    for _ in range(5):
        run(box, "head -c 200000 /dev/urandom > changing")
    assert stored_bytes(box).count(same) == 1 and len(stored_bytes(box)) < 1 << 20
    assert numbers(box)[0] == 5 and 1 not in numbers(box)

    other = box.folder(box.home / "other")
    settings(box, "[snapshot]\nkeep = 0\n")
    run(box, "true", cwd=other)
    wait_until(lambda: run(box, "true") and not list(stores(box).glob("other-*")))
    assert len(numbers(box)) <= 2

    assert (store(box) / "version").read_text() == "1\n"
    box.write(store(box) / "version", "2\n")
    assert "have the format 2" in box.run("--undo", status=125).stderr


def test_a_damaged_copy_in_the_store_is_never_restored(box):
    box.write("file", "first")
    run(box, "echo agent > file")
    next(path for path in store(box).glob("objects/*/*")
         if path.read_bytes() == b"first").write_bytes(b"wrong")
    assert "its saved copy is damaged" in box.run("--undo", status=1).stderr
    assert os.listdir(box.project) == ["file"] and box.read("file") == "agent\n"


def test_each_command_of_a_named_sandbox_has_its_own_snapshot(box):
    stand_in_copilot(box, "touch agent")
    box.gh_login("gho_token")
    named = "--in", "work", "--offline"
    box.sh("touch plain", *named)
    assert "No snapshots" in box.run("--list-snapshots").stdout
    box.launch(*named, "go")
    box.launch(*named, "--no-snapshot", "go")
    box.sh("touch asked", *named, "--snapshot")
    wait_until(lambda: "running" not in box.run("--list-snapshots").stdout)
    assert numbers(box) == [2, 1]
    box.run("--undo", "1")
    assert sorted(os.listdir(box.project)) == ["asked", "plain"]

    slow = start_shell(box, "touch slow", *named, "--snapshot")
    box.sh("touch quick", *named, "--snapshot")
    assert "still at work" in box.run("--undo", status=125).stderr
    finish(slow)
    wait_until(lambda: "running" not in box.run("--list-snapshots").stdout)
    assert "went on at the same time" in box.run("--undo").stderr
    assert box.sh("ls", *named).stdout == "asked\nplain\n"


def test_a_command_waits_while_the_last_one_is_still_counted(box):
    named = "--in", "work", "--offline"
    first = start_shell(box, "touch one", *named, "--snapshot")
    with open(store(box) / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        finish(first)
        second = box.start(*box.flags, *named, "--exec", "touch", "two")
        wait_until(lambda: (box.project / "two").exists() or re.search(
            r"-> FLOCK +ADVISORY +READ", Path("/proc/locks").read_text()))
    second.wait()
    wait_until(lambda: "running" not in box.run("--list-snapshots").stdout)
    assert box.run("--show-changes").stdout == "added     one\n" and box.read("two") == ""


def test_a_copy_that_was_cut_short_is_stored_again(box):
    box.write("file", "first")
    run(box, "true")
    next(store(box).glob("objects/*/*")).write_bytes(b"fi")
    (store(box) / "last-live").unlink()  # as after a kill during the first snapshot
    run(box, "rm file")
    box.run("--undo")
    assert box.read("file") == "first"
