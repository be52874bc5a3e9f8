"""Write the tables of docs/properties.md and docs/library-bugs.md from the code."""

from pathlib import Path

from tokconform.properties import PROPERTIES
from tokconform.runner.library_bugs import LIBRARY_BUGS

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"


def format_section(heading, rows):
    rows = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join([heading, "", *lines, ""])


def format_sections():
    """Return the last section of each page, by file name."""
    properties = [
        (f"`{id}`", f"{property.promise} *Only warns.*" if property.hazard else property.promise)
        for id, property in PROPERTIES.items()
    ]
    bugs = sorted({(f"`{bug.requirement}`", bug.reason) for bug in LIBRARY_BUGS})
    return {
        "properties.md": format_section("## Built-in properties", [("Property", "Invariant"), *properties]),
        "library-bugs.md": format_section("## Known bugs", [("Library", "Bug"), *bugs]),
    }


if __name__ == "__main__":
    for name, section in format_sections().items():
        path = DOCS_DIRECTORY / name
        introduction, _, _ = path.read_text("utf-8").partition(section.partition("\n")[0])
        path.write_text(introduction + section, "utf-8")
