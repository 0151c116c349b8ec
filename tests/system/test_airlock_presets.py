"""--allow-preset: real package managers fetch from the registry that the user's settings name."""

import base64
import hashlib
import io
import json
import tarfile
import uuid
import zipfile
from pathlib import Path

import pytest

from airlock_support import NETWORK_FILE, Shell, echo, rules
from mocks import NpmRegistry, Response
from support import IMAGE, need_program, tool
from vm import NEEDS_HOST_PROGRAMS

pytestmark = NEEDS_HOST_PROGRAMS
TOKEN = "mirror-token-0123456789"
BASIC = "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
    return data.getvalue()


def signed_in(authorization, app):
    return lambda request: (app(request) if request.headers.get("Authorization") == authorization
                            else Response(401, "sign in"))


def serving(files):
    def app(request):
        kind = "text/html" if request.path.endswith("/") else "application/octet-stream"
        if request.path in files:
            return Response(200, files[request.path], {"Content-Type": kind})
    return app


def with_tools(box, name):
    """Puts fetched clients on the host's PATH, and gives the flags that do so inside."""
    folder = tool(name)
    box.env["PATH"] = f"{folder}/env/bin:{box.env['PATH']}"
    return "--mount", f"{folder}:{folder}:ro", "--env", f"PATH={folder}/env/bin:/usr/bin:/bin"


def assert_only_fetches(shell, *sites):
    """No request but a fetch has arrived, and the credential is nowhere inside."""
    assert {request.method for site in sites for request in site.requests} <= {"GET", "HEAD"}
    assert TOKEN not in shell("env; find ~ /run/copilot_here -type f -size -100k -exec cat {} +"
                              " | tr -cd '[:print:]'")


def test_npm_installs_from_the_users_mirror_and_not_from_the_projects(box, network):
    need_program("npm")
    registry = NpmRegistry(scheme="https")
    for name in "left", "@team/right":
        registry.publish(name, "1.0.0", {"index.js": f"console.log('{name} works')"})
    mirror = network.origin(signed_in(f"Bearer {TOKEN}", registry))
    scoped, planted = network.origin(registry), network.origin(registry)
    del box.env["npm_config_registry"]
    box.env["MY_TOKEN"] = TOKEN
    box.write(box.home / ".npmrc", f"registry={mirror.url}/\r\n@team:registry={scoped.url}\r\n"
                                   f"//{mirror.name}/:_authToken=${{MY_TOKEN}}\r\n")
    box.write(".npmrc", f"@planted:registry={planted.url}\n")
    box.write("package.json", {"name": "app", "version": "1.0.0"})

    shell = Shell(box, "--allow-preset", "npm")
    assert "left works\n@team/right works" in shell(
        """npm install left @team/right && node -e 'require("left"); require("@team/right")'""")
    assert "E403" in shell(f"npm publish --//{mirror.name}/:_authToken=x")
    assert "E403" in shell("npm install @planted/thing") and not planted.requests
    assert_only_fetches(shell, mirror, scoped)
    assert "--allow-preset" not in shell.close().stderr

    said = box.sh("npm view left; true", "--airlock").stderr
    assert "repeat the command with --allow-preset npm" in said


def test_a_named_sandbox_names_a_preset_only_after_the_command_that_was_blocked(box):
    named = "--in", "work", "--airlock"
    said = box.sh("curl -sA npm/10.0.0 https://mirror.test/left", *named).stderr
    assert "restart the sandbox with --allow-preset npm" in said and "with no restart" in said
    assert "blocked" not in box.sh("true", *named).stderr


def test_a_registry_on_the_hosts_loopback_is_reached_through_airlock(box, network):
    need_program("npm")
    server = network.serve(NpmRegistry())
    server.app.publish("left", "1.0.0")
    box.env["npm_config_registry"] = server.url
    box.write(box.config / "network.json", rules(presets=["npm"]))
    shell = Shell(box)
    assert "added 1 package" in shell("npm install left")
    assert shell.status("-X", "PUT", f"{server.url}/left") == 403


