"""--branch: a private clone, whose commits come back as a branch."""

import fcntl
import hashlib
import re
import signal
from pathlib import Path

import pytest

from support import need_program, wait_until

COMMIT = "echo {0} > {0}; git add {0}; git commit -qm {0}"
WAIT = "echo ready; read go"


def git(box, *arguments, **options):
    return box.host("git", *arguments, **options).stdout.strip()


def commit_on_host(box, name):
    box.host("sh", "-ec", COMMIT.format(name))


def subjects(box, branch):
    return git(box, "log", "--format=%s", branch, "--").split()


def branches(box):
    return git(box, "branch", "--format=%(refname:short)").split()


def on_branch(box, name, script, **options):
    return box.sh("set -e; " + script, "--offline", "--branch", name, **options)


def start_on_branch(box, name, script):
    return box.start(*box.flags, "--offline", "--branch", name, "--exec", "sh", "-ec", script)


def snapshot(folder):
    return {path: hashlib.sha1(path.read_bytes()).digest() if path.is_file() else None
            for path in folder.rglob("*")}


def clone_of(box):
    return Path(re.search(r"clone: +(.*)", box.run("--list-branches").stdout)[1])


@pytest.fixture(autouse=True)
def repository(box):
    box.write(box.home / ".gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n")
    git(box, "init", "--initial-branch=main")
    commit_on_host(box, "first")


def test_commits_arrive_and_the_project_is_untouched_meanwhile(box, runtime):
    git(box, "remote", "add", "origin", "https://example.com/team/project")
    git(box, "tag", "--annotate", "--message=one", "v1")
    box.write("first", "the user's edit")
    box.write("untracked", "the user's file")
    before = snapshot(box.project)
    run = start_on_branch(box, "fix/it", f"""
        test "$(pwd) $(cat first) $(ls)" = "/home/appuser/project first first"
        test "$(git branch --show-current) $(git describe main)" = "fix/it v1"
        test "$(git remote get-url origin)" = https://example.com/team/project
        test -z "$(find .git -type f -links +1 -o -name alternates)"
        {COMMIT.format("second")}; git gc -q; git fsck; echo edit > first; {WAIT}; exit 7""")
    run.expect("ready")
    assert snapshot(box.project) == before
    run.send("\n")
    result = run.wait(7)
    assert "branch fix/it" in result.stderr and "uncommitted changes" in result.stderr
    assert subjects(box, "fix/it") == ["second", "first"] and subjects(box, "HEAD") == ["first"]
    assert box.read("first") == "the user's edit"
    git(box, "fsck", "--strict")

    assert on_branch(box, "fix/it", "cat first; git commit -qam third").stdout == "edit\n"
    assert subjects(box, "fix/it") == ["third", "second", "first"]


def test_two_runs_at_once_yield_two_branches(box, runtime):
    runs = [start_on_branch(box, name, f"{COMMIT.format(name)}; {WAIT}") for name in ("a", "b")]
    for run in runs:
        run.expect("ready")
    listing = box.run("--list-branches").stdout
    assert listing.count("state:      running") == 2 and "kept" not in listing
    assert "another run" in on_branch(box, "a", "true", status=125).stderr
    assert "another run" in box.run("--remove-branch", "a", status=125).stderr
    for run in runs:
        run.send("\n")
    for run in runs:
        run.wait()
    assert (subjects(box, "a"), subjects(box, "b")) == (["a", "first"], ["b", "first"])


def test_no_config_or_hook_of_the_clone_or_the_project_runs_on_the_host(box, runtime):
    witness = box.root / "ran"
    plant = f"""
        printf '#!/bin/sh\\necho "$0 $*" >> {witness}\\nexit 1\\n' > .git/trap; chmod +x .git/trap
        mkdir -p .git/hooks .git/info; echo '* filter=trap' > .git/info/attributes
        for hook in reference-transaction post-checkout post-merge post-index-change pre-auto-gc
        do cp .git/trap .git/hooks/$hook; done
        for key in core.fsmonitor core.alternateRefsCommand uploadpack.packObjectsHook \\
            filter.trap.clean filter.trap.smudge core.sshCommand core.pager
        do git config $key "$WHERE/.git/trap"; done"""
    box.host("sh", "-ec", plant, env={"WHERE": box.project})
    on_branch(box, "work", f"""rm -r .git/hooks .git/info/attributes
        {COMMIT.format('second')}; WHERE={box.project}; {plant}; touch first""")
    box.run("--runtime", runtime, "--remove-branch", "work")
    assert not witness.exists()
    assert git(box, "cat-file", "blob", "work:second") == "second"
    git(box, "status", status=None)
    assert witness.exists(), "the traps do work"


