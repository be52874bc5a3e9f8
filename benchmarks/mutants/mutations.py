"""List the single mutations of a Python module or a Jinja template, as replacements in its source."""

import ast
import copy
import re
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import jinja2

PYTHON_OPERATOR_PAIRS = (
    *((ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.Is, ast.IsNot), (ast.In, ast.NotIn)),
    *((ast.And, ast.Or), (ast.Add, ast.Sub), (ast.Mult, ast.FloorDiv)),
)
NAME_PAIRS = (("min", "max"), ("any", "all"), ("lstrip", "rstrip"), ("startswith", "endswith"), ("lower", "upper"))
JINJA_TOKEN_PAIRS = (
    *NAME_PAIRS,
    *(("<", "<="), (">", ">="), ("==", "!="), ("and", "or"), ("+", "-")),
    *(("true", "false"), ("True", "False"), ("first", "last"), ("index", "index0"), ("defined", "undefined")),
)
PYTHON_REPLACEMENTS = dict(
    replacement for pair in (*PYTHON_OPERATOR_PAIRS, *NAME_PAIRS) for replacement in (pair, pair[::-1])
)
JINJA_REPLACEMENTS = dict(replacement for pair in JINJA_TOKEN_PAIRS for replacement in (pair, pair[::-1]))


@dataclass(frozen=True, order=True)
class Mutation:
    """Replaces the text `original`, at the character offset `start` of the file `path`, with `replacement`."""

    path: Path
    line: int
    start: int
    original: str
    replacement: str
    kind: str

    def write_mutated_file(self, output_path):
        source = self.path.read_text("utf-8")
        output_path.unlink()  # it may be a symbolic link to `path`, which must not be written through
        end = self.start + len(self.original)
        output_path.write_text(source[: self.start] + self.replacement + source[end:], "utf-8")

    def __str__(self):
        original, replacement = (re.sub(r"\s{2,}", " ", text) for text in (self.original, self.replacement))
        return f"{self.path.name}:{self.line}, {self.kind}: {original!r:.160} -> {replacement!r:.160}"


def list_mutations(path):
    generate_mutations = generate_python_mutations if path.suffix == ".py" else generate_jinja_mutations
    return sorted(set(generate_mutations(path, path.read_text("utf-8"))))


def generate_python_mutations(path, source):
    lines = source.split("\n")
    line_starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def get_offset(line, byte_column):
        return line_starts[line - 1] + len(lines[line - 1].encode()[:byte_column].decode())

    for node in walk_function_bodies(ast.parse(source)):
        for kind, old_node, new_node in generate_node_replacements(node):
            start = get_offset(old_node.lineno, old_node.col_offset)
            end = get_offset(old_node.end_lineno, old_node.end_col_offset)
            replacement = ast.unparse(new_node) if isinstance(new_node, ast.stmt) else f"({ast.unparse(new_node)})"
            yield Mutation(path, old_node.lineno, start, source[start:end], replacement, kind)


def walk_function_bodies(node, is_in_function=False):
    """Yield the nodes inside functions, except for docstrings, logging and the messages of exceptions."""
    if isinstance(node, ast.Expr) and (
        isinstance(node.value, ast.Constant) or ast.unparse(node).startswith(("logger.", "warnings."))
    ):
        return
    if is_in_function:
        yield node
    if not isinstance(node, ast.Raise):
        is_function = isinstance(node, ast.FunctionDef)
        for child in node.body if is_function else ast.iter_child_nodes(node):
            yield from walk_function_bodies(child, is_in_function or is_function)


