"""The bubblewrap runtime, where the walls are ours to build."""

import os
import re
import socket
import threading
from collections import Counter

from mocks.server import Response
from support import PROGRAM, as_root, need_program, need_testbed

PYTHON = "/usr/bin/python3"

SYSTEM_CALLS = """
import ctypes, errno, fcntl, os, socket, sqlite3, subprocess, termios, threading

def attempt(name, action):
    try:
        action()
        print(name, "works")
    except OSError as error:
        print(name, errno.errorcode[error.errno])

def call(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) < 0:
        raise OSError(ctypes.get_errno(), name)

def use_sqlite():
    first, second = sqlite3.connect("data.db"), sqlite3.connect("data.db")
    assert first.execute("pragma journal_mode=wal").fetchone() == ("wal",)
    first.executescript("create table t(x); insert into t values (1)")
    assert second.execute("select x from t").fetchone() == (1,)

attempt("sqlite", use_sqlite)
attempt("threads", threading.Thread().start)
attempt("children", lambda: subprocess.run("true"))
attempt("terminals", os.openpty)
attempt("user-namespace", lambda: call("unshare", 0x10000000))
attempt("vsock", lambda: socket.socket(socket.AF_VSOCK))
attempt("typing", lambda: fcntl.ioctl(0, termios.TIOCSTI, b"x"))
"""


def test_the_filter_refuses_the_ways_out_and_leaves_sqlite_and_threads_working(box):
    result = box.launch("--offline", "--exec", PYTHON, "-c", SYSTEM_CALLS)
    assert dict(map(str.split, result.stdout.splitlines())) == {
        "sqlite": "works", "threads": "works", "children": "works", "terminals": "works",
        "user-namespace": "EPERM", "vsock": "EAFNOSUPPORT", "typing": "EPERM"}


def test_a_gate_may_have_a_port_below_1024(box, network):
    need_testbed()
    server = network.serve(lambda _: Response(body="low"), port=81)
    assert box.sh(f"curl -s {server.url}", "--host-port", server.port).stdout == "low"


def test_the_sandbox_has_a_terminal_of_its_own_that_follows_the_users(box):
    terminal = box.spawn("sh", "-c", 'stat -Lc user=%d:%i /dev/stdin; "$@"; stty -a', "sh", PROGRAM,
                         *box.flags, "--offline", "--exec", "bash", "-c", """
        trap 'echo size=$(stty size)' WINCH
        trap 'echo interrupted; exit' INT
        stty -icanon; stat -Lc inner=%d:%i /dev/stdin
        while :; do sleep 0.05; done""", terminal=True)
    assert terminal.expect(r"user=(\d+:\d+)\s")[1] != terminal.expect(r"inner=(\d+:\d+)\s")[1]
    terminal.resize(31, 77)
    terminal.expect("size=31 77")
    terminal.send("\x03")
    terminal.expect("interrupted")
    terminal.expect(r"(?s) icanon .* echo ")


def test_with_pipes_the_users_terminal_and_files_are_out_of_reach(box):
    given = box.write(box.home / "input", "given\n")
    output = box.home / "output"
    box.spawn("sh", "-c", f'"$@" <{given} >{output} 2>&1 9<{box.home}', "sh", PROGRAM, *box.flags,
              "--offline", "--exec", "sh", "-c", """
        cat; echo two >&2; echo three
        exec 2>/dev/null
        (: </dev/tty) || echo no terminal
        ls /proc/self/fd/9/ || echo no folder
        echo changed >/proc/self/fd/0""", terminal=True).wait(status=None)
    assert output.read_text().endswith("given\ntwo\nthree\nno terminal\nno folder\n")
    assert given.read_text() == "given\n"


def test_much_output_arrives_whole_and_a_closed_pipe_ends_the_command(box):
    start = ["sh", "-c", '"$@" | $READER', "sh", PROGRAM, *box.flags, "--offline", "--exec"]
    counted = box.host(*start, "head", "-c", "50000000", "/dev/zero", env={"READER": "wc -c"})
    assert counted.stdout == "50000000\n"
    assert box.host(*start, "yes", env={"READER": "head -n 1"}).stdout == "y\n"