def test_a_branch_in_use_or_with_other_commits_is_never_moved(box):
    assert "main-2" in on_branch(box, "main", COMMIT.format("a")).stderr
    on_branch(box, "main", COMMIT.format("b"))
    assert subjects(box, "main") == ["first"] and subjects(box, "main-2") == ["b", "a", "first"]

    git(box, "worktree", "add", "-b", "linked", box.home / "linked")
    git(box, "branch", "linked-2")
    on_branch(box, "linked", COMMIT.format("c"))
    assert subjects(box, "linked") == subjects(box, "linked-2") == ["first"]
    assert subjects(box, "linked-3") == ["c", "first"]

    on_branch(box, "topic", COMMIT.format("d"))
    on_branch(box, "topic", "git commit -q --amend -m amended")
    assert (subjects(box, "topic")[0], subjects(box, "topic-2")[0]) == ("d", "amended")


def test_the_clone_follows_the_users_commits_on_the_branch(box):
    on_branch(box, "topic", COMMIT.format("a") + "; echo draft > notes")
    git(box, "switch", "topic")
    commit_on_host(box, "b")
    git(box, "switch", "main")
    assert on_branch(box, "topic", "cat b notes; " + COMMIT.format("c")).stdout == "b\ndraft\n"
    assert subjects(box, "topic") == ["c", "b", "a", "first"]

    git(box, "switch", "topic")
    commit_on_host(box, "notes")
    git(box, "switch", "main")
    result = on_branch(box, "topic", "cat notes; git show host/topic:notes")
    assert result.stdout == "draft\nnotes\n" and "merge host/topic" in result.stderr


def test_work_that_went_on_under_another_name_arrives_and_no_work_makes_no_branch(box):
    on_branch(box, "idle", "true")
    on_branch(box, "topic", "git switch -qc own; " + COMMIT.format("a"))
    assert branches(box) == ["main", "topic"] and subjects(box, "topic") == ["a", "first"]


def test_it_starts_from_a_subfolder_of_a_worktree_of_a_shallow_repository(box):
    commit_on_host(box, "second")
    shallow, linked = box.home / 'a:b "c"', box.home / "linked"
    git(box, "clone", "--depth=1", f"file://{box.project}", shallow)
    git(box, "worktree", "add", "--detach", linked, cwd=shallow)
    result = on_branch(box, "topic", f"pwd; {COMMIT.format('a')}; git fsck; touch ../beside",
                       cwd=box.folder(linked / "untracked/below"))
    assert result.stdout == "/home/appuser/linked/untracked/below\n"
    assert git(box, "show", "topic:untracked/below/a", cwd=shallow) == "a"
    assert "topic" in box.run("--list-branches", cwd=shallow).stdout
    assert "topic" not in box.run("--list-branches").stdout


def test_a_hidden_file_stays_hidden_in_the_clone(box):
    commit_on_host(box, ".env")
    result = box.sh("cat .env first; echo more >> first; git commit -qam more",
                    "--offline", "--branch", "topic", "--mount-deny", "**/.env")
    assert result.stdout == "first\n" and git(box, "show", "topic:.env") == ".env"
    box.run("--remove-branch", "topic")


def test_a_commit_that_would_write_into_dot_git_is_refused(box):
    result = on_branch(box, "topic", r"""
        inner=$(git rev-parse HEAD^{tree})
        tree=$(printf '040000 tree %s\t.git\n' $inner | git mktree)
        git update-ref HEAD $(git commit-tree -p HEAD -m trap $tree)""", status=125)
    assert "Nothing is lost" in result.stderr and branches(box) == ["main"]
    on_branch(box, "topic", "git reset -q main; " + COMMIT.format("a"))
    assert subjects(box, "topic") == ["a", "first"]


