"""Extra mounts: flags, mounts.conf, and the places that need confirmation."""

import json
import os
import socket

import pytest

from support.repository import finish, start_shell

HOME = "/home/appuser"


def extras(box, *flags, **options):
    return {entry["target"]: (entry["source"], entry["access"])
            for entry in box.plan(*flags, "--exec", "true", **options)["entries"]
            if entry["kind"] == "mount" and entry["role"] == "extra"}


def test_mounts_are_read_only_unless_asked_otherwise(box, runtime):
    for name in "docs", "out", "moved", "also", "a:b, c":
        box.write(box.home / name / "file", name + "\n")
    outside = box.write(box.root / "outside/file", "outside\n").parent
    result = box.sh(
        f"""cat ~/docs/file /data/file /work{outside}/file ~/'a:b, c'/file
        for folder in ~/docs ~/out /data ~/there; do touch $folder/new 2>/dev/null; done
        echo "$COPILOT_HERE_SESSION_INFO" > info.json""",
        "--mount", "~/docs", "--mount-rw", "../out", "--mount-rw", "~/moved:/data:RO",
        "--mount", "~/also:~/there:rw", "--mount", outside, "--mount", "~/a:b, c")
    assert result.stdout == "docs\nmoved\noutside\na:b, c\n"
    assert {path.parent.name for path in box.home.glob("*/new")} == {"out", "also"}
    assert {"host_path": str(box.home / "out"), "container_path": f"{HOME}/out", "mode": "rw",
            "source": "commandline"} in json.loads(box.read("info.json"))["mounts"]


def test_a_mount_point_is_the_users_and_is_covered_again_if_the_host_replaces_it(box, runtime):
    box.write(box.home / "data/file", "mounted\n")
    shell = start_shell(box, "until [ -e new/data/file ]; do sleep 0.05; done; cat new/data/file",
                        "--mount", "~/data:~/project/new/data")
    assert {path.stat().st_uid for path in box.project.rglob("*")} == {os.getuid()}
    box.host("sh", "-ec", "rmdir new/data; mkdir new/data")
    assert finish(shell).stdout == "ready\nmounted\n"


def test_one_folder_in_several_spellings_is_one_mount_and_read_only_wins(box):
    folder = box.folder(box.home / "dir")
    (box.home / "link").symlink_to("dir")
    assert extras(box, "--mount-rw", "~/dir", "--mount", "~/dir/", "--mount-rw", "../link") == {
        f"{HOME}/dir": (str(folder), "ro")}


def test_layers_add_up_and_the_higher_one_wins(box):
    for name in "abc":
        box.folder(box.home / name)
    box.write(box.config / "mounts.conf", b"\xef\xbb\xbf# mine\r\n\r\n~/a:RW\r\n  ~/b \r\n~/c\r\n")
    box.run("--save-mount", "../b:rw")
    found = extras(box, "-MountRW", "~/c", "--mount", "~/a")
    assert {target[-1]: access for target, (_, access) in found.items()} == {
        "a": "ro", "b": "rw", "c": "rw"}


def test_a_missing_path_gets_a_warning_and_is_not_made(box):
    assert "nowhere is not mounted" in box.sh("true", "--mount", "nowhere").stderr
    assert not list(box.project.iterdir())


@pytest.mark.parametrize("line, cause", [
    (":rw", "names no path"), ("a:/b:deny", "write a:deny"), ("a:/", "needs / for itself"),
    ("a:/run/copilot_here/x", "for itself"), ("a" * 5000, "limit of 4096")], ids=range(5))
def test_a_broken_line_is_named_with_its_cause(box, line, cause):
    box.write(box.config / "mounts.conf", f"# first\n{line}\n")
    message = box.sh("true", status=125).stderr
    assert "mounts.conf:2" in message and cause in message


def test_saving_keeps_comments_and_order_and_removing_clears_both_files(box):
    box.folder(box.home / "a"), box.folder(box.home / "b")
    saved = box.write(box.config / "mounts.conf", "# mine\n~/a\n\n# more\n")
    box.run("--save-mount-global", "../b")
    box.run("--save-mount-global", "~/a/:rw")
    box.run("--save-mount", "../a")
    box.run("--save-mount", "**/.env:deny")
    assert saved.read_text() == f"# mine\n~/a/:rw\n\n# more\n{box.home}/b:ro\n"
    listed = [line.split()[:3] for line in box.run("--list-mounts").stdout.splitlines()]
    assert listed == [["global", "read-write", "~/a/"], ["global", "read-only", f"{box.home}/b"],
                      ["local", "read-only", "../a"], ["local", "hidden", "**/.env"]]
    box.run("--remove-mount", box.home / "a")
    assert box.read(".copilot_here/mounts.conf") == "**/.env:deny\n"
    assert list(extras(box)) == [f"{HOME}/b"]
    assert "not saved" in box.run("--remove-mount", "~/a", status=125).stderr


