"""Write tokconform/comparison/ages.json: the code points that each recent release of Unicode added.

Python's unicodedata has no Age property. The regular expressions of tiktoken have it up to Unicode 16.0.
The release after that is Python's own: what it assigns and no earlier release did.
"""

import json
import unicodedata
from itertools import groupby
from pathlib import Path

import tiktoken

from tokconform.generators.systematic import PLANES_IN_USE

BASE_RELEASE = "6.3"
RECENT_RELEASES = "7.0", "8.0", "9.0", "10.0", "11.0", "12.0", "12.1", "13.0", "14.0", "15.0", "15.1", "16.0"
CHARACTERS = "".join(chr(code) for plane in PLANES_IN_USE for code in plane)


def get_assigned_characters(release):
    """Return the characters that Unicode `release` assigns. An encoding drops what its pattern does not match."""
    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding("age", pat_str=rf"\p{{Age={release}}}", mergeable_ranks=ranks, special_tokens={})
    return set(encoding.decode(encoding.encode(CHARACTERS)))


def format_ranges(characters):
    runs = groupby(enumerate(sorted(map(ord, characters))), key=lambda entry: entry[1] - entry[0])
    return " ".join(f"{run[0][1]:X}-{run[-1][1]:X}" for run in (list(run) for _, run in runs))


def main():
    table, known = {}, get_assigned_characters(BASE_RELEASE)
    for release in RECENT_RELEASES:
        table[release] = format_ranges(added := get_assigned_characters(release) - known)
        known |= added
    added = {character for character in CHARACTERS if unicodedata.category(character) != "Cn"} - known
    table[unicodedata.unidata_version.removesuffix(".0")] = format_ranges(added)
    known |= added
    table["later"] = format_ranges(set(CHARACTERS) - known)
    (Path(__file__).parents[1] / "tokconform/comparison/ages.json").write_text(json.dumps(table, indent=0) + "\n")


if __name__ == "__main__":
    main()
