"""Named sandboxes: --in, --detach, and the commands that manage them."""

import json
import os
import signal
import socket
import struct
import urllib.request

import pytest

from airlock_support import rule, set_global_rules
from mocks import Response
from support import PROGRAM, need_runtime, wait_until
from support.named import listed, monitor_of, sandboxes_folder
from test_cleanup import assert_nothing_is_left

IN = ("--in", "work")
OFFLINE = (*IN, "--offline")


def again(box, script, *flags, **options):
    """Runs a script in the sandbox, with none of the flags that made it."""
    return box.run(*IN, *flags, "--exec", "sh", "-c", script, **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_a_sandbox_runs_on_and_its_home_lasts_until_it_is_removed(box, runtime):
    box.project = box.folder(box.home / box.root.name)
    box.sh("echo kept >~/note; echo passing >/tmp/note; pwd >where", *OFFLINE)
    assert box.read("where") == f"{box.project}\n"
    result = again(box, "cat ~/note /tmp/note -; echo complaint >&2; exit 3", input="typed\n",
                   status=3)
    assert result.stdout == "kept\npassing\ntyped\n"
    assert "complaint" in result.stderr and "no network" in result.stderr
    work = listed(box)["work"]
    assert (work["state"], work["runtime"], work["project"]) == (
        "running", runtime, str(box.project))
    assert work["disk_bytes"] > 0 and work["commands"] == []

    box.run("--stop-sandbox", "work")
    assert listed(box)["work"]["state"] == "stopped"
    assert_nothing_is_left(box)
    result = again(box, "cat ~/note; ls /tmp/note; session-info", "--quiet")
    assert result.stdout.startswith("kept\n{") and "copilot_here:" not in result.stderr
    assert json.loads(result.stdout[5:])["runtime"] == runtime

    box.run("--remove-sandbox", "work")
    assert listed(box) == {} and os.listdir(sandboxes_folder(box)) == []
    assert_nothing_is_left(box)


def test_a_flag_that_cannot_apply_is_refused_and_applies_after_a_stop(box):
    box.write(box.home / "notes/a.txt", "notes\n")
    box.sh("true", *OFFLINE)
    refusal = again(box, "true", "--mount", "~/notes", status=125).stderr
    assert "--mount" in refusal and "--stop-sandbox work" in refusal
    again(box, "true", "--offline", "--runtime", "bwrap")
    box.run("--stop-sandbox", "work")
    again(box, "true", "--mount", "~/notes")
    box.run("--stop-sandbox", "work")
    assert again(box, "cat ~/notes/a.txt").stdout == "notes\n"
    assert "--stop-sandbox" in again(box, "true", "--forget-flags", status=125).stderr
    box.run("--stop-sandbox", "work")
    box.sh("test ! -e ~/notes/a.txt", *OFFLINE, "--forget-flags")


def test_it_never_remembers_yolo_trust_once_or_a_value(box):
    box.write(".copilot_here/config.ini", "[sandbox]\nenv = FROM_PROJECT=1\n")
    flags = ("--yolo", "--trust=once", "--env", "TOKEN=hunter2-value", "--env", "PASSED")
    first = box.sh("echo $TOKEN $PASSED $FROM_PROJECT", *OFFLINE, *flags, env={"PASSED": "one"})
    assert first.stdout == "hunter2-value one 1\n"
    assert "--trust" in again(box, "true", status=125).stderr
    later = again(box, "echo $TOKEN $PASSED; session-info", "--trust=once", env={"PASSED": "two"})
    assert later.stdout.startswith("two\n") and '"mode": "standard"' in later.stdout
    record = (sandboxes_folder(box) / "work/sandbox.json").read_text()
    assert not any(word in record for word in ("hunter2", "yolo", "trust", "echo"))


def test_a_joining_command_meets_todays_settings_and_policy(box):
    box.write(box.home / "notes/a.txt", "")
    box.write(box.config / "mounts.conf", "~/notes\n")
    box.sh("true", *OFFLINE)
    box.write(box.config / "mounts.conf", "")
    assert "no longer give" in again(box, "true", status=125).stderr
    box.write(box.config / "mounts.conf", "~/notes\n")
    box.write(box.config / "config.ini", "[report]\nenabled = false\n")
    assert "applies after" in again(box, "true").stderr
    box.system_file("policy.ini", "allow_host_ports = false\n")
    assert "policy" in box.run(*IN, "--publish", free_port(), status=125).stderr
    box.system_file("policy.ini", "hide = .env\n")
    assert "hidden path .env" in again(box, "true", status=125).stderr


def test_a_rule_that_was_narrowed_is_noticed_and_an_allowed_host_is_no_obstacle(box):
    set_global_rules(box, rule("api.corp.test", "/v1/*"))
    box.sh("true", *IN, "--airlock")
    set_global_rules(box, rule("api.corp.test", "/public/*"))
    assert "no longer give" in again(box, "true", status=125).stderr
    set_global_rules(box, rule("api.corp.test", "/v1/*"))
    box.run("--allow-host", "other.corp.test")
    box.run("--allow-host", "api.corp.test")
    again(box, "true")


def test_what_the_broker_no_longer_allows_is_noticed(box):
    need_runtime("docker")
    rules = '{"enabled": true, "body_inspection": {"allowed_images": [%s]}}'
    box.write(box.config / "docker-broker.json", rules % '"alpine:*", "redis:*"')
    box.sh("true", *IN)
    again(box, "true")
    box.write(box.config / "docker-broker.json", rules % '"alpine:*"')
    assert "redis" in again(box, "true", status=125).stderr


def test_a_flags_relative_path_starts_where_it_was_typed(box):
    box.host("git", "init", "-q")
    box.write("key", "outer\n")
    inner = box.write("src/key", "inner\n").parent
    box.sh("true", *OFFLINE, "--mount-deny", "key")
    assert "src" in again(box, "true", "--mount-deny", "key", cwd=inner, status=125).stderr
    box.run("--stop-sandbox", "work")
    assert again(box, "cat key ../key", "--mount-deny", "key", cwd=inner).stdout == ""
    box.run("--stop-sandbox", "work")
    assert again(box, "cat key src/key").stdout == ""


def test_a_remembered_mount_does_not_follow_a_new_symlink(box):
    private = box.write(box.home / "private/diary", "dear diary\n").parent
    box.write("data/table", "rows\n")
    box.sh("true", *OFFLINE, "--mount-rw", "data:/data")
    box.run("--stop-sandbox", "work")
    assert again(box, f"cat /data/table; mv data old; ln -s {private} data").stdout == "rows\n"
    box.run("--stop-sandbox", "work")
    refusal = again(box, "cat /data/diary", status=125)
    assert str(private) in refusal.stderr and refusal.stdout == ""


def test_a_port_with_a_flag_for_a_command_also_runs_the_agent(box):
    box.write(box.config / "agents/greeter.ini",
              "[agent]\ncommand = echo\n[forms]\ninteractive = greetings\n")
    box.run(*box.flags, *OFFLINE, "--tool", "greeter")
    assert box.run(*IN, "--quiet", "--publish", free_port()).stdout == ""
    assert box.run(*IN, "--publish", free_port(), "--tool", "greeter").stdout == "greetings\n"
    assert box.run(*IN, "--publish", free_port(), "--env", "A=1").stdout == "greetings\n"


def test_a_client_that_stalls_in_a_request_or_an_answer_holds_up_nobody(box):
    box.run(*box.flags, *OFFLINE, "--detach", "--exec", "sh", "-c", "sleep 1000",
            *["x" * 100_000] * 8)
    describe = struct.pack("4I", 64, 0, 0, 2) + b"{}"
    folder = os.open(sandboxes_folder(box) / "work", os.O_PATH)
    with socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as answers:
        client.connect(f"/proc/self/fd/{folder}/monitor")
        os.close(folder)
        for part in describe[:-1], describe[-1:]:
            client.sendall(part)
            assert again(box, "echo served").stdout == "served\n"
        length = struct.unpack("4I", answers.read(16))[3]
        assert len(json.loads(answers.read(length))["commands"][0]["command"]) > 800_000


def test_leaving_a_command_that_is_drawing_leaves_a_sound_terminal(box):
    box.sh(r"read -r line; printf '\033[5;9r\033[8m\033(0drawn\033]0;half a title'; sleep 1000",
           *OFFLINE, "--detach")
    terminal = box.terminal("--attach-sandbox", "work")
    terminal.expect("attached")
    terminal.send("\r")
    terminal.expect("half a title")
    terminal.send("\x1c")
    after = terminal.wait().stdout.split("half a title")[1]
    assert after.startswith("\x18") and all(
        reset in after for reset in ("\033[r", "\033[m", "\033(B"))


def test_a_name_is_checked_and_belongs_to_one_project(box):
    for name in ("../up", "a/b", ".hidden", "-x", "", "x" * 65, "sp ace"):
        assert "not a valid name" in box.run(f"--in={name}", "--exec", "true", status=125).stderr
        assert "not a valid name" in box.run(f"--remove-sandbox={name}", status=125).stderr
    box.host("git", "init", "-q")
    box.sh("true", *OFFLINE)
    assert again(box, "pwd", cwd=box.folder("src/deep")).stdout == f"{box.project}/src/deep\n"
    other = box.folder(box.home / "other")
    assert f"belongs to the project {box.project}" in again(box, "true", cwd=other,
                                                            status=125).stderr
    assert "did you mean work" in box.run("--stop-sandbox", "wokr", status=125).stderr
    assert box.run("--complete-after=--in").stdout == "work\t\n"
    assert "--in NAME" in box.run("--detach", status=125).stderr


def test_a_sandbox_that_fails_to_start_is_not_made(box):
    box.sh("true", *OFFLINE, "--mount", "/usr:/usr/no/such/place", status=125)
    assert listed(box) == {} and os.listdir(sandboxes_folder(box)) == []


def test_a_joining_command_gets_a_terminal_of_its_own(box, runtime):
    box.sh("true", *OFFLINE)
    script = ('trap "echo interrupted; exit 3" INT; stat -Lc "on %d:%i" /dev/stdin;'
              "while :; do stty size; sleep 0.1; done")
    terminal = box.spawn("sh", "-c", 'stat -Lc "host %d:%i" /dev/stdin; exec "$@"', "sh", PROGRAM,
                         *IN, "--exec", "sh", "-c", script, terminal=True)
    assert terminal.expect(r"host (\S+)\s")[1] != terminal.expect(r"on (\d+:\d+)\s")[1]
    terminal.expect("24 100")
    terminal.resize(50, 132)
    terminal.expect("50 132")
    terminal.send("\x03")
    assert "interrupted" in terminal.wait(status=3).stdout


def test_large_streams_cross_whole_and_a_closed_pipe_ends_the_command(box):
    box.sh("true", *OFFLINE)
    data = "0123456789abcdef" * 300_000
    assert again(box, "cat", input=data).stdout == data
    assert box.host("sh", "-c", '"$0" --in work --exec yes | head -n 1', PROGRAM).stdout == "y\n"
    assert again(box, "sleep 1000 & echo done >/dev/stdout").stdout == "done\n"


def test_a_foreground_command_ends_with_its_client_and_the_sandbox_does_not(box):
    run = box.start(*box.flags, *OFFLINE, "--exec", "sh", "-c",
                    "trap 'touch hung-up; exit' HUP; echo up; while :; do sleep 0.1; done")
    run.expect("up")
    assert "still runs" in box.run("--remove-sandbox", "work", status=125).stderr
    run.signal(signal.SIGKILL)
    wait_until((box.project / "hung-up").exists)
    wait_until(lambda: listed(box)["work"]["commands"] == [])
    assert listed(box)["work"]["state"] == "running"


# A new size and typed input travel apart, so the background loop says when the size has arrived.
DIALOGUE = ('until [ "$(stty size </dev/tty)" = "40 120" ]; do sleep 0.05; done && '
            "echo now 40 120 & "
            r"printf '\033[?1049h\033[6n\033[1mfirst\033[0m\n'; while read -r line; do "
            r'[ "$line" = end ] && exit 7; echo "heard $line $(stty size)"; done')


@pytest.mark.parametrize("gates", [None, "stream"])
def test_a_detached_command_is_attached_to_left_and_finished(box, gates):
    box.runtime = "docker" if gates else "bwrap"
    box.sh(DIALOGUE, *OFFLINE, "--detach", env={"COPILOT_HERE_GATES": gates})
    assert again(box, "echo foreground").stdout == "foreground\n"
    assert [item["detached"] for item in listed(box)["work"]["commands"]] == [True]
    wait_until(lambda: box.run("--sandbox-log", "work").stdout == "first\n")

    terminal = box.terminal("--attach-sandbox", "work")
    terminal.expect("first")
    terminal.resize(40, 120)
    terminal.expect("now 40 120")
    terminal.send("one\r")
    terminal.expect("heard one 40 120")
    terminal.send("\x1c")
    shown = terminal.wait().stdout
    assert "\033[6n" not in shown and shown.index("\033[?1049h") < shown.index("\033[?1049l")

    closed = box.terminal("--attach-sandbox", "work")
    closed.expect("heard one")
    closed.signal(signal.SIGHUP)
    closed.wait(status=128 + signal.SIGHUP)

    piped = box.start("--attach-sandbox", "work")
    piped.send("two\n")
    piped.close_input()
    piped.expect("heard two")
    assert "heard two" in box.run("--attach-sandbox", "work", input="end\n", status=7).stdout
    piped.wait(status=7)
    box.run("--stop-sandbox", "work")
    assert "heard one" in box.run("--attach-sandbox", "work", status=7).stdout
    assert "has already ended" in box.terminal("--attach-sandbox", "work").wait(status=7).stdout


def test_the_log_keeps_the_latest_output_of_the_latest_detached_command(box):
    box.sh("echo older; sleep 1000", *OFFLINE, "--detach")
    again(box, "seq 700000", "--detach")
    box.run("--attach-sandbox", "work")
    log = box.run("--sandbox-log", "work")
    assert log.stdout.endswith("\n699999\n700000\n") and "older" not in log.stdout
    assert 3 << 20 < len(log.stdout) <= 4 << 20 and "4 MiB" in log.stderr
    box.run("--remove-sandbox", "work", "--force")
    assert listed(box) == {}


def test_ports_are_added_to_a_running_sandbox_which_keeps_them(box, network):
    service, port = network.serve(lambda request: Response(body="from the host")), free_port()
    box.write("index.html", "from inside")
    serve = "exec python3 -m http.server 8000 --bind 127.0.0.1"

    def fetch():
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/") as response:
                return response.read() == b"from inside"
        except OSError:
            return False

    box.sh(serve, *OFFLINE, "--detach")
    box.run(*IN, "--publish", f"{port}:8000")
    wait_until(fetch)
    added = again(box, f"curl -s {service.url}", "--host-port", service.port)
    assert added.stdout == "from the host"
    box.run("--stop-sandbox", "work")
    again(box, serve, "--detach")
    wait_until(fetch)
    assert again(box, f"curl -s {service.url}").stdout == "from the host"
    assert f"publish {port}:8000" in box.run("--list-sandboxes").stdout


def test_an_idle_sandbox_stops_itself_but_not_under_a_background_process(box):
    box.sh("(until [ -e finish ]; do sleep 0.1; done; touch done) >/dev/null 2>&1 &", *OFFLINE,
           "--idle-time", "1s")
    box.sh("true", "--in", "other", "--offline", "--idle-time", "3s")
    wait_until(lambda: not monitor_of(box, "other"))
    box.write("finish", "")
    wait_until(lambda: not monitor_of(box, "work"))
    assert (box.project / "done").exists()
    assert "idle for 1s" in again(box, "true").stderr


@pytest.mark.parametrize("flags", [(), IN], ids=["plain", "named"])
def test_a_time_limit_ends_the_command_with_all_that_it_started(box, flags):
    script = "setsid sh -c 'while :; do date +%N >>beat; sleep 0.05; done' & sleep 1000"
    result = box.sh(script, "--offline", *flags, "--time-limit", "1s", status=124)
    assert "time limit" in result.stderr
    beats = box.read("beat")
    box.sh("sleep 0.3; exit 5", "--offline", *flags, "--time-limit", "1h", status=5)
    assert box.read("beat") == beats
    assert "length of time" in box.sh("true", "--time-limit", "soon", status=125).stderr


def test_two_clients_that_create_one_name_at_once_get_one_sandbox(box):
    script = "readlink /proc/self/ns/pid"
    runs = [box.start(*box.flags, *OFFLINE, "--exec", "sh", "-c", script) for _ in range(4)]
    assert len({run.wait().stdout for run in runs}) == 1
    assert len(os.listdir(box.home / ".local/state/copilot_here/runs")) == 1


def test_after_a_killed_monitor_it_is_listed_as_stopped_and_starts_with_its_home(box):
    box.sh("echo kept >~/note; touch written; sleep 1000", *OFFLINE, "--detach")
    wait_until((box.project / "written").exists)
    os.kill(monitor_of(box, "work"), signal.SIGKILL)
    wait_until(lambda: listed(box)["work"]["state"] == "stopped")
    assert "no exit code" in box.run("--attach-sandbox", "work", status=125).stderr
    assert again(box, "cat ~/note").stdout == "kept\n"
    assert len(os.listdir(box.home / ".local/state/copilot_here/runs")) == 1


def test_a_symlink_left_in_the_home_leads_no_start_to_write_outside(box):
    outside = box.folder(box.home / "outside")
    box.host("git", "config", "--global", "user.name", "Somebody")
    box.sh(f"""cd; for name in .gitconfig .profile .config .cache .npm; do
                 rm -rf $name 2>/dev/null; ln -sn {outside}/$name $name 2>/dev/null; done
               rm -f .config; ln -sn {outside} .config; echo mine >.bashrc""", *OFFLINE)
    box.run("--stop-sandbox", "work")
    assert again(box, "cat ~/.bashrc").stdout == "mine\n"
    assert os.listdir(outside) == []


def test_only_the_user_outside_any_sandbox_reaches_the_monitor(box):
    box.sh("true", *OFFLINE)
    folder = sandboxes_folder(box) / "work"
    assert folder.stat().st_mode & 0o777 == 0o700
    assert (folder / "monitor").stat().st_mode & 0o777 == 0o600
    again(box, f"test ! -e {folder}")
    box.sh("true", "--offline", "--mount", folder, status=125)
    # Even a sandbox that was given the socket is turned away.
    inside = box.host("bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", PROGRAM,
                      *IN, "--exec", "touch", "entered", status=125)
    assert "not from inside" in inside.stderr and not (box.project / "entered").exists()
