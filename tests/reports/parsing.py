"""Parsers for rendered reports."""

import re
from urllib.parse import unquote

from markdown_it import MarkdownIt


def parse_workflow_commands(log):
    """Return the workflow commands in `log`, parsed as ActionCommand.cs in actions/runner does."""
    commands = []
    for line in re.split("[\r\n]", log):
        if command := re.match(r"\s*::(\S*?)(?: (.*?))?::(.*)", line):
            pairs = (pair.split("=", 1) for pair in (command[2] or "").split(",") if pair)
            commands.append((command[1], {key: unquote(value) for key, value in pairs}, unquote(command[3])))
        elif command := re.search(r"##\[([A-Za-z].*?)\]", line):
            commands.append((command[1], {}, ""))
    return commands


def parse_markdown_tokens(text):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    return [token for block in blocks for token in (block.children or [block])]