def test_root_sees_the_systems_certificates_and_none_of_its_secrets(box):
    box.become_root()
    result = box.sh("""
        ls -d /etc/shadow /etc/ssl/private /etc/environment /etc/ssh /etc/apt /root 2>/dev/null
        test -s /etc/ssl/certs/ca-certificates.crt && awk 'BEGIN { print "usable" }'
        touch /etc/new /usr/new /new 2>&1 | grep -c Read-only
        test -w /proc/sys/kernel/core_pattern || echo no kernel settings""", "--offline")
    assert result.stdout.splitlines() == ["usable", "3", "no kernel settings"]


def test_roots_open_network_leaves_the_hosts_mounts_alone(box):
    box.become_root()
    result = box.host("unshare", "--mount", "sh", "-c", """
        mount --make-rshared /
        points() { cut -d' ' -f5 /proc/self/mountinfo | xargs; }
        points; "$@"; points""",
                      "sh", PROGRAM, *box.flags, "--exec", "grep", "-c", "tap0", "/proc/net/dev")
    before, interfaces, after = map(str.split, result.stdout.splitlines())
    assert interfaces == ["1"] and "/proc" in after
    # A mount of a test that runs meanwhile leaves every namespace when its folder is removed.
    for lost in Counter(before) - Counter(after):
        box.host("test", "!", "-e", lost)
    assert not Counter(after) - Counter(before)


def test_a_home_inside_a_system_folder_stays_hidden(box):
    need_testbed()
    opt = box.folder(box.root / "opt")
    box.write(opt / "tool/readme", "shared\n")
    box.write(opt / "me/secret", "mine\n")
    box.bind(opt, "/opt")
    result = box.sh("cat /opt/tool/readme; ls -A /opt/me", "--offline", env={"HOME": "/opt/me"})
    assert result.stdout == "shared\n"


def test_a_mount_below_a_system_folder_needs_a_target_that_exists(box):
    need_testbed()
    opt = box.folder(box.root / "opt")
    box.folder(opt / "tool-1/data")
    (opt / "tool").symlink_to("tool-1")
    box.bind(opt, "/opt")
    mine = box.folder(box.home / "mine")
    box.write(mine / "readme", "mine\n")
    for target in ("/opt/tool-1/data", "/opt/tool/data"):
        assert box.sh(f"cat {target}/readme", "--mount", f"{mine}:{target}").stdout == "mine\n"
    refusal = box.sh("true", "--mount", f"{mine}:/opt/new", status=125).stderr
    assert "the read-only /opt, which has no new" in refusal and "--mount" in refusal


def test_the_plan_shows_the_system_folders(box):
    mounts = {entry["target"]: entry["access"] for entry in box.plan()["entries"]
              if entry.get("role") == "system"}
    assert mounts["/usr"] == "ro" and "/etc" not in mounts


def answer_dns(server, address):
    query, client = server.recvfrom(512)
    question = query[12:query.index(b"\0", 12) + 5]
    server.sendto(query[:2] + b"\x81\x80\0\1\0\1\0\0\0\0" + question
                  + b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(address), client)


def test_a_resolver_on_the_hosts_loopback_answers_and_abstract_sockets_do_not(box):
    need_testbed()
    box.bind(box.write(box.root / "resolv.conf", "nameserver 127.0.53.1\n"), "/etc/resolv.conf")
    connect = ("import socket\n"
               f"print(socket.socket(socket.AF_UNIX).connect_ex('\\0{box.root}') == 0)")
    with socket.socket(type=socket.SOCK_DGRAM) as dns, socket.socket(socket.AF_UNIX) as abstract:
        dns.bind(("127.0.53.1", 53))
        threading.Thread(target=answer_dns, args=(dns, "198.51.100.9"), daemon=True).start()
        abstract.bind(f"\0{box.root}")
        abstract.listen()
        assert box.host(PYTHON, "-c", connect).stdout == "True\n"
        result = box.launch("--exec", PYTHON, "-c",
                            connect + "; print(socket.gethostbyname('name.test'))")
    assert result.stdout.split() == ["False", "198.51.100.9"]


