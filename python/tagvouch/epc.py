"""GS1 identifiers."""

from dataclasses import dataclass

from . import _native
from ._options import Hex, as_hex

__all__ = ["Identifier", "decode", "encode"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Identifier:
    """One identifier in each of the forms that its scheme has."""

    epc: str
    scheme: str
    filter: int | None
    uri: str | None
    tag_uri: str | None
    digital_link: str | None


def decode(epc: Hex) -> Identifier:
    """From a tag's bits to its URNs and Digital Link."""
    return Identifier(**_native.epc_decode(as_hex(epc)))


def encode(
    uri: str,
    *,
    filter: int | None = None,
    scheme: str | None = None,
    prefix_digits: int | None = None,
) -> str:
    """From a URN or a Digital Link to a tag's hex.

    The keywords give what the URI leaves out: the filter value (by default 0), the scheme (by
    default the shortest that fits), and the length of a Digital Link's company prefix.
    """
    options = {"filter": filter, "scheme": scheme, "prefix_digits": prefix_digits}
    return _native.epc_encode(uri, options)
