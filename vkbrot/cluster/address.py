"""From the address that a user gives to a client of its scheduler, or to the reason for none."""

import re
from typing import Any

import distributed
from distributed.comm import parse_address
from distributed.comm.registry import get_backend

from vkbrot.errors import DeviceError, InputError, quoted

CONNECTING_SECONDS = 10.0
_ABOUT_KEYS = "Set DASK_CONFIG to the cluster's folder of keys. See docs/clusters.md."


def client_of(address: str) -> Any:
    keys = _keys_for(address)
    try:
        return distributed.Client(
            address, timeout=CONNECTING_SECONDS, security=keys, set_as_default=False
        )
    except (OSError, ValueError, ImportError) as error:
        if keys.tls_client_cert:
            hint = "Check that it runs, and with these same keys."
        else:
            hint = "Check that it runs. If it has keys, its address starts with tls://."
        raise DeviceError(f"No Dask scheduler answers at {address}: {error}. {hint}") from None


def _keys_for(address: str) -> Any:
    """Reads the keys in Dask's configuration, and refuses an address that they do not suit."""
    if not re.fullmatch(r"(\w+://)?[^/\s]+:\d+", address):
        raise InputError(f"--cluster: {quoted(address)} is not local or tls://HOST:PORT.")
    scheme, _ = parse_address(address)
    try:
        get_backend(scheme).get_connector()
    except Exception:  # Each protocol that needs a plug-in fails in its own way.
        raise InputError(f"--cluster: Dask here has no {scheme}://. Use tls://.") from None
    try:
        keys = distributed.Security()
        has_keys = keys.get_connection_args("client")["ssl_context"] is not None
    except (OSError, ValueError) as error:
        cause = f"Dask's TLS keys cannot be read: {error}"
        raise InputError(f"--cluster: {cause}. {_ABOUT_KEYS}") from None
    is_encrypted = scheme in ("tls", "wss")
    if is_encrypted and not has_keys:
        raise InputError(f"--cluster: {scheme}:// needs keys, and Dask has none. {_ABOUT_KEYS}")
    if keys.require_encryption and not is_encrypted:
        raise InputError(f"--cluster: Dask is set to use keys, so write tls:// for {scheme}://.")
    return keys
