"""Construction of HTML elements, with automatic escaping."""

from collections.abc import Iterable
from html import escape


class Html(str):
    """A string of markup. `render_tag` treats any other string as text, and escapes it."""


def render_tag(name: str, *children: str | Iterable[str], class_name: str = "", **attributes: str | bool) -> Html:
    """Return the element `name`. Iterables in `children` are flattened; false or empty `attributes` are omitted."""
    attribute_text = ""
    for key, value in {"class": class_name, **attributes}.items():
        if value is True:
            attribute_text += f" {key}"
        elif value:
            attribute_text += f' {key}="{escape(value)}"'
    nodes: list[str] = []
    for child in children:
        nodes += [child] if isinstance(child, str) else child
    content = "".join(node if isinstance(node, Html) else escape(node) for node in nodes)
    return Html(f"<{name}{attribute_text}>{content}</{name}>")
