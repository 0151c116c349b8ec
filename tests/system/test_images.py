"""Choosing, pulling, building and cleaning up images."""

import json
import os
import time
import uuid

import pytest

from support import IMAGE, PROGRAM, wait_until
from support.registry import Registry

REPOSITORY = "ghcr.io/gordonbeeming/copilot_here"
DATA = PROGRAM.parent.parent / "share/copilot_here"
ENGINES = pytest.mark.runtimes("docker", "podman")
DOCKER = pytest.mark.runtimes("docker")
FLAGS = {
    "dotnet": ["--dotnet", "-d"], "dotnet-8": ["--dotnet8", "-d8", "-Dotnet8"],
    "dotnet-9": ["--dotnet9", "-d9"], "dotnet-10": ["--dotnet10", "-d10"],
    "playwright": ["--playwright", "-pw"], "dotnet-playwright": ["--dotnet-playwright", "-dp"],
    "rust": ["--rust", "-rs"], "dotnet-rust": ["--dotnet-rust", "-dr", "-DotnetRust"],
    "golang": ["--golang", "-go"], "java": ["--java", "-j"],
}
DAY = 24 * 60 * 60


@pytest.fixture
def registry(box):
    return Registry(box)


def start(box, *flags, **options):
    """Runs the one command that even an empty image has."""
    return box.run("--runtime", box.runtime, *flags, "--exec", "session-info", **options)


def planned(box, *flags):
    plan = json.loads(box.run("--runtime", box.runtime, "--dry-run=json", *flags, "--exec").stdout)
    return next(entry for entry in plan["entries"] if entry["kind"] == "image")


def unique_tag(box):
    """Returns a name of this test's own for the testbed's image."""
    name = f"localhost/base-{uuid.uuid4().hex}:1"
    box.host(box.runtime, "tag", IMAGE, name)
    return name


# Choosing


@DOCKER
def test_each_variant_flag_and_alias_chooses_its_image(box, runtime):
    for tag, flags in FLAGS.items():
        for flag in flags:
            image = planned(box, flag)
            assert (image["reference"], image["tag"]) == (f"{REPOSITORY}:copilot-{tag}", tag), flag
            assert image["required"]
    default = planned(box)
    assert default["reference"] == f"{REPOSITORY}:copilot-latest" and not default["required"]


@DOCKER
def test_a_word_is_a_tag_and_anything_with_a_separator_is_a_reference(box, runtime):
    digest = "alpine@sha256:" + "0" * 64
    for name, reference in {
            "RUST": f"{REPOSITORY}:copilot-rust", "debian:13": "debian:13", digest: digest,
            "dotnet-sha-abc123": f"{REPOSITORY}:copilot-dotnet-sha-abc123",
            "host:5000/team/image": "host:5000/team/image"}.items():
        assert planned(box, "-i", name)["reference"] == reference
    for name in ("--privileged", "two words", "a;b", "x" * 600):
        assert "not the name of an image" in start(box, f"--image={name}", status=125).stderr


@DOCKER
def test_a_flag_beats_the_local_image_which_beats_the_global_one(box, runtime):
    box.run("--set-image-global", "java")
    box.run("--set-image", "example.com/team/image:1")
    assert (box.config / "image.conf").read_text().strip() == "java"
    assert planned(box, "--rust")["tag"] == "rust"
    assert planned(box)["reference"] == "example.com/team/image:1"
    shown = box.run("--show-image").stdout
    assert all(word in shown for word in ("local", "example.com/team/image:1", "global", "java"))
    box.run("--clear-image")
    assert planned(box)["tag"] == "java"
    assert "* java " in box.run("--list-images").stdout
    box.run("--clear-image-global")
    assert planned(box)["tag"] == "latest"


@DOCKER
def test_a_project_may_choose_a_built_in_variant_but_no_other_image(box, runtime):
    box.write(".copilot_here/image.conf", "\ufeffGolang\r\n\r\n")
    assert planned(box)["tag"] == "golang"
    box.write(".copilot_here/image.conf", IMAGE)
    assert "--trust" in start(box, "--no-pull", status=125).stderr
    box.run("--trust")
    assert IMAGE in start(box, "--no-pull").stdout
    box.write(".copilot_here/config.ini", "[image]\nrepository = example.com/other\n")
    assert "--trust" in start(box, "--no-pull", status=125).stderr


def test_an_image_that_was_asked_for_never_runs_on_bubblewrap(box):
    assert "image" in box.launch("--rust", "--exec", "true", status=125).stderr
    box.launch("--no-pull", "--no-cleanup", "--exec", "true")


