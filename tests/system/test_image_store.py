"""Images on bubblewrap, from the store that needs no engine."""

import gzip
import hashlib
import os
import signal
import tarfile
from pathlib import Path

import pytest

from mocks import DONE
from support import IMAGE, need_program, need_runtime, need_testbed, wait_until
from support.registry import DAY, Registry, entry, layer

FOLDER = {"type": tarfile.DIRTYPE, "mode": 0o755}
NO_ENGINES = "[policy]\nruntimes = bwrap\n"


def symlink(name, target):
    return entry(name, type=tarfile.SYMTYPE, linkname=str(target))


def hard_link(name, target):
    return entry(name, mode=0o4755, type=tarfile.LNKTYPE, linkname=str(target))


@pytest.fixture
def registry(box):
    need_program("skopeo")
    return Registry(box)


def start(box, reference, *flags, **options):
    """Runs the one command that even an empty image has."""
    return box.launch("--image", reference, *flags, "--offline", "--exec", "session-info",
                      **options)


def unpacked(box):
    return sorted(path.name for path in box.cache.glob("images-1/unpacked/*"))


def test_an_image_of_several_layers_runs_copilot_and_has_the_files_that_docker_shows(
        box, registry, network, install_agent):
    need_testbed()
    need_runtime("docker")
    first = layer(
        entry("srv/gone/file", b"1"), entry("srv/opaque/old", b"1"), entry("srv/removed", b"1"),
        entry("srv/was-file", b"1"), entry("srv/was-folder/file", b"1"),
        entry("srv/fixed", **FOLDER | {"mode": 0o555}), entry("srv/fixed/a", b"a", mode=0o444),
        entry("srv/tool", b"#!/bin/sh\n", mode=0o4755), hard_link("srv/same", "srv/tool"),
        symlink("srv/absolute", "/etc/debian_version"), symlink("srv/near", "opaque"),
        entry("srv/naïve name", b"1"), entry("srv/fifo", type=tarfile.FIFOTYPE))
    second = layer(
        entry("srv/.wh.gone"), entry("srv/.wh.removed"), entry("srv/opaque", **FOLDER),
        entry("srv/opaque/.wh..wh..opq"), entry("srv/opaque/new", b"2"),
        entry("srv/was-file", **FOLDER), entry("srv/was-folder", b"2"),
        entry("srv/fixed", **FOLDER | {"mode": 0o555}), entry("srv/fixed/b", b"b"))
    base = Path(os.environ["TESTBED_BASE_TAR"]).read_bytes()
    registry.push("whole", layers=[base, first, second], env=["FROM_IMAGE=a b", "PATH=/bin:/srv"])
    reference = f"{registry.repository}:whole"
    listing = ("export LC_ALL=C; cd /; "
               "find srv usr/bin -mindepth 1 ! -type d -printf '%p %y %m %s %l\\n' "
               "-o -printf '%p %m\\n' | sort; find srv -samefile srv/tool | sort; "
               "find srv -type f | sort | xargs -d '\\n' cksum; echo $FROM_IMAGE")

    box.system_file("policy.ini", NO_ENGINES)
    assert "--runtime bwrap" in box.run("--image", reference, "--dry-run", status=125).stderr
    install_agent("github-copilot")
    network.provider("echo $FROM_IMAGE > new.txt; touch /usr/x 2>> new.txt")
    assert DONE in box.launch("--image", reference, "--yolo", "make a file").stdout
    assert box.read("new.txt").startswith("a b\n") and "Read-only" in box.read("new.txt")
    ours = box.sh(listing, "--image", reference, "--offline").stdout
    try:
        assert ours == box.host("docker", "run", "--rm", reference, "sh", "-c", listing).stdout
    finally:
        box.host("docker", "rmi", reference)
    assert "srv/opaque/new" in ours and "srv/opaque/old" not in ours


def test_hostile_layers_are_refused_and_write_nothing_outside(box, registry):
    outside = box.folder(box.home / "outside")
    secret = box.write(box.home / "secret", "secret")
    climb = "../" * 20 + str(outside)[1:]
    cases = {
        'with ".." is not allowed': [[entry(f"{climb}/file", b"x")], [hard_link("a", climb)]],
        "absolute path": [[entry(f"{outside}/file", b"x")], [hard_link("a", secret)]],
        "leads out of the image": [
            [symlink("a", outside), entry("a/file", b"x")],
            [symlink("a", climb), entry("a/b/file", b"x")],
            [symlink("a", outside / "new"), entry("a/file", b"x")],
            [symlink("a", box.home), entry("a/.wh.secret")],
            [symlink("a", box.home), hard_link("b", "a/secret")]],
        "a whiteout of": [[entry(".wh...")]],
        "a device is not allowed": [[entry("disk", type=tarfile.BLKTYPE, devmajor=8)]],
        "decompression bomb": [[entry("zeros", bytes(2 << 20), pax_headers={
            "GNU.sparse.size": str(1 << 36), "GNU.sparse.map": "0,2097152"})]],
    }
    for cause, layers in cases.items():
        for entries in layers:
            registry.push("bad", layers=[layer(*entries)])
            assert cause in start(box, f"{registry.repository}:bad", status=125).stderr
    registry.push("bad", digests=["sha256:" + "0" * 64])
    assert "does not match the digest" in start(box, f"{registry.repository}:bad",
                                                status=125).stderr
    assert not list(outside.iterdir()) and secret.stat().st_nlink == 1
    assert not unpacked(box) and not list(box.cache.glob("images-1/work/*"))

    # Symlinks where the sandbox has its mount points, and one that a later layer overwrites.
    escape = f"/oldroot{outside}"
    registry.push("links", env=["LD_PRELOAD=/absent.so"], layers=[
        layer(symlink("home", escape), symlink("etc/hosts", f"{escape}/hosts"),
              symlink("file", secret), symlink("bin", "usr/bin")),
        layer(entry("file", b"overwritten"))])
    assert "absent.so" not in start(box, f"{registry.repository}:links").stderr
    assert not list(outside.iterdir()) and secret.read_text() == "secret"
    refused = start(box, f"{registry.repository}:links", "--mount", f"{outside}:/bin/x", status=125)
    assert "/bin is a symlink" in refused.stderr


