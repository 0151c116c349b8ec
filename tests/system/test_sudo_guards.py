"""The tests of other guards, run again with each command as the root of --sudo.

The suite runs a few on bubblewrap. TEST_THOROUGH=1 runs them all, on every runtime.
"""

import inspect
import os

import pytest

import test_airlock
import test_git_protection
import test_hidden
import test_mounts
import test_runtimes
from support import IMAGE, need_runtime
from test_runtimes import bind  # noqa: F401, a fixture of one of the tests

THOROUGH = bool(os.environ.get("TEST_THOROUGH"))
QUICK = [
    test_hidden.test_paths_and_patterns_are_hidden_in_every_mount,
    test_hidden.test_a_file_that_the_host_replaces_is_covered_again,
    test_mounts.test_mounts_are_read_only_unless_asked_otherwise,
    test_git_protection.test_no_place_of_a_repository_can_be_changed,
    test_airlock.test_the_only_way_out_is_an_allowed_request,
]
REST = [
    test_hidden.test_closing_a_folder_does_not_get_its_secret_past_the_next_run,
    test_hidden.test_a_hidden_tracked_file_is_never_committed_empty,
    test_hidden.test_a_hidden_file_stays_hidden_in_a_branchs_clone,
    test_hidden.test_the_sandbox_stops_if_a_file_cannot_be_covered_again,
    test_hidden.test_one_pause_covers_a_burst_of_saves_and_those_that_come_during_it,
    test_runtimes.test_odd_names_mount_and_read_only_reaches_the_mounts_below,
    test_git_protection.test_a_linked_worktree_cannot_be_redirected,
    test_git_protection.test_husky_hooks_cannot_be_changed,
    test_git_protection.test_hooks_that_are_a_link_stay_protected,
    test_git_protection.test_what_takes_the_place_of_a_missing_file_is_set_aside_at_once,
    test_git_protection.test_the_work_tree_cannot_pose_as_the_repository,
    test_git_protection.test_the_report_names_what_changed_and_only_that,
    test_airlock.test_rules_choose_by_host_port_scheme_method_and_path,
    test_airlock.test_every_request_of_a_connection_is_judged_and_written_afresh,
    test_airlock.test_a_tunnel_shows_the_origins_own_certificate_and_only_for_its_name,
]
# It runs the command only if that is root, so no test can pass as the plain user.
AS_ROOT = ["sudo", "-E", "sh", "-c", 'test "$(id -u)" = 0 && exec "$@"', "sh"]


@pytest.fixture(scope="module")
def image_store(tmp_path_factory):
    """One store for all these tests, so that the image is unpacked once."""
    return tmp_path_factory.mktemp("images")


@pytest.fixture
def as_sudo_root(box, runtime, image_store):
    need_runtime("docker")
    (box.folder(box.cache) / "images-1").symlink_to(image_store)
    box.own_flags = ["--runtime", runtime, "--image", IMAGE, "--no-pull", "--sudo"]
    spawn = box.spawn

    def spawn_with_sudo(*command, **options):
        if "--exec" in command:
            start = command.index("--exec") + 1
            command = (*command[:start], *AS_ROOT, *command[start:])
        return spawn(*command, **options)

    box.spawn = spawn_with_sudo


@pytest.mark.runtimes(*(["bwrap", "docker", "podman"] if THOROUGH else ["bwrap"]))
@pytest.mark.parametrize("check", QUICK + REST if THOROUGH else QUICK,
                         ids=lambda check: check.__name__[5:45])
def test_the_guards_hold_against_that_root(request, as_sudo_root, runtime, check):
    check(*map(request.getfixturevalue, inspect.signature(check).parameters))
