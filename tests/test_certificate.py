"""The certificate that a workspace makes, and the checks of a user's own."""

import ipaddress
import os
import socket
import stat
from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from lesionlab.core.errors import UserError
from lesionlab.service import certificate

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


@pytest.fixture
def made(tmp_path):
    return certificate.load_or_make(tmp_path)


def make_with_dates(monkeypatch, home, starts_in_days, ends_in_days):
    """Make a workspace's certificate with other dates, and give its two files."""
    (home / "https").mkdir()
    files = (home / "https" / "certificate.pem", home / "https" / "key.pem")
    with monkeypatch.context() as patch:
        patch.setattr(certificate, "_CLOCK_MARGIN", timedelta(days=-starts_in_days))
        patch.setattr(certificate, "_LIFETIME", timedelta(days=ends_in_days))
        certificate._make(*files)
    return files


def test_it_names_this_machine(made):
    parsed = x509.load_pem_x509_certificate(made.file.read_bytes())
    names = parsed.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    addresses = names.get_values_for_type(x509.IPAddress)
    assert set(names.get_values_for_type(x509.DNSName)) == {"localhost", socket.gethostname().lower()}
    assert addresses == certificate.machine_addresses()
    assert ipaddress.ip_address("127.0.0.1") in addresses


@posix_only
def test_only_the_owner_reads_the_key(made):
    assert stat.S_IMODE(made.key_file.stat().st_mode) == 0o600


@posix_only
def test_a_key_that_lost_its_permissions_gets_them_back(tmp_path, made):
    made.key_file.chmod(0o644)
    certificate.load_or_make(tmp_path)
    assert stat.S_IMODE(made.key_file.stat().st_mode) == 0o600


def test_it_is_made_once(tmp_path, made):
    assert certificate.load_or_make(tmp_path) == made


@pytest.mark.parametrize("name", ["certificate.pem", "key.pem"])
@pytest.mark.parametrize("damage", ["missing", "cut short", "of another pair"])
def test_a_damaged_one_is_replaced(tmp_path, made, name, damage):
    file = tmp_path / "https" / name
    if damage == "missing":
        file.unlink()
    elif damage == "cut short":
        file.write_bytes(file.read_bytes()[:100])
    else:
        other = certificate.load_or_make(tmp_path / "other")
        other.file.with_name(name).replace(file)
    renewed = certificate.load_or_make(tmp_path)
    assert certificate.load(made.file, made.key_file) == renewed


@pytest.mark.parametrize("starts_in_days, ends_in_days", [(-9, -1), (-9, 3), (2, 400)])
def test_one_that_is_out_of_date_or_nearly_so_is_renewed(tmp_path, monkeypatch, starts_in_days, ends_in_days):
    file, _ = make_with_dates(monkeypatch, tmp_path, starts_in_days, ends_in_days)
    before = file.read_bytes()
    certificate.load_or_make(tmp_path)
    assert file.read_bytes() != before


@pytest.mark.parametrize("starts_in_days, ends_in_days, message", [(-9, -1, "expired on"), (2, 9, "not valid before")])
def test_an_own_certificate_must_be_valid_today(tmp_path, monkeypatch, starts_in_days, ends_in_days, message):
    files = make_with_dates(monkeypatch, tmp_path, starts_in_days, ends_in_days)
    with pytest.raises(UserError, match=message):
        certificate.load(*files)


@pytest.mark.parametrize(
    "file, key_file, message",
    [
        ("nothing.pem", "https/key.pem", "The certificate .* cannot be read"),
        ("https/certificate.pem", "https", "The key .* cannot be read"),
        ("https/key.pem", "https/certificate.pem", "is not a certificate"),
        ("https/certificate.pem", "https/certificate.pem", "is not a private key"),
        ("https/certificate.pem", "other/https/key.pem", "does not belong to"),
    ],
)
def test_wrong_files_are_named(tmp_path, made, file, key_file, message):
    certificate.load_or_make(tmp_path / "other")
    with pytest.raises(UserError, match=message):
        certificate.load(tmp_path / file, tmp_path / key_file)


def test_a_key_with_a_passphrase_is_explained(made):
    key = serialization.load_pem_private_key(made.key_file.read_bytes(), password=None)
    encryption = serialization.BestAvailableEncryption(b"a passphrase")
    locked = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)
    made.key_file.write_bytes(locked)
    with pytest.raises(UserError, match="has a passphrase"):
        certificate.load(made.file, made.key_file)
