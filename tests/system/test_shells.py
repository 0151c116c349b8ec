"""--install-shells in real shells, and the commands that look after an install."""

import os
import shutil

import pytest

from support import PROGRAM, need_program, need_runtime, tool

OLD_BLOCK = """# >>> copilot_here >>>
export PATH="$HOME/.local/bin:$PATH"
if [ -f "$HOME/.copilot_here.sh" ]; then
  source "$HOME/.copilot_here.sh"
fi
# <<< copilot_here <<<
"""
WITHOUT_US = {"PATH": os.environ["PATH"]}


@pytest.fixture
def moved(box):
    """An install whose path needs quoting in every shell."""
    prefix = box.home / "it's a \\ $(touch ran) \u2019 folder"
    shutil.copytree(PROGRAM.parent.parent, prefix, symlinks=True)
    return prefix / "bin/copilot_here"


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_new_shell_finds_the_program_and_completes_options_and_values(box, moved, shell):
    need_program(shell)
    box.host(moved, "--install-shells", env=WITHOUT_US)
    terminal = box.spawn(shell, "-i", terminal=True, env=WITHOUT_US)
    terminal.send("echo ready-$HOME\n")
    terminal.expect("ready-/")
    terminal.send("copilot_here --set-runtime-gl\tbwr\t\n")
    terminal.expect("Saved bwrap")
    terminal.send("exit\n")
    terminal.wait(status=None)
    assert (box.config / "runtime.conf").read_text() == "bwrap\n"
    assert not (box.project / "ran").exists()


