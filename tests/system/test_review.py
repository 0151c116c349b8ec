"""--review, --apply and --discard."""

import json
import os
import re

from support.repository import finish, git, make_repository, start_shell
from support.trees import describe


def review(box, script, *flags, **options):
    return box.sh("set -e; " + script, "--offline", "--review", *flags, **options)


def waiting(box):
    return re.findall(r'private copy "(.*?)"', box.run("--list-snapshots").stdout)


def test_the_project_is_untouched_until_the_changes_are_applied(box, runtime):
    make_repository(box, files={"README": "one\n", "gone": "", ".env": "in history\n",
                                ".gitignore": "node_modules\n"})
    box.write("README", "uncommitted\n")
    box.write("node_modules/a.js", "a\n")
    box.write(".env", "hunter2")
    before = describe(box.project)
    result = review(box, "cat README node_modules/a.js .env; git status --porcelain; rm gone;"
                         "echo new > new; git add new; git commit -qm agent; echo more >> README",
                    "--mount-deny", ".env")
    assert result.stdout == "uncommitted\na\n M README\n"
    assert "holds 3 files (1 added, 1 modified, 1 deleted) and work in git" in result.stderr
    assert box.run("--show-changes").stdout == "modified  README\ndeleted   gone\nadded     new\n"
    assert describe(box.project) == before
    box.host("grep", "-rq", "hunter2", box.home / ".local/state", status=1)

    assert "the commits are on the branch review" in box.run("--apply").stderr
    assert git(box, "log", "--format=%s", "review", "--").split() == ["agent", "first"]
    assert (box.read("README"), box.read(".env")) == ("uncommitted\nmore\n", "hunter2")
    assert waiting(box) == [] and "no private copy" in box.run("--apply").stderr
    box.run("--undo")
    assert box.read("README") == "uncommitted\n" and not (box.project / "new").exists()


def test_changes_are_applied_by_path_and_never_over_a_newer_edit(box):
    for name in "one", "two", "both":
        box.write(name, "first\n")
    review(box, "for name in one two both; do echo agent > $name; done; mkdir -p a/b; touch a/b/c")
    box.write("both", "user\n")
    box.run("--apply", "one", "--only-path", "a/b/c")
    assert (box.read("one"), box.read("two"), box.read("a/b/c")) == ("agent\n", "first\n", "")
    assert box.run("--show-changes").stdout == "modified  both\nmodified  two\n"

    assert review(box, "cat two; echo again > one").stdout == "agent\n"
    assert "both (you changed it)" in box.run("--apply", status=1).stderr
    assert [box.read(name) for name in ("one", "two", "both")] == ["again\n", "agent\n", "user\n"]
    assert "+agent" in box.run("--show-changes=patch").stdout
    box.run("--discard")
    assert review(box, "cat both").stdout == "user\n"
    assert waiting(box) == []


def test_a_terminal_is_asked_about_each_file(box):
    review(box, "touch a b c")
    assert "needs a terminal" in box.run("--apply", "--file-by-file", status=125).stderr
    terminal = box.terminal("--apply", "--file-by-file")
    terminal.answer(r"added a: apply\?", "n").answer("added b", "y").answer("added c", "q").wait()
    assert os.listdir(box.project) == ["b"]


def test_a_yes_for_one_change_does_not_apply_another_above_or_below_it(box):
    for name in "a/file", "b/file", "c":
        box.write(name, "user\n")
    review(box, "chmod 700 a; chmod 777 b; rm c; mkdir c; echo agent | tee a/file b/file c/file")
    terminal = box.terminal("--apply", "--file-by-file")
    for change, answer in (("mode a", "y"), ("modified a/file", "n"), ("mode b", "n"),
                           ("modified b/file", "y"), ("replaced c", "n"), ("added c/file", "y")):
        terminal.answer(change + ": apply", answer)
    terminal.wait(None)
    assert [box.read(name) for name in ("a/file", "b/file", "c")] == ["user\n", "agent\n", "user\n"]
    assert [(box.project / name).stat().st_mode & 0o777 for name in "ab"] == [0o700, 0o755]
    box.run("--apply", "c/file")
    assert box.read("c/file") == "agent\n"


