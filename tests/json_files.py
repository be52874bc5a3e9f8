"""In-place edits of JSON files."""

import json


def edit_json(path, mutate):
    """Parse the file at `path`, call `mutate` on the document, and write the document back."""
    document = json.loads(path.read_text("utf-8"))
    mutate(document)
    path.write_text(json.dumps(document, indent=3))
