"""One tag's memory."""

import logging
from typing import Literal, TypeAlias

from . import _native
from ._errors import InputError
from ._options import Hex, as_hex, need_confirmation
from ._site import Site

Bank: TypeAlias = Literal["reserved", "epc", "tid", "user"]
Field: TypeAlias = Literal["kill-password", "access-password", "epc", "tid", "user"]
ProvisionedScheme: TypeAlias = Literal["aes-tam1", "tid-mac", "tid"]


class Tag:
    """A tag that a reader has found. It follows changes to its EPC and access password."""

    def __init__(self, reader: object, native: _native.Tag, is_provisioned: bool) -> None:
        """Not public: `Reader.tag` makes tags."""
        # The connection closes when its reader is collected.
        self._reader = reader
        self._native = native
        self._is_provisioned = is_provisioned

    @property
    def epc(self) -> str:
        return self._native.epc

    @property
    def tid(self) -> str:
        """The first 96 bits of its TID in hex, or as many as it gave."""
        return self._native.tid

    def read(self, bank: Bank = "user", *, start: int = 0, words: int = 0) -> bytes:
        """Reads 16-bit words from word `start` on. With `words=0`, to the end of the bank."""
        return self._native.read({"bank": bank, "start": start, "words": words})

    def write(self, bank: Bank, data: Hex, *, start: int = 0) -> None:
        """Writes whole 16-bit words from word `start` on, and reads them back."""
        self._native.write(as_hex(data), {"bank": bank, "start": start})

    def set_epc(self, epc: Hex) -> None:
        """Gives it another EPC, of any length that it has room for."""
        if self._is_provisioned:
            raise InputError(
                "a provisioned tag's MAC and passwords follow its EPC; use provision(site, epc=...)"
            )
        self._native.set_epc(as_hex(epc))

    def lock(self, *fields: Field, permanent: bool = False, confirm: bool = False) -> None:
        """Locks banks against writing, and passwords against reading too."""
        if permanent:
            need_confirmation(f"lock that memory of {self.epc} for ever", confirm)
        has_password = self._native.lock(fields, True, permanent)
        if not has_password and not permanent:
            logging.getLogger("tagvouch").warning(
                "the tag's access password is zero, so anyone can still write to it; "
                "set one in words 2 and 3 of the reserved bank"
            )

    def unlock(self, *fields: Field, permanent: bool = False, confirm: bool = False) -> None:
        """Undoes `lock`. With `permanent`, the fields can never be locked again."""
        if permanent:
            need_confirmation(f"unlock that memory of {self.epc} for ever", confirm)
        self._native.lock(fields, False, permanent)

    def kill(self, password: int | Site, *, confirm: bool = False) -> None:
        """Silences it for ever, with its kill password or the site that provisioned it."""
        need_confirmation(f"kill the tag {self.epc}", confirm)
        if isinstance(password, Site):
            _, password = _native.Tag.site_passwords(password._native, self.epc, self.tid)
        self._native.kill(password)

    def provision(
        self,
        site: Site,
        *,
        epc: Hex | None = None,
        label: str | None = None,
        lock: bool = True,
        permanent: bool = False,
        replace: bool = False,
        confirm: bool = False,
        scheme: ProvisionedScheme = "tid-mac",
        plain_keys: bool = False,
    ) -> None:
        """Writes its EPC and its MAC or key, verifies it, locks it, and enrols it.

        With `replace` it takes the place of another chip that is enrolled under that EPC. An AES
        key cannot be changed again, so it needs `confirm`, and TLS unless `plain_keys`.
        """
        options = {
            "epc": epc if epc is None else as_hex(epc),
            "label": label,
            "lock": lock,
            "permanent": permanent,
            "replace": replace,
            "confirm": confirm,
            "scheme": scheme,
            "plain_keys": plain_keys,
        }
        self._native.provision(site._native, options)
        self._is_provisioned = True

    def __repr__(self) -> str:
        return f"<tagvouch.Tag epc={self.epc!r} tid={self.tid!r}>"
