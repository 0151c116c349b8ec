"""Hidden paths, and covers that the host disturbs during a run."""

import signal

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