@DOCKER
def test_a_team_adds_a_flag_with_an_ini_file(box, runtime):
    box.system_file("variants/team.ini", "[variant our-stack]\nimage = example.com/old:1\n")
    box.write(box.config / "variants/mine.ini",
              f"[Variant Our-Stack]\r\nImage = {IMAGE}\r\naliases = -os\r\nhelp = our tools\r\n")
    assert IMAGE in start(box, "--our-stack").stdout
    assert planned(box, "-os")["tag"] == "our-stack"
    assert "--our-stack" in box.run("--help").stdout
    assert "our tools" in box.run("--list-images").stdout


@pytest.mark.parametrize("text, complaint", [
    ("[variant x]\nimgae = a:1\n", 'bad.ini:2: unknown key "imgae"'),
    ("[stack]\nimage = a:1\n", "[variant NAME]"),
    ("[variant x]\nimage = debian\n", "not a whole reference"),
    ("[variant x]\nrecipes = ../up\n", "not a recipe"),
    ("[variant x]\nflag = --yolo\n", "--yolo"),
])
def test_a_broken_variant_says_what_is_wrong(box, text, complaint):
    box.write(box.config / "variants/bad.ini", text)
    assert complaint in box.run("--list-images", status=125).stderr


# Pulling


@ENGINES
def test_a_run_pulls_the_newest_image_and_does_without_the_registry(box, runtime, registry):
    missing = start(box, "--no-pull", status=125).stderr
    assert f"{registry.repository}:copilot-latest" in missing and "pull" in missing
    unpulled = start(box, status=125).stderr
    assert "could not be pulled" in unpulled and "--runtime bwrap needs no image" in unpulled
    assert "bwrap" not in start(box, "--rust", status=125).stderr

    first = registry.push("copilot-latest")
    start(box)
    assert registry.local("copilot-latest") == first
    second = registry.push("copilot-latest")
    start(box, "--skip-pull")
    assert registry.local("copilot-latest") == first
    start(box)
    assert registry.local("copilot-latest") == second

    registry.process.stop()
    result = start(box)
    assert "local copy" in result.stderr and "copilot-latest" in result.stdout


@DOCKER
def test_the_pull_policy_says_when_to_pull(box, runtime, registry):
    registry.configure("pull = missing")
    first = registry.push("copilot-latest")
    start(box)
    second = registry.push("copilot-latest")
    start(box)
    registry.configure("pull = Daily")
    start(box)
    assert registry.local("copilot-latest") == first
    for stamp in (box.cache / "pulls").iterdir():
        os.utime(stamp, (0, time.time() - 2 * DAY))
    registry.configure("pull = never")
    box.write(".copilot_here/config.ini", "[image]\npull = always\n")
    start(box)
    assert registry.local("copilot-latest") == first, "a project cannot ask for more pulls"
    registry.configure("pull = daily")
    start(box)
    assert registry.local("copilot-latest") == second


@DOCKER
def test_an_image_that_exists_only_locally_needs_no_flag(box, runtime, registry):
    assert "pull" not in start(box, "--image", IMAGE).stderr
    box.host(runtime, "tag", IMAGE, name := f"{registry.repository}-unpublished:1")
    assert name in start(box, "--image", name).stdout


@DOCKER
def test_clean_up_takes_only_our_own_old_unused_images(box, runtime, registry):
    other = registry.name + "-other"
    registry.push("copilot-latest", days_old=30)
    for tag, age, name in (("old", 30, None), ("used", 30, None), ("new", 1, None),
                           ("old", 30, other)):
        registry.push(tag, age, name)
        box.host(runtime, "pull", f"{registry.address}/{name or registry.name}:{tag}")
    container = box.host(runtime, "create", f"{registry.repository}:used", "x").stdout.strip()
    try:
        start(box, "--no-cleanup")
        start(box, "--no-pull")
        assert registry.local("old")
        start(box)
        wait_until(lambda: not registry.local("old"), "the old image to go")
        assert all(map(registry.local, ("copilot-latest", "used", "new")))
        assert registry.local("old", other)
    finally:
        box.host(runtime, "rm", container)


@DOCKER
def test_update_refreshes_the_variants_that_are_here_and_doctor_sees_them(box, runtime, registry):
    registry.configure("pull = never")
    assert "image.pull is never" in box.run("--doctor", status=None).stdout
    registry.push("copilot-rust")
    box.host(runtime, "pull", f"{registry.repository}:copilot-rust")
    newest = {tag: registry.push(tag) for tag in ("copilot-latest", "copilot-rust", "copilot-java")}
    box.run("--update")
    assert {tag: registry.local(tag) for tag in newest} == {**newest, "copilot-java": ""}
    assert f"has the image {registry.repository}" in box.run("--doctor", status=None).stdout


# Building


