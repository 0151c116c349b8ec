"""What the file guards cost in a repository of 100,000 files."""

import time

from support.repository import make_large_repository


def until_command(box, *flags, **options):
    """A side that is timed until the command runs, by the clock that both share."""
    def side():
        began = time.time()
        return float(box.launch(*flags, "--exec", "date", "+%s.%N", **options).stdout) - began
    return side


def bench_files_in_a_large_repository(box, compare):
    make_large_repository(box)
    box.write("src/7/7/.env", "")
    empty = box.folder(box.home / "empty")
    for box.runtime, at_most in ("docker", 1.1), ("bwrap", None):
        compare(f"Until the command starts, 100,000 files, {box.runtime}", ours=until_command(box),
                beside={"an empty folder": until_command(box, cwd=empty)}, at_most=at_most,
                rounds=41)

    compare("Until the command starts, 100,000 files, hiding **/.env", rounds=7,
            ours=until_command(box, "--mount-deny", "**/.env"),
            beside={"hiding nothing": until_command(box),
                    "find alone": lambda: box.host("find", ".", "-name", ".env")})

    quiet = box.write(box.root / "quiet/copilot_here/config.ini", "[report]\nenabled = false\n")
    compare("Start and exit with the report, 100,000 files", rounds=7,
            ours=lambda: box.sh("true"),
            beside={"no report": lambda: box.sh("true", env={"XDG_CONFIG_HOME": quiet.parents[1]})})
