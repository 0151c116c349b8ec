"""The monitor: it guards whatever becomes of its client, and a day's work goes through it."""

import os
import random
import shutil
import signal
import time
from contextlib import suppress

import pytest

from airlock_support import echo, rule, set_global_rules
from mocks import DONE
from support import PROGRAM, RUNTIMES, wait_until
from support.named import listed, monitor_of
from support.repository import git, make_repository
from test_cleanup import assert_nothing_is_left, wait_for_processes_to_end
from test_faults import SEEDS, find_victim
from test_terminal import IDLE, tmux  # noqa: F401

TOKEN = "gho_" + "monitor1" * 4
IN = ("--in", "work")


def test_copilot_starts_detached_is_joined_finishes_its_turn_and_continues_after_a_restart(
        box, runtime, network, install_agent, tmux):  # noqa: F811
    install_agent()
    box.gh_login(TOKEN)
    github = network.github("echo edited >edit.txt", token=TOKEN)
    box.write("check.sh", 'test -z "$GH_TOKEN" && echo passed')
    model = ("--model", "gpt-5-mini")
    first = box.terminal(*box.flags, *IN, "--airlock", "--yolo", *model, "--detach")
    first.wait()  # the terminal has no other user left
    assert box.run(*IN, "--exec", "sh", "check.sh").stdout == "passed\n"

    tmux("new-session", "-d", "-x", "120", "-y", "40", "sh", "-c",
         '"$@"; echo "ended with $?"; cat', "sh", PROGRAM, "--attach-sandbox", "work")
    tmux.expect("trust")
    tmux.expect_width(120)
    tmux("send-keys", "Enter")
    tmux.wait_for(lambda screen: "trust" not in screen, "the question to go")
    tmux("send-keys", "remember the walrus")
    tmux.expect("remember the walrus")
    tmux("send-keys", "Enter")
    tmux.wait_for(lambda screen: DONE in screen and IDLE in screen, "the turn to end")
    tmux("send-keys", "C-d")
    tmux.expect("ended with 0")
    assert box.read("edit.txt") == "edited\n"

    box.run("--stop-sandbox", "work")
    github.requests.clear()
    result = box.run(*IN, *model, "--continue", "-p", "what was it?")
    assert DONE in result.stdout and "filtered network" in result.stderr
    assert "YOLO" not in result.stderr
    assert any(b"remember the walrus" in request.body for request in github.requests)
    box.run("--stop-sandbox", "work")


@pytest.mark.parametrize("stored", [True, False], ids=["agent stored", "agent fetched later"])
def test_a_sandbox_that_exec_made_runs_the_agent_later(box, network, install_agent, stored):
    box.gh_login(TOKEN)
    network.github("echo $GH_TOKEN $TYPED >seen", token=TOKEN)
    if stored:
        install_agent()
    box.sh("sleep 1000" if stored else "true", *IN, "--airlock", *["--detach"] * stored)
    if not stored:
        install_agent()
    result = box.run(*IN, "--yolo", "--model", "gpt-5-mini", "--env", f"TYPED={TOKEN}", "go")
    assert DONE in result.stdout and ("restarting" in result.stderr) != stored
    placeholder, typed = box.read("seen").split()
    assert placeholder.startswith("gho_") and TOKEN not in (placeholder, typed)


@pytest.mark.parametrize("flags", [(), IN], ids=["plain", "named"])
def test_a_hidden_file_is_masked_again_while_the_client_is_stopped(box, runtime, flags):
    box.write(".env", "SECRET\n")
    script = ("echo up; until [ -e saved ]; do sleep 0.05; done; "
              "while [ -s .env ]; do sleep 0.05; done; touch masked; read -r line")
    run = box.start(*box.flags, *flags, "--offline", "--mount-deny", ".env", "--exec", "sh", "-c",
                    script)
    run.expect("up")
    run.signal(signal.SIGSTOP)
    box.host("sed", "-i", "s/SECRET/NEW/", ".env")
    box.write("saved", "")
    wait_until((box.project / "masked").exists)
    run.signal(signal.SIGCONT)
    run.send("\n")
    run.wait()


@pytest.mark.parametrize("flags, redirect", [("", ""), ("--in work", ""), ("", "| cat")],
                         ids=["plain", "named", "piped"])
