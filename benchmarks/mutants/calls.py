"""Generate random calls of transformers' public API, each as Python source.

These calls decide which mutants count, so this module must stay independent of tokconform: it imports nothing from
it, and must never be adjusted to what the checks detect.
"""

import inspect
import string

WORDS = (
    *("the", "The", "hello", "world", "token", "tokens", "lower", "newest", "and", "is", "a", "I", "HELLO", "MKTAYIAK"),
    *("don't", "it's", "we've", "3.14", "2024", "e-mail", "café", "naïve", "Straße", "привет", "世界", "こんにちは"),
)
SEPARATORS = (" ", " ", " ", " ", "", "  ", "\n", "\t", ", ", " . ", "? ", "\xa0")
CODE_POINT_RANGES = ((0, 0x80), (0x80, 0x500), (0x2000, 0x2100), (0x3000, 0xD800), (0x1F300, 0x1F700))
NEW_TOKENS = ("<new>", "[X]", "NewWord", "hello", "wor", "world peace", "<new>er")
BOOLEANS = (False, True)
SIDES = ("left", "right")
LENGTHS = (1, 3, 5, 8, 12, 16, 33)
LOAD_OPTIONS = {
    "padding_side": SIDES,
    "truncation_side": SIDES,
    "model_max_length": LENGTHS,
    "split_special_tokens": BOOLEANS,
    "clean_up_tokenization_spaces": BOOLEANS,
    "pad_token": ("<pad>",),
    "extra_special_tokens": (["<extra>"], {"image_token": "<image>"}),
}
PADDING_OPTIONS = {
    "padding": (True, False, "longest", "max_length"),
    "max_length": LENGTHS,
    "pad_to_multiple_of": (2, 8),
    "padding_side": SIDES,
    "return_attention_mask": BOOLEANS,
    "return_tensors": (None, "np"),
}
ENCODING_OPTIONS = {
    **PADDING_OPTIONS,
    "add_special_tokens": BOOLEANS,
    "split_special_tokens": BOOLEANS,
    "truncation": (True, False, "longest_first", "only_first", "only_second"),
    "stride": (1, 2),
    "return_token_type_ids": BOOLEANS,
    "return_overflowing_tokens": (True,),
    "return_special_tokens_mask": (True,),
    "return_offsets_mapping": (True,),
    "return_length": (True,),
}
DECODING_OPTIONS = {"skip_special_tokens": BOOLEANS, "clean_up_tokenization_spaces": BOOLEANS}
TOKEN_FLAGS = dict.fromkeys(("lstrip", "rstrip", "single_word", "normalized", "special"), BOOLEANS)
TOOL = {
    "name": "get_weather",
    "description": "Return the weather.",
    "parameters": {
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "The city."},
            "unit": {"type": "string", "enum": ["C", "F"], "default": "C"},
            "days": {"type": "array", "items": {"type": "integer"}},
        },
        "required": ["city"],
    },
}
CHAT_OPTIONS = {
    "tokenize": (False,),
    "add_generation_prompt": (True,),
    "continue_final_message": BOOLEANS,
    "return_dict": BOOLEANS,
    "return_assistant_tokens_mask": BOOLEANS,
    "tools": ([{"type": "function", "function": TOOL}], [{"type": "function", "function": TOOL}] * 2),
    "documents": ([{"title": "Title", "text": "Text."}],),
    "enable_thinking": BOOLEANS,
    "padding": (True, "max_length"),
    "truncation": BOOLEANS,
    "max_length": (16, 200),
}
ATTRIBUTES = (
    *("vocab_size", "__len__()", "get_vocab()", "get_added_vocab()", "added_tokens_decoder", "special_tokens_map"),
    *("all_special_tokens", "all_special_ids", "pad_token_id", "eos_token_id", "unk_token_id", "model_max_length"),
    *("num_special_tokens_to_add()", "num_special_tokens_to_add(pair=True)", "max_len_sentences_pair"),
)
ALIGNMENT_METHODS = (
    *("tokens()", "word_ids()", "sequence_ids()", "token_to_chars(1)", "token_to_word(2)", "token_to_sequence(2)"),
    *("char_to_token(3)", "char_to_word(3)", "word_to_tokens(1)", "word_to_chars(0)"),
)


