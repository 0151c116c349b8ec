"""Mock servers for one test, on loopback or at addresses of the testbed that look remote."""

import fcntl
import uuid
from contextlib import ExitStack, suppress
from functools import cached_property

from mocks import CertificateAuthority, GitHub, Model, Server

from .host import TESTBED, need_testbed


class Network(ExitStack):
    def __init__(self, box):
        super().__init__()
        self._box = box

    @cached_property
    def ca(self):
        """The authority behind origin(), which the box's programs trust from its first use on."""
        authority = CertificateAuthority(self._box.root / "ca")
        for variable in "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS":
            self._box.env[variable] = str(authority.pem)
        return authority

    def address(self):
        """Returns an address that no other running test has."""
        need_testbed()
        for number in range(10, 255):
            lock = open(TESTBED / f"locks/address-{number}", "a")
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self.enter_context(lock)
                return f"198.51.100.{number}"
            lock.close()
        raise AssertionError("the testbed's addresses are all in use")

    def serve(self, app, **options):
        """Starts a Server, on a free loopback port by default."""
        return self.enter_context(Server(app, **options))

    def origin(self, app, *names, tls=True, port=None):
        """Starts a Server that the box reaches by `names`, or by a made-up name.

        The names may be real ones, since each box has its own /etc/hosts. `tls` may be a context.
        """
        names = names or [f"origin-{uuid.uuid4().hex[:8]}.test"]
        address = self.address()
        self._box.resolve(address, *names)
        context = self.ca.context(*names, address) if tls is True else tls or None
        return self.serve(app, address=address, port=port or (443 if tls else 80), tls=context,
                          name=names[0])

    def github(self, *commands, **options):
        """Starts a fake GitHub whose model runs `commands`. The options are those of GitHub."""
        app = GitHub(Model(*commands), **options)
        return self.origin(app, *app.hosts)

    def provider(self, *commands):
        """Points Copilot, with no account, at a model on loopback that runs `commands`."""
        server = self.serve(Model(*commands))
        self._box.env.update(COPILOT_PROVIDER_BASE_URL=f"{server.url}/v1", COPILOT_MODEL="mock",
                             COPILOT_OFFLINE="true")
        return server
