"""What the file guards cost in a repository of 100,000 files."""

import time

import pytest

from support.repository import make_repository


@pytest.fixture
def large(box):
    for number in range(100_000):
        box.write(f"src/{number // 1000}/{number // 20 % 50}/{number}.c", f"{number % 1000}\n")
    box.write("src/7/7/.env", "")
    box.write(".gitignore", ".env\n")
    make_repository(box)


def until_command(box, *flags, **options):
    """A side that is timed until the command runs, by the clock that both share."""
    def side():
        began = time.time()
        return float(box.launch(*flags, "--exec", "date", "+%s.%N", **options).stdout) - began
    return side


def bench_files_in_a_large_repository(box, large, compare):
    empty = box.folder(box.home / "empty")
    for box.runtime, at_most in ("docker", 1.1), ("bwrap", None):
        compare(f"Until the command starts, 100,000 files, {box.runtime}", ours=until_command(box),
                beside={"an empty folder": until_command(box, cwd=empty)}, at_most=at_most)

    compare("Until the command starts, 100,000 files, hiding **/.env",
            ours=until_command(box, "--mount-deny", "**/.env"),
            beside={"hiding nothing": until_command(box),
                    "find alone": lambda: box.host("find", ".", "-name", ".env")})

    quiet = box.write(box.root / "quiet/copilot_here/config.ini", "[report]\nenabled = false\n")
    compare("Start and exit with the report, 100,000 files", ours=lambda: box.sh("true"),
            beside={"no report": lambda: box.sh("true", env={"XDG_CONFIG_HOME": quiet.parents[1]})})