def test_a_project_cannot_lead_git_to_the_users_other_files(box):
    other, victim = box.home / "other", box.write(box.home / "victim", "")
    git(box, "init", other)
    box.host("sh", "-ec", COMMIT.format("secret"), cwd=other)
    alternates = box.write(".git/objects/info/alternates", f"{other}/.git/objects\n")
    assert "borrows" in on_branch(box, "topic", "true", status=125).stderr
    alternates.unlink()
    for name in ("refs/remotes", "objects/pack/pack-1.pack", "packed-refs"):
        (link := box.project / ".git" / name).symlink_to(other / ".git/refs/heads")
        assert f"{link} is a link" in on_branch(box, "topic", "true", status=125).stderr
        link.unlink()

    run = start_on_branch(box, "topic", f"{COMMIT.format('a')}; {WAIT}")
    run.expect("ready")
    (link := box.project / ".git/logs/refs/heads/topic").symlink_to(victim)
    run.send("\n")
    assert "Nothing is lost" in run.wait(125).stderr and victim.read_text() == ""
    link.unlink()
    box.run("--remove-branch", "topic")
    assert subjects(box, "topic") == ["a", "first"]


NESTED = """git init -q "in ner"; git -C "in ner" commit -q --allow-empty -m one
    git add "in ner" 2>/dev/null; git commit -qm nested"""
UNFETCHED = """git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),inner"
    git commit -qm module; mkdir inner; echo work > inner/file"""
SUBMODULE = """git init -q /tmp/inner; git -C /tmp/inner commit -q --allow-empty -m one
    git -c protocol.file.allow=always submodule -q add /tmp/inner inner
    git -C inner commit -q --allow-empty -m two; git commit -qam module"""
WORK = [
    ("echo new > new", "uncommitted changes", "rm new"),
    ("echo edit > first; git stash -q", "stashes", "git stash drop"),
    ("git update-index --assume-unchanged first; echo edit > first", "uncommitted changes",
     "git update-index --no-assume-unchanged first; git checkout first"),
    (f"git switch -qc side; {COMMIT.format('a')}; git switch -q topic", "commits on other branches",
     "git merge side"),
    (SUBMODULE, "commits in submodules",
     "git rm -qf inner; git commit -qm gone; rm -rf .git/modules"),
    ("git worktree add -q --detach .git/elsewhere", "other worktrees",
     "git worktree remove elsewhere"),
    (NESTED, "commits in submodules", "git -C 'in ner' update-ref refs/remotes/origin/main HEAD"),
    (UNFETCHED, "uncommitted changes", "rm inner/file"),
    ("mkdir -p .git/lfs/objects; echo large > .git/lfs/objects/id",
     "damaged Git LFS files in .git/lfs", "rm -r .git/lfs"),
]


def test_an_lfs_file_that_would_fill_the_disk_is_not_taken_in(box):
    folder = ".git/lfs/objects/00/00"
    assert "over half of the free disk space" in on_branch(
        box, "topic", f"mkdir -p {folder}; truncate -s 8T {folder}/{'0' * 64}", status=125).stderr
    assert not list((box.project / folder).iterdir())
    on_branch(box, "topic", "rm -r .git/lfs")


def test_removal_refuses_to_lose_work(box):
    """Each run undoes the work of the one before, which must then be named no more."""
    clear = "true"
    for work, words, undo in WORK:
        assert f"topic: {words}\n" in on_branch(box, "topic", f"{clear}; {work}").stderr, work
        assert f"holds {words};" in box.run("--remove-branch", "topic", status=125).stderr, work
        clear = undo
    assert words in box.run("--list-branches").stdout
    on_branch(box, "topic", clear)
    clone = clone_of(box)
    box.run("--remove-branch", "topic")
    assert not clone.parent.exists() and "No private clones" in box.run("--list-branches").stdout


def test_purge_refuses_to_lose_work_and_saves_commits_that_no_branch_holds(box):
    on_branch(box, "topic", COMMIT.format("a") + "; echo edit > a; git stash -q")
    clone = clone_of(box)
    assert "stashes" in box.run("--uninstall", "--purge", "--yes", status=125).stderr
    on_branch(box, "topic", "git stash drop")
    git(box, "branch", "-D", "topic")
    box.project.rename(moved := box.home / "moved")
    assert str(clone) in box.run("--uninstall", "--purge", "--yes", status=125, cwd=moved).stderr
    moved.rename(box.project)
    box.run("--uninstall", "--purge", "--yes")
    assert not clone.exists() and subjects(box, "topic") == ["a", "first"]


def is_free(lock):
    with open(lock) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_any_later_run_delivers_the_commits_of_a_killed_one(box, runtime):
    run = start_on_branch(box, "topic", f"{COMMIT.format('a')}; echo edit > first; {WAIT}")
    run.expect("ready")
    run.signal(signal.SIGKILL)
    run.wait(-signal.SIGKILL)
    wait_until(lambda: is_free(f"{clone_of(box).parent}.lock"))
    wait_until(lambda: box.sh("true", "--offline") and "topic" in branches(box), "the commits")
    assert subjects(box, "topic") == ["a", "first"]
    assert on_branch(box, "topic", "cat first").stdout == "edit\n"


