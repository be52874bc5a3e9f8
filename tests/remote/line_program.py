"""A minimal port whose ids are code points.

Usage: `line_program.py MODE [PID_FILE]`. Most modes inject a fault on any text that contains ☃.
The program appends its process id to `PID_FILE`.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

mode = sys.argv[1]
HANDSHAKE_OVERRIDES = {
    "newer-protocol": {"protocol": 2},
    "handshake-error": {"error": "no such normalizer"},
    "invalid-unit": {"offset_unit": "words"},
    "invalid-options": {"options": "all"},
    "utf-8": {"offset_unit": "utf-8"},
    "utf-16": {"offset_unit": "utf-16"},
}


def get_offsets(text):
    """Return one span per code unit of `text`, so that some spans cover part of a character."""
    unit_count = len(text.encode()) if mode == "utf-8" else len(text.encode("utf-16-le")) // 2
    return [[start, start + 1] for start in range(unit_count)]


def inject_fault(response):
    print("invalid character", file=sys.stderr, flush=True)
    if mode == "exit":
        sys.exit(3)
    if mode == "abort":
        os.abort()
    if mode == "hang":
        time.sleep(600)
    if mode == "noise":
        print("loading the snow tables")
    if mode == "latin-1":
        os.write(1, b'{"ids": "\xe9"}\n')
    overrides = {
        "seq": {"seq": -1},
        "rows": {"ids": []},
        "floats": {"ids": [[1.5]]},
        "no-ids": {"ids": None},
        "raises": {"error": "encoder crashed", "types": ["SnowError", "ValueError"]},
        "unsupported": {"unsupported": "unsupported character"},
    }
    return response | overrides.get(mode, {})


if len(sys.argv) > 2:
    children = [subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])] if mode == "parent" else []
    with Path(sys.argv[2]).open("a") as file:
        print(os.getpid(), *(child.pid for child in children), file=file)

for request in map(json.loads, sys.stdin):
    response = {"seq": request["seq"]}
    if request["op"] == "hello":
        response |= {"protocol": 1, **HANDSHAKE_OVERRIDES.get(mode, {})}
    else:
        response["ids"] = [list(map(ord, text)) for text in request["texts"]]
        if mode.startswith("utf"):
            response["offsets"] = list(map(get_offsets, request["texts"]))
        if any("☃" in text for text in request["texts"]):
            response = inject_fault(response)
        if mode == "astral" and max("".join(request["texts"]), default="") > "\uffff":
            sys.exit("out of range")
    if mode == "windows":
        os.write(1, f"\ufeff{json.dumps(response)}\r\n\r\n".encode())
    elif mode != "silent":
        print(json.dumps(response), flush=True)
