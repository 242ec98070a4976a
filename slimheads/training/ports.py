"""Confining a worker's port. TensorFlow binds it on every interface, and runs any graph that is sent there."""

import ipaddress
import os
import socket

import psutil

from slimheads.support.errors import UserError
from slimheads.training.workers import Workers, host_and_port

_NO_PROXY = "no_grpc_proxy"
_ADVICE = "Pass `open_port` to listen on every interface, behind a firewall that admits only the other workers."


def bypass_proxies(workers: Workers) -> None:
    """gRPC would send the workers' traffic through `http_proxy`."""
    hosts = [host_and_port(address)[0] for address in workers.addresses]
    already = os.environ.get(_NO_PROXY) or os.environ.get("no_proxy")
    os.environ[_NO_PROXY] = ",".join(filter(None, [already, *hosts]))


def interface_for(workers: Workers) -> str | None:
    """The interface that has this worker's listed address; None if the user asked for an open port."""
    if workers.open_port:
        return None
    if not hasattr(socket, "SO_BINDTODEVICE"):
        raise UserError(f"On this system, the worker's port cannot be confined to {workers.address}. {_ADVICE}")
    host, port = host_and_port(workers.address)
    try:
        listed = {ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(host, port)}
    except socket.gaierror:
        raise UserError(f"Cannot resolve {host}, this worker's name in TF_CONFIG.") from None
    for name, addresses in psutil.net_if_addrs().items():
        for address in addresses:
            if address.family in (socket.AF_INET, socket.AF_INET6):
                own = ipaddress.ip_address(address.address.partition("%")[0])
                if own in listed or (own.is_loopback and all(one.is_loopback for one in listed)):
                    return name
    raise UserError(f"No interface of this machine has the address {host}, its place in TF_CONFIG. {_ADVICE}")


def confine(workers: Workers, interface: str) -> None:
    """Binds the server's listening sockets to `interface`. Call it before the server is started."""
    port = host_and_port(workers.address)[1]
    connections = psutil.Process().net_connections("tcp")
    listeners = [one.fd for one in connections if one.status == psutil.CONN_LISTEN and one.laddr.port == port]
    try:
        if not listeners:
            raise OSError("its socket was not found")
        for descriptor in listeners:
            with socket.socket(fileno=os.dup(descriptor)) as duplicate:
                duplicate.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
    except OSError as error:
        raise UserError(f"Cannot confine the port of {workers.address} ({error}). {_ADVICE}") from None
