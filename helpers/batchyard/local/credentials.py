"""The platform's certificate authority, and the kubeconfigs made from it."""

import datetime
import ipaddress
import shutil
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from batchyard.local.layout import LOOPBACK, Layout
from batchyard_jobs.store.atomic import write_atomically

CONTEXT = "batchyard-local"
_VALIDITY = datetime.timedelta(days=3650)


class Authority:
    """Each credential is one PEM file with the certificate and its key, so it is never half new."""

    def __init__(self, layout: Layout) -> None:
        self._folder = layout.pki
        self.certificate = self._folder / "ca.crt"
        self.service_account_key = self._folder / "service-accounts.key"
        own_file = self._folder / "ca.pem"
        if not _is_written(own_file):
            # What an earlier authority signed is worth nothing now.
            shutil.rmtree(self._folder, ignore_errors=True)
            write_atomically(own_file, _new_authority(), mode=0o600)
        if not _is_written(self.service_account_key):
            write_atomically(self.service_account_key, _key_pem(_new_key()), mode=0o600)
        pem = own_file.read_bytes()
        self._certificate = x509.load_pem_x509_certificate(pem)
        key = serialization.load_pem_private_key(pem, password=None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        self._key = key
        if not _is_written(self.certificate):
            write_atomically(self.certificate, _certificate_pem(self._certificate), mode=0o600)

    def server(self, name: str) -> Path:
        addresses = [x509.IPAddress(ipaddress.ip_address(LOOPBACK)), x509.DNSName("localhost")]
        return self._issue(
            f"{name}.server.pem",
            _subject(name),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
            x509.SubjectAlternativeName(addresses),
        )

    def client(self, user: str, *, group: str | None = None) -> Path:
        return self._issue(
            f"{user.replace(':', '_')}.client.pem",
            _subject(user, group),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]),
        )

    def write_kubeconfig(
        self,
        path: Path,
        *,
        port: int,
        user: str,
        group: str | None = None,
        namespace: str = "default",
    ) -> Path:
        credential = str(self.client(user, group=group))
        cluster = {
            "server": f"https://{LOOPBACK}:{port}",
            "certificate-authority": str(self.certificate),
        }
        login = {"client-certificate": credential, "client-key": credential}
        context = {"cluster": CONTEXT, "user": user, "namespace": namespace}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": CONTEXT, "cluster": cluster}],
            "users": [{"name": user, "user": login}],
            "contexts": [{"name": CONTEXT, "context": context}],
            "current-context": CONTEXT,
        }
        write_atomically(path, yaml.safe_dump(kubeconfig), mode=0o600)
        return path

    def _issue(self, file_name: str, subject: x509.Name, *extensions: x509.ExtensionType) -> Path:
        path = self._folder / file_name
        if _is_written(path) and _subject_in(path) == subject:
            return path
        key = _new_key()
        builder = _builder(subject, self._certificate.subject, key)
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        for extension in (issuer, *extensions):
            builder = builder.add_extension(extension, critical=False)
        certificate = builder.sign(self._key, hashes.SHA256())
        write_atomically(path, _certificate_pem(certificate) + _key_pem(key), mode=0o600)
        return path


def _is_written(path: Path) -> bool:
    """A power cut can leave a file empty."""
    return path.exists() and path.stat().st_size > 0


def _subject_in(path: Path) -> x509.Name:
    return x509.load_pem_x509_certificate(path.read_bytes()).subject


def _new_authority() -> bytes:
    key = _new_key()
    name = _subject("batchyard local authority")
    signs_certificates = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=True,
        crl_sign=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    certificate = (
        _builder(name, name, key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
        .sign(key, hashes.SHA256())
    )
    return _certificate_pem(certificate) + _key_pem(key)


def _builder(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    now = datetime.datetime.now(datetime.UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + _VALIDITY)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _subject(user: str, group: str | None = None) -> x509.Name:
    """Kubernetes reads the user from the common name, and the group from the organization."""
    groups = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group)] if group else []
    return x509.Name([*groups, x509.NameAttribute(NameOID.COMMON_NAME, user)])


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )


def _certificate_pem(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(serialization.Encoding.PEM)
