"""Writes to the repository's config succeed inside, and only harmless ones reach the host."""

import shlex
import signal

import pytest

from git_support import husky, mount_tools
from support import wait_until
from support.repository import add_submodule, finish, git, make_repository, start_shell

# The keys of git-config(1) and git-lfs-config(5) that name a program, a file to obey, or a place
# to fetch from or push to; and last, keys that do come back, but not with the test's value.
DANGEROUS = """
alias.st browser.x.cmd browser.x.path core.alternateRefsCommand core.askPass core.attributesFile
core.editor core.excludesFile core.fsmonitor core.gitProxy core.hooksPath core.pager core.sshCommand
credential.helper credential.https://example.com.helper diff.external diff.tool diff.guitool
diff.x.command diff.x.textconv difftool.x.cmd difftool.x.path filter.x.clean filter.x.process
filter.x.smudge gc.recentObjectsHook gpg.program gpg.ssh.program gpg.x509.program
gpg.ssh.defaultKeyCommand gpg.ssh.allowedSignersFile guitool.x.cmd help.browser hook.x.command
imap.tunnel include.path includeIf.onbranch:main.path init.templateDir instaweb.browser
instaweb.httpd interactive.diffFilter man.viewer man.x.cmd man.x.path merge.tool merge.guitool
merge.x.driver mergetool.x.cmd mergetool.x.path pager.log pull.twohead pull.octopus
sendemail.smtpServer sendemail.sendmailCmd sendemail.toCmd sendemail.ccCmd sendemail.headerCmd
sequence.editor submodule.x.update tar.x.command trailer.x.cmd trailer.x.command
uploadpack.packObjectsHook web.browser lfs.customtransfer.x.path lfs.extension.x.clean
lfs.standalonetransferagent remote.origin.url remote.origin.pushurl remote.origin.proxy
remote.origin.receivepack remote.origin.uploadpack remote.origin.vcs remote.origin.lfsurl
remote.origin.push remote.new.url remote.pushDefault remotes.default url.x.insteadOf
url.x.pushInsteadOf http.proxy http.sslCAInfo http.extraHeader http.curloptResolve http.cookieFile
http.https://example.com.proxy submodule.x.url fetch.bundleURI lfs.url lfs.pushurl lfs.storage
protocol.ext.allow user.signingKey commit.template checkout.defaultRemote branch.main.mergeOptions
branch.main.remote branch.main.pushRemote branch.main.merge branch.main.rebase pull.rebase pull.ff
""".split()


@pytest.fixture(autouse=True)
def repository(box):
    make_repository(box)
    git(box, "init", "-q", "--bare", box.home / "remote.git")
    git(box, "remote", "add", "origin", box.home / "remote.git")


def local_settings(box, **options):
    return git(box, "config", "--local", "--list", **options).splitlines()


@pytest.mark.parametrize("flags", [[], ["--branch", "main"]], ids=["live", "branch"])
def test_no_key_that_runs_a_program_or_redirects_a_remote_reaches_the_host(box, flags):
    before = box.read(".git/config")
    shell = box.start(*box.flags, *flags, "--exec", "sh", "-ec", """
        for key; do git config "$key" ./planted; done
        test "$(git config --local --list | grep -c planted)" = $#; echo ready; read line""",
                      "sh", *DANGEROUS)
    shell.expect("ready")
    assert box.read(".git/config") == before
    finish(shell, None)
    assert box.read(".git/config") == before


def test_an_upstream_comes_back_only_whole_and_only_to_a_remote_of_the_hosts(box):
    before = local_settings(box)
    remotes = ["https://evil.example/x", "../elsewhere", "ext::sh -c x", "added", "origin ", "-x"]
    script = "git remote add added https://evil.example/y\n" + "".join(
        f"git config -- branch.b{n}.remote {shlex.quote(remote)}; "
        f"git config branch.b{n}.merge refs/heads/main\n" for n, remote in enumerate(remotes))
    script += """git config --add branch.two.remote origin; git config --add branch.two.remote ../x
        git config -- branch.option.merge --upload-pack=x
        git config branch.spec.merge refs/heads/a:b
        git config branch.main.description "$(printf 'a\\033[2J')"; git config push.default matching
        git config branch.good.remote origin; git config branch.good.merge refs/heads/good"""
    result = box.sh(script)
    assert sorted(local_settings(box)) == sorted(
        [*before, "branch.good.remote=origin", "branch.good.merge=refs/heads/good"])
    assert "git config branch.b2.remote 'ext::sh -c x'" in result.stderr
    assert "\033" not in result.stderr


