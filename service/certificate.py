"""The certificate of a shared server: the one that a workspace makes for itself, or the user's own."""

import ipaddress
import socket
import ssl
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from filelock import FileLock

from lesionlab.core.errors import UserError

_LIFETIME = timedelta(days=730)
_RENEWAL_MARGIN = timedelta(days=30)  # so that it does not run out soon after a start
_CLOCK_MARGIN = timedelta(days=1)  # a visitor's clock may be behind


@dataclass(frozen=True)
class Certificate:
    """A certificate and its key, checked to belong together."""

    file: Path
    key_file: Path
    fingerprint: str  # SHA-256, in pairs of hexadecimal digits
    expires: datetime


def load(file: Path, key_file: Path) -> Certificate:
    """Check that two PEM files can serve HTTPS today. If they cannot, raise a UserError that says why."""
    certificate = _read_certificate(file)
    key = _read_key(key_file)
    if key.public_key() != certificate.public_key():
        raise UserError(f"The key {key_file} does not belong to the certificate {file}. Give the key it was made with.")
    _check_dates(certificate, file)
    _check_with_openssl(file, key_file)
    fingerprint = certificate.fingerprint(hashes.SHA256()).hex(":").upper()
    return Certificate(file, key_file, fingerprint, expires=certificate.not_valid_after_utc)


def load_or_make(home: Path) -> Certificate:
    """Return the self-signed certificate of a workspace. Make it if it is missing, damaged or about to expire."""
    folder = home / "https"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    file = folder / "certificate.pem"
    key_file = folder / "key.pem"
    with FileLock(folder / "lock"):
        if not _is_worth_keeping(file, key_file):
            _make(file, key_file)
        key_file.chmod(0o600)  # a copied workspace may have lost its permissions
        return load(file, key_file)


def machine_addresses() -> list[ipaddress.IPv4Address | ipaddress.IPv6Address]:
    """List the IP addresses of this machine's interfaces, with both loopback addresses and no link-local one."""
    texts = {"127.0.0.1", "::1"}
    for interface in psutil.net_if_addrs().values():
        texts.update(entry.address for entry in interface if entry.family in (socket.AF_INET, socket.AF_INET6))
    addresses = [ipaddress.ip_address(text) for text in sorted(texts)]
    return [address for address in addresses if not address.is_link_local]


def _read(file: Path, what: str) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise UserError(f"The {what} {file} cannot be read: {error.strerror}.") from None


def _read_certificate(file: Path) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificate(_read(file, "certificate"))
    except (ValueError, x509.InvalidVersion):
        raise UserError(f"{file} is not a certificate in PEM format, which has a line BEGIN CERTIFICATE.") from None


def _read_key(key_file: Path) -> PrivateKeyTypes:
    try:
        return serialization.load_pem_private_key(_read(key_file, "key"), password=None)
    except TypeError:
        raise UserError(
            f"The key {key_file} has a passphrase. Make a copy without it: openssl pkey -in {key_file} -out key.pem"
        ) from None
    except (ValueError, UnsupportedAlgorithm):
        raise UserError(f"{key_file} is not a private key in PEM format, which has a line BEGIN PRIVATE KEY.") from None


def _check_dates(certificate: x509.Certificate, file: Path) -> None:
    now = datetime.now(UTC)
    starts = certificate.not_valid_before_utc
    expires = certificate.not_valid_after_utc
    if now < starts:
        raise UserError(f"The certificate {file} is not valid before {starts:%Y-%m-%d}. Check this machine's clock.")
    if now > expires:
        raise UserError(f"The certificate {file} expired on {expires:%Y-%m-%d}. Renew it.")


def _check_with_openssl(file: Path, key_file: Path) -> None:
    """Load the files as the server will. OpenSSL has demands of its own, such as on the length of a key."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(file, key_file)
    except ssl.SSLError as error:
        raise UserError(f"OpenSSL refuses the certificate {file} ({error.reason}). Give another.") from None


def _is_worth_keeping(file: Path, key_file: Path) -> bool:
    try:
        return load(file, key_file).expires > datetime.now(UTC) + _RENEWAL_MARGIN
    except UserError:
        return False


def _machine_names() -> list[x509.GeneralName]:
    hosts = {"localhost", socket.gethostname().lower()}
    names: list[x509.GeneralName] = [x509.DNSName(host.encode("idna").decode()) for host in sorted(hosts)]
    names.extend(x509.IPAddress(address) for address in machine_addresses())
    return names


def _make(file: Path, key_file: Path) -> None:
    key = ec.generate_private_key(ec.SECP256R1())
    certificate = _self_signed(key)
    pem = serialization.Encoding.PEM
    _write_privately(key_file, key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    _write_privately(file, certificate.public_bytes(pem))


def _self_signed(key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Lesion Lab")])
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_MARGIN)
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.SubjectAlternativeName(_machine_names()), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        # It is no authority, so whoever trusts it trusts this one server and nothing that its key might sign.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )


def _write_privately(file: Path, content: bytes) -> None:
    """Write through a temporary file, which only its owner can read from the first byte on."""
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as partial:
        partial.write(content)
    Path(partial.name).replace(file)
