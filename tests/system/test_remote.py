"""Docker and Podman on another machine, over a real sshd."""

import pytest

import remote
import remote_cases as cases
from support import wait_until
from support.agents import entries_of, settings
from support.repository import start_shell


@pytest.fixture(autouse=True)
def over_ssh(box):
    remote.use_ssh(box)


def own_run_folders(box):
    return list((box.home / ".local/state/copilot_here/runs").iterdir())


def containers_of(run_id):
    return remote.docker("ps", "--all", "--quiet", "--filter", f"name={run_id}").stdout.split()


def test_copilot_finishes_a_turn_and_neither_the_token_nor_the_agent_is_sent_again(
        box, network, install_agent):
    def look_for_token():
        data = remote.data_folder()
        return cases.files_that_hold(cases.TOKEN, data / "volumes", data / "containers",
                                     remote.folder())

    install_agent()
    first = cases.copilot_finishes_a_turn_under_airlock(box, network, look_for_token)
    assert "sending" in first.stderr
    again = box.sh("copilot --version; ls ~/.copilot/session-state", "--tool", "copilot")
    assert "sending" not in again.stderr
    assert "The token in GH_TOKEN leaves this machine" in again.stderr
    assert box.read("sessions") in again.stdout


def test_streams_signals_and_the_terminal_work(box):
    cases.streams_signals_and_the_terminal_work(box)


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_one_connection_serves_a_run_with_its_side_sandboxes(box, engine):
    remote.use_ssh(box, engine)
    if engine == "docker":
        box.host("docker", "context", "create", "far", "--docker", f"host={box.env['DOCKER_HOST']}")
        box.env["DOCKER_CONTEXT"] = "far"
        del box.env["DOCKER_HOST"]
    else:
        address = box.env.pop("CONTAINER_HOST")
        box.write(box.home / ".config/containers/containers.conf",
                  f'[engine.service_destinations.far]\nuri = "{address}"\n')
        box.env["CONTAINER_CONNECTION"] = "far"
    log = box.root / "ssh-log"
    box.script("ssh", f'exec /usr/bin/ssh -F {remote.folder()}/ssh_config -v -E {log} "$@"')
    cases.jobs_at_once_give_a_branch_each(box, 1)
    assert log.read_text().count("Authenticated to") == 1


def test_killing_ssh_or_the_launcher_loses_no_edit(box):
    cases.kills_lose_no_edit(box, ["ssh", None])
    assert not own_run_folders(box)


def test_a_run_that_nobody_fetches_is_cleared_away(box):
    settings(box, "[remote]\nkeep = 3s\n")
    run = start_shell(box, "")
    run_id = own_run_folders(box)[0].name
    assert len(containers_of(run_id)) == 2 and "--fetch-changes" in run.stderr
    cases.kill_all(cases.processes_of(box, cases.LAUNCHER))
    wait_until(lambda: not containers_of(run_id), "the containers' end")
    assert "is gone from docker" in box.launch("--fetch-changes").stderr
    assert not own_run_folders(box)


def test_a_named_sandbox_survives_a_dropped_link(box):
    cases.a_named_sandbox_survives_a_dropped_link(box, "ssh")


def test_only_an_engine_on_another_machine_gets_copies(box):
    def travel():
        return entries_of(box.plan("--exec", "true"), "mount", role="workspace")[0]["travel"]

    assert travel() == "copy-in-and-back"
    settings(box, "[runtime]\nfiles = bind\n")
    assert travel() == "bound"
    assert "cannot see this machine's files" in box.sh("true", status=125).stderr


def test_an_engine_that_shares_our_folders_binds_them_whatever_its_address(box):
    box.script("ssh", "exec docker --host unix:///var/run/docker.sock system dial-stdio")
    box.env["DOCKER_HOST"] = "ssh://virtual-machine"
    single = box.write(box.home / "single", "")
    result = box.sh("echo written > /single", "--mount-rw", f"{single}:/single")
    assert box.read(single) == "written\n" and "Files are copied" not in result.stderr
    assert entries_of(box.plan("--exec", "true"), "mount", role="workspace")[0]["travel"] == "bound"
    assert not list((box.home / ".local/state/copilot_here").glob("probe-*"))


def test_podman_binds_shared_folders_over_ssh_too(box):
    remote.use_ssh(box, "podman")
    settings(box, "")
    assert "Files are copied" not in box.sh("echo written > new").stderr
    assert box.read("new") == "written\n"
