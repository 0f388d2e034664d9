"""Sealed records on NFC cards."""

import os
from collections.abc import Iterable

from . import _native
from ._events import Verification, to_verification
from ._options import Path, Time


class Card:
    """Named values, encrypted and authenticated, on whichever card is on a reader.

    Each call is one transaction, and a card that is pulled away keeps its old values or its new.
    """

    def __init__(
        self,
        reader: str | None = None,
        *,
        site: Path | None = None,
        passphrase: str | None = None,
        keys: Path | Iterable[Path] | None = None,
        wait: Time = 0,
        dialect: str | None = None,
    ) -> None:
        """`reader` is part of a PC/SC reader's name or `virtual:FILE`; by default, the one in use.

        A new card is sealed with `passphrase` if there is one, and otherwise with the site's key.
        `keys` are files with its sector keys. Each call waits up to `wait` for a card.
        """
        secrets = {"site": site, "passphrase": passphrase, "keys": keys}
        self._native = _native.Card({"reader": reader, "wait": wait, "dialect": dialect, **secrets})

    @staticmethod
    def readers() -> list[str]:
        """The names of the PC/SC readers."""
        return _native.Card.readers()

    @staticmethod
    def new_virtual(file: Path, kind: str = "classic-1k") -> str:
        """Makes a blank virtual card, such as an `ntag215`, and returns the name of its reader."""
        _native.Card.make_blank(file, kind)
        return f"virtual:{os.path.abspath(file)}"

    def put(self, name: str, value: bytes | str, *, overwrite: bool = False) -> int:
        """Stores a value, and returns how many bytes are free.

        `overwrite` erases all else, which an enrolled card must pass for. An empty value does not
        replace one that is there: `remove` deletes it.
        """
        data = value.encode() if isinstance(value, str) else bytes(memoryview(value))
        return self._native.put(name, data, overwrite)

    def get(self, name: str) -> bytes | None:
        """The value with this name, if there is one."""
        return self._native.get(name)

    def sizes(self) -> dict[str, int]:
        """Each value's name and length."""
        return self._native.sizes()

    def remove(self, name: str) -> int:
        """Removes a value, and returns how many bytes are free."""
        return self._native.remove(name)

    def enroll(
        self, label: str | None = None, *, replace: bool = False, overwrite: bool = False
    ) -> None:
        """Enrols the card at the site, which from then on refuses an earlier image of it.

        `replace` accepts a card that was rolled back, and `overwrite` erases whatever it holds.
        """
        self._native.enroll(label, replace, overwrite)

    def verify(self, *, advance: bool = False) -> Verification:
        """The site's verdict, at best `identified`. `advance` outdates any copy made so far."""
        return to_verification((self._native.verify(advance), None))
