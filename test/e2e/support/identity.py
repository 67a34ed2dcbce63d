"""The harness's identity, under the name that tests import."""

from sluice_sandbox.testing.identity import (
    RBAC,
    SERVICE_ACCOUNT,
    allow,
    bind,
    check_nothing_denied,
    client_certificate,
    grant,
    is_allowed,
    user_in,
)

__all__ = [
    "RBAC",
    "SERVICE_ACCOUNT",
    "allow",
    "bind",
    "check_nothing_denied",
    "client_certificate",
    "grant",
    "is_allowed",
    "user_in",
]
