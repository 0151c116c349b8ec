"""Undo and apply on random trees, after a kill, and on a full disk.

TEST_THOROUGH=1 tries more seeds, and interrupts at every step instead of every seventh.
"""

import itertools
import os
import subprocess
from pathlib import Path

import pytest
from support import trees
from support.agents import stand_in_copilot
from support.host import as_root, need_program
from support.trees import Editor, describe

THOROUGH = bool(os.environ.get("TEST_THOROUGH"))

# An unreadable folder at the top could hold a repository, so a live mount would make it read-only.
SETUP = """mkdir top; cd top; mkdir -p closed/inner read-only becomes-file
    echo 1 > closed/inner/file
    echo 2 > read-only/file; echo 3 > becomes-file/file; echo 4 > becomes-folder; echo 5 > secret
    chmod 0 closed secret; chmod 555 read-only"""
EDIT = """cd top; chmod 755 closed read-only; rm -rf closed becomes-file becomes-folder secret
    echo 6 > read-only/file; chmod 555 read-only; ln -s .. becomes-file; mkdir becomes-folder
    echo 7 > becomes-folder/file; chmod 0 becomes-folder"""


@pytest.mark.parametrize("seed", range(100) if THOROUGH else [0, 1, 2, 3, 4, 72])
def test_undo_gives_the_first_random_tree_and_apply_the_edited_one(box, seed):
    outside = box.write(box.home / "outside/a", "never touched").parent
    untouched = describe(outside)
    Editor(seed, outside).fill(os.fsencode(box.folder("top")))
    first = describe(box.project, links=True), describe(box.project)
    edit = ["--offline", "--mount", f"{trees.__file__}:/edit.py", "--exec", "python3", "/edit.py",
            seed + 1000, outside]

    box.launch("--snapshot", *edit)
    edited = describe(box.project)
    assert edited != first[1]
    box.run("--undo")
    assert describe(box.project, links=True) == first[0]
    box.run("--undo", "2")
    assert describe(box.project) == edited
    box.run("--undo", "1")

    # A copy has no hard links, so an edit through one name changes only that name there.
    box.launch("--review", *edit)
    assert describe(box.project) == first[1]
    edited = describe(next(box.home.glob(".local/state/copilot_here/snapshots/*/reviews/*/tree")))
    box.run("--apply")
    assert describe(box.project) == edited != first[1]
    box.run("--undo")
    assert describe(box.project) == first[1]
    assert describe(outside) == untouched


@pytest.fixture(scope="session")
def interrupt_library(tmp_path_factory):
    path = tmp_path_factory.mktemp("interrupt") / "interrupt.so"
    subprocess.run([need_program("cc"), "-shared", "-fPIC", "-o", path,
                    Path(trees.__file__).with_name("interrupt.c")], check=True)
    return path


@pytest.fixture(params=["kill", "full"])
def interruptions(request, box, interrupt_library):
    """The options for box.run() that interrupt the helper at one step after another."""
    sanitizer = box.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    return ({"status": None, "env": {"LD_PRELOAD": interrupt_library, "ASAN_OPTIONS": sanitizer,
                                     "INTERRUPT": f"{request.param}:{step}"}}
            for step in itertools.count(1, 1 if THOROUGH else 7))


def test_an_interrupted_undo_is_finished_by_the_next(box, interruptions):
    box.host("sh", "-ec", SETUP)
    first = describe(box.project)
    box.sh(EDIT, "--offline", "--snapshot")
    edited = describe(box.project)
    for count, options in enumerate(interruptions):
        if "interrupted" not in box.run("--undo", "1", **options).stderr:
            break
        box.run("--undo", "1")
        assert describe(box.project) == first
        box.run("--undo", box.run("--list-snapshots").stdout.split()[0])
        assert describe(box.project) == edited
    assert count > 5


def test_an_interrupted_apply_is_finished_by_the_next(box, interruptions):
    box.host("sh", "-ec", SETUP)
    first = describe(box.project)
    box.sh(EDIT, "--offline", "--snapshot")
    edited = describe(box.project)
    for count, options in enumerate(interruptions):
        box.run("--undo")
        assert describe(box.project) == first
        box.sh(EDIT, "--offline", "--review")
        if "interrupted" not in box.run("--apply", **options).stderr:
            break
        box.run("--apply")
        assert describe(box.project) == edited
    assert count > 5


def test_an_interrupted_snapshot_loses_nothing(box, interruptions):
    box.host("sh", "-ec", SETUP)
    first = describe(box.project)
    for count, options in enumerate(interruptions):
        box.host("rm", "-rf", box.home / ".local/state/copilot_here/snapshots")
        result = box.sh(EDIT + "; echo ran", "--offline", "--snapshot", **options)
        if "interrupted" not in result.stderr:
            break
        if "ran" not in result.stdout:
            box.sh(EDIT, "--offline", "--snapshot")
        box.run("--undo")
        assert describe(box.project) == first
    assert count > 3


def test_a_small_disk_stops_only_a_snapshot_that_was_asked_for(box):
    state = box.folder(box.home / ".local/state")
    subprocess.run(as_root("mount", "-t", "tmpfs", "-o", f"size=8m,uid={os.getuid()},mode=755",
                           "tmpfs", state), check=True)
    try:
        stand_in_copilot(box, "touch ran")
        box.gh_login("gho_token")
        box.write("large", bytes(9 << 20))
        refused = box.launch("--offline", "--snapshot", "go", status=125)
        assert "it needs 9.0 MiB" in refused.stderr and not (box.project / "ran").exists()
        assert "free some space" in box.launch("--offline", "--review", "go", status=125).stderr
        assert "this run has no snapshot" in box.launch("--offline", "go").stderr
        assert (box.project / "ran").exists()
        box.write("large", bytes(1 << 20))
        assert "no snapshot" not in box.launch("--offline", "--snapshot", "go").stderr
    finally:
        subprocess.run(as_root("umount", "--lazy", state), check=True)