class CallGenerator:
    """Draws calls for `tokenizer`. `executor.py` defines the global names that they use."""

    def __init__(self, tokenizer, generator):
        self.random, self.has_chat_template = generator, bool(tokenizer.chat_template)
        self.tokens, self.special_tokens = sorted(tokenizer.get_vocab()), sorted(tokenizer.all_special_tokens)
        self.id_count, self.special_ids = len(tokenizer), sorted(tokenizer.all_special_ids)
        parameters = inspect.signature(type(tokenizer).__init__).parameters.values()
        flags = {parameter.name: BOOLEANS for parameter in parameters if isinstance(parameter.default, bool)}
        self.load_options = LOAD_OPTIONS | flags

    def draw_scenario(self, call_count):
        """Return the statements that load and modify a tokenizer, and `call_count` expressions that use it."""
        draw_call = self.draw_chat_call if self.has_chat_template else self.draw_call
        setup = [f"tokenizer = load({self.draw_options(self.load_options, (0, 0.2))})"]
        setup += self.draw_list(self.draw_state_change, 0, 2)
        return "; ".join(setup), [draw_call() for _ in range(call_count)]

    def draw_list(self, draw_element, min_size=1, max_size=3):
        return [draw_element() for _ in range(self.random.randint(min_size, max_size))]

    def draw_options(self, values_by_name, probabilities=(0, 0.25, 0.5)):
        probability = self.random.choice(probabilities)
        names = [name for name in values_by_name if self.random.random() < probability]
        return ", ".join(f"{name}={self.random.choice(values_by_name[name])!r}" for name in names)

    def draw_word(self):
        code_points = range(*self.random.choice(CODE_POINT_RANGES))
        pools = (WORDS, self.tokens, self.special_tokens, NEW_TOKENS, string.punctuation, code_points)
        word = self.random.choice(self.random.choices(pools, weights=(10, 2, 1, 2, 1, 2))[0])
        return chr(word) if isinstance(word, int) else word

    def draw_words(self):
        return self.draw_list(self.draw_word, 0, self.random.choice((3, 12)))

    def draw_text(self):
        text = "".join(self.random.choice(SEPARATORS) + word for word in [*self.draw_words(), ""])
        return text if self.random.random() < 0.3 else text.strip()

    def draw_ids(self):
        pools = (range(self.id_count), range(self.id_count), self.special_ids)
        return self.draw_list(lambda: self.random.choice(self.random.choice(pools)), 0, 8)

    def draw_state_change(self):
        token = self.random.choice(NEW_TOKENS)
        token = self.random.choice([repr(token), f"AddedToken({token!r}, {self.draw_options(TOKEN_FLAGS, [0.5])})"])
        role = self.random.choice(("pad_token", "eos_token", "bos_token", "mask_token"))
        return self.random.choice(
            [
                f"tokenizer.add_tokens([{token}], {self.draw_options({'special_tokens': BOOLEANS})})",
                f"tokenizer.add_tokens({self.random.sample(NEW_TOKENS, 3)})",
                f"tokenizer.add_special_tokens({{{role!r}: {token}}})",
                f"tokenizer.add_special_tokens({{'extra_special_tokens': [{token}]}}, {self.random.choice(BOOLEANS)})",
                f"tokenizer.{role} = {self.random.choice(self.special_tokens)!r}",
                f"tokenizer.{self.random.choice(('padding_side', 'truncation_side'))} = 'left'",
                "tokenizer = save_and_load(tokenizer)",
                "tokenizer = save_and_load(tokenizer)",
                self.random.choice(["tokenizer = deepcopy(tokenizer)", "tokenizer = loads(dumps(tokenizer))"]),
            ]
        )

    def draw_encoding_call(self):
        is_split, batch_size = self.random.random() < 0.25, self.random.choice((0, 0, 0, 1, 2, 3))
        draw_sequence = self.draw_words if is_split else self.draw_text
        arguments = []
        for name in self.random.choices([("text",), ("text", "text_pair"), ("text", "text_target")], (6, 4, 1))[0]:
            value = self.draw_list(draw_sequence, batch_size, batch_size) if batch_size else draw_sequence()
            arguments.append(f"{name}={value!r}")
        if is_split:
            arguments.append("is_split_into_words=True")
        return f"tokenizer({', '.join(arguments)}, {self.draw_options(ENCODING_OPTIONS)})"

    def draw_call(self):
        if self.random.random() < 0.45:
            return self.draw_encoding_call()
        text, ids, batch = repr(self.draw_text()), self.draw_ids(), self.draw_list(self.draw_ids)
        decoding_options = self.draw_options(DECODING_OPTIONS, [0.5])
        features = self.random.choice(
            [[{"input_ids": row} for row in batch], {"input_ids": batch}, f"tokenizer([{text}, {self.draw_text()!r}])"]
        )
        return self.random.choice(
            [
                f"{self.draw_encoding_call()}.{self.random.choice(ALIGNMENT_METHODS)}",
                f"tokenizer.{self.random.choice(ATTRIBUTES)}",
                f"tokenizer.encode({text}, {self.draw_options(ENCODING_OPTIONS)})",
                f"tokenizer.tokenize({text})",
                f"tokenizer.pad({features}, {self.draw_options(PADDING_OPTIONS)})",
                f"tokenizer.decode({self.random.choice([ids, *ids[:1]])}, {decoding_options})",
                f"tokenizer.decode(tokenizer.encode({text}), {decoding_options})",
                f"tokenizer.batch_decode({batch}, {decoding_options})",
                f"tokenizer.convert_ids_to_tokens({ids}, {self.draw_options({'skip_special_tokens': BOOLEANS})})",
                f"tokenizer.convert_tokens_to_ids({self.random.choice([self.draw_words(), self.draw_word()])!r})",
                f"tokenizer.convert_tokens_to_string(tokenizer.tokenize({text}))",
                f"tokenizer.get_special_tokens_mask({ids}, already_has_special_tokens={self.random.choice(BOOLEANS)})",
            ]
        )

    def draw_conversation(self):
        roles = self.random.choice([[], ["system"]]) + ["user", "assistant"] * 3
        has_content_parts = self.random.random() < 0.25
        messages = []
        for role in roles[: self.random.randint(1, len(roles))]:
            message = {"role": role, "content": self.draw_text()}
            if role == "assistant" and self.random.random() < 0.3:
                call = {"type": "function", "function": {"name": TOOL["name"], "arguments": {"city": self.draw_word()}}}
                call_count = self.random.randint(1, 2)
                messages.append({"role": role, "content": "", "tool_calls": [call] * call_count})
                messages += [{"role": "tool", "content": self.draw_text()} for _ in range(call_count)]
            if role == "assistant" and self.random.random() < 0.2:
                message["reasoning_content"] = self.draw_text()
            elif role == "assistant" and self.random.random() < 0.2:
                message["content"] = f"<think>\n{self.draw_text()}\n</think>\n\n{message['content']}"
            if has_content_parts:
                images = [{"type": "image"}] if role == "user" and self.random.random() < 0.5 else []
                message["content"] = [*images, {"type": "text", "text": message["content"]}]
            messages.append(message)
        return messages

    def draw_chat_call(self):
        chat = self.draw_list(self.draw_conversation) if self.random.random() < 0.15 else self.draw_conversation()
        return f"tokenizer.apply_chat_template({chat}, {self.draw_options(CHAT_OPTIONS)})"
