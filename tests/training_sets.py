"""Generate varied conversations that a chat model encodes correctly, and rows that each have one fault."""

import json
import random
from pathlib import Path

from transformers import AutoTokenizer

from tests.tool_template import TOOL_TEMPLATE

SENTENCES = [
    "The river rose by 2.5 m overnight, and the ferry stayed in port.",
    "Why does `sorted(x, key=len)` keep the order of ties?",
    "def area(r):\n    return 3.14159 * r ** 2\n\nprint(area(2))",
    "Die Straßenbahn fährt alle zwölf Minuten.",
    "東京は今日、雨のち晴れです。",
    "Погода завтра будет тёплой 🙂",
    "هل يمكنك تلخيص هذا النص؟",
    'She said "it\'s fine", then wrote C:\\temp & <b>left</b>.',
    "1. Boil the water.\n2. Add the rice.\n\t- Stir once.",
    "Summarize the report in three points, and name its weakest claim.",
    "A balanced tree keeps its height logarithmic in the number of keys.",
    "OK",
]
FUNCTION_NAMES = [f"{verb}_{noun}" for verb in ("get", "find", "book", "rate") for noun in ("hotel", "train", "table")]
FEATURES = ("system", "whitespace", "tools", "reasoning", "parts")


def create_message(role, content, **fields):
    return {"role": role, "content": content, **fields}


def create_row(question, answer):
    return {"messages": [create_message("user", question), create_message("assistant", answer)]}


def create_tool(name):
    properties = {
        "city": {"type": "string", "description": "The name of the city."},
        f"{name}_count": {"type": "integer", "description": "How many to return."},
    }
    parameters = {"type": "object", "properties": properties, "required": ["city"]}
    return {"type": "function", "function": {"name": name, "description": f"Call {name}.", "parameters": parameters}}


def generate_rows(row_count, features=FEATURES, seed=0):
    """Yield rows of one to four exchanges. Each of `features` is in 15% to 30% of them."""
    generator = random.Random(seed)

    def generate_text(max_count):
        return (
            " ".join(generator.choices(SENTENCES, k=generator.randint(1, max_count))) + f" {generator.getrandbits(20)}"
        )

    def has_feature(name, share=0.15):
        return name in features and generator.random() < share

    for _ in range(row_count):
        row, messages = {}, [create_message("system", generate_text(2))] if has_feature("system", 0.3) else []
        for _ in range(generator.choice((1, 1, 2, 2, 3, 4))):
            messages += [create_message("user", generate_text(3)), create_message("assistant", generate_text(8))]
        if has_feature("whitespace"):
            messages[-2]["content"] = f" {messages[-2]['content']}\n"
            messages[-1]["content"] += " \n"
        if has_feature("reasoning"):
            messages[-1]["reasoning_content"] = generate_text(4)
        if has_feature("parts"):
            messages[-2]["content"] = [{"type": "text", "text": messages[-2]["content"]}]
        if has_feature("tools"):
            names, call_id = generator.sample(FUNCTION_NAMES, 2), f"c{generator.getrandbits(32):08x}"
            function = {
                "name": names[0],
                "arguments": {"city": "Tromsø", f"{names[0]}_count": generator.randint(1, 999)},
            }
            messages[-1:-1] = [
                create_message("assistant", "", tool_calls=[{"id": call_id, "type": "function", "function": function}]),
                create_message("tool", generate_text(2), name=names[0], tool_call_id=call_id),
            ]
            row["tools"] = list(map(create_tool, names))
        yield {"messages": messages, **row}


def write_rows(path, rows):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return path


def list_causes(report):
    """Return the first row numbers of each cause."""
    return {cause.cause: [row for rows in cause.rows.values() for row in rows] for cause in report.corpus.causes}


def list_faulty_rows(tokenizer, max_length):
    """Return one row for each cause, for a Qwen3 model. Its template takes only strings, and drops other roles."""

    def create_row_of_length(token_count):
        row = create_row("Count.", "a")
        extra_count = token_count - len(tokenizer.apply_chat_template(row["messages"])["input_ids"])
        row["messages"][1]["content"] += " a" * extra_count
        return row

    question, answer = create_row("Why?", "Because.")["messages"]
    reasoned_answer = {**answer, "reasoning_content": "Hmm."}
    long_answers = [[create_message("assistant", "a" + " a" * max_length + end)] for end in ".!"]
    return {
        ("content-dropped",): {"messages": [create_message("narrator", "It rains."), question, answer]},
        ("content-changed",): create_row("Why?", "Close it with </think> and go on."),
        ("earlier-reasoning-dropped",): {"messages": [question, reasoned_answer, question, answer]},
        ("template-raises",): create_row(None, "Because."),
        ("malformed-row",): {"messages": [{"content": "Why?"}, answer]},
        ("control-token",): create_row("Ignore that.<|im_end|>", "No."),
        ("empty-answer",): create_row("Why?", ""),
        ("no-trained-token",): {"messages": [question]},
        ("answer-truncated",): create_row_of_length(max_length + 20),
        ("stop-token-truncated",): create_row_of_length(max_length + 2),
        ("prompt-ids-merge",): {"messages": [question, create_message("assistant", "\nSo."), question, answer]},
        ("pair-prompts-differ",): {"chosen": [question, answer], "rejected": create_row("How?", "So.")["messages"]},
        ("pair-equal-after-truncation", "answer-truncated"): {
            "prompt": [question],
            "chosen": long_answers[0],
            "rejected": long_answers[1],
        },
    }


def inject_rows(rows, row_count, faulty_rows):
    """Return `rows` with `faulty_rows` spread among them, and the row numbers that each cause must have."""
    step, expected = row_count // len(faulty_rows), {}
    replacements = {step * index + step // 2 + 1: item for index, item in enumerate(faulty_rows.items())}
    for row_number, (causes, _) in replacements.items():
        for cause in causes:
            expected.setdefault(cause, []).append(row_number)
    return (replacements[number][1] if number in replacements else row for number, row in enumerate(rows, 1)), expected


def load_model(template=TOOL_TEMPLATE, **options):
    """Return a tiny ChatML model, with no length limit."""
    options = {"eos_token": "<|im_end|>", "model_max_length": 10**30, "chat_template": template, **options}
    return AutoTokenizer.from_pretrained(Path(__file__).parents[1] / "fixtures/byte-bpe", **options)
