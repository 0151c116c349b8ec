"""What the tests of ports and of the stream share."""

import shutil
import socket
from contextlib import contextmanager

import traffic


@contextmanager
def spare_port():
    """A port that no other test is given meanwhile, and that a server can still take."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def lend_traffic(box):
    shutil.copy(traffic.__file__, box.project)


def check_both_directions(box, *flags):
    """One sandbox exercises --host-port and --publish, and exits right after a last write."""
    lend_traffic(box)
    with traffic.Server() as server, spare_port() as published:
        sandbox = box.start(
            *box.flags, *flags, "--host-port", f"{server.port}:7000",
            "--publish", f"{published}:7001", "--exec", "sh", "-ec", """
            python3 traffic.py exercise 7000
            python3 traffic.py serve 7001 &
            read -r _
            exec python3 traffic.py leave 7000 8""")
        sandbox.expect("serving")
        traffic.exercise(published)
        sandbox.send("\n")
        sandbox.wait()
        return server.counts