def test_applied_files_that_may_run_programs_are_named(box):
    box.write("old/.envrc", "")
    review(box, "mkdir .vscode; touch .vscode/tasks.json .envrc plain other")
    assert "unasked" not in box.run("--apply", "plain").stderr
    report = box.run("--apply").stderr.split("look at them first:\n")[1]
    assert [line.strip() for line in report.splitlines()] == [
        ".envrc (run on entering the folder)", ".vscode/tasks.json (editor tasks and settings)"]


def test_a_rule_that_a_later_run_adds_hides_from_apply_too(box):
    review(box, "touch first")
    box.write(".env", "hunter2")
    review(box, "touch second new.key", "--mount-deny", ".env", "--mount-deny", "*.key")
    assert "new.key (hidden)" in box.run("--apply").stderr
    assert sorted(os.listdir(box.project)) == [".env", "first", "second"]
    box.host("grep", "-rq", "hunter2", box.home / ".local/state", status=1)


def test_earlier_work_is_kept_when_a_later_run_hides_it_or_mounts_over_it(box):
    box.write("notes", "user\n")
    review(box, "echo agent > notes; mkdir data; echo agent > data/file")
    other = box.folder(box.home / "other")
    review(box, "true", "--mount-deny", "notes", "--mount", f"{other}:~/project/data",
           "--mount", f"{other}:~/project/point")
    assert "notes (hidden)" in box.run("--apply").stderr
    assert (box.read("notes"), box.read("data/file")) == ("user\n", "agent\n")
    assert sorted(os.listdir(box.project)) == ["data", "notes"] and waiting(box) == ["review"]


def test_a_copy_is_kept_for_commits_in_another_worktree(box):
    make_repository(box)
    review(box, "git status; git log")
    assert waiting(box) == []
    assert "work in git" in review(box, "git worktree add -q /tmp/side; cd /tmp/side;"
                                        "git commit -q --allow-empty -m agent").stderr
    assert "commits on other branches" in box.run("--apply").stderr
    assert waiting(box) == ["review"]


def test_hooks_stay_protected_in_a_repository_that_an_earlier_run_closed_or_broke(box):
    for folder in "closed/inner", "broken":
        make_repository(box, folder)
        git(box, "config", "core.hooksPath", "hooks", cwd=folder)
    (box.project / "broken/.git/HEAD").unlink()
    review(box, "chmod 0 closed")
    box.run("--apply")
    review(box, "chmod 755 closed; mkdir closed/inner/hooks broken/hooks;"
                "touch closed/inner/hooks/pre-commit broken/hooks/pre-commit closed/ok broken/ok")
    box.run("--apply")
    assert {folder: sorted(os.listdir(box.project / folder))
            for folder in ("closed", "closed/inner", "broken")} == {
        "closed": ["inner", "ok"], "closed/inner": [".git", "README"],
        "broken": [".git", "README", "ok"]}