@ENGINES
def test_a_variant_is_built_from_its_recipes_and_then_used(box, runtime):
    name = f"stack-{uuid.uuid4().hex}"
    head = "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\n"
    box.write(box.config / "config.ini", f"[image]\nbuild_base = {IMAGE}\n")
    box.write(box.config / "variants/team.ini",
              f"[variant {name}]\nrecipes = one two\nbuild_argument = WORD=second\n")
    box.write(box.config / "variants/one/Containerfile", head + "COPY first /\n")
    box.write(box.config / "variants/one/first", "first\n")
    box.write(box.config / "variants/two/Containerfile", head + "COPY absent /\n")
    assert "two/Containerfile" in box.run("--runtime", runtime, "--build-image", name,
                                          status=125).stderr
    assert planned(box, f"--{name}")["reference"].startswith(REPOSITORY)

    box.write(box.config / "variants/two/Containerfile", head + "ARG WORD\nENV WORD=${WORD}\n")
    box.run("--runtime", runtime, "--build-image", name)
    assert box.run("--runtime", runtime, f"--{name}", "--exec", "sh", "-c",
                   "cat /first; echo $WORD").stdout == "first\nsecond\n"
    assert f"is used on {runtime}" in box.run("--list-images").stdout

    box.host(runtime, "rmi", f"localhost/copilot_here:copilot-{name}")
    assert f"--build-image {name}" in start(box, f"--{name}", status=125).stderr
    box.run("--clear-built-image", name)
    assert planned(box, f"--{name}")["reference"].startswith(REPOSITORY)
    assert "dotnet-8" in box.run("--build-image", "nonesuch", status=125).stderr


def test_every_built_in_variant_has_recipes_whose_files_are_installed():
    lines = (DATA / "variants/variants.ini").read_text().splitlines()
    chains = [line.split()[2:] for line in lines if line.startswith("recipes =")]
    assert len(chains) == len(FLAGS) + 1 and all(chain[0] == "base" for chain in chains)
    assert {name for chain in chains for name in chain} == set(os.listdir(DATA / "images"))
    for folder in (DATA / "images").iterdir():
        text = (folder / "Containerfile").read_text()
        assert "\nFROM ${BASE_IMAGE}\n" in text
        assert not any(word in text for word in ("amd64", "x86_64", "x64", "arm64", "://"))
        copied = {word for line in text.splitlines() if line.startswith("COPY ")
                  for word in line.split()[1:] if word[0] not in "-/"}
        assert copied == set(os.listdir(folder)) - {"Containerfile"}
        for fragment in folder.glob("*.json"):
            for server in json.loads(fragment.read_text())["lspServers"].values():
                assert set(server) == {"command", "args", "fileExtensions"}


@ENGINES
def test_a_projects_containerfile_is_built_once_trusted_and_again_on_a_change(box, runtime):
    base = unique_tag(box)

    def run(**options):
        return box.run("--runtime", runtime, "--image", base, "--exec", "sh", "-c",
                       "cat /added; echo $FROM_BASE", **options)

    box.write(".copilot_here/Containerfile", "# Ours\r\nrun echo \\\r\n  one > /added\r\n")
    refusal = run(status=125).stderr
    assert "--trust" in refusal and "one > /added" in refusal
    box.run("--trust")
    first, second = run(), run()
    assert first.stdout == second.stdout == "one\n\n"
    assert "building" in first.stderr and "building" not in second.stderr

    box.write(".copilot_here/Containerfile", "RUN echo two > /added\n")
    assert "--trust" in run(status=125).stderr
    box.run("--trust")
    assert run().stdout == "two\n\n"

    newer = box.write(box.root / "newer/Dockerfile", f"FROM {IMAGE}\nENV FROM_BASE=newer\n")
    box.host(runtime, "build", "--tag", base, newer.parent)
    assert run().stdout == "two\nnewer\n"


@pytest.mark.parametrize("line", [
    "FROM debian:13", "fr\\\nom debian:13", "COPY ../secret /", "COPY --from=debian:13 / /",
    "ADD . /", "ONBUILD COPY . /", "RUN --mount=type=bind,from=other,target=/x true",
    "RUN \\\n# a comment\n --network=host true", "RUN \v--network=host true",
])
def test_a_projects_containerfile_gets_no_other_image_or_file(box, line):
    box.write(".copilot_here/Containerfile", f"RUN true\n{line}\n")
    assert "Containerfile" in box.run("--trust", status=125).stderr


@DOCKER
def test_the_policy_judges_the_base_of_a_projects_image(box, runtime):
    box.system_file("policy.ini", f"[policy]\nimages = {IMAGE}\n")
    box.write(".copilot_here/Containerfile", "ENV ADDED=yes\n")
    assert box.sh("echo $ADDED", "--trust=once").stdout == "yes\n"
    assert "images" in start(box, "--trust=once", "--image", unique_tag(box), status=125).stderr
