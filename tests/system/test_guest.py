"""The first process in the sandbox."""

import json
import signal

import pytest

GUEST = "/run/copilot_here/guest"


def test_the_guest_reaps_orphans_guards_its_memory_and_serves_as_a_tool(box, runtime):
    result = box.sh(f"""
        orphan=$(sh -c 'true & echo $!')
        while [ -e /proc/$orphan ]; do sleep 0.02; done
        cat /proc/$$/environ > /dev/null && echo own
        cat /proc/$PPID/environ > /dev/null && echo guests
        {GUEST} probe sh no-such-program /etc/passwd /no/such/path
        session-info > shown.json
        printf %s "$COPILOT_HERE_SESSION_INFO" > given.json
        sleep 1000 & setsid sleep 1000 &
        exit 42""", status=42)
    assert result.stdout.split() == ["own", "sh", "/etc/passwd"]
    assert json.loads(box.read("shown.json")) == json.loads(box.read("given.json"))
    assert '\n  "mode": "standard",\n' in box.read("shown.json")


@pytest.mark.parametrize("command, status, words", [
    (["no-such-program"], 127, "cannot run no-such-program"),
    (["no-such-program"], 127, "--help=image"),
    (["/etc/passwd"], 126, "cannot run /etc/passwd"),
    (["sh", "-c", "kill -USR1 $$"], 128 + signal.SIGUSR1, ""),
])
def test_a_command_that_cannot_run_or_is_killed_gives_the_shells_codes(box, command, status, words):
    assert words in box.launch("--offline", "--exec", *command, status=status).stderr


def test_no_words_start_bash_or_else_sh(box):
    script = 'echo "$0"'
    assert box.launch("--offline", "--exec", input=script).stdout == "bash\n"
    box.folder("only").joinpath("sh").symlink_to("/bin/sh")
    assert box.launch("--offline", "--env", "PATH=/home/appuser/project/only", "--exec",
                      input=script).stdout == "sh\n"


def test_a_value_crosses_whole(box):
    value = "a=b\n'\"é $x" * 8000
    result = box.sh('printf %s "$BIG"', "--offline", "--env", "BIG", env={"BIG": value})
    assert result.stdout == value


COUNTER = """
import os, signal
heard = {signal.SIGINT, signal.SIGCONT, signal.SIGQUIT}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
print("ready", os.environ["TERM"], os.tcgetpgrp(0) == os.getpgrp(), flush=True)
while (number := signal.sigwait(heard)) != signal.SIGQUIT:
    print("heard", number.name, flush=True)
"""


def test_ctrl_c_arrives_once_ctrl_z_does_not_hang_and_an_unknown_term_is_replaced(box, runtime):
    terminal = box.terminal(*box.flags, "--exec", "python3", "-c", COUNTER,
                            env={"TERM": "xterm-unheard-of"})
    terminal.expect("ready xterm-256color True")
    terminal.send("\x03")
    terminal.expect("heard SIGINT")
    terminal.send("\x1a")
    terminal.expect("heard SIGCONT")
    terminal.send("\x1c")
    assert terminal.wait().stdout.count("heard SIGINT") == 1
