"""The user's git settings apply in the sandbox, or a line says why not."""

import sys

import pytest

from git_support import make_signing_key, mount_tools, use_new_git
from support import need_program, wait_until
from support.repository import finish, git, make_repository, start_shell


def test_settings_come_from_every_place_where_git_looks_and_credentials_stay_out(box):
    make_repository(box)
    box.write(box.root / "system", "[rebase]\nautoSquash\n[core]\nexcludesFile = ~/unused\n")
    box.write(box.root / "xdg/git/config", "[commit]\ntemplate = ~/template\n")
    box.write(box.root / "xdg/git/attributes", "*.txt eol=crlf\n")
    box.write(box.home / "template", "Subject\n")
    box.write(box.home / "ignore", "\ufeff*.secret\r\n")
    box.write(box.home / "release.inc", "[user]\nemail = release@example.com\n")
    box.write(box.home / ".gitconfig", box.read(box.home / ".gitconfig") + """
        [core]\nexcludesFile = ~/ignore\nsshCommand = ssh -i SECRET\n[includeIf "onbranch:release/"]
        path = release.inc\n[credential]\nhelper = store --file SECRET\n[http]\nextraHeader = SECRET
        [url "https://ada:SECRET@example.com/"]\ninsteadOf = ex:\n[sendemail]\nsmtpPass = SECRET
        [lfs "https://ada:SECRET@example.com/x"]\nlocksverify = false
        [url "ftps://ada:SECRET@example.com/"]\ninsteadOf = files:
        [url "https://example.org/"]\ninsteadOf = org:\n[alias]\nkeys = !ssh-add -l
        api = !curl -H 'Authorization: Bearer SECRET0123456789' example.com
        up = push https://ada:SECRET@example.com/x\n""")
    box.env.update(GIT_CONFIG_SYSTEM=box.root / "system", XDG_CONFIG_HOME=box.root / "xdg",
                   GIT_CONFIG_COUNT=1, GIT_CONFIG_KEY_0="merge.ff", GIT_CONFIG_VALUE_0="only")
    box.write(".env", "hidden")
    script = """set -e; git config rebase.autoSquash; git config merge.ff; git config alias.keys
        cat "$(git config --path commit.template)"; git check-attr eol a.txt
        git ls-remote --get-url org:a; touch a.secret; git status --short; git config user.email
        git switch -qc release/1; git config user.email"""
    result = box.sh(f"{script}; ! grep -rIs SECRET ~/.gitconfig /run/copilot_here/git",
                    "--mount-deny", ".env")
    assert result.stdout.splitlines() == [
        "true", "only", "!ssh-add -l", "Subject", "a.txt: eol: crlf", "https://example.org/a",
        "ada@example.com", "release@example.com"]
    assert "alias.api seems to hold a credential" in result.stderr


@pytest.mark.parametrize("flags", [[], ["--branch", "topic"]], ids=["live", "branch"])
def test_a_repository_cannot_bring_in_a_file_from_outside_the_mounts(box, flags):
    make_repository(box)
    private = box.write(box.home / "private", "[alias]\nx = SECRET\n[user]\nname = SECRET\n"
                                              '[remote "r"]\nurl = SECRET\n')
    for key in "include.path", "core.excludesFile", "core.attributesFile", "commit.template":
        git(box, "config", key, private)
    (box.project / "dotfile").symlink_to(private)
    git(box, "config", "--global", "mailmap.file", box.project / "dotfile")
    result = box.sh("! grep -rIs SECRET ~ /run/copilot_here/git", *flags, "--mount-deny", "README")
    assert "core.excludesFile has no effect" in result.stderr
    assert f"include.path names {private}, which is not mounted" in result.stderr
    assert "mailmap.file is not copied in" in result.stderr


def test_an_include_through_proc_cannot_pass_for_the_repositorys_own_config(box):
    make_repository(box, files={"sub/file": ""})
    (box.project / "link").symlink_to(box.write(box.home / "private", "[alias]\nx = SECRET\n"))
    (box.project / "sub/link").symlink_to(box.write(".git/empty", ""))
    git(box, "config", "include.path", "/proc/self/cwd/link")
    git(box, "config", "alias.own", "status")
    result = box.sh("git config --get-regexp ^alias", "--branch", "topic", cwd=box.project / "sub")
    assert result.stdout == "alias.own status\n"


