"""What commands may reach."""

from msgspec import Struct


class Safety(Struct, frozen=True, omit_defaults=True):
    sandbox: bool = True
    network: bool = False
    services: tuple[str, ...] = ()  # each HOST:PORT, or the path of a socket
    env_file: str | None = None
    readable: tuple[str, ...] = ()  # folders that the sandbox would otherwise hide
    copy_of: str | None = None  # the checkout that the workspace is a copy of: see `sandbox.origin`