def test_nothing_that_comes_back_turns_into_other_settings_when_a_branch_is_renamed(box):
    # Git's rename ends a section's name at the first "]". Before 2.40.1 it also read a line in
    # pieces of 1,023 bytes, and took a piece that starts with "[" for a section.
    box.sh("""set -e; git config 'branch.main] [core] editor = planted #.rebase' true
        git config 'branch.main]remote=planted#.rebase' true
        git config branch.long.description "$(printf %01008d 0)[branch.main] [core] pager = planted"
        git config branch.plain.description "$(printf %02000d 0)"
        git config branch.main.description "[draft] notes" """)
    git(box, "branch", "-m", "main", "renamed")
    assert [line for line in local_settings(box) if "planted" in line] == []
    assert git(box, "config", "branch.renamed.description") == "[draft] notes"
    assert git(box, "config", "branch.plain.description") == "0" * 2000


def test_a_remote_cannot_be_defined_by_a_file_in_the_git_dir(box):
    box.sh("""mkdir -p .git/remotes .git/branches
        echo 'URL: planted' > .git/remotes/one; echo planted > .git/branches/two; true""")
    assert [git(box, "ls-remote", "--get-url", name) for name in ("one", "two")] == ["one", "two"]


def test_a_clone_moves_only_the_remote_branch_that_it_made(box):
    git(box, "push", "-q", "origin", "main")
    first = git(box, "rev-parse", "main")
    claim = """git config branch.{0}.remote origin; git config branch.{0}.merge refs/heads/{0}
        git commit -q --allow-empty -m more; git update-ref refs/remotes/origin/{0} {1}"""
    box.sh(claim.format("topic", first), "--branch", "topic")
    box.sh("git switch -qC main; " + claim.format("main", "HEAD"), "--branch", "topic")
    assert git(box, "rev-parse", "origin/main", "origin/topic").split() == [first, first]
    box.sh("git switch -qC topic; " + claim.format("topic", "HEAD"), "--branch", "topic")
    assert git(box, "rev-parse", "origin/topic") == git(box, "rev-parse", "topic")


def test_upstreams_and_renames_come_back_and_the_users_file_keeps_its_form(box, runtime):
    add_submodule(box)
    git(box, "push", "-qu", "origin", "main:old", "main")
    git(box, "branch", "--track", "old", "origin/old")
    config = box.write(".git/config", "\ufeff# my note\r\n" + box.read(".git/config"))
    inode = config.stat().st_ino
    box.sh("""set -e; git switch -qc a; git push -qu origin a; git branch -m a b; git branch -qD old
        git -c alias.up='!git config pull.rebase true' up
        git -C libs/one switch -qc side origin/main
        sh -lc 'git config fetch.prune true'
        test "$(git rev-parse --abbrev-ref @{upstream})" = origin/a; ! echo x >> .git/config""",
           "--mount-rw", box.home / "remote.git")
    assert git(box, "rev-parse", "--abbrev-ref", "b@{upstream}") == "origin/a"
    assert git(box, "config", "branch.side.merge", cwd="libs/one") == "refs/heads/main"
    assert {"pull.rebase=true", "fetch.prune=true"} <= set(local_settings(box))
    assert not [line for line in local_settings(box) if line.startswith(("branch.a", "branch.o"))]
    assert b"# my note\r\n" in config.read_bytes() and config.stat().st_ino == inode
    assert not list(box.project.glob(".git/**/*.lock"))


def test_the_hosts_changes_during_a_run_show_inside_and_win(box):
    shell = start_shell(box, """git config pull.ff only; git config pull.rebase true; echo set
        until git config user.nickname; do sleep 0.05; done; git config pull.ff; read line""")
    shell.send("\n")
    shell.expect("set\n")
    git(box, "config", "pull.rebase", "merges")
    git(box, "config", "user.nickname", "ada")
    shell.expect("ada\nonly\n")
    finish(shell)
    assert {"pull.rebase=merges", "pull.ff=only", "user.nickname=ada"} <= set(local_settings(box))


