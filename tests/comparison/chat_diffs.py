"""Build chat templates and model directories, and compare their conversations."""

import json
import shutil
from pathlib import Path

from tests.comparison.quick_diffs import run_quick_diff

BOS_TOKEN = "<|begin_of_text|>"


def build_template(header="{{ bos_token }}", content="m.content", arguments="call.function.arguments | tojson"):
    """Return a template with tools, in which `content` and `arguments` are expressions."""
    return (
        header + "{% if tools %}{{ tools | tojson }}{% endif %}{% for m in messages %}[{{ m.role }}] "
        "{% if m.content is defined %}{{ " + content + " }}{% else %}(no text){% endif %}"
        "{% for call in m.tool_calls or [] %}{{ call.function.name }}({{ " + arguments + " }}){% endfor %};"
        "{% endfor %}{% if add_generation_prompt %}[assistant] {% endif %}"
    )


def write_model(directory, template):
    directory.mkdir()
    shutil.copy(Path(__file__).parents[2] / "fixtures/pipelines/llama-3.json", directory / "tokenizer.json")
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": BOS_TOKEN}
    (directory / "tokenizer_config.json").write_text(json.dumps(config))
    (directory / "chat_template.jinja").write_text(template)
    return directory


def diff_chats(old, new, **options):
    """Return the severity of each cause that `same-chat` finds."""
    result = run_quick_diff(old, new, only="same-chat", **options)["same-chat"]
    assert result.checked and not result.reason, result.reason
    return {finding.cause: finding.severity for finding in result.findings}
