"""A certificate authority for mock origins."""

import ipaddress
import ssl
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

CA_USAGE = x509.KeyUsage(digital_signature=True, key_cert_sign=True, crl_sign=True,
                         content_commitment=False, key_encipherment=False, data_encipherment=False,
                         key_agreement=False, encipher_only=False, decipher_only=False)


def _subject(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name[:64])])


def _alternative_name(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


class CertificateAuthority:
    """Keeps its files in `folder`. A client trusts it through the file `pem`."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _subject("copilot_here test CA")
        self.pem = self.folder / "ca.pem"
        self.pem.write_bytes(self._sign(self._name, self._key, 30, critical=[
            x509.BasicConstraints(ca=True, path_length=None), CA_USAGE]))

    def _sign(self, subject, key, days, critical=(), other=()):
        end = datetime.now(timezone.utc) + timedelta(days=days)
        builder = x509.CertificateBuilder(
            issuer_name=self._name, subject_name=subject, public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=(end - timedelta(days=60)).replace(tzinfo=None),
            not_valid_after=end.replace(tzinfo=None))
        identifiers = [x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
                       x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())]
        for extension in [*critical, *other, *identifiers]:
            builder = builder.add_extension(extension, critical=extension in critical)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)

    def issue(self, *names, days=30):
        """Returns a file with a key and its certificate. With days below 0 it has expired."""
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = self._sign(_subject(names[0]), key, days, other=[
            x509.SubjectAlternativeName(map(_alternative_name, names)),
            x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH])])
        path = self.folder / f"{x509.random_serial_number():x}.pem"
        path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
                         + certificate)
        return path

    def context(self, *names, days=30):
        """Returns the TLS context of a server for these names or addresses."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.issue(*names, days=days))
        context.set_alpn_protocols(["http/1.1"])
        return context