def generate_node_replacements(node):
    """Yield the kind of each mutation of `node`, the node that it replaces, and the new node."""

    def replace_fields(kind, **fields):
        return kind, node, copy.replace(node, **fields)

    match node:
        case ast.Compare(ops=[operator, *other_operators]) if type(operator) in PYTHON_REPLACEMENTS:
            yield replace_fields("operator", ops=[PYTHON_REPLACEMENTS[type(operator)](), *other_operators])
        case ast.BoolOp(op=operator) | ast.BinOp(op=operator) | ast.AugAssign(op=operator):
            if type(operator) in PYTHON_REPLACEMENTS:
                yield replace_fields("operator", op=PYTHON_REPLACEMENTS[type(operator)]())
        case ast.Constant(value=bool(value)):
            yield replace_fields("constant", value=not value)
        case ast.Constant(value=int(value)):
            yield replace_fields("constant", value=value + 1)
            yield replace_fields("constant", value=value - 1)
        case ast.Slice(lower=lower, upper=upper):
            for bound, operator in ((lower, ast.Add()), (upper, ast.Sub())):
                if bound and not isinstance(bound, ast.Constant | ast.UnaryOp):  # a literal is mutated as a constant
                    yield "slice", bound, ast.BinOp(bound, operator, ast.Constant(1))
        case ast.If(test=condition) | ast.IfExp(test=condition) | ast.comprehension(ifs=[condition, *_]):
            if not isinstance(condition, ast.Compare):  # a comparison is mutated by its operator
                yield "negated condition", condition, ast.UnaryOp(ast.Not(), condition)
        case ast.Call(func=function, args=arguments, keywords=keywords):
            if len(arguments) > 1 and ast.unparse(function) not in ("isinstance", "hasattr", "getattr", "setattr"):
                yield replace_fields("swapped arguments", args=[arguments[1], arguments[0], *arguments[2:]])
            for index in range(len(keywords)):
                yield replace_fields("dropped keyword", keywords=keywords[:index] + keywords[index + 1 :])
        case ast.Name(id=name, ctx=ast.Load()) if name in PYTHON_REPLACEMENTS:
            yield replace_fields("name", id=PYTHON_REPLACEMENTS[name])
        case ast.Attribute(attr=name, ctx=ast.Load()) if name in PYTHON_REPLACEMENTS:
            yield replace_fields("name", attr=PYTHON_REPLACEMENTS[name])
    if isinstance(node, ast.BoolOp):
        for index in range(len(node.values)):
            yield replace_fields("dropped operand", values=node.values[:index] + node.values[index + 1 :])
    if isinstance(node, ast.Expr | ast.Assign | ast.AugAssign | ast.Delete | ast.Raise | ast.Break | ast.Continue):
        yield "dropped statement", node, ast.Pass()


def generate_jinja_mutations(path, source):
    tokens, end = [], 0
    for line, token_type, text in jinja2.Environment().lex(source):
        start = source.index(text, end)  # the lexer omits the whitespace that `{%-` strips
        end = start + len(text)
        if token_type != "whitespace":
            tokens.append((line, token_type, text, start))
    for (line, token_type, text, start), (_, _, next_text, next_start) in pairwise([*tokens, (0, "eof", "", end)]):
        if token_type == "operator" and text == "|":
            yield Mutation(path, line, start, source[start:next_start] + next_text, "", "dropped filter")
        for kind, replacement in generate_token_replacements(token_type, text):
            yield Mutation(path, line, start, text, replacement, kind)


def generate_token_replacements(token_type, text):
    """Yield the kind and the new text of each mutation of a Jinja token."""
    match token_type:
        case "name" | "operator" if text in JINJA_REPLACEMENTS:
            yield token_type, JINJA_REPLACEMENTS[text]
        case "name" if text in ("if", "elif"):
            yield "negated condition", f"{text} not "
        case "name" if text == "not":
            yield "negated condition", ""
        case "integer":
            yield "constant", str(int(text) + 1)
            yield "constant", str(int(text) - 1)
        case "string" if len(text) > 2:
            yield "dropped character", re.sub(r"(?s)(\\.|.)(.)\Z", r"\2", text)
        case "data" if text.strip():
            yield "dropped character", text[:-1]
        case "variable_begin" | "variable_end" if "-" in text:
            yield "whitespace control", text.replace("-", "")