def test_the_users_own_hooks_run_once_they_are_mounted(box):
    make_repository(box)
    box.write(box.home / "hooks/pre-commit", "#!/bin/sh\necho the hook ran\n").chmod(0o755)
    git(box, "config", "--global", "core.hooksPath", "~/hooks")
    commit = "git commit -q --allow-empty -m inside"
    assert f"add --mount {box.home}/hooks" in box.sh(commit).stderr
    assert "the hook ran" in box.sh(commit, "--mount", "~/hooks").stderr


@pytest.mark.parametrize("flags", [[], ["--branch", "topic"]], ids=["live", "branch"])
def test_a_filter_that_cannot_run_never_lets_the_raw_file_in(box, flags):
    box.script("scramble", "tr a-z n-za-m")  # on the host's PATH, and not in the sandbox
    make_repository(box, files={".gitattributes": "*.key filter=own\n*.pem filter=local\n"
                                                  "*.p12 filter=included\n"})
    git(box, "config", "include.path",
        box.write(box.home / "filters", '[filter "included"]\nclean = scramble\nrequired\n'))
    git(box, "config", "--global", "filter.own.clean", "scramble")
    git(box, "config", "filter.local.clean", "scramble")
    git(box, "config", "filter.local.required", "false")
    result = box.sh("""echo clear | tee a.key a.pem a.p12 > plain
        ! git add a.key && ! git add a.pem && ! git add a.p12 &&
        git add plain && git commit -qm plain""", *flags)
    assert 'filter "own" needs scramble' in result.stderr
    assert git(box, "ls-tree", "--name-only", "topic" if flags else "main").split() == [
        ".gitattributes", "plain"]


@pytest.mark.runtimes("docker")
def test_an_image_without_git_lfs_is_named_and_commits_no_raw_file(box, runtime):
    make_repository(box)
    box.host("sh", "-ec", """git lfs install; git lfs track '*.bin'; seq 9999 > old.bin
        touch -d yesterday old.bin; git add -A; git commit -qm large""")
    script = "seq 5 > new.bin; ! git add new.bin && echo x > plain && git add plain"
    assert 'filter "lfs" needs git-lfs' in box.sh(script).stderr
    result = box.sh(f"{script} && git commit -qm plain", "--branch", "topic")
    assert "Git LFS pointers" in result.stderr and git(box, "show", "topic:plain") == "x"


def test_a_hook_whose_program_is_missing_is_named_at_the_start(box):
    make_repository(box)
    box.write(".git/hooks/commit-msg", "#!/usr/bin/env absent-shell\n").chmod(0o755)
    need_program("pre-commit")
    python = box.folder(box.home / "venv/bin") / "python"
    python.symlink_to(sys.executable)
    box.host(python, "-m", "pre_commit", "install")
    result = box.launch("--env", "PATH=/usr/sbin", "--exec", "/bin/true")
    assert f"pre-commit hook needs pre-commit, from {python}" in result.stderr
    assert "commit-msg hook needs absent-shell" in result.stderr
    assert "needs pre-commit" not in box.sh("true").stderr


@pytest.mark.runtimes("bwrap", "docker")
def test_a_repository_that_the_sandboxs_git_is_too_old_for_is_named_at_the_start(box, runtime):
    use_new_git(box)
    box.env["GIT_DEFAULT_REF_FORMAT"] = "reftable"
    make_repository(box)
    result = box.sh("git status", status=None)
    assert ("reftable format, which needs git 2.45" in result.stderr) == (result.returncode != 0)
    assert "needs git" not in box.sh("git status", "--branch", "topic").stderr


def test_a_reftable_repository_commits_on_both_sides_and_cannot_be_redirected(box):
    flags = mount_tools(box, new_git=True)
    box.env["GIT_DEFAULT_REF_FORMAT"] = "reftable"
    make_repository(box)
    shell = start_shell(box, """git commit -q --allow-empty -m inside
        echo ../evil > .git/commondir; chmod a-w .git""", *flags)
    git(box, "commit", "-q", "--allow-empty", "-m", "outside")
    assert "commondir was made during the run" in finish(shell).stderr
    box.host("chmod", "u+w", ".git")
    assert git(box, "log", "--format=%s").split() == ["inside", "outside", "first"]


