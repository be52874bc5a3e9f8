"""The chat templates that a model ships, and what the source of each one reads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import jinja2
from jinja2 import nodes

from tokconform.adapter_runtime.errors import BadOutput, NotEvaluated
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.libraries.jinja_environment import ENVIRONMENT, REASONING_FIELDS
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest

MEDIA_TYPES = ("image", "image_url", "video", "audio")
_NON_SWITCH_NAMES = ("messages", "tools", "documents", "add_generation_prompt", "continue_final_message", "loop")
_MAX_SWITCH_VALUES = 4


@dataclass(frozen=True)
class ChatTemplate:
    source: str
    """Empty if the tokenizer has no Jinja template."""
    name: str = "default"
    options: Options = field(default_factory=dict, hash=False)
    """The options of `apply_chat_template` that select this template."""
    origin: str = ""
    """The file that contains it, unless it is the default template."""

    @property
    def features(self) -> frozenset[str]:
        """The features that the template claims, by reading their variable, field, role or type of content part."""
        return _parse_source(self.source).features

    @property
    def switches(self) -> Mapping[str, list[Any]]:
        """The values of each variable that the caller may set, such as `enable_thinking`."""
        return _parse_source(self.source).switches

    @property
    def integers(self) -> list[int]:
        """The integer constants of the template, one of which may be a limit."""
        return _parse_source(self.source).integers

    @property
    def literal_text(self) -> str:
        """The text and the string constants of the template."""
        return _parse_source(self.source).literal_text


def list_templates(tokenizer: TokenizerUnderTest) -> list[ChatTemplate]:
    """Return each distinct template: the loaded ones, with the default first, then those that only a file has."""
    loaded, files = tokenizer.adapter.get_settings().get("chat_template"), tokenizer.adapter.files
    templates = [ChatTemplate(loaded if isinstance(loaded, str) else "")]
    if isinstance(loaded, Mapping):
        templates = []
        for name in sorted(loaded, key=lambda name: (name != "default", name)):
            path = f"additional_chat_templates/{name}.jinja"
            origin = path if files and files.find_path(path) else ""
            templates.append(ChatTemplate(loaded[name], name, {"chat_template": name}, origin))
    if files and "chat_template" in tokenizer.adapter.chat_options and "chat_template" not in files.overrides:
        for file_name in ("chat_template.json", "tokenizer_config.json"):
            with suppress(BadOutput, NotEvaluated):  # another property reports a file that cannot be read
                source = files.read_document(file_name).get("chat_template")
                if isinstance(source, str) and all(source.split() != other.source.split() for other in templates):
                    origin = f"{file_name}: chat_template"
                    templates.append(ChatTemplate(source, file_name, {"chat_template": source}, origin))
    return [template for template in templates if template.source] or templates[:1]


def select_template(tokenizer: TokenizerUnderTest, input: Input) -> ChatTemplate:
    """Return the template that renders `input`."""
    templates, selector = list_templates(tokenizer), input.options.get("chat_template")
    if selector:
        matches = (template for template in templates if template.options.get("chat_template") == selector)
        return next(matches, ChatTemplate(selector, options={"chat_template": selector}))
    name = "default" if input.options.get("tools") is None else "tool_use"
    return next((template for template in templates if template.name == name), templates[0])


@lru_cache(maxsize=16)
def _parse_source(source: str) -> _SyntaxTree:
    try:
        return _SyntaxTree(ENVIRONMENT.parse(source))
    except jinja2.TemplateSyntaxError:  # rendering reports it
        return _SyntaxTree(nodes.Template([]))


class _SyntaxTree:
    def __init__(self, root: nodes.Template) -> None:
        self._parents_by_variable: dict[str, list[nodes.Node]] = defaultdict(list)
        """The parent node of each read of a variable."""
        self._definitions: dict[str, list[nodes.Node]] = defaultdict(list)
        """The node of each assignment, loop or macro that defines a variable."""
        self._fields: set[Any] = set()
        self._compared_values: set[Any] = set()
        self._namespaces = {node.name for node in root.find_all(nodes.NSRef)}
        self._visit_children(root)
        constants = [node.value for node in root.find_all(nodes.Const)]
        self.integers = [value for value in constants if type(value) is int]
        strings = [value for value in constants if isinstance(value, str)]
        self.literal_text = "\n".join([*strings, *(node.data for node in root.find_all(nodes.TemplateData))])

    def _visit_children(self, parent: nodes.Node) -> None:
        for node in parent.iter_child_nodes():
            match node:
                case nodes.Name(name=name):
                    (self._parents_by_variable if node.ctx == "load" else self._definitions)[name].append(parent)
                case nodes.Getattr() if getattr(node.node, "name", None) not in self._namespaces:
                    self._fields.add(node.attr)
                case nodes.Getitem(arg=nodes.Const(value=key)) | nodes.Compare(expr=nodes.Const(value=key)):
                    self._fields.add(key)
                case nodes.Call(node=nodes.Getattr(attr="get"), args=[nodes.Const(value=key), *_]):
                    self._fields.add(key)
                case nodes.Compare():
                    self._compared_values.update(value for operand in node.ops for value in _find_constants(operand))
                case nodes.Filter(name="selectattr" | "rejectattr" | "map"):
                    self._fields.update(_find_constants(node))
                    self._compared_values.update(value for arg in node.args[2:] for value in _find_constants(arg))
            self._visit_children(node)

    @cached_property
    def features(self) -> frozenset[str]:
        fields, values, variables = self._fields, self._compared_values, self._parents_by_variable
        features = values & {"developer", "ipython", *MEDIA_TYPES}
        features |= (fields - values) & {*REASONING_FIELDS}  # a compared value is the type of a content part
        features |= variables.keys() & {"tools", "documents"}
        if "tool_calls" in fields or "tools" in features:
            features |= {"tool_calls", "tool_results"}
        if "tool" in values:
            features.add("tool_results")
        if "text" in fields:
            features.add("parts")
        return frozenset(features)

    @cached_property
    def switches(self) -> dict[str, list[Any]]:
        names = [name for name in self._parents_by_variable if self._is_switch(name)]
        return {name: values for name in names if (values := self._list_values(name))}

    def _is_switch(self, name: str) -> bool:
        """Return whether the value of `name` comes from the caller. The template may assign it a default."""
        if name in _NON_SWITCH_NAMES or name.endswith("_token"):
            return False
        definitions = self._definitions.get(name, [])
        for definition in definitions:
            if not isinstance(definition, nodes.Assign):
                return False
            for variable in definition.find_all(nodes.Name):
                if variable.name != name and (variable.name in self._definitions or variable.name == "messages"):
                    return False
        tests = {getattr(parent, "name", "") for parent in self._parents_by_variable[name]}
        return not definitions or name == "enable_thinking" or not tests.isdisjoint(("defined", "undefined", "default"))

    def _list_values(self, name: str) -> list[Any]:
        """Return the constants that `name` is compared with or defaults to, or both booleans for a condition."""
        parents = self._parents_by_variable[name]
        expressions: list[nodes.Node] = [parent for parent in parents if isinstance(parent, nodes.Compare)]
        expressions += [parent for parent in parents if isinstance(parent, nodes.Filter) and parent.name == "default"]
        values = [value for node in [*expressions, *self._definitions.get(name, [])] for value in _find_constants(node)]
        strings = list(dict.fromkeys(value for value in values if value and isinstance(value, str)))
        is_boolean = any(isinstance(value, bool) for value in values)
        if not strings and (is_boolean or all(_is_condition(parent, name) for parent in parents)):
            return [True, False]
        return strings[:_MAX_SWITCH_VALUES]


def _is_condition(parent: nodes.Node, name: str) -> bool:
    """Return whether `parent` uses only the truth value of the variable `name`."""
    if isinstance(parent, nodes.CondExpr):
        return getattr(parent.expr1, "name", None) != name
    if isinstance(parent, nodes.Or):
        return not isinstance(parent.right, nodes.Const | nodes.Dict | nodes.List)
    return isinstance(parent, nodes.If | nodes.Test | nodes.Not | nodes.And)


def _find_constants(node: nodes.Node) -> Iterator[Any]:
    """Yield the constants in `node`, except for the arguments of calls."""
    if isinstance(node, nodes.Const):
        yield node.value
    elif not isinstance(node, nodes.Call):
        for child in node.iter_child_nodes():
            yield from _find_constants(child)