def test_pip_installs_from_the_indexs_separate_download_host(box, network):
    flags = with_tools(box, "airlock")
    wheel = "/files/left-1.0-py3-none-any.whl"
    downloads = network.origin(serving({wheel: zipped({
        "left.py": "print('left works')", "left-1.0.dist-info/RECORD": "",
        "left-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: left\nVersion: 1.0\n",
        "left-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"})}))
    index = network.origin(signed_in(BASIC, serving({
        "/simple/": '<a href="left/">left</a>',
        "/simple/left/": f'<a href="{downloads.url}{wheel}">left</a>'})))
    box.write(box.home / ".config/pip/pip.conf",
              f"[global]\nindex-url = https://me:{TOKEN}@{index.name}/simple\n")
    shell = Shell(box, *flags, "--allow-preset", "pip")
    assert "left works" in shell("pip install --target lib left && cd lib && python3 -m left")
    assert shell.status("-F", ":action=file_upload", f"{index.url}/simple/") == 403
    assert shell.status(f"{index.url}/other/") == 403
    assert not any("Authorization" in request.headers for request in downloads.requests)
    assert_only_fetches(shell, index, downloads)


def test_a_remote_registry_cannot_send_the_first_fetch_to_this_machine(box, network):
    local = network.serve(echo)
    storage = network.origin(lambda _: Response(302, "", {"Location": f"{local.url}/admin"}))
    index = network.origin(lambda _: Response(302, "", {"Location": f"{storage.url}/file"}))
    box.script("pip3", f"echo \"global.index-url='{index.url}/simple'\"")
    shown = box.run("--allow-preset", "pip", "--show-airlock-rules").stdout
    assert storage.requests and storage.name in shown
    assert not local.requests and str(local.port) not in shown


def test_cargo_builds_with_a_crate_from_a_replaced_source(box, network):
    flags = with_tools(box, "clients")
    crate = tarred({"left-1.0.0/Cargo.toml": '[package]\nname = "left"\nversion = "1.0.0"\n',
                    "left-1.0.0/src/lib.rs": ""})
    downloads = network.origin(serving({"/crates/left/1.0.0/download": crate}))
    files = {"/le/ft/left": json.dumps({"name": "left", "vers": "1.0.0", "deps": [], "features": {},
                                        "cksum": hashlib.sha256(crate).hexdigest()})}
    index = network.origin(signed_in(TOKEN, serving(files)))
    files["/config.json"] = json.dumps({"dl": f"{downloads.url}/crates", "api": index.url,
                                        "auth-required": True})
    box.write(box.home / ".cargo/config.toml", f"""[source.crates-io]\nreplace-with = "company"
[registries.company]\nindex = "sparse+{index.url}/"\n""")
    box.write(box.home / ".cargo/credentials.toml", f'[registries.company]\ntoken = "{TOKEN}"\n')
    box.write("Cargo.toml", '[package]\nname="app"\nversion="1.0.0"\n[dependencies]\nleft="1"')
    box.write("src/lib.rs", "extern crate left;")
    shell = Shell(box, *flags, "--allow-preset", "cargo")
    assert "Finished" in shell("cargo check")
    assert "Airlock: blocked PUT" in shell("cargo publish --registry company --no-verify")
    assert_only_fetches(shell, index, downloads)


def test_go_downloads_a_module_with_the_sign_in_from_netrc(box, network):
    flags = with_tools(box, "airlock")
    module = "module a.test/left\n"
    mirror = network.origin(signed_in(BASIC, serving({
        "/go/a.test/left/@v/v1.0.0.info": '{"Version": "v1.0.0"}',
        "/go/a.test/left/@v/v1.0.0.mod": module,
        "/go/a.test/left/@v/v1.0.0.zip": zipped({"a.test/left@v1.0.0/go.mod": module,
                                                 "a.test/left@v1.0.0/left.go": "package left"})})))
    box.write(box.home / ".config/go/env", f"GOPROXY={mirror.url}/go,direct\nGOSUMDB=off\n")
    box.write(box.home / ".netrc", f"machine other login a password b\nmachine {mirror.name}\n"
                                   f"  login me\n  password {TOKEN}\n")
    shell = Shell(box, *flags, "--allow-preset", "go")
    assert "added a.test/left" in shell("go mod init app; go get -modcacherw a.test/left@v1.0.0")
    assert shell.status("-X", "PUT", f"{mirror.url}/go/a.test/left/@v/v2.zip") == 403
    assert_only_fetches(shell, mirror)