def only_programs(box, *names):
    folder = box.folder(box.root / "only")
    for name in names:
        (folder / name).symlink_to(need_program(name))
    return str(folder)


def test_without_slirp4netns_or_pasta_only_an_open_network_is_refused(box):
    env = {"PATH": only_programs(box, "bwrap")}
    assert "install the package slirp4netns" in box.sh("true", env=env, status=125).stderr
    assert box.sh("echo ran", "--offline", env=env).stdout == "ran\n"


# pasta copies an interface of the host, so this makes a host that has one, with two servers.
PASTA_HOST = """
ip link set lo up
ip link add out type veth peer name far
ip address add 198.51.100.1/30 dev out
ip link set far up && ip link set out up
ip route add default via 198.51.100.2
ip route add local 198.51.100.9 dev lo
for address in 198.51.100.9 127.0.0.1; do
  $PYTHON -m http.server --bind $address 8000 >/dev/null 2>&1 &
  until curl -s -o /dev/null $address:8000; do sleep 0.05; done
  servers="$servers $!"
done
setpriv --reuid=$USER_ID --regid=$GROUP_ID --clear-groups env PATH=$ONLY "$@"
kill $servers
"""


def test_pasta_serves_where_slirp4netns_is_missing(box):
    box.write("page", "served\n")
    env = {"ONLY": only_programs(box, "bwrap", "pasta"), "PYTHON": PYTHON,
           "USER_ID": os.getuid(), "GROUP_ID": os.getgid()}
    result = box.host(*as_root("unshare", "--net", "sh", "-c", PASTA_HOST, "sh", PROGRAM,
                               *box.flags, "--exec", "sh", "-c", """
        curl -s 198.51.100.9:8000/page
        curl -s 127.0.0.1:8000/page || echo no loopback"""), env=env)
    assert result.stdout == "served\nno loopback\n", result


def one_message(result):
    return result.stderr[re.search(r"(?m)^copilot_here: .*cannot", result.stderr).start():]


def test_blocked_user_namespaces_give_one_message_with_the_fix(box):
    result = box.host(need_program("unshare"), "--map-root-user", "sh", "-c",
                      'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"', "sh", PROGRAM,
                      *box.flags, "--offline", "--exec", "true", status=125)
    assert "sysctl user.max_user_namespaces" in one_message(result)
    assert result.stderr.count("bwrap: ") == 1


def test_ubuntus_apparmor_rule_is_named_when_bwrap_is_refused(box):
    need_testbed()
    flags = box.flags
    box.script("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    box.write(box.root / "kernel/apparmor_restrict_unprivileged_userns", "1\n")
    box.bind(box.root / "kernel", "/proc/sys/kernel")
    result = box.run(*flags, "--offline", "--exec", "true", status=125)
    assert "AppArmor profile" in one_message(result)
    assert result.stderr.count("uid map") == 1
    assert "AppArmor profile" in box.run("--doctor", status=None).stdout


def test_a_limit_is_refused_since_nothing_would_enforce_it(box):
    box.write(box.config / "config.ini", "[limits]\nmemory = 1g\n")
    assert "memory" in box.sh("true", "--offline", status=125).stderr


def test_a_hidden_file_of_a_project_in_opt_is_hidden_there_too(box):
    opt = box.folder(box.root / "opt")
    box.write(opt / "app/.env", "secret\n")
    box.write(opt / "app/readme", "plain\n")
    box.bind(opt, "/opt")
    result = box.host("env", "--chdir=/opt/app", PROGRAM, *box.flags, "--offline", "--mount-deny",
                      ".env", "--exec", "cat", ".env", "/opt/app/.env", "/opt/app/readme")
    assert result.stdout == "plain\n"
