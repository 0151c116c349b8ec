"""Agent stores that are filled once, and lent to each test that wants one."""

import os
import subprocess
from pathlib import Path

from .box import Box
from .host import TESTBED, locked, tool


def npm_settings(registry_url):
    return {"npm_config_registry": registry_url, "npm_config_update_notifier": "false",
            "npm_config_fetch_retries": "0"}


def _fill(cache, agent, registry_url):
    box = Box()
    try:
        box.launch("--install-tool", agent, timeout=550,
                   env={"XDG_CACHE_HOME": cache, **npm_settings(registry_url)})
    finally:
        box.close()


def lend_agent(box, agent, registry_url):
    """Puts `agent` into the box's store, as `--install-tool` would."""
    tool("agents")
    cache = Path(os.environ["TESTBED_SCRATCH"], f"store-{agent}")
    # The store outlasts the testbed and the mark does not, so each run checks the store once.
    mark = TESTBED / f"locks/store-{agent}-{os.getuid()}"
    with locked(mark):
        if not mark.read_text():
            _fill(cache, agent, registry_url)
            mark.write_text("filled")
    target = box.folder(box.cache)
    link = ["--link"] if cache.stat().st_dev == target.stat().st_dev else []
    subprocess.run(["cp", "--archive", "--remove-destination", *link,
                    cache / "copilot_here/agents", target], check=True)
