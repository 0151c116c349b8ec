"""The PowerShell module, under the real pwsh. Only WSL is stood in for."""

import json

import pytest

from support import PROGRAM, tool

MODULE = PROGRAM.parent.parent / "share/copilot_here/powershell/CopilotHere"

# Like WSL, this starts in the home and passes on only the variables that WSLENV names.
WSL = """#!/usr/bin/python3
import os, sys
options, command = sys.argv[1:sys.argv.index("--exec")], sys.argv[sys.argv.index("--exec") + 1:]
names = ["HOME", *(name.split("/")[0] for name in os.environ.get("WSLENV", "").split(":") if name)]
os.chdir(os.environ["HOME"])
os.execvpe(command[0], command, {"WSL_OPTIONS": " ".join(options), "PATH": "/usr/bin:/bin",
                                 **{name: os.environ[name] for name in names}})
"""
WSLPATH = r"""
case $2 in Z:*) echo "wslpath: $2" >&2; exit 1;; esac
printf '%s\n' "$2" | sed 's|\\|/|g; s|^\(.\):|/mnt/\L\1|'
"""
RECORDER = """#!/usr/bin/python3
import json, os, sys
print(json.dumps({"words": sys.argv[1:], "folder": os.getcwd(), "env": dict(os.environ),
                  "input": sys.stdin.read() if "--read" in sys.argv else None}))
"""


@pytest.fixture
def pwsh(box):
    """Runs a script with the module loaded."""
    box.write(box.bin / "wsl.exe", WSL).chmod(0o755)
    box.script("wslpath", WSLPATH)
    box.write(box.home / ".profile", f"PATH={box.bin}:{PROGRAM.parent}:$PATH\n")

    def run(script, **options):
        path = box.write(box.tmp / "script.ps1", f"Import-Module '{MODULE}'\n{script}\n")
        return box.host(tool("platforms") / "env/bin/pwsh", "-NoProfile", "-File", path, **options)

    box.env.update(POWERSHELL_TELEMETRY_OPTOUT="1", POWERSHELL_UPDATECHECK="Off",
                   DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1")
    return run


def recorded(box, pwsh, script, **options):
    box.write(box.bin / "copilot_here", RECORDER).chmod(0o755)
    result = pwsh(script, **options)
    assert result.stderr == ""
    return [json.loads(line) for line in result.stdout.splitlines()]


# The user may have chosen either way to pass arguments; 5.1 has only the first.
@pytest.mark.parametrize("passing", ["Legacy", "Standard"])
def test_words_reach_the_program_as_they_were_typed(box, pwsh, passing):
    cases = {
        "copilot_here": [],
        "copilot_yolo 'fix it'": ["--yolo", "fix it"],
        r"""copilot_here 'say "hi"' '' 'a\' 'b \' '\"' '$(id); `x` *' '%PATH%' 'é|日本' * ~""":
            ['say "hi"', "", "a\\", "b \\", '\\"', "$(id); `x` *", "%PATH%", "é|日本", "*", "~"],
        'copilot_here -p "one`ntwo`n"': ["-p", "one\ntwo\n"],
        "copilot_here -NoPull -d8 -v --model 1.10 007 1kb": [
            "-NoPull", "-d8", "-v", "--model", "1.10", "007", "1kb"],
        "copilot_here -d -- -d -- x": ["-d", "--", "-d", "--", "x"],
        "copilot_here --allow-tool a,b -x:y `\n --publish 80:81": [
            "--allow-tool", "a,b", "-x:y", "--publish", "80:81"],
        "$list = 'a b', 'c'; copilot_here $list -- $null d": ["a b", "c", "--", "d"],
        "copilot_here x @list": ["x", "a b", "c"],
        "$out = copilot_here a -- b; $out": ["a", "--", "b"],
    }
    script = "\n".join([f"$global:PSNativeCommandArgumentPassing = '{passing}'", *cases])
    assert [call["words"] for call in recorded(box, pwsh, script)] == list(cases.values())


def test_windows_paths_are_translated_where_an_option_takes_one(box, pwsh):
    cases = {
        r"--mount 'C:\My Data'": ["--mount", "/mnt/c/My Data"],
        r"-MountRW D:\a:/data:rw": ["-MountRW", "/mnt/d/a:/data:rw"],
        r"--save-mount=C:/a:ro": ["--save-mount=/mnt/c/a:ro"],
        r"--mount ..\lib:ro --mount ~\notes": [
            "--mount", "../lib:ro", "--mount", f"{box.home}/notes"],
        r"--mount lib:/b -p C:\x -- --mount C:\x": [
            "--mount", "lib:/b", "-p", r"C:\x", "--", "--mount", r"C:\x"],
    }
    calls = recorded(box, pwsh, "\n".join(f"copilot_here {case}" for case in cases))
    assert [call["words"] for call in calls] == list(cases.values())


def test_the_folder_input_and_chosen_variables_cross_and_the_shell_is_left_as_it_was(box, pwsh):
    folder = box.folder("My App [1]")
    call, after = recorded(box, pwsh, """
        Set-Location -LiteralPath 'My App [1]'
        'héllo' | copilot_here --read --env ASKED
        @{shared = $env:WSLENV; line = $env:COPILOT_HERE_WSL_LINE} | ConvertTo-Json -Compress
        """, env={"SANDBOX_FLAGS": "--cpus 1", "ASKED": "1", "OWN": "2", "PRIVATE": "3",
                  "WSLENV": "OWN/u", "COPILOT_HERE_WSL_DISTRO": "Debian"})
    assert (call["folder"], call["input"]) == (str(folder), "héllo\n")
    assert [call["env"].get(name) for name in ("SANDBOX_FLAGS", "ASKED", "OWN", "PRIVATE")] == [
        "--cpus 1", "1", "2", None]
    assert call["env"]["WSL_OPTIONS"] == "--distribution Debian"
    assert after == {"shared": "OWN/u", "line": None}


def test_a_real_run_gives_its_exit_code_and_a_path_that_wsl_lacks_stops_it(box, pwsh):
    flags = " ".join(box.flags)
    result = pwsh(f"""
        copilot_here {flags} --offline --exec sh -c 'echo made > new.txt; exit 7'; $LASTEXITCODE
        copilot_here {flags} --mount Z:\\gone --exec touch other.txt; $LASTEXITCODE""")
    assert result.stdout.split() == ["7", "125"]
    assert [path.name for path in box.project.iterdir()] == ["new.txt"]
