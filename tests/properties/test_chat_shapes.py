"""`chat-shapes` on bare templates, the table of shapes, and the defects of a given conversation."""

import json
import subprocess
import sys

import pytest

from tests.fault_corpus.faults.chat_shapes import ARGUMENTS, CALL, PARTS_LOOP, TOOL_TEMPLATE, edit_tool_template
from tokconform import Input, check, load
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.chat_templates import ChatTemplate
from tokconform.generators.conversations import list_shapes
from tokconform.reference_model.chat_content import find_defects
from tokconform.reports import json as json_report
from tokconform.reports.tokenizers import select_notes

ITEMS_LOOP = "{{ call.function.name }}(%s{%% for key, value in call.function.arguments | items %%}%s{%% endfor %%})"
XML_CALL = ITEMS_LOOP % ("\n", "<arg={{ key }}>{{ value if value is string else value | tojson }}</arg>")
TOOLS_LOOP = "{% for tool in tools %}{{ tool | tojson }}{% endfor %}"
SORTED_CALL = "{{ call.function | tojson(indent=1, sort_keys=true) }}"
PYTHON_CALL = ITEMS_LOOP % ("", "{{ key }}={{ value | tojson if value is string else value }}, ")


@pytest.fixture
def write_template(tmp_path):
    def write_source(source):
        (tmp_path / "template.jinja").write_text(source, "utf-8")
        return tmp_path / "template.jinja"

    return write_source


def get_outcomes(tokenizer):
    result = check(tokenizer, only="chat-shapes")["chat-shapes"]
    assert result.checked and not result.reason
    return {finding.cause: finding.severity for finding in result.findings}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        (CALL, XML_CALL),
        (CALL, PYTHON_CALL),
        (CALL, "{{ raise_exception('no') if call.function.arguments is string }}" + SORTED_CALL),
        ("{{ content }}", "{{ content | trim }}"),
        ("Result: {{ text(m.content) }}", "{{ text(m.content) | tojson }}"),
        ("Result:", "{{ m.name }} {{ m.tool_call_id }}:"),
        ("content or []", "(content or []) | sort(attribute='type')"),
        ("if m.reasoning_content", "if m.reasoning_content and (loop.last or m.tool_calls)"),
        ("{% for call", "{{ raise_exception('one call') if (m.tool_calls or []) | length > 1 }}{% for call"),
    ],
)
def test_valid_design_has_no_finding(write_template, old, new):
    assert get_outcomes(write_template(edit_tool_template(old, new))) == {}


