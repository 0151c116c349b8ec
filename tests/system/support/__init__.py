"""What the system tests and the benchmarks share. docs/testing.md is the guide."""

from .box import Box
from .host import (IMAGE, PROGRAM, RUNTIMES, as_root, need, need_program, need_runtime,
                   need_testbed, tool)
from .process import Process, Result, Terminal, wait_until

__all__ = ["Box", "IMAGE", "PROGRAM", "Process", "RUNTIMES", "Result", "Terminal", "as_root",
           "need", "need_program", "need_runtime", "need_testbed", "tool", "wait_until"]
