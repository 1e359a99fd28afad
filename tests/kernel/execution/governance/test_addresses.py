"""Pure decisions: no address here is ever contacted or looked up."""

from ipaddress import ip_address

import pytest

from knowledge_kernel.kernel.execution.governance.addresses import (
    check_host,
    is_private,
    parse_target,
)
from knowledge_kernel.kernel.model.capabilities import Capabilities


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("file:///tmp/x", "invalid_url"),
        ("ssh://example.org:22/x", "invalid_url"),
        ("ext::sh -c true", "invalid_url"),
        ("https://", "invalid_url"),
        ("https://example.org:port/", "invalid_url"),
        ("https://exa mple.org/", "invalid_url"),
        ("https://token@example.org/", "credentials_in_url"),
        ("https://example.org\\@example.net/", "credentials_in_url"),
        ("https://example.org/x?Access_Token=abc", "credentials_in_url"),
        ("https://example.org/x?api-key=abc", "credentials_in_url"),
    ],
)
def test_a_bad_url_is_refused(refused, url, code):
    refused(code, parse_target, url)


def test_a_url_has_one_spelling():
    target = parse_target("HTTPS://Bücher.Example.:443/a b?q=1#part")
    assert target.url == "https://xn--bcher-kva.example/a%20b?q=1"


@pytest.mark.parametrize(
    ("lists", "refuses"),
    [
        ({}, False),
        ({"blocked_hosts": ["example.org"]}, True),
        ({"blocked_hosts": ["*.EXAMPLE.org"]}, True),
        ({"blocked_hosts": ["ample.org"]}, False),
        ({"blocked_hosts": ["192.0.2.0/24"]}, True),
        ({"allowed_hosts": ["example.org"]}, False),
        ({"allowed_hosts": ["example.net"]}, True),
        ({"allowed_hosts": ["example.org"], "blocked_hosts": ["files.example.org"]}, True),
    ],
)
def test_the_lists_cover_subdomains_and_ranges(refused, lists, refuses):
    question = parse_target("https://files.example.org/"), Capabilities(**lists)
    addresses = [ip_address("::ffff:192.0.2.7")]
    if refuses:
        refused("host_blocked", check_host, *question, addresses)
    else:
        assert check_host(*question, addresses) is None


def test_private_addresses_are_known_in_every_form():
    private = "127.0.0.1 10.1.2.3 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fd00::1 fe80::1"
    wrapped = "::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::"
    assert [a for a in f"{private} {wrapped}".split() if not is_private(ip_address(a))] == []
    assert not is_private(ip_address("93.184.215.14"))
