"""The Docker CLI through the broker, beside the same CLI on the engine's own socket."""

from support import tool
from support.broker import REDIS, Session, unique


def compare_command(box, session, compare, work, command, **options):
    path = f"{tool('broker')}/env/bin:{box.env['PATH']}"
    compare(f"{work}, through the broker", ours=lambda: session.sh(command), at_most=1.2,
            beside={"direct": lambda: box.host("sh", "-ec", command, env={"PATH": path})},
            **options)


def bench_broker_run(box, compare):
    compare_command(box, Session(box), compare, "docker run --rm", f"docker run --rm {REDIS} true",
                    rounds=15)


def bench_broker_copy(box, compare):
    with box.write("large", "").open("wb") as file:
        file.truncate(1 << 30)
    name = unique("copy")
    session = Session(box)
    session.sh(f"docker run -d --name {name} {REDIS}")
    # A copy that stayed would be written to the disk during the next side's time.
    compare_command(box, session, compare, "docker cp of 1 GiB", f"docker cp -q large {name}:/",
                    rounds=11, reset=lambda: session.sh(f"docker exec {name} rm /large"))