def test_a_projects_mount_needs_approval_and_again_when_its_link_moves(box):
    box.write(box.home / "public/file", "public\n")
    box.folder(box.home / "private")
    link = box.project / "shared"
    link.symlink_to("../public")
    box.write(".copilot_here/mounts.conf", "shared\n")
    assert f"mount {box.home}/public read-only" in box.sh("true", status=125).stderr
    box.run("--trust")
    assert box.sh("cat ~/public/file").stdout == "public\n"
    link.unlink()
    link.symlink_to("../private")
    assert f"mount {box.home}/private" in box.sh("true", status=125).stderr


def test_a_global_mount_that_now_leads_elsewhere_asks_again(box):
    box.folder(box.home / "public"), box.folder(box.home / "private")
    link = box.home / "shared"
    link.symlink_to("public")
    box.run("--save-mount-global", "~/shared")
    box.sh("test -d ~/public")
    link.unlink()
    link.symlink_to("private")
    assert f"{box.home}/private" in box.sh("true", status=125).stderr
    box.run("--save-mount-global", "~/shared")
    box.sh("test -d ~/private")


def test_a_project_cannot_lead_a_relative_global_mount_away(box):
    box.folder(box.home / "private")
    box.write(box.config / "mounts.conf", "data\n")
    (box.project / "data").symlink_to("../private")
    assert "confirmation" in box.sh("true", status=125).stderr


@pytest.mark.parametrize("path, what", [
    ("/", "system"), ("/etc", "system"), ("~", "whole home"), ("~/..", "whole home"),
    ("~/.ssh", "credentials"), ("~/.ssh/key", "credentials"), ("innocent", "credentials"),
    ("~/.config", "settings"), ("~/.cache", "store"), ("~/.local/state", "approvals"),
    ("~/engine", "engine's socket"), ("~/service.sock", "socket"), ("/proc", "system"),
    ("~/agent", "SSH agent")])
def test_a_dangerous_mount_is_refused_unattended(box, path, what):
    box.write(box.home / ".ssh/key", "")
    for name in ".config", ".cache", ".local/state", "engine", "agent":
        box.folder(box.home / name)
    (box.project / "innocent").symlink_to("../.ssh")
    for name in "engine/docker.sock", "service.sock", "agent/ssh":
        with socket.socket(socket.AF_UNIX) as server:
            server.bind(str(box.home / name))
    result = box.sh("touch ran", "--trust=once", "--mount", path, status=125,
                    env={"DOCKER_HOST": f"unix://{box.home}/engine/docker.sock",
                         "SSH_AUTH_SOCK": box.home / "agent/ssh"})
    assert what in result.stderr and not (box.project / "ran").exists()


def test_starting_in_the_home_asks_on_a_terminal_but_not_in_a_dry_run(box):
    command = [*box.flags, "--exec", "touch", "ran"]
    assert "whole home" in box.run(*command, cwd=box.home, status=125).stderr
    assert "would need confirmation" in box.run("--dry-run", *command, cwd=box.home).stderr
    box.terminal(*command, cwd=box.home).answer("whole home", "n").wait(125)
    assert not (box.home / "ran").exists()
    box.terminal(*command, cwd=box.home).answer("whole home", "y").wait()
    assert (box.home / "ran").exists()


def test_skills_can_be_mounted_into_the_agents_state(box, runtime, install_agent):
    install_agent("github-copilot")
    box.env["COPILOT_PROVIDER_BASE_URL"] = "http://127.0.0.1:1/v1"
    box.write(box.home / ".copilot/skills/one.md", "skill\n")
    tool = "--tool", "github-copilot"
    result = box.sh("cat ~/.copilot/skills/one.md; touch ~/.copilot/kept", *tool,
                    "--mount", "~/.copilot/skills")
    assert result.stdout == "skill\n" and (box.home / ".config/copilot-cli-docker/kept").exists()
    refusal = box.sh("true", *tool, "--mount", "~/.copilot", status=125).stderr
    assert "~/.copilot/skills:" in refusal
