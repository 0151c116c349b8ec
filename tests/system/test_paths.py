"""The host's paths lead to the same files inside, and --same-path makes them the real ones."""

import os
import shlex
import subprocess
import uuid
from pathlib import Path

import pytest
from support import as_root, need_testbed
from support.agents import settings


def lines(result):
    return result.stdout.splitlines()


@pytest.fixture
def new_folder():
    """Gives a function that makes a folder of the user's in a system folder, outside /tmp."""
    made = []

    def make(parent):
        need_testbed()
        made.append(Path(parent, f"paths-{uuid.uuid4().hex[:8]}"))
        subprocess.run(as_root("install", "-d", "-o", str(os.getuid()), made[-1]), check=True)
        return made[-1]

    yield make
    for path in made:
        subprocess.run(as_root("rm", "-rf", "--one-file-system", path), check=False)


def test_host_paths_lead_to_the_mounts_and_keep_their_limits(box, runtime, new_folder):
    home = box.home = box.env["HOME"] = new_folder("/home")
    box.project = box.folder(home / "project")
    box.write(".env", "secret\n")
    box.write(box.home / "my tools/run.py", "tool\n")
    box.write(box.root / "data/table", "rows\n")
    (box.home / "linked").symlink_to(box.root / "data")
    tools = shlex.quote(f"{home}/my tools")
    result = box.launch("--mount", "~/my tools", "--mount", "~/linked:/data",
                        "--mount-deny", ".env", "--exec", "sh", "-ec", f"""
        pwd -P; cat {tools}/run.py {home}/linked/table {box.root}/data/table {home}/project/.env
        touch {tools}/new 2>/dev/null || echo read-only
        echo made > {home}/project/new; ls {home}
        rm -rf /tmp/*; ls /tmp""")
    assert lines(result) == ["/home/appuser/project", "tool", "rows", "rows", "read-only", "linked",
                             "my tools", "project"]
    assert box.read("new") == "made\n"


def test_a_project_in_a_system_folder_is_guarded_at_both_paths(box, runtime, new_folder):
    project = box.project = new_folder("/opt")
    box.write("deep/.env", "secret\n")
    box.host("git", "init", "-q")
    run = box.start(*box.flags, "--mount-deny", "**/.env", "--exec", "sh", "-c", f"""
        pwd -P; cd {project}; echo made > new
        touch .git/hooks/pre-commit 2>/dev/null || echo protected
        mv deep moved 2>/dev/null || echo stays
        echo "first: $(cat deep/.env)."; read line; sleep 1; echo "then: $(cat deep/.env)." """)
    run.expect("first")
    box.host("sed", "-i", "s/secret/newer/", "deep/.env")
    run.send("\n")
    assert lines(run.wait()) == [f"/work{project}", "protected", "stays", "first: .", "then: ."]
    assert box.read("new") == "made\n"


def test_same_path_makes_the_hosts_path_the_real_one(box, runtime):
    box.write(box.home / "tools/run.py", "tool\n")
    box.write(box.home / ".config/tool/settings", "mine\n")
    result = box.sh(f"""pwd -P; cd /home/appuser/project; pwd -P; realpath ~/tools/run.py
                        cat ~/.config/tool/settings {box.home}/.config/tool/settings""",
                    "--same-path", "--mount", "~/tools", "--mount", "~/.config/tool")
    assert lines(result) == [str(box.project), str(box.project), f"{box.home}/tools/run.py",
                             "mine", "mine"]


def test_a_virtual_environment_made_with_same_path_runs_on_the_host(box):
    settings(box, "[sandbox]\nsame_path = true\n")
    box.sh("/usr/bin/python3 -m venv --without-pip .venv")
    shown = box.host("sh", "-c", ". .venv/bin/activate; python -c 'import sys; print(sys.prefix)'")
    assert lines(shown) == [f"{box.project}/.venv"]


def test_the_folder_as_the_shell_names_it_leads_to_the_project(box):
    box.write("file", "here\n")
    (box.root / "shortcut").symlink_to(box.project)
    result = box.sh(f"cat {box.root}/shortcut/file", env={"PWD": box.root / "shortcut"})
    assert result.stdout == "here\n"


def test_a_mount_never_replaces_the_sandboxs_own_system(box):
    result = box.sh("test -s /work/etc/hosts && cat /etc/hosts", "--same-path", "--offline",
                    "--mount", "/etc/hosts")
    assert "copilot-here" in result.stdout and "/etc/hosts is at /work/etc/hosts" in result.stderr


def test_the_public_files_of_ssh_need_no_confirmation_unless_they_are_writable(box):
    for name in "id_ed25519", "id_ed25519.pub", "known_hosts":
        box.write(box.home / ".ssh" / name, f"{name}\n")
    (box.home / ".ssh/disguised.pub").symlink_to("id_ed25519")
    box.write(box.config / "mounts.conf", "~/.ssh/id_ed25519.pub\n~/.ssh/known_hosts\n")
    assert lines(box.sh("cat ~/.ssh/*")) == ["id_ed25519.pub", "known_hosts"]
    for spec in "id_ed25519", "disguised.pub", "known_hosts:rw":
        assert "credentials" in box.sh("true", "--mount", f"~/.ssh/{spec}", status=125).stderr


def test_a_named_sandbox_uses_the_hosts_paths_and_each_command_its_own_umask(box):
    script = f"pwd -P; cd /home/appuser/project; pwd -P; umask; ls -d {box.home}/.config/tool"
    flags = ["--in", "work", "--mount", box.folder(box.home / ".config/tool")]
    for mask in "0022", "0077":
        result = box.host("sh", "-c", f'umask {mask}; exec copilot_here "$@"', "sh", *box.flags,
                          *flags, "--exec", "sh", "-c", script)
        assert lines(result) == [str(box.project)] * 2 + [mask, f"{box.home}/.config/tool"]
