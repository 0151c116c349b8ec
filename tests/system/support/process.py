"""Running programs: to their end, in the background, and on a terminal."""

import fcntl
import os
import pty
import re
import select
import shlex
import signal
import struct
import subprocess
import termios
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

# Only a hang reaches this, however busy the machine is.
PATIENCE = 240


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.03)
    return value


@dataclass
class Result:
    command: list
    returncode: int
    stdout: str
    stderr: str

    def __str__(self):
        return (f"{shlex.join(self.command)}\nexit status {self.returncode}\n"
                f"--- stdout\n{self.stdout[-4000:]}\n--- stderr\n{self.stderr[-4000:]}")


class _Collector(threading.Thread):
    """Reads a descriptor to its end, and closes it."""

    def __init__(self, descriptor):
        super().__init__(daemon=True)
        self._descriptor, self._data = descriptor, bytearray()
        self.start()

    def run(self):
        with suppress(OSError):  # a terminal ends with EIO
            while data := os.read(self._descriptor, 1 << 16):
                self._data += data
        os.close(self._descriptor)

    @property
    def text(self):
        return self._data.decode(errors="surrogateescape")


class Process:
    """A program in a session of its own, on pipes. `stdout` and `stderr` hold its output so far."""

    def __init__(self, command, **options):
        self.command = command
        self._seen = 0
        self._collectors = self._start(options)
        self.pid = self._child.pid

    def _start(self, options):
        (out, child_out), (err, child_err) = os.pipe(), os.pipe()
        self._child = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=child_out,
                                       stderr=child_err, start_new_session=True, **options)
        self._input = self._child.stdin
        os.close(child_out)
        os.close(child_err)
        return [_Collector(out), _Collector(err)]

    @property
    def stdout(self):
        return self._collectors[0].text

    @property
    def stderr(self):
        return self._collectors[-1].text

    @property
    def running(self):
        return self._child.poll() is None

    def _result(self):
        return Result(self.command, self._child.poll(), self.stdout, self.stderr)

    def send(self, text):
        self._input.write(text.encode() if isinstance(text, str) else text)
        self._input.flush()

    def close_input(self):
        with suppress(BrokenPipeError):
            self._input.close()

    def signal(self, number):
        self._child.send_signal(number)

    def expect(self, pattern, timeout=PATIENCE):
        """Waits for a regular expression on stdout, after the last match. Returns the match."""
        deadline = time.monotonic() + timeout
        while True:
            hopeless = not self._collectors[0].is_alive() or time.monotonic() > deadline
            if match := re.compile(pattern).search(self.stdout, self._seen):
                self._seen = match.end()
                return match
            assert not hopeless, f"{pattern!r} did not appear: {self._result()}"
            time.sleep(0.02)

    def wait(self, status=0, timeout=PATIENCE):
        """Waits for the exit and the end of the output. Checks `status`, unless that is None."""
        if self.running:
            # Popen.wait(timeout) polls, which would blur the benchmarks.
            exited = select.poll()
            exited.register(descriptor := os.pidfd_open(self.pid))
            if exited.poll(timeout * 1000):
                self._child.wait()
            os.close(descriptor)
        assert not self.running, f"still running: {self._result()}"
        for collector in self._collectors:
            collector.join(timeout)
            assert not collector.is_alive(), f"a child holds the output open: {self._result()}"
        result = self._result()
        assert status in (None, result.returncode), f"expected status {status}: {result}"
        return result

    def stop(self):
        """Ends the program if it still runs, giving it time to clean up."""
        if self.running:
            self.signal(signal.SIGTERM)
            try:
                self._child.wait(30)
            except subprocess.TimeoutExpired:
                os.killpg(self.pid, signal.SIGKILL)
                self._child.wait()
        self.close_input()


class Terminal(Process):
    """A program on a pseudo-terminal. `stdout` and `stderr` both hold all that it showed."""

    def _start(self, options):
        master, slave = pty.openpty()
        self._input = open(master, "wb")
        self.resize(24, 100)
        self._child = subprocess.Popen(["setsid", "--ctty", *self.command], stdin=slave,
                                       stdout=slave, stderr=slave, **options)
        os.close(slave)
        return [_Collector(os.dup(master))]

    def resize(self, rows, columns):
        fcntl.ioctl(self._input, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def answer(self, question, reply):
        """Waits for the regular expression `question`, then types `reply` and Enter."""
        self.expect(question)
        self.send(reply + "\n")
        return self
