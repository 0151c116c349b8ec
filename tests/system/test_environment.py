"""What the user's machine has set up works inside too: certificates, mirrors, the time zone."""

import os
import shutil
import subprocess
import zipfile

import pytest
from mocks import Response
from support import PROGRAM, as_root, need, need_program, need_testbed, tool
from support.agents import entries_of, settings

SECRET = "hunter2hunter2"


def lines(result):
    return result.stdout.splitlines()


def variables(plan):
    return {entry["name"]: entry["value"] for entry in entries_of(plan, "variable")}


def test_a_process_inherits_what_it_would_on_the_host(box, runtime):
    need(os.path.exists("/usr/share/zoneinfo/Asia/Kolkata"), "the time zone database")
    result = box.host("sh", "-c", 'umask 027; ulimit -Sn 2000; ulimit -Ss 16384; exec "$@"', "sh",
                      PROGRAM, *box.flags, "--offline", "--exec", "sh", "-ec", """
        date -d 2026-07-01T12:00Z +%H:%M%Z; umask; ulimit -n; ulimit -s
        python3 -c 'from socket import *; print(gethostname(), gethostbyname(gethostname()))'
        df --output=size -BG /dev/shm | tail -n 1 | tr -dc 0-9; echo
        head -c 70M /dev/zero > /dev/shm/big; bash -lc 'command -v session-info'
        """, env={"TZ": "Asia/Kolkata"})
    *same, gigabytes, on_path = lines(result)
    assert same == ["17:30IST", "0027", "2000", "16384", "copilot-here 127.0.0.1"]
    assert int(gigabytes) >= 1 and on_path == "/run/copilot_here/bin/session-info"


@pytest.mark.runtimes("docker")
def test_the_time_zone_comes_from_a_file_or_a_rule_too(box, runtime):
    shutil.copy("/usr/share/zoneinfo/Asia/Tokyo", box.root / "zone")
    for zone, expected in (f":{box.root}/zone", "+0900"), ("XYZ3", "-0300"):
        assert lines(box.sh("date +%z", "--offline", env={"TZ": zone})) == [expected]


def test_a_project_that_is_open_through_a_group_is_open_inside(box, runtime):
    need_testbed()
    group = next(group for group in os.getgroups() if group != os.getgid())
    box.write("theirs", "shared\n").chmod(0o660)
    box.project.chmod(0o2770)
    subprocess.run(as_root("chown", "-R", f"4321:{group}", box.project), check=True)
    assert box.sh("cat theirs && echo more >> theirs && touch mine").stdout == "shared\n"
    assert (box.project / "mine").stat().st_gid == group