@pytest.mark.parametrize(
    ("old", "new", "cause", "severity"),
    [
        ("Result: {{ text(m.content) }}", "", "result-dropped/tool-result", "failed"),
        ("Result:", "{{ text(m.content) }}", "result-repeated/tool-result", "failed"),
        ("Result: {{ text(m.content)", "{{ text(m.content)[:900]", "result-changed/long-tool-texts", "warned"),
        ("{{ content }}", "{{ content | e }}", "content-changed/special-characters", "failed"),
        ("tool | tojson", "tool", "prompt-python-repr/tools", "failed"),
        ("tool | tojson", "tool | tojson(ensure_ascii=true)", "prompt-escaped/nested-schema", "warned"),
        ("tool | tojson", "tool.function.name ~ tool.function.description", "schema-dropped/tools", "failed"),
        ("{{ tool | tojson }}", "{{ tool | tojson | replace('integer', 'boolean') }}", "ignored/tools", "warned"),
        ("if tools", "if tools and messages[0].role != 'system'", "tool-dropped/tools-and-system", "failed"),
        ("tool in tools", "tool in tools[:7]", "tool-dropped/many-tools", "warned"),
        ("if tools", "if tools is not none", "representation/empty-tools", "warned"),
        ("m.tool_calls or []", "(m.tool_calls or [])[:1]", "call-dropped/parallel-calls", "warned"),
        ("m.tool_calls or []", "(m.tool_calls or []) | reverse", "call-reordered/parallel-calls", "warned"),
        ("m.tool_calls or []", "m.get('tool_calls', [])", "representation-raises/null-fields", "warned"),
        ("{{ call.function.name }}", "{{ call.name }}", "call-dropped/tool-call", "failed"),
        ('"{{ call.function.name }}"', "{{ call.function.name }}", "call-malformed/tool-call", "failed"),
        (ARGUMENTS, "{{ '' + call.function.arguments }}", "raises/tool-call", "failed"),
        (CALL, XML_CALL.replace("| tojson", ""), "arguments-python-repr/nested-arguments", "warned"),
        (CALL, XML_CALL.replace("| items", "| items if value"), "arguments-changed/number-arguments", "warned"),
        (CALL, ITEMS_LOOP % ("", '{{ key }}="{{ value }}"'), "arguments-changed/string-arguments", "warned"),
        (PARTS_LOOP, "{{ 'None' if content is none }}" + PARTS_LOOP, "representation/null-content", "warned"),
        ("'<image>'", "''", "media-dropped/image", "failed"),
        ("'<image>'", "'<image>' * 2", "media-repeated/image", "failed"),
        ("content or []", "(content or []) | reverse", "media-reordered/image", "failed"),
        ("m in messages", "m in messages if m.content or m.role != 'tool'", "result-dropped/empty-result", "warned"),
        ("Result:", "{{ messages[1].tool_calls[0].id }}", "result-misattributed/parallel-calls", "warned"),
        ("Result:", "{{ tools[0].function.name }}", "result-misattributed/parallel-calls", "warned"),
        ('"arguments": ', '"id": "{{ call.id }}", "arguments": ', "ignored/tool-result", "warned"),
        (TOOLS_LOOP, "[" + TOOLS_LOOP + "]", "list-malformed/tools", "failed"),
        ("<think>{{ m.", "{{ m.", "reasoning-undelimited/reasoning", "failed"),
        ("</think>", "", "reasoning-undelimited/reasoning", "failed"),
        ("{{ m.reasoning_content }}", "{{ m.reasoning_content[:700] }}", "reasoning-changed/long-reasoning", "warned"),
        ("content or []", "(content or [])[-1:]", "content-dropped/several-parts", "warned"),
        ("{{ m.reasoning_content }}", "", "reasoning-dropped/reasoning", "failed"),
        ("[{{ document.title }}]", "", "document-dropped/documents", "failed"),
        ("if enable_thinking", "if enable_thinking is defined", "ignored/enable_thinking=false", "warned"),
        ("{% endmacro %}", "", "raises/single-turn", "failed"),
    ],
)
def test_mistake_is_reported_with_its_cause(write_template, old, new, cause, severity):
    assert get_outcomes(write_template(edit_tool_template(old, new))).get(cause) == severity


def test_unclaimed_feature_is_only_in_the_table(write_template):
    source = "{{ strftime_now('%Y') }}{% for m in messages %}{{ m.role + ': ' + m.content }}{% endfor %}"
    report = check(write_template(source), only="chat-shapes")
    [table] = json.loads(json_report.render_report(report))["tokenizers"][0]["chat_template"]
    outcomes = [table["shapes"][name] for name in ("system", "parts", "tool-call")]
    assert (report["chat-shapes"].status, outcomes) == ("passed", ["preserved", "rejected", "dropped"])
    assert table["depends_on_date"]
    assert any(note.startswith("chat template, dropped: tools, ") for note in select_notes(report.tokenizers[0]))


def test_every_template_of_a_model_is_evaluated(fixtures, tmp_path):
    directory = (fixtures / "byte-bpe").copy(tmp_path / "model")
    (directory / "additional_chat_templates").mkdir()
    (directory / "chat_template.jinja").write_text(TOOL_TEMPLATE)
    (directory / "additional_chat_templates/tool_use.jinja").write_text(edit_tool_template(CALL, ""))
    (directory / "chat_template.json").write_text(json.dumps({"chat_template": edit_tool_template("'<image>'", "''")}))
    findings = check(directory, only="chat-shapes")["chat-shapes"].findings
    assert {finding.cause: finding.origin for finding in findings} == {
        "call-dropped/tool-call/tool_use": "additional_chat_templates/tool_use.jinja",
        "media-dropped/image/chat_template.json": "chat_template.json: chat_template",
    }


