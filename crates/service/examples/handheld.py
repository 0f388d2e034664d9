"""A caller of the verifier API, with nothing but Python's own library.

It prints a challenge, reads a line `EPC,TID,RESPONSE` for each tag, and prints the verdicts. A real
handheld sends the message with Gen2v2's Authenticate instead.

Usage: TAGVOUCH_VERIFIER_TOKEN=... python3 handheld.py https://verify.example.com [SCHEME]
"""

import csv
import json
import os
import sys
from typing import Any
from urllib.request import Request, urlopen


def post(url: str, body: dict[str, Any]) -> Any:
    headers = {
        "Authorization": f"Bearer {os.environ['TAGVOUCH_VERIFIER_TOKEN'].strip()}",
        "Content-Type": "application/json",
    }
    with urlopen(Request(url, json.dumps(body).encode(), headers), timeout=10) as reply:
        return json.load(reply)


def main(verifier: str, scheme: str = "aes-tam1") -> None:
    challenge = post(f"{verifier}/v1/challenges", {"scheme": scheme})
    print(challenge["message"], flush=True)
    tags = list(csv.DictReader(sys.stdin, ["epc", "tid", "response"]))
    reply = post(f"{verifier}/v1/answers", {"challenge": challenge["id"], "tags": tags})
    for one in reply["verifications"]:
        print(one["epc"], one["verdict"], one["reason"])


if __name__ == "__main__":
    main(*sys.argv[1:])
