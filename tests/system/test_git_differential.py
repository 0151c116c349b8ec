"""One script of everyday git work gives the same result on the host, live and with --branch.

Each set-up runs alone on bubblewrap, and all of them at once on the engines. Under
`make check-git`, which sets TEST_GIT_MATRIX, each also runs alone on the engines.
"""

import os

import pytest

from git_support import husky, make_signing_key, mount_tools
from support import RUNTIMES
from support.repository import git

WORK = r"""
set -e
export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'
test "$(git branch --show-current)" = work || git switch -qc work
$SET_UP
cat old.bin old.key | cksum
git status --short
echo token > api.secret; printf 'one\r\ntwo\r\n' > notes.txt
seq 30000 > new.bin; echo more >> old.bin; touch old.key; echo password > new.key
git add -A; git ci -qm 'add files'
git switch -qc side; echo side > side.txt; git add -A; git commit -qm side
git push -qu origin side >&2; git branch -m side renamed
git switch -q work; git mv README READ.ME; git commit -qm rename
git merge -q --no-edit renamed
echo draft >> READ.ME; git stash -q; git stash pop -q; git commit -qa --amend --no-edit
git tag -a -m release v1; git push -qu origin work v1 >&2; git pull -q
git status --short --branch
"""


def global_ignore(box):
    box.write(box.home / "ignore", "*.secret\n")
    box.write(box.home / ".config/git/attributes", "*.txt text\n")
    git(box, "config", "--global", "core.excludesFile", "~/ignore")


def lfs(box):
    git(box, "lfs", "install")
    git(box, "lfs", "track", "*.bin")


def git_crypt(box):
    git(box, "crypt", "init")
    with open(box.project / ".gitattributes", "a") as file:
        file.write("*.key filter=git-crypt diff=git-crypt\n")


def husky_hooks(box):
    box.host("sh", "-ec", husky(8))
    box.write(".husky/commit-msg", '#!/bin/sh\n. "$(dirname "$0")/_/husky.sh"\n'
                                   'echo Checked-by: husky >> "$1"\n').chmod(0o755)


SETUPS = {"ignore": global_ignore, "lfs": lfs, "git-crypt": git_crypt, "husky": husky_hooks,
          "reftable": lambda box: None, "signing": make_signing_key}


def cases():
    for runtime in RUNTIMES:
        if runtime == "bwrap" or os.environ.get("TEST_GIT_MATRIX"):
            yield from (pytest.param(runtime, [name], id=f"{runtime}-{name}") for name in SETUPS)
        if runtime != "bwrap":
            yield pytest.param(runtime, list(SETUPS), id=f"{runtime}-all")


def make_project(box, names, remote):
    box.write(box.home / ".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n"
                                       "[alias]\nci = commit --signoff\n[merge]\nlog = true\n")
    git(box, "init", "-qb", "main", *(["--ref-format=reftable"] if "reftable" in names else []))
    for name in names:
        SETUPS[name](box)
    for name, text in {"README": "one\n", "old.bin": "x" * 100_000, "old.key": "hunter2\n"}.items():
        box.write(name, text)
    box.host("sh", "-ec", f"""git init -qb main --bare {remote}
        git remote add origin file://{remote}; git add -A; git commit -qm first
        git push -qu origin main""")


def outcome(box, remote, *refs):
    """Equal IDs mean equal trees, messages and signatures."""
    def list_refs(folder, *patterns):
        return git(box, "for-each-ref", "--format=%(refname) %(objectname) %(upstream)", *patterns,
                   cwd=folder).splitlines()

    def list_lfs_objects(folder):
        return sorted(path.name for path in folder.glob("lfs/objects/*/*/*"))

    git(box, "fsck", "--strict")
    return {"refs": list_refs(box.project, *refs), "remote": list_refs(remote),
            "lfs": list_lfs_objects(box.project / ".git"), "remote lfs": list_lfs_objects(remote)}


@pytest.mark.parametrize("box_runtime, names", cases())
def test_everyday_work_gives_what_it_gives_on_the_host(box, box_runtime, names):
    box.runtime = box_runtime
    remote, saved = box.home / "remote.git", box.folder(box.root / "saved")
    flags = [*mount_tools(box, new_git="reftable" in names), "--offline", "--mount-rw", remote]
    flags += ["--sign-commits"] if "signing" in names else []
    script = WORK.replace("$SET_UP", husky(8) if "husky" in names else "")
    make_project(box, names, remote)
    box.host("cp", "-a", box.project, remote, saved)

    def start_again():
        box.host("sh", "-ec", 'rm -rf project remote.git; cp -a "$0"/* .', saved, cwd=box.home)

    delivered = "refs/heads/work", "refs/heads/main", "refs/remotes/origin/work"
    output = box.host("sh", "-c", script).stdout
    everything, of_the_branch = outcome(box, remote), outcome(box, remote, *delivered)
    assert ("api.secret" in git(box, "ls-files")) == ("ignore" not in names)
    assert (len(everything["lfs"]) == 3) == ("lfs" in names)
    stored = box.host("sh", "-c", "git cat-file blob :new.key | tr -cd A-Z").stdout
    assert ("GITCRYPT" in stored) == ("git-crypt" in names)
    assert ("Checked-by" in git(box, "log", "-1")) == ("husky" in names)
    assert (git(box, "log", "-1", "--format=%G?") == "G") == ("signing" in names)

    start_again()
    live = box.sh(script, *flags)
    assert (live.stdout, outcome(box, remote)) == (output, everything), live
    assert "copilot_here: warning" not in live.stderr
    assert not git(box, "status", "--short")

    start_again()
    if box_runtime != "bwrap":  # the clone is checked out in a sandbox that has only the image
        script = script.replace("cat old.bin", "rm old.*; git checkout -q -- .; cat old.bin")
    branch = box.sh(script, *flags, "--branch", "work")
    assert (branch.stdout, outcome(box, remote, *delivered)) == (output, of_the_branch), branch