def test_a_kill_before_or_after_any_call_of_git_loses_nothing(box):
    """A wrapper kills the launcher at its first call of git, then at its second, and so on."""
    real = box.host("sh", "-c", "command -v git").stdout.strip()
    due = box.root / "due"
    # Two calls may run at once, so each takes its number by mkdir, which only one can win.
    box.script("git", f"""
        moment=$(cat {due} 2>/dev/null) || exec {real} "$@"
        tick() {{
            n=1
            until [ ! -d {due}.$moment.$n ] && mkdir {due}.$moment.$n 2>/dev/null; do
                [ -d {due}.$moment.$n ] || exit 1
                n=$((n + 1))
            done
            [ $n != $moment ] || {{ kill -KILL $PPID; exit 1; }}
        }}
        tick
        case " $* " in  # after a call that only reads, all is as it was before it
        *" for-each-ref "* | *" rev-parse "* | *" rev-list "* | *" symbolic-ref "*)
            exec {real} "$@"
        esac
        {real} "$@"; status=$?; tick; exit $status""")
    for moment in range(1, 100):
        name = f"try{moment}"
        due.write_text(str(moment))
        killed = on_branch(box, name, f"{COMMIT.format(name)}; echo edit > first; echo worked",
                           status=None)
        due.unlink()
        seen = on_branch(box, name, "git fsck; cat first").stdout
        if killed.stdout:
            assert seen == "edit\n" and subjects(box, name) == [name, "first"], killed
        else:
            assert seen == "first\n" and name not in branches(box), killed
        if killed.returncode == 0:
            break
    assert moment > 10 and killed.returncode == 0
    assert not [name for name in branches(box) if "-" in name]
    git(box, "fsck", "--strict")


def test_what_cannot_be_a_branch_is_refused_with_the_reason(box):
    for name in ("a b", "a..b", "-x", "a/", ".a", "a.lock", "HEAD", "a@{1}", "../up"):
        assert "allows no branch" in box.launch(f"--branch={name}", "--exec", status=125).stderr
    assert "beside the branch main" in on_branch(box, "main/x", "true", status=125).stderr
    assert "--list-branches" in box.run("--remove-branch", "none", status=125).stderr
    plain = box.folder(box.home / "plain")
    assert "no git repository" in on_branch(box, "a", "true", cwd=plain, status=125).stderr
    git(box, "init", cwd=plain)
    assert "first commit" in on_branch(box, "a", "true", cwd=plain, status=125).stderr


def test_a_dry_run_shows_the_clone_and_makes_none(box):
    mounts = [entry for entry in box.plan("--branch", "topic", "--exec")["entries"]
              if entry["kind"] == "mount"]
    workspace, = (mount for mount in mounts if mount["role"] == "workspace")
    assert workspace["pending"] and workspace["stands_for"] == str(box.project)
    assert not Path(workspace["source"]).parent.exists()
    assert not any(Path(mount["source"]).is_relative_to(box.project) for mount in mounts)


def test_with_changes_starts_from_the_uncommitted_work_but_for_what_is_hidden(box):
    need_program("git-lfs")
    box.host("sh", "-ec", """git lfs install; git lfs track '*.bin'; echo '*.log' > .gitignore
        for name in gone both retyped tracked.env large.bin same.bin; do echo old > $name; done
        mkdir folder; echo old > folder/file; git add -A; git commit -qm more
        echo staged > both; echo staged > added; echo SECRET > staged.env; git add -A
        echo edited > both; echo new > large.bin; echo SECRET | tee tracked.env new.env > debug.log
        rm -r gone retyped folder; mkdir retyped; echo new > retyped/inner; ln -s ../outside folder
        echo new > 'odd
name'; chmod +x first; touch same.bin; git update-index --split-index""")
    status = "git status --short -uall | grep -v '[.]env'"
    expected, before = box.host("sh", "-c", status).stdout, snapshot(box.project)
    flags = "--offline", "--branch", "topic", "--with-changes", "--mount-deny", "**/*.env"
    result = box.sh(f"{status}; cat both large.bin same.bin; git show :both; readlink folder",
                    *flags)
    assert result.stdout == f"{expected}edited\nnew\nold\nstaged\n../outside\n"
    assert snapshot(box.project) == before
    box.host("grep", "-r", "SECRET", clone_of(box), status=1)
    git(box, "cat-file", "-e", git(box, "rev-parse", ":staged.env"), cwd=clone_of(box), status=1)
    assert "already has a clone" in box.sh("true", *flags, status=125).stderr
    assert "needs --branch" in box.sh("true", "--with-changes", status=125).stderr
    git(box, "branch", "older", "HEAD~")
    assert "another commit" in box.sh("true", "--branch", "older", "--with-changes",
                                      status=125).stderr