def test_nothing_that_a_live_mount_protects_is_applied(box):
    make_repository(box, files={"scripts/monitor": "", "scripts/other": "", ".husky/pre-commit": "",
                                ".copilot_here/config.ini": "", "tool": ""})
    make_repository(box, "nested")
    box.write(".husky/_/pre-commit", "")
    git(box, "config", "core.hooksPath", ".husky/_")
    git(box, "config", "core.fsmonitor", "tools/monitor")
    git(box, "config", "filter.x.clean", "scripts/monitor")
    git(box, "config", "include.path", "../missing.config")
    git(box, "config", "core.hooksPath", "hooks", cwd="nested")
    before = describe(box.project)
    refused = ["scripts/monitor", ".husky/pre-commit", ".copilot_here/config.ini", "missing.config",
               "HEAD", "nested/HEAD", "nested/hooks/pre-commit", "nested/.git/config",
               "a/.GIT/config", "a/.copilot_here/mounts.conf", "a/.env"]
    review(box, f"""for name in {' '.join(refused)} scripts/other; do
            mkdir -p "$(dirname $name)"; echo planted > $name; done
        git init -q a/inner; git init -q --bare a/bare; ln -s scripts tools; mkfifo pipe
        chmod 6755 tool; git config core.pager planted""", "--mount-deny", "**/.env")
    shown = json.loads(box.run("--show-changes=json").stdout)["files"]
    assert {"HEAD", "tools", "pipe", "a/.env"} <= {
        file["path"] for file in shown if "refused" in file}
    assert box.run("--show-changes=patch").stdout.count("+planted") == 1

    assert "never applied" in box.run("--apply").stderr
    after = describe(box.project)
    assert {path.decode(): value[0] for path, value in after.items()
            if value != before.get(path)} == {
        "scripts/other": "-rw-r--r--", "tool": "-rwxr-xr-x", "a": "drwxr-xr-x",
        "a/inner": "drwxr-xr-x", "a/bare": "drwxr-xr-x"}
    assert before.keys() <= after.keys() and waiting(box) == ["review"]


def test_settings_behind_a_symlink_are_not_applied(box):
    box.write("settings/config.ini", "")
    (box.project / ".copilot_here").symlink_to("settings")
    box.sh("! touch settings/new && touch other", "--offline")
    review(box, "touch settings/new fine")
    assert "never applied" in box.run("--apply").stderr
    assert os.listdir(box.project / "settings") == ["config.ini"] and box.read("fine") == ""


def test_a_run_in_a_subfolder_brings_back_only_that_folder(box):
    make_repository(box, files={"top": "", "sub/file": ""})
    review(box, "echo agent | tee file ../top", cwd="sub")
    assert "outside the folder that the run started in" in box.run("--apply", cwd="sub").stderr
    assert (box.read("top"), box.read("sub/file")) == ("", "agent\n")
    assert "get round the private copy" in review(box, "true", "--mount-rw", "..", cwd="sub",
                                                  status=125).stderr
    review(box, "echo agent > top", "--mount-rw", ".")
    assert box.read("top") == ""
    assert "does not apply to a run" in review(box, "true", "--only-path", "a", status=125).stderr
    assert "use one of the two" in review(box, "true", "--branch", "b", status=125).stderr


def test_two_reviews_at_once_need_two_names(box):
    running = start_shell(box, "touch one", "--offline", "--review")
    assert "--review=NAME" in review(box, "true", status=125).stderr
    assert "is using the private copy" in box.run("--discard", status=125).stderr
    box.sh("touch two", "--offline", "--review=second")
    finish(running)
    assert "starts with a letter" in box.sh("true", "--review=../x", status=125).stderr
    assert "never applied" in box.run("--uninstall", "--purge", "--yes", status=125).stderr
    box.run("--apply")
    assert os.listdir(box.project) == ["two"]
    assert "--changes-of NAME: review" in box.run("--discard", status=125).stderr
    box.run("--apply", "--changes-of", "review")
    assert sorted(os.listdir(box.project)) == ["one", "two"]


def test_the_commands_of_a_named_sandbox_share_one_copy(box):
    make_repository(box)
    assert 'copy "in-work" holds 1 file' in review(box, "echo one > file", "--in", "work").stderr
    assert box.sh("cat file", "--in", "work").stdout == "one\n"
    assert not (box.project / "file").exists()
    box.run("--apply")
    box.sh("echo two >> file", "--in", "work")
    assert box.read("file") == "one\n"

    box.run("--stop-sandbox", "work")
    assert "--apply or --discard" in box.run("--remove-sandbox", "work", status=125).stderr
    assert box.sh("cat file", "--in", "work").stdout == "one\ntwo\n"
    box.run("--apply")
    assert box.read("file") == "one\ntwo\n"
    box.run("--remove-sandbox", "work")
    assert waiting(box) == []