def test_bare_template_renders_as_transformers_does(fixtures, write_template):
    source = "{{ bos_token }}{{ strftime_now('%d %b') }}\n  {% set state = namespace(a=dict(b='<é>')) %}\n"
    source += (
        "{{ state.a | tojson }}{% generation %}{{ messages[-1].keys() | sort }}{% endgeneration %}" + TOOL_TEMPLATE
    )
    bare, model = load(write_template(source), bos_token="<s>"), load(fixtures / "byte-bpe", chat_template=source)
    for shape in list_shapes(ChatTemplate(source)):
        assert bare.run(shape.input)["rendered"] == model.run(shape.input.with_options(bos_token="<s>"))["rendered"]


def test_golden_case_runs_on_a_bare_template(write_template, tmp_path):
    write_template("{% for m in messages %}>{% generation %}{{ m.content }}{% endgeneration %}{% endfor %}")
    case = {"messages": [{"role": "assistant", "content": "a"}], "expect": {"rendered": ">a", "trained": ["b"]}}
    suite = {"format": 2, "tokenizer": "template.jinja", "properties": "none", "cases": [{"name": "one", **case}]}
    (tmp_path / "chat.tok.yaml").write_text(json.dumps(suite))
    [finding] = check(tmp_path / "chat.tok.yaml")["one"].findings
    assert (finding.output, finding.actual) == ("trained", ["a"])


@pytest.mark.parametrize(("new", "status"), [(PARTS_LOOP, "passed"), ("", "failed")])
def test_case_holds_on_parts_and_null_content(write_template, tmp_path, new, status):
    write_template(edit_tool_template(PARTS_LOOP, new))
    messages = [
        {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "a"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "add", "arguments": {"a": None}}}]},
    ]
    case = {"name": "one", "messages": messages, "expect": {"holds": ["chat-shapes", "chat-prefix", "chat-markers"]}}
    suite = {"format": 2, "tokenizer": "template.jinja", "properties": "none", "cases": [case]}
    (tmp_path / "chat.tok.yaml").write_text(json.dumps(suite))
    assert check(tmp_path / "chat.tok.yaml")["one"].status == status


def test_bare_template_is_sandboxed(write_template):
    [finding] = check(write_template("{{ messages.append(1) }}"), only="chat-shapes")["chat-shapes"].findings
    assert "SecurityError" in finding.message


def test_bare_template_is_checked_without_transformers(write_template):
    program = "import sys, tokconform; print(tokconform.check(sys.argv[1]).ok, 'transformers' in sys.modules)"
    run = subprocess.run([sys.executable, "-c", program, write_template(TOOL_TEMPLATE)], capture_output=True, text=True)
    assert run.stdout == "True False\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", []),
        (CALL, XML_CALL, []),
        (
            "{% for m in messages %}",
            "{% for m in messages[2:] %}",
            ["messages[0].content is dropped", "messages[1].tool_calls[0] is dropped"],
        ),
        ("{{ content }}", "{{ content | replace('\t', ' ') }}", ["messages[3].content is changed"]),
    ],
)
def test_defects_of_a_conversation_with_short_and_repeated_texts(write_template, old, new, expected):
    call = {"function": {"name": "a", "arguments": {"a": ["a", {"a": None}], "b": "{'a': None} \\u00e9"}}}
    messages = [
        {"role": "user", "content": "a"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "a"},
        {"role": "assistant", "content": "None\ta"},
    ]
    tokenizer, input = TokenizerUnderTest(load(write_template(edit_tool_template(old, new)))), Input(messages=messages)
    defects = find_defects(tokenizer, input, tokenizer.run(input)["rendered"])
    assert [defect.message for defect in defects] == expected