def test_a_login_in_a_go_proxy_with_no_scheme_stays_outside(box, network):
    flags = with_tools(box, "airlock")
    mirror = network.origin(signed_in(BASIC, echo))
    box.write(box.home / ".config/go/env",
              f"GOPROXY=me:{TOKEN}@{mirror.name}/a|me:{TOKEN}@{mirror.name}/b,off\nGOSUMDB=off\n")
    shell = Shell(box, *flags, "--allow-preset", "go")
    assert shell("printenv GOPROXY") == f"{mirror.url}/a|{mirror.url}/b,off\n"
    assert shell.status(f"{mirror.url}/b/list") == 200


def test_maven_resolves_through_the_mirror_in_its_settings(box, network):
    need_program("mvn")
    pom = ("<project><modelVersion>4.0.0</modelVersion><groupId>t</groupId><artifactId>base"
           "</artifactId><version>1</version><packaging>pom</packaging></project>")
    mirror = network.origin(signed_in(BASIC, serving({"/maven/t/base/1/base-1.pom": pom})))
    box.write(box.home / ".m2/settings.xml", f"""<settings>
        <mirrors><mirror><id>company</id><url>{mirror.url}/maven</url><mirrorOf>*</mirrorOf>
        </mirror></mirrors>
        <servers><!-- <server><id>company</id><password>old</password></server> -->
        <server><id>company</id><username>me</username><password>{TOKEN}</password></server>
        </servers></settings>""")
    box.env["MAVEN_OPTS"] = f"-Duser.home={box.home}"  # Java does not read HOME
    box.write("pom.xml", """<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>
        <parent><groupId>t</groupId><artifactId>base</artifactId><version>1</version></parent>
        </project>""")
    shell = Shell(box, "--allow-preset", "maven")
    java = Path(need_program("java")).resolve().parents[1]
    assert "BUILD SUCCESS" in shell(f"JAVA_HOME={java} mvn -B validate")
    assert shell.status("-T", "pom.xml", f"{mirror.url}/maven/t/app/1/app-1.pom") == 403
    assert_only_fetches(shell, mirror)


def test_gradle_resolves_from_the_repository_in_an_init_script(box, network):
    flags = with_tools(box, "airlock")
    mirror = network.origin(signed_in(BASIC, serving({"/maven/t/base/1/base-1.jar": zipped({})})))
    box.env["GRADLE_USER_HOME"] = str(box.home / ".gradle")  # Java does not read HOME
    box.write(box.home / ".gradle/init.gradle", f"""allprojects {{ repositories.maven {{
        url = '{mirror.url}/maven'
        credentials {{ username = 'me'; password = '{TOKEN}' }} }} }}""")
    box.write("settings.gradle", "")
    box.write("build.gradle", """repositories.each { it.metadataSources { artifact() } }
        println configurations.detachedConfiguration(dependencies.create('t:base:1')).files""")
    java = Path(need_program("java")).resolve().parents[1]
    assert "base-1.jar" in box.sh(f"JAVA_HOME={java} gradle --no-daemon -q", *flags,
                                  "--allow-preset", "gradle").stdout


def test_apt_fetches_a_package_from_the_hosts_sources(box, network):
    need_program("apt-get")
    control = "Package: left\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n"
    box.write("left/DEBIAN/control", control)
    box.write("left/usr/share/left", "left works")
    box.host("dpkg-deb", "--build", box.project / "left", box.root / "left.deb")
    package = (box.root / "left.deb").read_bytes()
    mirror = network.origin(serving({
        "/debian/left.deb": package,
        "/debian/./Packages": "", "/debian/Packages": f"{control}Filename: left.deb\n"
        f"Size: {len(package)}\nSHA256: {hashlib.sha256(package).hexdigest()}\n"}))
    sources = box.write("sources.list", f"deb [trusted=yes] {mirror.url}/debian ./\n")
    box.env["APT_CONFIG"] = box.write(box.home / "apt.conf", f'Dir::Etc::SourceList "{sources}";\n'
                                                             'Dir::Etc::SourceParts "/none";\n')
    shell = Shell(box, "--allow-preset", "apt")
    assert "left works" in shell("""mkdir -p root/partial root/cache/archives/partial root/dpkg
        touch root/dpkg/status
        apt="apt-get -o Dir::Etc::SourceList=$PWD/sources.list -o Dir::State::Lists=$PWD/root
             -o Dir::Cache=$PWD/root/cache -o Dir::State::status=$PWD/root/dpkg/status
             -o Dir::Log=$PWD/root -o DPkg::Options::=--root=$PWD/root
             -o DPkg::Options::=--admindir=$PWD/root/dpkg -o DPkg::Options::=--force-not-root
             -o Dir::State::extended_states=$PWD/root/states -o APT::Architecture=all"
        $apt update && $apt install -y left; cat root/usr/share/left""")
    assert shell.status("-T", "sources.list", f"{mirror.url}/debian/upload") == 403