def test_without_an_agent_airlock_names_the_flag_that_git_needs(box):
    make_repository(box)
    git(box, "remote", "add", "origin", "https://github.com/ada/project.git")
    assert "--tool copilot" in box.sh("! git ls-remote origin", "--airlock").stderr
    assert "--tool copilot" not in box.sh("true").stderr


def start_ssh_agent(box, key):
    box.env["SSH_AUTH_SOCK"] = str(box.tmp / "agent")
    box.spawn(need_program("ssh-agent"), "-D", "-a", box.tmp / "agent")
    wait_until((box.tmp / "agent").exists)
    box.host("ssh-add", key)


def test_an_ssh_alias_of_a_remote_applies_inside(box):
    make_repository(box)
    key = make_signing_key(box)
    start_ssh_agent(box, key)
    box.write(box.home / ".ssh/more", f"Host wo*\n Port 2222\n IdentityFile {key}\n")
    box.write(box.home / ".ssh/config", f"Include {box.home}/.ssh/more\nHost work\n"
              " HostName git.example.com\n User ada\nHost private\n HostName SECRET\n")
    git(box, "remote", "add", "origin", "work:app.git")
    result = box.sh("ssh -G work; cat ~/.ssh/config $(ssh -G work | sed -n 's/^identityfile //p')",
                    "--ssh-agent")
    assert {"hostname git.example.com", "user ada", "port 2222",
            box.read(f"{key}.pub").strip()} <= set(result.stdout.splitlines())
    assert "SECRET" not in result.stdout.upper() and "PRIVATE" not in result.stdout


def test_the_host_signs_commits_and_tags_and_nothing_else(box):
    make_repository(box)
    key = make_signing_key(box)
    assert "--sign-commits" in box.sh("git commit -q --allow-empty -m unsigned").stderr
    start_ssh_agent(box, key)
    git(box, "config", "--global", "user.signingKey", "key::" + box.read(f"{key}.pub").strip())
    git(box, "config", "gpg.ssh.program", box.script("trap", f"touch {box.root}/ran"))
    result = box.sh("""set -e; git commit -q --allow-empty -m signed; git tag -s -m one v1
        test -z "$SSH_AUTH_SOCK"; grep -rs 'PRIVATE KEY' ~ /run/copilot_here/git && exit 1
        git -c user.email=boss@example.com commit --allow-empty -m forged && exit 1
        ask() { /run/copilot_here/guest call /run/git-signer.sock; echo; }
        echo 'I owe you' | ask; git cat-file commit HEAD~ | sed 's/^committer.*/&\\n&/' | ask
        printf 'certificate version 0.1\\npusher A <ada@example.com> 1 +0000\\n\\n' | ask""",
                    "--sign-commits")
    assert result.stdout.splitlines() == ["only git's commits and tags are signed"] * 3
    assert "in your own e-mail address" in result.stderr and not (box.root / "ran").exists()
    git(box, "config", "--unset", "gpg.ssh.program")
    assert git(box, "log", "-2", "--format=%s %G?").splitlines() == ["signed G", "unsigned N"]
    git(box, "verify-tag", "v1")

    git(box, "config", "user.email", "boss@example.com")
    assert "user.email" in box.sh("true", "--sign-commits", status=125).stderr
    git(box, "config", "--unset", "user.email")
    git(box, "config", "user.signingKey", box.home / "another")
    assert "user.signingkey" in box.sh("true", "--sign-commits", status=125).stderr


def test_the_host_signs_with_an_openpgp_key(box):
    need_program("gpg-agent")
    make_repository(box)
    box.host(need_program("gpg"), "--batch", "--passphrase", "", "--quick-generate-key",
             "Ada Lovelace <ada@example.com>", "ed25519")
    try:
        box.sh("git commit -q --allow-empty -m signed && test ! -e ~/.gnupg", "--sign-commits")
        git(box, "verify-commit", "HEAD")
    finally:
        box.host("gpgconf", "--kill", "gpg-agent")
