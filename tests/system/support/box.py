"""One test's user: a home, a project, an environment, and ways to run the program as that user."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from .host import IMAGE, PROGRAM, SYSCONFDIR, TESTBED, as_root, need_runtime
from .named import stop_all
from .process import PATIENCE, Process, Terminal

MOCKS = Path(__file__).resolve().parents[2] / "mocks"
SANITIZER_REPORT = re.compile(r"(ERROR|SUMMARY): \w+Sanitizer|\.[ch]:\d+:\d+: runtime error: ")

# Takes pairs of source and target up to "--", then the command.
BIND_AND_RUN = """
while [ "$1" != -- ]; do
  [ -e "$2" ] || mkdir -p "$2"
  mount --bind "$1" "$2" || exit
  shift 2
done
shift
exec "$@"
"""


class Box:
    def __init__(self):
        # Not pytest's tmp_path, which is too long for the sockets of some programs.
        self.root = Path(tempfile.mkdtemp(prefix="box-")).resolve()
        self.root.chmod(0o755)
        self.home, self.bin, self.tmp, self.run_dir, self._reports = (
            self.folder(self.root / name) for name in ("home", "bin", "tmp", "run", "reports"))
        self.run_dir.chmod(0o700)
        self.project = self.folder(self.home / "project")
        self.config = self.home / ".config/copilot_here"
        self.cache = self.home / ".cache/copilot_here"
        self.runtime = "bwrap"
        self.own_flags = None  # in place of those that `flags` would give
        self.user_is_root = False
        self._binds, self._processes = {}, []
        self.env = {
            "HOME": str(self.home), "TMPDIR": str(self.tmp), "XDG_RUNTIME_DIR": str(self.run_dir),
            "PATH": f"{self.bin}:{PROGRAM.parent}:{os.environ['PATH']}",
            "USER": os.environ.get("USER", "tester"), "LANG": "C.UTF-8", "TERM": "xterm",
            "ASAN_OPTIONS": f"log_path={self._reports}/asan",
            "UBSAN_OPTIONS": f"log_path={self._reports}/ubsan:print_stacktrace=1:halt_on_error=1",
        }
        shutil.copy(MOCKS / "gh", self.bin)
        self._share_podman()

    def _share_podman(self):
        """Rootless Podman must keep one set of folders, whichever test calls it."""
        podman = shutil.which("podman")
        if podman and TESTBED:
            self.script("podman", f"export XDG_RUNTIME_DIR=/run/user/$(id -u) TMPDIR=/var/tmp\n"
                                  f'exec {shlex.quote(podman)} "$@"')

    # Files. A relative path starts at the project.

    def folder(self, path):
        path = Path(path) if Path(path).is_absolute() else self.project / path
        path.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, path, content):
        """Writes text, bytes, or a dict as JSON, making the folders. Returns the path."""
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, path):
        return (self.project / path).read_text()

    def script(self, name, body):
        """Puts a shell script first on PATH."""
        path = self.write(self.bin / name, f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def gh_login(self, token, host="github.com"):
        """Signs the mock gh in. It logs its calls to ~/.mock-gh/calls."""
        self.write(self.home / ".mock-gh" / host, token + "\n")

    # The machine, as this box's programs alone see it. These need the testbed.

    def bind(self, source, target):
        """Shows the file or folder `source` at `target`."""
        self._binds[str(target)] = str(source)

    def system_file(self, name, content):
        """Writes a file of the system's configuration folder, such as policy.ini."""
        self.bind(self.root / "etc", SYSCONFDIR / "copilot_here")
        return self.write(self.root / "etc" / name, content)

    def resolve(self, address, *names):
        """Makes `names` resolve to `address`."""
        hosts = self.root / "hosts"
        if not hosts.exists():
            self.bind(shutil.copyfile("/etc/hosts", hosts), "/etc/hosts")
        with hosts.open("a") as file:
            file.writelines(f"{address} {name}\n" for name in names)

    def become_root(self):
        """From here on the user is root, and owns the home. Write the test's files first."""
        subprocess.run(as_root("chown", "-R", "0:0", self.home, self.run_dir), check=True)
        self.user_is_root = True
        self.env["USER"] = "root"

    def _wrap(self, command, env):
        if not self._binds and not self.user_is_root:
            return command
        user = [] if self.user_is_root else [
            "setpriv", f"--reuid={os.getuid()}", f"--regid={os.getgid()}", "--keep-groups"]
        pairs = [path for target, source in self._binds.items() for path in (source, target)]
        # The C library drops TMPDIR on the way through a set-user-ID program.
        variables = [f"{name}={env[name]}" for name in ("PATH", "TMPDIR") if name in env]
        command = [*user, "env", *variables, *command]
        if pairs:
            command = ["unshare", "--mount", "--propagation=slave", "sh", "-c", BIND_AND_RUN, "sh",
                       *pairs, "--", *command]
        return as_root("/usr/bin/env", f"PATH={os.environ['PATH']}", *command)

    # Any program. `env` adds variables, and removes those whose value is None.

    def spawn(self, *command, env=None, cwd=None, terminal=False):
        """Starts a program on the host and returns its Process, or its Terminal."""
        env = {name: str(value) for name, value in {**self.env, **(env or {})}.items()
               if value is not None}
        process = (Terminal if terminal else Process)(
            self._wrap([str(word) for word in command], env), env=env,
            cwd=self.project / (cwd or ""))
        self._processes.append(process)
        return process

    def host(self, *command, input="", status=0, timeout=PATIENCE, **options):
        """Runs a program on the host to its end, checks `status`, and returns the Result."""
        process = self.spawn(*command, **options)
        with suppress(BrokenPipeError):
            process.send(input)
        process.close_input()
        return process.wait(status, timeout)

    # copilot_here, with the options of spawn() and host().

    @property
    def flags(self):
        """The flags that choose this box's runtime, and the testbed's image for an engine."""
        if self.own_flags:
            return self.own_flags
        need_runtime(self.runtime)
        image = [] if self.runtime == "bwrap" else ["--image", IMAGE, "--no-pull"]
        return ["--runtime", self.runtime, *image]

    def run(self, *arguments, **options):
        """Runs it with exactly these arguments."""
        return self.host(PROGRAM, *arguments, **options)

    def start(self, *arguments, **options):
        """Starts it in the background with exactly these arguments."""
        return self.spawn(PROGRAM, *arguments, **options)

    def terminal(self, *arguments, **options):
        """Starts it on a terminal with exactly these arguments."""
        return self.start(*arguments, terminal=True, **options)

    def launch(self, *arguments, **options):
        """Runs it on this box's runtime."""
        return self.run(*self.flags, *arguments, **options)

    def sh(self, script, *flags, **options):
        """Runs a shell script inside a sandbox on this box's runtime."""
        return self.launch(*flags, "--exec", "sh", "-c", script, **options)

    def plan(self, *arguments, **options):
        """Returns the plan that these arguments make on this box's runtime."""
        return json.loads(self.launch("--dry-run=json", *arguments, **options).stdout)

    def close(self):
        """Stops what still runs, removes the files, and fails if a sanitizer spoke."""
        for process in self._processes:
            if self.user_is_root and process.running:
                subprocess.run(as_root("kill", process.pid), check=False)
                process.wait(status=None)
            process.stop()
        stop_all(self)
        if self.user_is_root:
            subprocess.run(as_root("chmod", "-R", "a+r", self._reports), check=True)
        reports = [path.read_text(errors="replace") for path in self._reports.iterdir()]
        reports += [process.stderr for process in self._processes]
        self._remove()
        reports = list(filter(SANITIZER_REPORT.search, reports))
        assert not reports, "\n".join(reports)

    def _remove(self):
        command = ["rm", "-rf", "--one-file-system", self.root]
        if TESTBED:  # engines leave files that belong to other users
            command = as_root(*command)
        else:
            subprocess.run(["chmod", "-R", "u+rwX", self.root], check=False)
        subprocess.run(command, check=False)
