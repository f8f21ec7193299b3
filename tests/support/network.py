"""Stops a test before it reaches any address but loopback."""

import ipaddress
import os
import sys
from urllib.parse import urlsplit

from pyarrow import fs

_ADDRESS_POSITIONS = {"socket.connect": 1, "socket.sendto": 1, "socket.sendmsg": 1, "socket.getnameinfo": 0}
_LOOKUPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}


class LeavesThisMachine(RuntimeError):
    """Not an `OSError`, which clients would catch and try again."""


def is_loopback(host):
    """Judges by the text alone, since looking a name up would already use the network."""
    host = os.fsdecode(host)
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def check_host(host):
    if not is_loopback(host):
        raise LeavesThisMachine(f"Tests may reach only loopback, not {host!r}. Start a server on 127.0.0.1.")


def check_event(event, arguments):
    """The audit hook. An address that is no tuple is a Unix socket's path, or None on a connected socket."""
    if event in _ADDRESS_POSITIONS:
        address = arguments[_ADDRESS_POSITIONS[event]]
        if isinstance(address, tuple):
            check_host(address[0])
    elif event in _LOOKUPS and arguments[0] is not None:
        check_host(arguments[0])


def check_s3_endpoint(endpoint):
    """An endpoint is `host:port` or a URL. Without one, the client would go to AWS."""
    if not endpoint:
        raise LeavesThisMachine("An S3 client in a test needs an endpoint on 127.0.0.1.")
    check_host(urlsplit(endpoint if "://" in endpoint else f"//{endpoint}").hostname or "")


class LoopbackS3FileSystem(fs.S3FileSystem):
    """Arrow's client opens its sockets in C++, where no audit hook sees them."""

    def __init__(self, **settings):
        check_s3_endpoint(settings.get("endpoint_override"))
        super().__init__(**settings)


def confine_to_loopback():
    """Guards this process for the rest of its life. Child processes inherit only the ban on AWS's metadata service."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    fs.S3FileSystem = LoopbackS3FileSystem
    sys.addaudithook(check_event)
