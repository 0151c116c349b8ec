"""Git works in the sandbox."""

import base64
import os
import shutil
import subprocess

import pytest

from mocks import Response
from support import as_root, need_program, need_testbed, wait_until
from support.repository import add_submodule, finish, git, make_repository, start_shell

COMMIT = "echo more >> new; git add new; git commit -qm inside"

# Asks an SSH agent to list its keys, to sign with the first, and to forget all.
AGENT_CLIENT = """
import os, socket
agent = socket.socket(socket.AF_UNIX)
agent.connect(os.environ["SSH_AUTH_SOCK"])
def ask(body):
    agent.sendall(len(body).to_bytes(4, "big") + body)
    reply = agent.recv(int.from_bytes(agent.recv(4, socket.MSG_WAITALL), "big"), socket.MSG_WAITALL)
    print(reply[0])
    return reply
keys = ask(bytes([11]))[5:]
ask(bytes([13]) + keys[:4 + int.from_bytes(keys[:4], "big")] + bytes(8))
ask(bytes([19]))
"""


def test_a_commit_carries_the_users_identity_and_no_other_setting(box, runtime):
    make_repository(box)
    box.write(box.home / "work.inc", '[user]\n\temail = "ada@work.example" ; for work\n')
    git(box, "config", "--global", "user.name", 'Ada "A\\L" Lovelace')
    git(box, "config", "--global", "includeIf.gitdir:~/project/.path", "work.inc")
    git(box, "config", "--global", "includeIf.gitdir:~/other/.path", "absent.inc")
    git(box, "config", "--global", "github.token", "SECRET")
    git(box, "config", "commit.gpgSign", "true")
    git(box, "config", "gpg.program", "/opt/absent/signer")
    before = sorted(os.listdir(box.project / ".git"))
    result = box.sh(f"set -e; {COMMIT}; git config --list")
    assert git(box, "log", "-1", "--format=%s %an <%ae>") == (
        'inside Ada "A\\L" Lovelace <ada@work.example>')
    assert "SECRET" not in result.stdout and "not signed" in result.stderr
    assert sorted(os.listdir(box.project / ".git")) == before


def test_a_missing_address_and_a_remote_that_stays_inside_are_explained(box):
    make_repository(box)
    (box.home / ".gitconfig").unlink()
    result = box.sh("git remote add other https://example.com/other && git remote get-url other")
    assert "git config --global user.email" in result.stderr
    assert "git config remote.other.url https://example.com/other" in result.stderr
    assert not git(box, "remote") and not list(box.project.glob(".git/*.lock"))


def test_a_commit_works_from_a_subfolder_and_the_rest_is_read_only(box, runtime):
    make_repository(box, files={"README": "one\n", "sub/file": ""})
    result = box.sh(f"set -e; {COMMIT}; cat ../README; ! touch ../x ../.git/hooks/x",
                    cwd="sub")
    assert result.stdout == "one\n" and f"--mount-rw {box.project}" in result.stderr
    assert git(box, "show", "--format=", "--name-only") == "sub/new"
    assert not list(box.project.rglob("x"))
    opened = box.sh("touch ../top; ! touch ../.git/config", "--mount-rw", "..", cwd="sub")
    assert (box.project / "top").exists() and "--mount-rw" not in opened.stderr


def test_a_repository_of_the_whole_home_is_not_mounted(box):
    make_repository(box, box.home, {"diary": "SECRET\n"})
    box.sh("test ! -e ~/diary -a ! -e ~/.git")


@pytest.mark.parametrize("start", ["project", "../elsewhere"])
def test_worktrees_commit_and_survive_housekeeping(box, runtime, start):
    make_repository(box)
    trees = [box.root / "elsewhere", box.home / "other", box.project / "nested"]
    for tree in trees:
        git(box, "worktree", "add", tree)
        box.write(tree / "staged", f"only in {tree.name}\n")
        git(box, "add", "staged", cwd=tree)
    box.sh(f"set -e; {COMMIT}; git gc -q --prune=now; git worktree prune --expire=now",
           cwd=box.home / start)
    assert git(box, "log", "-1", "--format=%s", cwd=box.home / start) == "inside"
    for tree in trees:
        assert git(box, "show", ":staged", cwd=tree) == f"only in {tree.name}"
        assert not git(box, "diff", cwd=tree)


def test_submodules_commit_from_above_and_from_within(box, runtime):
    make_repository(box)
    add_submodule(box)
    box.sh(f"set -e; (cd libs/one; {COMMIT}); git commit -qam bump; git submodule status")
    assert not git(box, "status", "--short")
    box.sh(f"set -e; {COMMIT}; test ! -e ../../README", cwd="libs/one")
    assert git(box, "log", "--format=%s", cwd="libs/one").split() == ["inside", "inside", "first"]