@pytest.mark.runtimes("bwrap", "docker")
def test_a_companys_authority_is_trusted_on_an_open_network(box, runtime, network):
    server = network.origin(lambda request: Response(200, "inside the company\n"))
    with_key = box.write(box.home / "company.pem", network.ca.pem.read_text().replace("\n", "\r\n")
                         + f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n-----END PRIVATE KEY-----\n")
    unset = dict.fromkeys(["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
                           "NODE_EXTRA_CA_CERTS"])
    folder = box.folder(box.home / "certificates")
    (folder / "1a2b3c4d.0").symlink_to(with_key)
    script = f"""curl -sS https://{server.address}; grep -r {SECRET} /run/copilot_here/certificates
                 test "$(grep -c BEGIN $SSL_CERT_FILE)" -gt 50 && echo and the public roots"""
    ways = [{"REQUESTS_CA_BUNDLE": with_key}, {"SSL_CERT_DIR": folder}]
    for way in ways[:2 if runtime == "bwrap" else 1]:
        assert lines(box.sh(script, env=unset | way)) == ["inside the company",
                                                          "and the public roots"]
    if runtime == "bwrap":
        box.sh(f"curl -sS https://{server.address}", env=unset, status=60)
        assert "nowhere.pem" in box.sh("true", env={"PIP_CERT": "/nowhere.pem"}).stderr


def test_mirrors_carry_in_without_credentials_and_a_projects_own_still_wins(box):
    need_program("npm")
    box.write(box.home / ".npmrc",
              f"\ufeff; mine\r\nregistry = \"https://me:{SECRET}@npm.corp.test/all/\"\r\n"
              f"@corp:registry=https://feed.corp.test:8443/npm?token={SECRET}\r\n"
              f"@paid:registry=https://npm.fury.test/{SECRET}99/me/\r\n"
              f"//npm.corp.test/:_authToken={SECRET}\r\n")
    box.write(box.home / ".config/pip/pip.conf",
              f"[global]\nindex_url: https://{SECRET}@pypi.corp.test/simple\nextra-index-url =\n"
              "    https://a.corp.test/simple\n    https://b.corp.test/simple\n")
    box.write(box.home / ".m2/settings.xml", "<mirror><url>https://m.corp.test</url></mirror>")
    for name in "package.json", "pom.xml", "own/package.json":
        box.write(name, "{}")
    box.write("own/.npmrc", "registry=https://own.test/\n")
    result = box.sh(f"""npm config get registry; npm config get @corp:registry; echo $GOPROXY
        (cd own; npm config get registry); tail -n 2 ~/.config/pip/pip.conf
        env | cat - ~/.npmrc ~/.config/pip/pip.conf | grep -c {SECRET} || true""",
                    env={"npm_config_registry": None,
                         "GOPROXY": f"https://me:{SECRET}@go.corp.test,direct"})
    assert lines(result) == [
        "https://npm.corp.test/all/", "https://feed.corp.test:8443/npm",
        "https://go.corp.test,direct", "https://own.test/",
        "index_url = https://pypi.corp.test/simple",
        "extra-index-url = https://a.corp.test/simple https://b.corp.test/simple", "0"]
    assert "may hold a token" in result.stderr and "--mount ~/.m2/settings.xml" in result.stderr
    assert SECRET not in result.stderr


@pytest.mark.parametrize("address, carried", [
    ("https://feed.test/F/corp/auth/3f2a1b4c-9d04-4e7a-b1c2-5e8f0a7d6c31/npm/", False),
    ("https://feed.test/qTxkVbnWzpLrHmsD/corp/npm/", False),
    ("https://feed.test/1aB2c-D3eF4_g5Hi6jK/corp/", False),
    ("https://token#rest@feed.test/", False),
    ("https://me:1234?rest@feed.test/", False),
    ("https://feed.test/?key=first,second", False),
    ("https://feed.test/artifactory/api/npm/npm-virtual-remote-2024/", True),
    ("https://feed.test/MyCompanyPackages/_packaging/v3/", True),
    ("https://feed.test/go,direct", True),
])
def test_a_mirror_that_may_hold_a_credential_stays_out(box, address, carried):
    found = variables(box.plan(env={"GOPROXY": address})).get("GOPROXY")
    assert found == (address if carried else None)


def test_a_mirror_on_the_hosts_loopback_needs_its_port(box, npm_registry):
    box.write("package.json", "{}")
    plan = box.plan()
    assert "npm_config_registry" not in variables(plan)
    assert f"--host-port {npm_registry.port}" in str(entries_of(plan, "note"))
    plan = box.plan("--host-port", npm_registry.port)
    assert variables(plan)["npm_config_registry"] == npm_registry.url


def test_the_hosts_programs_find_their_system_files_and_uv_runs_from_the_home(box):
    need_program("man")
    local = box.folder(box.home / ".local/bin")
    shutil.copy(tool("environment") / "env/bin/uv", local)
    box.write(local / "deploy", f"#!/bin/sh\necho {SECRET}\n").chmod(0o755)
    installed = box.write(box.home / ".local/share/uv/tools/t/bin/mytool", "#!/bin/sh\necho tool\n")
    installed.chmod(0o755)
    (local / "mytool").symlink_to(installed)
    with zipfile.ZipFile(box.project / "demo-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("demo.py", "")
        for name, text in {"METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 1\n",
                           "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
                           "RECORD": ""}.items():
            wheel.writestr(f"demo-1.dist-info/{name}", text)
    result = box.sh("""set -e; lscpu | grep -c ^Architecture; manpath >/dev/null; mytool
        ! command -v deploy; uv venv -q -p /usr/bin/python3; uv pip install demo*.whl""",
                    "--offline", env={"PATH": f"{local}:{box.env['PATH']}"})
    assert lines(result) == ["1", "tool"]
    assert "+ demo" in result.stderr and "warning" not in result.stderr


def test_pnpm_shares_node_modules_with_the_host_and_leaves_no_store(box, npm_registry):
    package = tool("environment") / "node_modules/pnpm"
    pnpm = f"node {package}/bin/pnpm.cjs"
    box.write("package.json", {"name": "app"})
    flags = ["--mount", package, "--host-port", npm_registry.port]
    box.sh(f"{pnpm} add is-number", *flags)
    box.host("sh", "-c", f"{pnpm} add detect-libc")
    assert "--mount-private" not in box.sh(f"{pnpm} remove is-number", *flags).stderr
    assert sorted(os.listdir(box.project)) == ["node_modules", "package.json", "pnpm-lock.yaml"]
    box.write("node_modules/.modules.yaml", "storeDir: /mnt/disk/.pnpm-store/v10\n")
    assert "--mount-private node_modules" in box.launch("--dry-run").stdout
    assert "pnpm made" not in box.launch("--dry-run", "--mount-private", "node_modules").stdout


def test_long_lines_and_invisible_spaces_in_settings_are_read_as_meant(box):
    names = [f"NAME_{number}" for number in range(300)]
    settings(box, f"[\u00a0sandbox]\n\u00a0env\u00a0=\u00a0A=x\u00a0y\u200b ; note\n"
                  f"env = {(', ' + chr(0xa0)).join(names)}\n")
    found = variables(box.plan(env=dict.fromkeys(names, "set")))
    assert {"A", *names} <= found.keys()
    assert box.sh('echo "$A"').stdout == "x\u00a0y\n"
    for line, cause in ("env = A\u00a0B=1", "invisible space"), ("env = “A=1”", "a quote"), (
            "env = A=" + "x" * 70000, "longer than the limit"):
        settings(box, f"[sandbox]\n{line}\n")
        assert cause in box.launch("--dry-run", status=125).stderr


def test_a_symlink_into_dotfiles_is_named_with_the_mount_that_fixes_it(box):
    skill = box.write(box.home / "dotfiles/review/SKILL.md", "mine\n").parent
    skills = box.folder(box.home / ".copilot/skills")
    (skills / "review").symlink_to("../../dotfiles/review")
    (skills / "again").symlink_to(skill)
    flags = ["--mount", skills]
    assert f"pass --mount {skill}\n" in box.sh("true", *flags).stderr
    result = box.sh("cat ~/.copilot/skills/*/SKILL.md", *flags, "--mount", skill)
    assert lines(result) == ["mine", "mine"] and "symlink" not in result.stderr