def test_powershell_finds_the_program_and_completes_options(box, moved):
    env = {"PATH": f"{tool('platforms')}/env/bin:{os.environ['PATH']}",
           "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    moved = shutil.move(moved.parents[1], box.home / "it's \u2019 $x") / "bin/copilot_here"
    box.host(moved, "--install-shells", env=env)
    script = "(TabExpansion2 'copilot_here --offl' 19).CompletionMatches.CompletionText"
    assert box.host("pwsh", "-Command", script, env=env).stdout.split() == ["--offline"]


def test_installing_twice_keeps_a_linked_profile_and_leaves_one_block(box):
    real = box.write(box.home / "dotfiles/bashrc", b"alias a=b\r\nno_newline=1")
    (box.home / ".bashrc").symlink_to(real)
    box.run("--install-shells")
    once = real.read_bytes()
    box.run("-InstallShells")
    assert (box.home / ".bashrc").is_symlink() and real.read_bytes() == once
    assert once.startswith(b"alias a=b\r\nno_newline=1\n") and once.count(b">>> copilot_here") == 1
    box.run("--uninstall", "-y")
    assert real.read_bytes() == b"alias a=b\r\nno_newline=1\n"


@pytest.mark.parametrize("before, after", [
    (f"a\n{OLD_BLOCK}b\n", "a\nb\n"),
    (f"a\r\n{OLD_BLOCK.replace(chr(10), chr(13) + chr(10))}b\r\n", "a\r\nb\r\n"),
    (OLD_BLOCK.rsplit("#", 1)[0] + "mine\n", 'export PATH="$HOME/.local/bin:$PATH"\nmine\n'),
    (f"# >>> copilot_here >>>\nmine\n{OLD_BLOCK}", "mine\n"),
    ("a\nsource ~/.copilot_here.sh\n[ -f ~/.copilot_here.sh ] && . ~/.copilot_here.sh\n", "a\n"),
    ('if true; then\n  . "$HOME/.copilot_here.sh"\nfi\n', "if true; then\n  :\nfi\n"),
    (". ~/.copilot_here.sh; mine\n", ". ~/.copilot_here.sh; mine\n"),
])
def test_only_the_originals_own_lines_leave_a_profile(box, before, after):
    profile = box.write(box.home / ".profile", before)
    result = box.run("--install-shells")
    assert profile.read_bytes().decode() == after
    assert ("still names" in result.stderr) == (".copilot_here.sh" in after)


def test_the_original_no_longer_shadows_us_and_doctor_says_when_it_does(box):
    box.write(box.home / ".copilot_here.sh", "copilot_here() { echo original; }\n")
    for name in (".bashrc", ".bash_profile", ".zshrc", ".zprofile"):
        box.write(box.home / name, OLD_BLOCK)
    box.write(box.home / ".config/powershell/Microsoft.PowerShell_profile.ps1",
              '. "$HOME/.copilot_here.ps1"\n')
    box.write(box.home / ".config/fish/conf.d/copilot_here.fish", "function copilot_here; end\n")
    old = box.write(box.home / ".local/bin/copilot_here", "#!/bin/sh\necho original\n")
    old.chmod(0o755)
    version = ["bash", "-ic", "copilot_here --version"]
    assert box.host(*version).stdout == "original\n"
    assert box.run("--doctor", status=None).stdout.count("shadows this one") == 7
    box.run("--install-shells")
    assert box.host(*version).stdout == box.run("--version").stdout
    assert "shadows" not in box.run("--doctor", status=None).stdout
    assert "original" in old.with_suffix(".retired").read_text()


def test_doctor_gives_each_fault_with_its_fix_and_passes_once_they_are_mended(box):
    box.env["COPILOT_PROVIDER_BASE_URL"] = "https://models.example/v1"
    need_runtime("bwrap")
    broken = [box.write(".copilot_here/config.ini", "[sandbox]\noffline = maybe\n"),
              box.write(box.home / ".local/lib/copilot_here/plugins/bad.so", "text")]
    report = box.run("--doctor", status=1).stdout
    assert "config.ini:2" in report and "bad.so" in report and "correct the file" in report
    for path in broken:
        path.unlink()
    assert "FAULT" not in box.run("--doctor").stdout


@pytest.mark.parametrize("flag", ["--update", "-u", "--reset", "--upgrade", "--update-scripts",
                                  "--upgrade-scripts", "-UpdateScripts"])
def test_update_says_how_the_program_itself_is_updated(box, flag):
    result = box.run(flag, "--runtime", "bwrap", env={"PATH": box.bin})
    assert "the program itself" in result.stderr and str(PROGRAM.resolve()) in result.stderr


def test_uninstall_asks_keeps_settings_and_purge_leaves_nothing_of_ours(box):
    box.write(box.home / ".bashrc", "mine\n")
    box.run("--install-shells")
    box.run("--set-model-global", "m")
    box.sh("true", "--offline")
    fetched = box.write(box.cache / "agents/some/file", "x")
    box.write(box.home / ".config/copilot-cli-docker/config.json", "{}")
    assert "--yes" in box.run("--uninstall", status=125).stderr and fetched.exists()
    box.terminal("--uninstall").answer(r"\[y/N\]", "y").wait()
    assert not fetched.exists() and (box.config / "model.conf").exists()
    assert "the program itself" in box.run("--uninstall", "--purge", "--yes").stderr
    assert [path.name for path in box.home.rglob("*") if path.is_file()] == [".bashrc"]
    assert (box.home / ".bashrc").read_text() == "mine\n" and PROGRAM.exists()


def test_uninstall_waits_for_running_sandboxes(box):
    running = box.start(*box.flags, "--offline", "--exec", "sh", "-c", "echo up; read x")
    running.expect("up")
    assert "still running" in box.run("--uninstall", "--purge", "-y", status=125).stderr
    running.send("\n")
    running.wait()
    box.run("--uninstall", "--purge", "-y")


def test_what_is_retired_can_be_had_back_however_often_it_is_installed_again(box):
    profiles = [OLD_BLOCK.replace("fi\n", f"fi\nalias mine={n}\n") for n in (1, 2)]
    for number, profile in enumerate(profiles):
        box.write(box.home / ".profile", profile)
        box.write(box.home / ".local/bin/copilot_here", f"program {number}")
        box.run("--install-shells")
    assert [path.read_text() for path in sorted(box.home.glob(".profile.*"))] == profiles
    assert [path.read_text() for path in sorted(box.home.glob(".local/bin/*"))] == [
        "program 0", "program 1"]


def test_uninstall_removes_the_build_of_contrib_run_and_no_other_of_that_name(box):
    for parent, stays in (("src", True), (".cache", False)):
        build = box.home / parent / "copilot_here-build"
        shutil.copytree(PROGRAM.parent.parent, build / "prefix", symlinks=True)
        box.host(build / "prefix/bin/copilot_here", "--uninstall", "-y")
        assert build.exists() == stays