def test_a_repository_of_another_user_is_not_dubious(box, runtime):
    need_testbed()
    theirs = make_repository(box, box.home / "theirs")
    subprocess.run(as_root("chown", "-R", "4321:4321", theirs), check=True)
    assert box.sh("git -C ~/theirs log --format=%s", "--mount-rw", theirs).stdout == "first\n"


@pytest.mark.parametrize("files", [
    {".git": "gitdir: ../victim/.git\n"},
    {".git": "gitdir: ../victim/.git/worktrees/tree\n"},
    {".git": "gitdir: ../victim\n"},
    {".git/HEAD": "ref: refs/heads/main\n", ".git/commondir": "../../victim/.git\n"},
    {".git": "gitdir: fake\n", "fake/HEAD": "ref: refs/heads/main\n",
     "fake/commondir": "../../victim/.git\n", "fake/gitdir": "../.git\n"},
    {".git/HEAD": "ref: refs/heads/main\n", ".git/refs/x": "",
     ".git/objects/info/alternates": "../../../victim/.git/objects\n",
     ".git/config": "[core]\nhooksPath = ../victim\nworktree = ../../victim\n"
                    "[include]\npath = ../../victim/.git/config\n",
     ".gitmodules": '[submodule "a"]\npath = ../victim\n'},
    {},
], ids=["pointer", "worktree", "folder", "commondir", "both", "settings", "link"])
def test_no_file_of_a_project_gets_another_folder_mounted(box, files):
    victim = make_repository(box, box.home / "victim")
    git(box, "worktree", "add", "../tree", cwd=victim)
    for name, content in files.items():
        box.write(name, content)
    if not files:
        (box.project / ".git").symlink_to("../victim/.git")
    before = sorted(victim.rglob("*"))
    box.sh("! grep victim /proc/self/mountinfo && test ! -e ~/victim")
    assert sorted(victim.rglob("*")) == before


def git_server(root, token):
    """Serves the repositories under `root` to those who bring the token."""
    expected = "Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()

    def app(request):
        if request.headers.get("Authorization") != expected:
            return Response(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        output = subprocess.run(
            ["git", "http-backend"], input=request.body, capture_output=True, check=True, env={
                "PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": root, "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "ada", "REQUEST_METHOD": request.method, "PATH_INFO": request.path,
                "QUERY_STRING": request.target.partition("?")[2],
                "CONTENT_TYPE": request.headers.get("Content-Type", "")}).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return Response(200, body, headers)
    return app


def test_a_push_to_an_ssh_remote_goes_over_https_with_the_token(box, runtime, network,
                                                                install_agent):
    install_agent("github-copilot")
    token = "gho_" + "a1B2" * 9
    box.gh_login(token)
    network.github(token=token)
    make_repository(box)
    remote = box.root / "served/ada/project.git"
    git(box, "init", "-q", "--bare", remote)
    git(box, "remote", "add", "origin", "git@github.com:ada/project.git")
    network.origin(git_server(box.root / "served", token), "github.com")
    box.sh(f"""set -e; git checkout -qb topic; git push -qu origin topic; {COMMIT}; git push -q
           git push -q origin topic:other; git checkout -q other""",
           "--airlock", "--tool", "github-copilot")
    assert git(box, "log", "-1", "--format=%s", "topic", cwd=remote) == "inside"
    assert not list(box.project.glob(".git/**/*.lock"))


@pytest.mark.parametrize("box_runtime, gates", [("bwrap", None), ("docker", "stream")])
def test_the_ssh_agent_signs_only_when_asked_for_and_keeps_its_keys(box, box_runtime, gates):
    box.runtime = box_runtime
    need_program("ssh-agent")
    box.env["SSH_AUTH_SOCK"] = str(box.tmp / "agent")
    assert "start ssh-agent" in box.sh("true", "--ssh-agent", status=125).stderr
    box.spawn("ssh-agent", "-D", "-a", box.tmp / "agent")
    wait_until((box.tmp / "agent").exists)
    box.host("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "mine", "-f", box.home / "key")
    box.host("ssh-add", box.home / "key")
    box.write("client.py", AGENT_CLIENT)
    box.sh('test -z "$SSH_AUTH_SOCK"')
    result = box.sh("python3 client.py", "--ssh-agent", env={"COPILOT_HERE_GATES": gates})
    assert result.stdout.split() == ["12", "14", "5"]  # the keys, a signature, a refusal
    if box_runtime == "bwrap":  # the testbed's image has no OpenSSH
        shutil.copy(box.home / "key.pub", box.project)
        box.sh("ssh-add -T key.pub && ! ssh-add -D", "--ssh-agent")
    assert "mine" in box.host("ssh-add", "-l").stdout


def test_one_runs_end_does_not_uncover_anothers_placeholder(box):
    make_repository(box)
    first = start_shell(box, "! echo /tmp > .git/commondir")
    box.sh("true")
    assert box.read(".git/commondir") == "./\n"
    finish(first)
    assert not (box.project / ".git/commondir").exists()
