"""The guard's rules are tested as functions on text. The only socket here is a server of our own on loopback."""

import socket
import subprocess
import sys

import pytest
from pyarrow import fs

from tests.support import network
from tests.support.network import LeavesThisMachine, check_event, check_s3_endpoint, is_loopback
from tests.support.plain_duckdb import connect


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.9.10", "::1", "::ffff:127.0.0.1", "LocalHost", b"localhost"])
def test_loopback(host):
    assert is_loopback(host)


@pytest.mark.parametrize(
    "host", ["192.0.2.1", "2001:db8::1", "::ffff:192.0.2.1", "0.0.0.0", "", "127.0.0.1.invalid", "localhost.invalid"]
)
def test_not_loopback(host):
    assert not is_loopback(host)


def events(host):
    sending = [(f"socket.{name}", (None, (host, 80))) for name in ("connect", "sendto", "sendmsg")]
    lookups = [(f"socket.{name}", (host,)) for name in ("getaddrinfo", "gethostbyname", "gethostbyaddr")]
    return [*sending, *lookups, ("socket.getnameinfo", ((host, 80),))]


def test_each_event_is_judged_by_its_host():
    for event in [*events("127.0.0.1"), ("socket.connect", (None, "a/unix/socket")), ("socket.sendmsg", (None, None))]:
        check_event(*event)
    for event in events("192.0.2.1"):
        with pytest.raises(LeavesThisMachine, match=r"192\.0\.2\.1"):
            check_event(*event)


def test_s3_endpoints():
    for endpoint in ("127.0.0.1:9000", "http://localhost:9000", "[::1]:9000"):
        check_s3_endpoint(endpoint)
    for endpoint in (None, "", "s3.invalid", "https://192.0.2.1:9000", "http://127.0.0.1@s3.invalid"):
        with pytest.raises(LeavesThisMachine):
            check_s3_endpoint(endpoint)


def test_sockets_and_arrow_ask_the_rule(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as client:
        monkeypatch.setattr(network, "is_loopback", lambda host: False)
        with pytest.raises(LeavesThisMachine):
            client.connect(server.getsockname())
        with pytest.raises(LeavesThisMachine):
            fs.S3FileSystem(endpoint_override=f"127.0.0.1:{server.getsockname()[1]}", anonymous=True, region="none")


def test_child_processes_inherit_the_ban_on_the_metadata_service():
    program = "import os; print(os.environ['AWS_EC2_METADATA_DISABLED'])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "true"


def test_plain_duckdb_fetches_no_extension():
    query = "SELECT current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions')"
    assert connect(autoinstall_known_extensions=True).execute(query).fetchall() == [(False, False)]
