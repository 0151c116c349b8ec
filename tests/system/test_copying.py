"""The host's copying, for a third party's runtime that cannot bind."""

import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from remote_cases import files_that_hold, kill_all
from support import PROGRAM, need_program, need_runtime
from support.repository import finish, git, make_repository

FLAGS = ["--runtime", "copying", "--offline"]


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    plugin = tmp_path_factory.mktemp("copying") / "copying.so"
    subprocess.run([need_program("cc"), "-shared", "-fPIC", "-Wall", "-Werror", "-o", plugin,
                    f"-I{PROGRAM.resolve().parents[1]}/include",
                    Path(__file__).with_name("copying_runtime.c")], check=True)
    return plugin


@pytest.fixture(autouse=True)
def plugin(box, built):
    need_runtime("bwrap")
    need_program("socat")
    return shutil.copy(built, box.folder(box.home / ".local/lib/copilot_here/plugins"))


def sh(box, script, *flags, **options):
    return box.run(*FLAGS, *flags, "--exec", "sh", "-c", script, **options)


def start(box, script, *flags):
    """Runs the script, and then waits for a line of input."""
    process = box.start(*FLAGS, *flags, "--exec", "sh", "-c", f"{script}; echo ready; read line")
    process.expect("ready\n")
    return process


def test_the_kit_proves_the_copying(box, plugin):
    report = box.run("--check-plugin", plugin).stdout
    assert "The plugin conforms" in report
    assert "changes are copied back\n" in report and "brings nothing back\n" in report


def test_edits_of_every_kind_arrive(box):
    for name in "same-size", "gone", "to-folder", "to-file/inner", "locked/file", "tool":
        box.write(name, "before")
    os.symlink("/etc/passwd", box.project / "to-plain")
    odd = "a b\n\"é\udcff"
    sh(box, f"""set -e; touch -r same-size /tmp/time; printf BEFORE > same-size
        touch -r /tmp/time same-size; rm -r gone to-folder to-file to-plain
        mkdir to-folder empty; echo new | tee to-folder/inner to-file to-plain '{odd}'
        ln -s ../outside link; mkfifo pipe; chmod 4755 tool; head -c 3000000 /dev/zero > large
        echo more >> locked/file; chmod 0 locked/file locked""")
    assert sorted(os.listdir(box.project)) == sorted(
        ["same-size", "to-folder", "to-file", "to-plain", "locked", "tool", "empty", "link",
         "large", odd])
    assert box.read("same-size") == "BEFORE" and box.read("locked/file") == "beforemore\n"
    assert {box.read(name) for name in ("to-folder/inner", "to-file", "to-plain", odd)} == {"new\n"}
    assert os.readlink(box.project / "link") == "../outside"
    assert stat.S_IMODE((box.project / "tool").stat().st_mode) == 0o755
    assert (box.project / "large").read_bytes() == bytes(3000000)
    assert not list((box.home / "volumes").iterdir())


def test_hidden_paths_are_not_sent_and_the_history_gets_a_warning(box):
    make_repository(box, files={"README": "for all", "committed.key": "old"})
    for name in ".env", "secrets/deep/key", "committed.key":
        box.write(name, "never-leaves")
    run = start(box, "true", "--mount-deny", ".env", "--mount-deny", "secrets",
                "--mount-deny", "*.key")
    assert files_that_hold("for all", box.home / "volumes")
    assert not files_that_hold("never-leaves", box.home / "volumes")
    warnings = [line for line in finish(run).stderr.splitlines() if "history is sent" in line]
    assert len(warnings) == 1 and "committed.key" in warnings[0]
    assert box.read(".env") == box.read("committed.key") == "never-leaves"


def test_what_the_other_side_puts_under_a_narrower_mount_does_not_come_back(box):
    make_repository(box)
    box.write("secrets/key", "mine")
    notes = box.write(box.home / "notes/idea", "mine").parent
    config = box.read(".git/config")
    run = start(box, "echo allowed > new", "--mount-deny", "secrets", "--mount", notes)
    [tree] = {path.parent for path in (box.home / "volumes").glob("*/trees/*/new")}
    for path in (tree / "secrets/key", tree / ".git/config",
                 *(box.home / "volumes").glob("*/trees/*/idea")):
        box.write(path, "theirs")
    finish(run)
    assert box.read("new") == "allowed\n" and box.read(".git/config") == config
    assert box.read("secrets/key") == box.read(notes / "idea") == "mine"


def test_an_edit_that_the_user_made_meanwhile_is_kept(box):
    box.write("both", "before")
    run = start(box, "echo sandbox | tee both other")
    box.write("both", "the user's")
    assert "both" in finish(run, status=None).stderr
    assert box.read("both") == "the user's"


def test_applied_files_that_may_run_programs_are_named(box):
    assert ".envrc (run on entering the folder)" in sh(box, "touch .envrc").stderr


def test_changes_are_held_for_review_or_can_be_undone(box):
    box.write("work", "before\n")
    notes = box.folder(box.home / "notes")
    sh(box, "echo held > work", "--review")
    assert box.read("work") == "before\n"
    box.run("--apply")
    assert box.read("work") == "held\n"
    sh(box, "echo again | tee work ~/notes/new", "--mount-rw", notes)
    assert box.read("work") == box.read(notes / "new") == "again\n"
    box.run("--undo")
    assert box.read("work") == "held\n"


def test_changes_wait_while_the_other_side_is_out_of_reach(box):
    make_repository(box)
    run = start(box, "echo two > README; git commit -qam second", "--branch", "work")
    box.write(box.home / "unreachable", "")
    kill_all(int(mark.parent.name) for mark in Path("/proc").glob("[0-9]*/cwd")
             if os.path.realpath(mark).startswith(f"{box.home}/volumes/"))
    assert "--runtime copying --fetch-changes" in run.wait(status=125).stderr
    assert "--fetch-changes" in box.sh("true").stderr
    box.run("--fetch-changes", status=125)
    assert "work" not in git(box, "branch")

    (box.home / "unreachable").unlink()
    box.run("--fetch-changes")
    assert git(box, "show", "work:README") == "two"
    assert not list((box.home / "volumes").iterdir())


def test_a_volume_that_was_emptied_does_not_empty_the_project(box):
    box.write("work", "mine")
    run = start(box, "true")
    for trees in (box.home / "volumes").glob("*/trees"):
        trees.rename(box.tmp / "lost")
    assert "no longer has its copy" in finish(run).stderr
    assert box.read("work") == "mine"


def test_a_saved_sign_in_is_not_sent(box):
    box.script("claude", "")
    agent = ("--tool", "claude")
    box.write(box.config / "config.ini", "[agent]\nsource = system\n")
    sh(box, """cd ~/.claude; echo '{"token": 1}' > .credentials.json; echo chat > history""",
       *agent)
    again = sh(box, "ls -A ~/.claude", *agent)
    assert "history" in again.stdout and ".credentials.json" not in again.stdout
    assert "holds a saved sign-in" in again.stderr
