"""Settings files: their layers, the forms that people save, faults, and saving."""

import json
import os

import pytest

from test_command_line import after, entries, provider  # noqa: F401


def model(box, *arguments, **options):
    words = entries(box.plan(*arguments, **options), "command")[0]["argv"]
    return after(words, "--model") if "--model" in words else None


def test_a_flag_beats_local_which_beats_global_and_show_says_which(box):
    assert "(default)" in box.run("--show-model").stdout
    box.run("--set-model-global", "everywhere")
    assert model(box) == "everywhere"
    box.run("--set-model", "here")
    assert (box.config / "model.conf").read_text() == "everywhere\n"
    assert box.read(".copilot_here/model.conf") == "here\n"
    assert model(box) == "here" and model(box, "--model", "now") == "now"
    shown = box.run("--show-model").stdout
    assert "here (local)" in shown and "global: everywhere (~/.config/copilot_here/" in shown
    box.run("-SetModel", "Default")
    assert model(box) is None
    box.run("--clear-model")
    assert model(box) == "everywhere"
    box.run("--clear-model-global")
    assert model(box) is None and not (box.config / "model.conf").exists()


def test_the_runtime_is_saved_and_auto_defers_to_the_next_layer(box):
    box.run("--set-runtime-global", "BWRAP")
    box.run("--set-runtime", "podman")
    assert "podman (local)" in box.run("--show-runtime").stdout
    box.run("--set-runtime", "auto")
    assert json.loads(box.run("--dry-run=json").stdout)["runtime"] == "bwrap"
    assert "no runtime" in box.run("--set-runtime", "lxc", status=125).stderr
    assert box.read(".copilot_here/runtime.conf") == "auto\n"


def test_the_agent_is_saved_and_is_also_read_where_the_original_wrote_it(box):
    box.write(box.home / ".config/cli_mate/tool.conf", "codex")
    assert box.plan()["agent"] == "codex"
    box.run("--set-tool", "gemini")
    assert box.plan()["agent"] == "gemini"
    box.write(".cli_mate/tool.conf", "claude")
    assert "not approved" in box.run("--show-tool").stdout
    box.run("--set-tool-local", "opencode")
    assert box.plan()["agent"] == "opencode"
    assert "opencode (local)" in box.run("--show-tool").stdout


def test_the_systems_config_is_the_lowest_layer_and_lists_add_up(box):
    box.system_file("config.ini", "[sandbox]\nenv = A=1\noffline = yes\n")
    box.write(box.config / "config.ini", "[sandbox]\nenv = B, C\noffline = no\n")
    plan = box.plan(env={"B": "2", "C": "3"})
    assert {"A", "B", "C"} <= {entry["name"] for entry in entries(plan, "variable")}
    assert entries(plan, "network")[0]["mode"] == "open"


def test_xdg_config_home_is_used_without_losing_what_is_under_dot_config(box):
    env = {"XDG_CONFIG_HOME": box.home / "xdg"}
    box.write(box.config / "model.conf", "old")
    box.write(box.home / "xdg/copilot_here/tool.conf", "claude")
    assert box.plan(env=env)["agent"] == "claude" and model(box, env=env) == "old"
    box.run("--set-runtime-global", "bwrap", env=env)
    assert (box.home / "xdg/copilot_here/runtime.conf").read_text() == "bwrap\n"


@pytest.mark.runtimes("docker")
def test_the_lowest_limit_of_the_layers_applies(box, runtime):
    box.write(box.config / "config.ini", "[limits]\nmemory = 2g\ncpus = 4\nprocesses = 100\n")
    box.write(".copilot_here/config.ini", "[limits]\nmemory = 8 GiB\ncpus = 0.5\nprocesses = 0\n")
    assert {entry["resource"]: entry["amount"] for entry in entries(box.plan(), "limit")} == {
        "memory": 2 << 30, "cpu": 500, "processes": 100}


@pytest.mark.parametrize("config, one_value", [
    (b"[sandbox]\r\noffline = true\r\n", b"gpt-5\r\n"),
    (b"\xef\xbb\xbf[sandbox]\noffline = true", b"\xef\xbb\xbfgpt-5"),
    (b"\n\n[ SandBox ]\n\n  env=\n\tOFFLINE=Yes ; why\n", b"\n# mine\n  gpt-5  \n\n"),
    (b'[sandbox]\roffline: "on"\r', b"gpt-5\r"),
    (b"[sandbox]\noffline = 1\n#" + b"x" * 197 + b" offline = 0\n", b"gpt-5\n"),
])
def test_a_file_as_people_save_it_reads_like_a_clean_one(box, config, one_value):
    box.write(".copilot_here/config.ini", config)
    box.write(".copilot_here/model.conf", one_value)
    plan = box.plan()
    assert entries(plan, "network")[0]["mode"] == "none"
    assert after(entries(plan, "command")[0]["argv"], "--model") == "gpt-5"