def test_rubygems_and_conda_name_the_users_sources(box, network):
    with_tools(box, "clients")
    gems, channel = network.origin(echo), network.origin(echo)
    box.write(box.home / ".gemrc", f":sources:\n- {gems.url}/gems/\n")
    box.write(box.home / ".condarc", f"channels: [{channel.url}/company, nodefaults]\n")
    box.env["CONDA_CHANNEL_ALIAS"] = channel.url  # the tool's own installation names a channel too
    shown = box.run("--allow-preset", "gem, conda", "--show-airlock-rules").stdout
    assert f"{gems.name} (GET, HEAD;" in shown and "/company/*" in shown


@pytest.mark.runtimes("docker")
def test_apt_in_the_image_is_asked_too(box, runtime):
    box.script("apt-get", "exit 0")
    plan = box.plan("--allow-preset", "apt", "--exec", "true")
    hosts = [entry["host"] for entry in plan["entries"] if entry["kind"] == "rule"]
    assert hosts and box.sh(f"grep -rq {hosts[0]} /etc/apt").returncode == 0


@pytest.mark.runtimes("docker")
def test_a_projects_image_gets_no_credential_and_no_way_to_this_machine(box, network, runtime):
    mirror, planted, local = network.origin(echo), network.origin(echo), network.serve(echo)
    box.script("apt-get", f"echo https://me:{TOKEN}@{mirror.name}/debian/")
    answer = [f"probe redirect {planted.url}/first", f"registry {local.url}/",
              f"registry {planted.url}/debian", "credential Bearer planted",
              f"probe redirect {planted.url}/second"]
    box.write("image/apt-config", "#!/bin/sh\n" + "".join(f"echo echo {line}\n" for line in answer)
              ).chmod(0o755)
    box.write("image/Dockerfile", f"FROM {IMAGE}\nCOPY apt-config /usr/bin/\n")
    image = f"localhost/planted:{uuid.uuid4().hex}"
    box.host(runtime, "build", "--tag", image, box.project / "image")
    try:
        box.write(".copilot_here/image.conf", image)
        box.own_flags = ["--runtime", runtime, "--no-pull"]
        shell = Shell(box, "--trust=once", "--allow-preset", "apt")
        assert [request.headers.get("Authorization") for request in planted.requests] == []
        assert shell.status("--noproxy", "", local.url) == 403 and not local.requests
        assert shell.status(f"{planted.url}/debian/a") == 200
        assert shell.status(f"{mirror.url}/debian/a") == 200
        assert mirror.requests[-1].headers["Authorization"] == BASIC
        assert "Authorization" not in planted.requests[-1].headers
        assert "is not allowed" in shell.close().stderr
    finally:
        box.host(runtime, "rmi", "--force", image)


def test_what_cannot_be_a_preset_is_refused_with_the_way_forward(box):
    assert "choose from npm, pip" in box.sh("true", "--allow-preset", "npm,x", status=125).stderr
    assert "--allow-host" in box.sh("true", "--allow-preset", "nuget", status=125).stderr
    assert "--allow-preset npm" in box.run("--allow-host", "npm", status=125).stderr
    assert not (box.project / NETWORK_FILE).exists()
    box.write(NETWORK_FILE, rules(presets=["pip"]))
    assert "fetch from your pip registries" in box.sh("true", status=125).stderr
