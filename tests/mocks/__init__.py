"""Stand-ins for the remote services that the agents and the launcher talk to."""

from .ca import CertificateAuthority
from .github import GitHub
from .model import DONE, Model
from .npm import NpmRegistry
from .server import Request, Response, Server, json_response

__all__ = ["CertificateAuthority", "DONE", "GitHub", "Model", "NpmRegistry", "Request", "Response",
           "Server", "json_response"]