@pytest.mark.parametrize("setup, name", [("lfs install", "lfs"), ("crypt init", "git-crypt")])
def test_a_file_that_skipped_its_filter_is_not_delivered(box, setup, name):
    need_program(f"git-{setup.split()[0]}")
    box.host("sh", "-ec", f"""git {setup}; echo '*.key filter={name}' > .gitattributes
        echo old > old.key; git add -A; git commit -qm filter""")
    result = on_branch(box, "topic", """cat old.key; echo clear > a.key
        git update-index --add --cacheinfo 100644,$(git hash-object -w --no-filters a.key),a.key
        git commit -qm raw; git rm -qf a.key; git commit -qm removed""", status=125)
    assert result.stdout == "old\n" and "a.key in " in result.stderr and branches(box) == ["main"]
    result = on_branch(box, "topic", "git reset -q --hard main; " + COMMIT.format("b.key"))
    assert git(box, "cat-file", "--filters", "topic:b.key") == "b.key"
    assert "kept" not in result.stderr


def test_a_new_project_at_the_same_path_gets_a_new_clone(box):
    on_branch(box, "topic", COMMIT.format("old") + "; echo draft > notes")
    box.host("sh", "-ec", "rm -rf .git first; git init -qb main")
    commit_on_host(box, "new")
    assert "earlier repository" in box.run("--remove-branch", "topic", status=125).stderr
    assert on_branch(box, "topic", "ls; git log --format=%s").stdout == "new\nnew\n"
    box.run("--remove-branch", "topic")
    assert "earlier repository" in box.run("--list-branches").stdout
    assert (clone_of(box) / "notes").read_text() == "draft\n" and branches(box) == ["main"]


def test_a_sparse_partial_clone_keeps_its_sparse_set(box):
    box.host("sh", "-ec", """mkdir in out; echo 1 > in/file; echo 2 > out/file; echo 3 > in/more
        git add -A; git commit -qm more; git config uploadpack.allowFilter true""")
    sparse = box.home / "sparse"
    git(box, "clone", "--filter=blob:none", "--sparse", f"file://{box.project}", sparse)
    git(box, "sparse-checkout", "set", "in", cwd=sparse)
    script = f"set -e; ls; git status -s; {COMMIT.format('in/new')}; git fsck; git show :out/file"
    result = box.sh(script, "--branch", "topic", "--mount", box.project, cwd=sparse)
    assert result.stdout == "first\nin\n2\n" and "kept" not in result.stderr
    assert git(box, "show", "topic:in/new", cwd=sparse) == "in/new"
    git(box, "fsck", cwd=sparse)


def test_a_named_sandbox_delivers_after_each_command_and_its_removal_keeps_the_clone(box):
    git(box, "remote", "add", "origin", "https://example.com/team/project")
    box.write("draft", "the user's\n")
    flags = "--in", "day", "--offline", "--branch", "topic", "--with-changes"
    box.sh(COMMIT.format("a"), *flags)
    assert subjects(box, "topic") == ["a", "first"]
    assert "running" in box.run("--list-branches").stdout
    box.launch("--in", "day", "--detach", "--exec", "sh", "-ec", f"""{COMMIT.format("b")}
        git config branch.topic.remote origin; git config branch.topic.merge refs/heads/b""")
    wait_until(lambda: "refs/heads/b" in box.read(".git/config"), "the upstream")
    assert subjects(box, "topic") == ["b", "a", "first"]
    box.run("--stop-sandbox", "day")
    assert box.sh("cat draft; echo more >> draft", "--in", "day").stdout == "the user's\n"
    box.run("--stop-sandbox", "day")
    assert "uncommitted changes" in box.run("--remove-sandbox", "day").stderr
    assert on_branch(box, "topic", "cat draft").stdout == "the user's\nmore\n"