@pytest.mark.parametrize("name, content, cause", [
    ("config.ini", "[sandbox]\n\nofline = true\n", ':3: unknown setting "sandbox.ofline"; did you '
                                                   'mean "offline" under [sandbox]?'),
    ("config.ini", "offline = true\n", ':1: unknown setting "offline"; did you mean "offline"'),
    ("config.ini", "[sandbox]\noffline = maybe\n", ':2: offline: "maybe" is not true or false'),
    ("config.ini", "[sandbox]\noffline\n", ":2: expected"),
    ("config.ini", "[sandbox\n", ":1: expected"),
    ("config.ini", "[run]\nyolo = true\n", ":2: unknown setting"),
    ("config.ini", "[agent]\nmodel = x\n", ":2: agent.model belongs in a file of its own"),
    ("config.ini", "[sandbox]\nenv = A=" + "x" * 70000, ":2: the line is longer"),
    ("config.ini", '[sandbox]\nenv = "A=1 ;2"', ':2: " ;" starts a comment'),
    ("config.ini", "[sandbox]".encode("utf-16"), ": it is saved as UTF-16"),
    ("config.ini", "#" * (2 << 20), ": it is larger than the limit"),
    ("model.conf", "a\n\nb\n", ":3: this file holds one value"),
    ("model.conf", "--allow-all-tools\n", ':1: "--allow-all-tools" is not a valid model name'),
    ("model.conf", "a\x1b[2Jb\n", ':1: "a?[2Jb" is not a valid model name'),
    ("runtime.conf", "lxc", ":1: there is no runtime"),
], ids=lambda value: repr(value)[:30])
def test_a_broken_file_gives_its_name_line_and_cause(box, name, content, cause):
    box.write(f".copilot_here/{name}", content)
    assert f".copilot_here/{name}{cause}" in box.sh("touch ran", status=125).stderr
    assert not (box.project / "ran").exists()
    assert "Usage" in box.run("--help").stdout


def test_a_fifo_in_place_of_a_file_is_refused_at_once(box):
    os.mkfifo(box.folder(".copilot_here") / "config.ini")
    assert "not a regular file" in box.sh("true", status=125).stderr


def test_saving_mends_a_broken_file_of_one_value(box):
    box.write(".copilot_here/runtime.conf", "lxc\ndocker\n")
    box.run("--set-runtime", "bwrap")
    assert json.loads(box.run("--dry-run=json").stdout)["runtime"] == "bwrap"


def test_saving_keeps_comments_line_ends_modes_and_links(box):
    real = box.write(box.home / "dotfiles/models", b"# before\r\nold\r\n# after\r\n")
    real.chmod(0o640)
    link = box.folder(box.config) / "model.conf"
    link.symlink_to(real)
    box.run("--set-model-global", "new")
    assert link.is_symlink() and real.read_bytes() == b"# before\r\nnew\r\n# after\r\n"
    assert real.stat().st_mode & 0o777 == 0o640
    box.run("--clear-model-global")
    assert link.is_symlink() and real.read_bytes() == b"# before\r\n# after\r\n"


def test_a_value_that_would_not_read_back_is_not_saved(box):
    for value in ("a\nb", "#a", " a"):
        assert "cannot be saved" in box.run("--set-model", value, status=125).stderr
    assert not (box.project / ".copilot_here").exists()


def test_writers_at_once_lose_nothing(box):
    folders = [box.folder(box.home / f"shared{number}") for number in range(8)]
    for writer in [box.start("--save-mount", folder) for folder in folders]:
        writer.wait()
    assert len(box.read(".copilot_here/mounts.conf").split()) == len(folders)
    assert set(map(str, folders)) <= {entry["source"] for entry in entries(box.plan(), "mount")}


def test_a_projects_link_may_not_lead_to_another_file(box):
    secret = box.write(box.home / ".bashrc", "private\n")
    link = box.folder(".copilot_here") / "model.conf"
    link.symlink_to(secret)
    for arguments in (["--dry-run"], ["--set-model", "x"], ["--clear-model"]):
        result = box.launch(*arguments, status=125)
        assert "must lead to a file of the same name" in result.stderr
    assert secret.read_text() == "private\n"
    link.unlink()
    link.symlink_to(box.write("team/model.conf", "shared\n"))
    assert model(box) == "shared"
    box.run("--set-model", "changed")
    assert link.is_symlink() and box.read("team/model.conf") == "changed\n"


def test_a_model_is_saved_for_one_agent_and_an_older_file_holds_for_all(box):
    claude = ["--tool", "claude"]
    box.write(box.config / "model.conf", "older\n")
    assert model(box) == model(box, *claude) == "older"
    box.run("--set-model", "gpt-5-mini")
    assert (model(box), model(box, *claude)) == ("gpt-5-mini", "older")
    box.run(*claude, "--set-model", "opus")
    assert (model(box), model(box, *claude)) == ("gpt-5-mini", "opus")
    shown = box.run(*claude, "--show-model").stdout
    assert "opus" in shown and "gpt-5-mini" not in shown
    box.run(*claude, "--clear-model")
    assert (model(box), model(box, *claude)) == ("gpt-5-mini", "older")
