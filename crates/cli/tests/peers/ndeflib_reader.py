"""Prints the records that ndeflib finds in each message that is given in hex."""

import sys

import ndef

for message in sys.argv[1:]:
    records = ndef.message_decoder(bytes.fromhex(message))
    print(" | ".join(r.iri if r.type.endswith(":U") else f"{r.language}:{r.text}" for r in records))
