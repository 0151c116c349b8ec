"""The fixtures of the system tests and the benchmarks. docs/testing.md is the guide."""

import pytest

from mocks import NpmRegistry, Server
from support import RUNTIMES, Box, need_runtime
from support.host import TOOLS
from support.network import Network
from support.store import lend_agent, npm_settings
from vm import IN_VM, use_vm


def pytest_generate_tests(metafunc):
    if "runtime" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("runtimes")
        names = marker.args if marker else RUNTIMES
        metafunc.parametrize("runtime", {"docker"} & set(names) if IN_VM else names, indirect=True)


@pytest.fixture(scope="session")
def npm_registry():
    """The Server that every box's npm talks to. It has all that tests/fetch brought."""
    with Server(NpmRegistry(TOOLS)) as server:
        yield server


@pytest.fixture
def box(npm_registry):
    """A fresh user, in an empty project."""
    box = Box()
    box.env.update(npm_settings(npm_registry.url))
    if IN_VM:
        use_vm(box)
    yield box
    box.close()


@pytest.fixture
def runtime(request, box):
    """Runs the test once for each runtime, and makes that the box's."""
    need_runtime(request.param)
    box.runtime = request.param
    return request.param


@pytest.fixture
def network(box):
    """Starts mock servers, which end with the test."""
    with Network(box) as network:
        yield network


@pytest.fixture
def install_agent(box, npm_registry):
    """A function that puts a real agent, given by name, into the box's store at little cost."""
    return lambda name="github-copilot": lend_agent(box, name, npm_registry.url)