def test_a_compressed_bomb_is_refused_in_one_layer_or_spread_over_several(box, registry):
    def push_zeros(*megabytes):
        """Each layer is one file of zeros, which gzip shrinks a thousand times."""
        block, packed, digests = bytes(1 << 20), [], []
        for number, size in enumerate(megabytes):
            header = entry(f"zeros{number}", size=size << 20)[0].tobuf()
            parts = [header, *[block] * size, bytes(1024)]
            members = {part: gzip.compress(part) for part in set(parts)}
            digest = hashlib.sha256()
            # The last layer is refused before its digest matters.
            for part in parts if number < len(megabytes) - 1 else []:
                digest.update(part)
            packed.append(b"".join(members[part] for part in parts))
            digests.append(f"sha256:{digest.hexdigest()}")
        registry.push("bomb", layers=packed, digests=digests, compress=False)

    for megabytes, refused in [([4096], "layer 1 of 1"), ([100, 250], "layer 2 of 2")]:
        push_zeros(*megabytes)
        said = start(box, f"{registry.repository}:bomb", status=125).stderr
        assert "decompression bomb" in said and refused in said
        assert not unpacked(box) and not list(box.cache.glob("images-1/work/*"))


def test_a_killed_pull_and_two_at_once_leave_a_sound_store(box, registry):
    many = layer(*(entry(f"files/{number}", b"x") for number in range(8000)))
    wanted = registry.push("many", layers=[many])
    arguments = (*box.flags, "--image", f"{registry.repository}:many", "--offline", "--exec",
                 "session-info")
    killed = box.start(*arguments)
    wait_until(lambda: list(box.cache.glob("images-1/work/*")), "the pull")
    killed.signal(signal.SIGKILL)
    killed.wait(status=None)
    for run in [box.start(*arguments), box.start(*arguments)]:
        run.wait()
    assert unpacked(box) == [wanted] and not list(box.cache.glob("images-1/work/*"))
    assert len(list(box.cache.glob("images-1/unpacked/*/root/files/*"))) == 8000


def test_pulling_listing_and_pruning_work_as_on_an_engine(box, registry):
    def run(*flags, **options):
        return box.launch(*flags, "--exec", "session-info", **options)

    old = registry.push("copilot-old")
    assert "not on this machine" in run("--image", "old", "--no-pull", status=125).stderr
    run("--image", "old")
    assert "fetching" not in run("--image", "old").stderr and unpacked(box) == [old]
    new = registry.push("copilot-old")
    run("--image", "old", "--no-pull")
    assert unpacked(box) == [old]
    run("--image", "old")
    assert unpacked(box) == [new]

    for path in [*box.cache.glob("images-1/names/*"), *box.cache.glob("pulls/*")]:
        os.utime(path, (0, path.stat().st_mtime - 8 * DAY))
    rust = registry.push("copilot-rust")
    run("--rust")
    assert unpacked(box) == [rust]
    reference = f"{registry.repository}:copilot-rust"
    assert f"\n  {reference}\n" in box.run("--list-images").stdout

    box.host("skopeo", "copy", "--src-tls-verify=false", f"docker://{reference}",
             f"oci-archive:{box.project}/image.tar")
    registry.process.signal(signal.SIGKILL)
    assert "uses the local copy" in run("--rust").stderr
    box.run("--remove-image", "rust")
    assert not unpacked(box)
    run("--image", "oci-archive:image.tar", "--no-pull")
    assert len(unpacked(box)) == 1
    box.system_file("policy.ini", "[policy]\nimages = other/*\n")
    assert "the rule images" in run("--image", "oci-archive:image.tar", status=125).stderr


def test_a_containerfile_is_built_by_an_engine_and_the_banner_says_when_it_is_used(box):
    need_runtime("docker")
    box.write(".copilot_here/Containerfile", "RUN echo added > /added\n")
    box.run("--trust")
    on_host = box.sh("test ! -e /added", "--offline").stderr
    assert "is not used" in on_host and "with the additions" not in on_host
    box.run("--set-runtime-global", "bwrap")
    result = box.run("--image", IMAGE, "--no-pull", "--offline", "--exec", "cat", "/added")
    assert result.stdout == "added\n"
    assert "on bwrap" in result.stderr and "with the additions" in result.stderr
