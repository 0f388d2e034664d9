"""sphragis on an NTAG 424 DNA that is reached through standard input and output.

Without arguments it provisions the tag. With a meta key and a file key it judges two taps.
"""

# mypy: disable-error-code="import-untyped"

import sys

from sphragis import keyprov, provision
from sphragis.apdu import select_ndef_app
from sphragis.ev2 import authenticate_ev2_first
from sphragis.ndef import read_uri
from sphragis.verifier import StaticKeys, Verifier


class Pipe:
    anticollision_uid = bytes.fromhex("04010203040506")

    def transceive(self, apdu: bytes) -> bytes:
        print(">", apdu.hex())
        return bytes.fromhex(input())


def issue(tag: Pipe) -> None:
    scheme = keyprov.DiversifiedTagKeys(b"a" * 16, b"f" * 16, b"m" * 16)
    keys = scheme.keys_for(tag.anticollision_uid)
    print("# provision")
    assert provision.provision_tag(tag, "https://example.com/t").verified
    # Only NXP can sign a chip, so a virtual one has no signature.
    inventory = keyprov.MemoryKeyInventory()
    assert keyprov.rekey_tag(tag, scheme, inventory=inventory, originality_key=None).verified
    print("# verify")
    tag.transceive(select_ndef_app())
    authenticate_ev2_first(tag, 3, keys[3])
    print("# enciphered data")
    data = b"sixteen letters."
    assert provision.provision_tag(
        tag, "https://example.com/t", file_data=data, tag_keys=keys
    ).verified
    print("=", keys[2].hex())
    print("=", keys[1].hex())


def judge(tag: Pipe, meta_key: str, file_key: str) -> None:
    verifier = Verifier(StaticKeys(bytes.fromhex(meta_key), bytes.fromhex(file_key)))
    for _ in range(2):
        result = verifier.verify(read_uri(tag))
        print("=", result.verdict.value, result.uid, result.read_counter)


if len(sys.argv) > 1:
    judge(Pipe(), *sys.argv[1:])
else:
    issue(Pipe())
