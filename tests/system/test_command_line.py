"""The core's flags, their aliases, and what goes to the agent."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import PROGRAM, need_program

TOP = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def provider(box):
    """With a provider no login is needed; a dry run never calls it."""
    box.env["COPILOT_PROVIDER_BASE_URL"] = "https://models.example/v1"


def entries(plan, kind):
    return [entry for entry in plan["entries"] if entry["kind"] == kind]


def agent_words(box, *arguments):
    return entries(box.plan(*arguments), "command")[0]["argv"][1:]


def after(words, flag):
    return words[words.index(flag) + 1]


def listed_options(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


@pytest.mark.parametrize("arguments", [
    ["explain this"], ["explain", "this"], ["-p", "explain this"], ["--prompt", "explain this"],
    ["--prompt=explain this"], ["-Prompt", "explain this"], ["-PROMPT", "explain this"]])
def test_each_way_to_give_a_prompt_runs_it(box, arguments):
    assert "explain this" in " ".join(agent_words(box, *arguments))


@pytest.mark.parametrize("arguments", [
    ["--silent"], ["-s"], ["--agent", "-d"], ["--no-color"], ["--allow-tool", "a", "b"],
    ["--deny-tool", "shell(rm)"], ["--stream", "off"], ["--log-level", "debug"],
    ["--screen-reader"], ["--no-custom-instructions"], ["--additional-mcp-config", "{}"],
    ["--unheard-of"], ["--yes"], ["--purge"], ["mcp", "add", "--env", "A=1"]])
def test_the_agents_flags_and_their_values_reach_it_in_order(box, arguments):
    words = agent_words(box, *arguments)
    start = words.index(arguments[0])
    assert words[start:start + len(arguments)] == arguments
    assert "-p" not in words


def test_powershell_spellings_of_the_agents_flags_are_translated(box):
    words = agent_words(box, "-NoColor", "-loglevel", "debug")
    assert "--no-color" in words and after(words, "--log-level") == "debug"


def test_all_after_two_dashes_goes_to_the_agent(box):
    assert agent_words(box, "--", "--offline", "-d", "x")[-3:] == ["--offline", "-d", "x"]


def test_continue_resume_and_help2_reach_the_agent(box):
    assert "--continue" in agent_words(box, "-Continue")
    assert "abc" in " ".join(agent_words(box, "--resume", "abc"))
    assert "--help" in agent_words(box, "--help2")


def test_copilot_yolo_is_the_yolo_flag(box):
    plain = agent_words(box, "hi")
    yolo = agent_words(box, "--yolo", "hi")
    by_name = box.host(PROGRAM.with_name("copilot_yolo"), *box.flags, "--dry-run", "hi").stdout
    assert set(yolo) - set(plain)
    assert all(word in by_name for word in yolo)


def test_env_passes_a_variable_in_and_a_dry_run_hides_its_value(box):
    flags = ["--env", "FROM_HOST", "--env", "GIVEN=a=b c", "--env", "ABSENT"]
    env = {"FROM_HOST": "s3cret", "UNASKED": "x"}
    script = 'echo "$FROM_HOST|$GIVEN|${ABSENT-unset}|${UNASKED-unset}"'
    assert box.sh(script, "--offline", *flags, env=env).stdout == "s3cret|a=b c|unset|unset\n"
    for form in ("--dry-run", "--dry-run=json"):
        shown = box.launch(form, *flags, env=env).stdout
        assert "FROM_HOST" in shown and "s3cret" not in shown and "a=b c" not in shown


def test_a_dry_run_names_origins_and_changes_nothing(box):
    box.write(".copilot_here/config.ini", "[sandbox]\noffline = true\n")
    before = sorted(box.home.rglob("*"))
    shown = box.launch("--dry-run").stdout
    assert re.search(r"network +none +\[\.copilot_here/config\.ini:2\]", shown)
    assert sorted(box.home.rglob("*")) == before


@pytest.mark.runtimes("docker")
def test_known_sandbox_flags_become_entries_and_unknown_ones_need_an_open_network(box, runtime):
    known = "-e A=1 --env='B=two words' --memory 1.5g --cpus=2 --cap-add NET_RAW --network mine"
    plan = box.plan("--exec", "true", env={"SANDBOX_FLAGS": known + " --hostname box"})
    assert {"A", "B"} <= {entry["name"] for entry in entries(plan, "variable")}
    assert {(entry["resource"], entry["amount"]) for entry in entries(plan, "limit")} == {
        ("memory", 3 << 29), ("cpu", 2000)}
    assert entries(plan, "engine_network")[0]["name"] == "mine"
    assert [entry["argv"] for entry in entries(plan, "engine_flag")] == [
        ["--cap-add", "NET_RAW"], ["--hostname", "box"]]
    box.plan("--offline", "--exec", "true", env={"SANDBOX_FLAGS": known})
    refused = box.sh("true", "--offline", env={"SANDBOX_FLAGS": "--add-host a:b"}, status=125)
    assert "--add-host" in refused.stderr


@pytest.mark.parametrize("arguments, flags, cause", [
    (["--model"], "", "--model needs a value"),
    (["--offline=yes"], "", "--offline takes no"),
    (["--runtime", "lxc"], "", 'no runtime "lxc"; choose one of: auto, docker, podman, bwrap'),
    (["--tool", "nobody"], "", 'no agent "nobody"'),
    (["--dry-run=xml"], "", "not one of: text, json"),
    (["--env", "=x"], "", "NAME=VALUE"),
    (["-p", "a", "b"], "", "beside a prompt"),
    (["--ofline", "--exec", "true"], "", '"--ofline" is not a flag'),
    (["--set-model", "a", "b"], "", 'does not take "b"'),
    (["--show-changes", "patch"], "", "--show-changes=patch"),
    (["--set-model", "a", "--dry-run"], "", "does not go with --set-model"),
    (["--exec", "true"], "--env 'A=1", "never closed"),
    (["--exec", "true"], "--env A=1 2", '"2" is not a flag'),
    (["--exec", "true"], "--memory lots", "is not a size"),
    (["--exec", "true"], "--memory 1g", "bwrap cannot limit memory, which SANDBOX_FLAGS asks for"),
])
def test_a_wrong_command_line_exits_125_with_its_cause(box, arguments, flags, cause):
    result = box.launch(*arguments, env={"SANDBOX_FLAGS": flags}, status=125)
    assert cause in result.stderr and not result.stdout
    assert not (box.project / ".copilot_here").exists()


def test_the_version_starts_with_a_date(box):
    assert re.match(r"\d{4}\.\d\d\.\d\d\b", box.run("--version").stdout)


def test_the_help_is_one_screen_that_has_the_originals_everyday_flags(box):
    text = box.run("--help").stdout
    assert all(box.run(flag).stdout == text for flag in ("-h", "-?", "-Help"))
    assert len(text.splitlines()) <= 36 and max(map(len, text.splitlines())) <= 80
    assert "GitHub Copilot CLI" in text and "-NoPull" not in text
    assert {"--dotnet", "--dotnet10", "--playwright", "--rust", "--golang", "--java", "--mount",
            "--yolo", "--no-pull", "--enable-airlock", "--list-mounts", "--list-images",
            "--show-image", "--in", "--undo"} <= set(text.split())


def test_the_topics_together_are_the_whole_help(box):
    topics = re.findall(r"^  ([a-z-]+) +--", box.run("--help").stdout.split("TOPIC")[1], re.M)
    lines = {line for topic in topics for line in box.run(f"--help={topic}").stdout.splitlines()}
    whole = box.run("--help=all").stdout.splitlines()
    assert {line for line in whole if line.startswith("  -")} <= lines
    assert max(map(len, whole)) <= 100
    assert box.run("--help", "Undo").stdout == box.run("--help=--show-changes").stdout
    assert "--help lists the topics" in box.run("--help=nonsense", status=125).stderr


def test_every_released_flag_is_still_known(box):
    names = (TOP / "core/loader/names_1_0.inc").read_text()
    hidden = {"--complete-after", "--print-manual", "--refresh-copilot", "--refresh-profile",
              "--check-loaded-plugin"}
    released = set(re.findall(r'"option (.*)"', names))
    missing = released - set(re.findall(r"-[-\w?]+", box.run("--help=all").stdout))
    assert "--mount" in released and missing <= hidden


def test_an_unknown_flag_before_exec_is_named_and_not_its_value(box):
    assert '"--timeout" is not a flag' in box.sh("true", "--timeout", "5", status=125).stderr


def test_a_dry_run_has_the_guest_and_refuses_what_a_run_would(box):
    targets = [entry.get("target") for entry in box.plan("--exec", "true")["entries"]]
    assert "/run/copilot_here/guest" in targets
    flags = ("--mount", f"{box.folder(box.home / 'notes')}:/usr/no/such/place")
    refusals = [box.sh("true", *flags, *more, status=125).stderr for more in ([], ["--dry-run"])]
    assert refusals[0] == refusals[1] and "has no no/such/place" in refusals[0]


def test_the_help_the_manual_and_the_completions_list_the_same_options(box):
    help_lines = re.findall(r"^  (-.*?)(?:  |$)", box.run("--help=all").stdout, re.MULTILINE)
    page = (TOP / "docs/man/copilot_here.1").read_text()
    page = re.sub(r"\\f.|\\&", "", page).replace("\\-", "-")
    manual = "\n".join(re.findall(r"^\.TP\n(-.*)", page, re.MULTILINE))
    offered = box.run("--complete-after=copilot_here").stdout.splitlines()
    assert listed_options("\n".join(help_lines)) == listed_options(manual)
    assert listed_options(manual) == {line.split("\t")[0] for line in offered}


def test_the_manual_pages_are_what_the_tables_give(box):
    for page in (TOP / "docs/man").glob("*.[15]"):
        copy = Path(shutil.copyfile(page, box.tmp / page.name))
        subprocess.run([need_program("python3"), TOP / "contrib/update-manuals", PROGRAM, copy],
                       check=True)
        assert copy.read_text() == page.read_text(), "run: make update-manuals"
        assert r"= \fI\&\fR" not in page.read_text(), "a setting shows no kind of value"


def test_the_lists_name_the_agents_runtimes_plugins_and_settings(box):
    assert re.search(r"^\* github-copilot", box.run("--list-tools").stdout, re.MULTILINE)
    assert re.search(r"^\* claude", box.run("--list-tools", "--tool", "claude").stdout, re.M)
    assert re.search(r"^podman ", box.run("-ListRuntimes").stdout, re.MULTILINE)
    assert re.search(r"^mount +workspace ", box.run("--list-plugins").stdout, re.MULTILINE)
    assert "image.pull: always (default)" in box.run("--list-settings").stdout


def test_no_program_runs_from_the_project_even_if_it_is_on_the_path(box):
    for name in ("bwrap", "docker", "podman", "git", "gh", "slirp4netns"):
        box.write(f"bin/{name}", f"#!/bin/sh\ntouch {box.tmp}/ran\n").chmod(0o755)
    path = f"{box.project}/bin:bin:{box.env['PATH']}"
    assert box.sh("echo fine", env={"PATH": path}).stdout == "fine\n"
    box.run("--doctor", env={"PATH": path}, status=None)
    assert not (box.tmp / "ran").exists()