def test_ctrl_z_suspends_a_run_and_fg_resumes_it(box, flags, redirect):
    box.write("job.sh", r"printf '\033[?25l'; (while :; do echo >>beats; sleep 0.05; done) &"
                        '\necho ready; read -r word; echo "got $word"; kill $!')
    shell = box.spawn("env", "--default-signal", "bash", "--norc", "--noediting", "-i",
                      env={"PS1": "prompt> "}, terminal=True)
    shell.answer("prompt> ", "stty -g >before")
    shell.answer("prompt> ", f"{PROGRAM} --runtime bwrap --offline {flags} --exec sh job.sh "
                             f"{redirect}")
    shell.expect("ready")
    shell.send("\x1a")
    if not redirect:
        shell.expect(r"\033\[\?25h")
    shell.expect("Stopped")
    shell.answer("prompt> ", "stty -g >between; sleep .5; cp beats early; sleep .3; cp beats late")
    shell.expect("prompt> ")
    assert box.read("early") == box.read("late")
    shell.send("fg\n")
    wait_until(lambda: box.read("beats") != box.read("late"), "the job to go on")
    shell.send("typed\n")
    shell.expect("got typed")
    shell.answer("prompt> ", "stty -g >after; exit").wait()
    assert box.read("before") == box.read("between") == box.read("after")


def test_on_a_terminal_errors_follow_their_redirection(box, runtime):
    script = "test -t 1 && echo shown; echo logged >&2"
    terminal = box.spawn("sh", "-c", '"$@" 2>log', "sh", PROGRAM, *box.flags, "--offline",
                         "--quiet", "--exec", "sh", "-c", script, terminal=True)
    assert terminal.wait().stdout.split() == ["shown"]
    assert box.read("log") == "logged\n"


def test_what_airlock_said_with_no_client_reaches_the_next_one(box):
    box.sh("curl -s http://unlisted.test/; touch tried", *IN, "--airlock", "--detach")
    wait_until(lambda: (box.project / "tried").exists() and not listed(box)["work"]["commands"])
    assert "unlisted.test" in box.run(*IN, "--exec", "true").stderr
    assert "unlisted.test" not in box.run(*IN, "--exec", "true").stderr


def test_a_second_stop_does_not_interrupt_the_delivery_of_commits(box):
    make_repository(box)
    hold, held = box.home / "hold", box.home / "held"
    slow_git = box.write(box.home / "slow/git", f"""#!/bin/sh
        while [ -e {hold} ]; do touch {held}; sleep 0.05; done; exec {shutil.which("git")} "$@"
        """)
    slow_git.chmod(0o755)
    box.sh("git commit -q --allow-empty -m late; echo made; sleep 1000", *IN, "--offline",
           "--branch", "job", "--detach", env={"PATH": f"{slow_git.parent}:{os.environ['PATH']}"})
    wait_until(lambda: "made" in box.run("--sandbox-log", "work").stdout)
    hold.touch()
    first = box.start("--stop-sandbox", "work")
    wait_until(held.exists)
    second = box.spawn("sh", "-c", '"$0" --stop-sandbox work 2>&1', PROGRAM)
    second.expect("waiting")
    hold.unlink()
    first.wait()
    second.wait()
    assert "late" in git(box, "log", "--format=%s", "job").splitlines()


# Each step is announced only after it was made. Meanwhile it tries to get out past the proxy.
WORK = """
n=0
while :; do
  n=$((n + 1)); echo $n >>~/steps; git commit -q --allow-empty -m "step $n" && echo $n
  curl -s --noproxy '*' -m 1 "http://$1/direct" >/dev/null; sleep 0.05
done
"""


@pytest.mark.parametrize("seed", range(len(SEEDS) if len(SEEDS) > 15 else 9))
def test_a_kill_loses_no_home_and_no_commit_and_leaves_nothing_unguarded(box, network, seed):
    victim = ("client", "monitor", "engine")[seed % 3]
    box.runtime = RUNTIMES[seed // 3 % len(RUNTIMES)]
    box.project = box.folder(box.home / box.root.name)
    make_repository(box)
    origin = network.origin(echo, tls=False)
    set_global_rules(box, rule(origin.name, "/listed", allow_insecure=True))
    flags = (*box.flags, *IN, "--airlock", "--branch", "job")
    run = box.start(*flags, "--exec", "sh", "-c", WORK, box.root, origin.address)
    monitor = wait_until(lambda: monitor_of(box, "work"), "the monitor to start")
    pid = {"client": run.pid, "monitor": monitor}.get(victim) or wait_until(
        lambda: find_victim(box, monitor, ["docker", "podman", "bwrap"]), "the engine's client")
    if seed % 2:
        run.expect("1\n")
    time.sleep(random.Random(seed).random() ** 2)
    with suppress(ProcessLookupError):  # a client that only asked the engine something
        os.kill(pid, signal.SIGKILL)
    if victim == "monitor":
        wait_for_processes_to_end(box)
    box.run("--stop-sandbox", "work", status=None)
    steps = run.wait(status=None).stdout.split()

    kept = box.run(*flags, "--exec", "sh", "-c", "touch ~/steps; cat ~/steps").stdout.split()
    box.run("--stop-sandbox", "work")
    assert kept[:len(steps)] == steps and origin.requests == []
    assert not steps or f"step {steps[-1]}" in git(box, "log", "--format=%s", "job").splitlines()
    assert_nothing_is_left(box, podman_was_killed=(victim, box.runtime) == ("engine", "podman"))
