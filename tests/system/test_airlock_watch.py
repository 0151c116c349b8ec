"""--watch-airlock, on a terminal beside a running sandbox."""

import json
import re
import time

from airlock_support import NETWORK_FILE, Shell, echo, rule, set_global_rules
from support import wait_until


def test_one_key_allows_a_waiting_request_for_this_run_or_for_good(box, network):
    site = network.origin(echo, "known.test", "once.test", "always.test", "never.test",
                          "forbidden.test", "late.test")
    box.system_file("policy.ini", "[policy]\nhosts = known.test, once.test, always.test\n")
    set_global_rules(box, rule("known.test", "/open"), inherit_default_rules=False)
    watch = box.terminal("--watch-airlock")
    shell = Shell(box)
    watch.expect("A sandbox is running")
    assert shell.status("https://known.test/open?key=hush") == 200
    watch.expect("ALLOW GET known.test/open  200")
    # One key must not open all of a host whose rules name only some paths.
    assert shell.status("https://known.test/closed") == 403
    watch.expect("BLOCK GET known.test/closed")
    assert shell.status("http://known.test/closed") == 403
    shell("printf 'CONNECT known.test:443 HTTP/1.1\\r\\n\\r\\nSSH-2.0' | "
          "curl -s --noproxy '*' telnet://${HTTP_PROXY#http://}")
    watch.expect("BLOCK CONNECT tcp://known.test:443")

    def answer(host, key, after=""):
        shell.process.send(f"curl -so /dev/null -w 'got %{{http_code}}.' https://{host}/a\n")
        watch.expect(rf"Allow {host}\? ")
        if after:
            watch.send(after)
            time.sleep(1)  # for that to be read by itself, and to have any effect
        assert host not in [request.host for request in site.requests]
        watch.send(key)
        return int(shell.process.expect(r"got (\d+)\.")[1])

    arrow_and_paste = "\033[Aa word"
    assert answer("once.test", "r", after=arrow_and_paste) == 200
    assert not (box.project / NETWORK_FILE).exists()
    assert answer("always.test", "a") == 200
    assert [saved["host"] for saved in json.loads(box.read(NETWORK_FILE))["allowed_rules"]] == [
        "known.test", "always.test"]
    assert answer("never.test", "n") == shell.status("https://never.test/") == 403
    assert answer("forbidden.test", "r") == 403
    watch.expect("policy")
    socket, = box.root.glob("**/airlock.sock")
    assert "No such file" in shell(f"ls {socket}")
    assert shell("find /run /tmp ~ . -name airlock.sock") == ""
    # With nobody left to answer, a request waits no longer.
    assert answer("late.test", "q") == 403
    shown = watch.wait().stdout
    assert "hush" not in shown and not re.search(r"Allow \S*known.test", shown)
    assert shown.count("WAIT  GET never.test") == 1
    shell.close()

    assert box.sh("curl -so /dev/null -w '%{http_code} ' https://once.test "
                  "-o /dev/null https://always.test").stdout == "403 200 "
    assert "no sandbox" in box.launch("--allow-host-once", "once.test", status=125).stderr


def test_no_mount_shows_the_socket_that_takes_answers(box):
    moved = box.folder(box.home / "disk/runs")
    (box.folder(box.home / ".local/state/copilot_here") / "runs").symlink_to(moved)
    box.write(box.home / "disk/note", "")
    run = box.terminal(*box.flags, "--airlock", "--mount", f"{moved.parent}:/disk", "--exec", "sh",
                       "-c", "echo found $(find /disk -name airlock.sock -o -name note).; read x")
    run.answer("Go on", "y")
    assert run.expect(r"found (\S*).*\n")[1] == "/disk/note."
    assert list(moved.glob("*/airlock.sock"))


def test_with_no_terminal_it_only_shows_and_never_another_projects_traffic(box):
    set_global_rules(box)
    shell = Shell(box)
    stranger = box.start("--watch-airlock", cwd=box.folder(box.home / "other"))
    watch = box.start("--watch-airlock")
    watch.expect("A sandbox is running")
    wait_until(lambda: "Watching" in stranger.stderr)
    assert shell.status("--max-time", "20", "https://new.test/") == 403
    watch.expect("BLOCK GET new.test/  no rule allows this host")
    assert "WAIT" not in watch.stdout and stranger.stdout == ""


def test_a_named_sandbox_is_served_with_no_client_and_reports_after_each_command(box, network):
    site = network.origin(echo, "known.test")
    set_global_rules(box, rule("known.test"))
    for _ in range(2):
        summary = box.sh("curl -s https://new.test/a", "--in", "work").stderr
        assert summary.count("new.test (GET /a)") == 1
    assert "blocked" not in box.sh("curl -sf https://known.test", "--in", "work").stderr

    box.sh("until [ -e go ]; do sleep 0.1; done; curl -s https://known.test/later https://b.test",
           "--in", "work", "--detach")
    watch = box.start("--watch-airlock")
    watch.expect("A sandbox is running")
    box.write("go", "")
    watch.expect("BLOCK GET b.test/")
    assert site.requests[-1].path == "/later"