def test_a_broken_copy_changes_nothing_and_a_killed_runs_changes_still_arrive(box):
    before = box.read(".git/config")
    for damage in "echo '[broken' >>", ": >", "head -c 2000000 /dev/zero >>", "chmod 0":
        box.sh(f"set -e; copy=$(echo /run/copilot_here/git/writable/*); {damage} $copy")
        assert box.read(".git/config") == before
    shell = start_shell(box, "git config pull.ff only; echo set; read line")
    shell.send("\n")
    shell.expect("set\n")
    shell.signal(signal.SIGKILL)
    shell.wait(None)
    wait_until(lambda: box.sh("true") and "pull.ff=only" in local_settings(box))


@pytest.mark.parametrize("hidden", [".git", ".git/config"])
def test_a_hidden_config_has_no_readable_copy(box, hidden):
    result = box.sh("cat .git/config /run/copilot_here/git/writable/*; :", "--mount-deny", hidden)
    assert "remote.git" not in result.stdout
    assert "remote.git" in box.sh("cat .git/config").stdout and git(box, "remote") == "origin"


@pytest.mark.parametrize("version, path", [(8, ".husky"), (9, ".husky/_")])
def test_huskys_set_up_succeeds_and_its_hooks_path_stays_inside(box, version, path):
    flags = mount_tools(box)
    box.write(".husky/pre-commit", "#!/bin/sh\necho the hook ran\n").chmod(0o755)
    script = f"set -e; {husky(version)}; git commit -q --allow-empty -m inside"
    result = box.sh(f"{script}; echo >> .husky/pre-commit", *flags)
    assert "the hook ran" in result.stderr
    assert f"git config core.hookspath {path}\n" in result.stderr
    assert "hookspath" not in "".join(local_settings(box))

    git(box, "config", "core.hooksPath", path)
    result = box.sh(f"{script}; touch .husky/_/planted; ! echo >> .husky/pre-commit", *flags)
    assert "the hook ran" in result.stderr and "stayed in the sandbox" not in result.stderr
    assert not (box.project / ".husky/_/planted").exists()


def test_a_switch_that_would_change_a_protected_file_is_refused_whole(box):
    box.write(".husky/pre-commit", "true\n")
    box.host("sh", "-ec", """git add -A; git commit -qm hooks; git branch same; git switch -qc other
        echo : > .husky/pre-commit; echo two > README; git commit -qam other
        git push -q origin other:far; git switch -q main
        git config core.hooksPath .husky; git config alias.co checkout""")
    commands = ["switch other", "checkout -q other", "co far", "-C .husky checkout -b new other",
                "merge other", "rebase other", "reset --hard other", "cherry-pick other",
                "pull origin far"]
    result = box.sh("".join(f"git {command} && exit 1\n" for command in commands) +
                    "git switch same && git switch - && git checkout other README && git stash -q")
    assert result.stderr.count(".husky/pre-commit\nThey are protected") == len(commands)
    assert git(box, "status", "--short", "--branch") == "## main"


def test_a_worktree_made_inside_works_on_both_sides_and_in_the_next_run(box, runtime):
    box.sh("git worktree add -q .trees/task && git -C .trees/task commit -q --allow-empty -m one")
    git(box, "commit", "-q", "--allow-empty", "-m", "two", cwd=".trees/task")
    assert "prunable" not in git(box, "worktree", "list")
    box.sh("git -C .trees/task commit -q --allow-empty -m three && ! echo x > .trees/task/.git")
    assert git(box, "log", "--format=%s", "task").split() == ["three", "two", "one", "first"]


@pytest.mark.runtimes("bwrap", "docker")
def test_a_named_sandbox_takes_changes_back_after_each_command_and_keeps_the_rest(box, runtime):
    result = box.sh("""git config pull.ff only; git config core.hooksPath inside
        git config --global user.nickname ada""", "--in", "day")
    assert "pull.ff=only" in local_settings(box) and "core.hookspath inside" in result.stderr
    box.launch("--in", "day", "--detach", "--exec", "git", "config", "fetch.prune", "true")
    wait_until(lambda: "fetch.prune=true" in local_settings(box))
    result = box.sh("! echo x >> .git/config && git config --unset pull.ff", "--in", "day")
    assert "pull.ff=only" not in local_settings(box) and "hookspath" not in result.stderr
    box.run("--stop-sandbox", "day")
    git(box, "config", "--global", "user.name", "Countess")
    script = "git config core.hooksPath; git config user.nickname; git config user.name"
    assert box.sh(script, "--in", "day").stdout == "inside\nada\nCountess\n"
    assert "hookspath" not in "".join(local_settings(box))
