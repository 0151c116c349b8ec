"""What carrying the user's set-up in adds to a start."""

import statistics
import time


def bench_start_with_certificates_mirrors_and_a_time_zone(box, network, compare):
    bare = {"HOME": box.folder(box.root / "bare"), "npm_config_registry": None}
    full = {"NODE_EXTRA_CA_CERTS": network.ca.pem, "TZ": "Europe/Berlin",
            "GOPROXY": "https://go.corp.test"}
    for name in "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS":
        del box.env[name]
    box.write(box.home / ".npmrc", "registry=https://npm.corp.test/\n")
    box.write(box.home / ".config/pip/pip.conf", "[global]\nindex-url = https://pypi.corp.test/\n")
    box.write("package.json", "{}")

    def start(env):
        begun = time.perf_counter()
        box.launch("--exec", "true", env=env)
        return time.perf_counter() - begun

    added = statistics.median(start(full) - start(bare) for _ in range(51))
    compare.figure("Added to a start by a company's set-up", added * 1000, "ms", at_most=5)
