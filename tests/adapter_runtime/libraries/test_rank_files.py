"""Loading tiktoken rank files, with any file extension."""

from base64 import b64encode

import pytest

from tokconform import LoadError, load

TOKENS = [*(bytes([byte]) for byte in range(256)), b"12", b"123", b"ab"]
RANKS = "".join(f"{b64encode(token).decode()} {rank}\n" for rank, token in enumerate(TOKENS))


@pytest.fixture
def rank_file(tmp_path):
    (path := tmp_path / "a.tiktoken").write_text(RANKS)
    return path


@pytest.mark.parametrize("name", ["a.tiktoken", "A.TIKTOKEN", "tokenizer.model"])
@pytest.mark.parametrize("text", [RANKS, "\ufeff" + RANKS, RANKS.replace("\n", "\r\n"), f"\n{RANKS}\n\n"], ids=range(4))
def test_rank_file_loads_with_bom_crlf_or_blank_lines(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert load(tmp_path / name, pattern="llama3").ids_of("ab123") == [258, 257]


@pytest.mark.parametrize(
    ("pattern", "expected"), [("Qwen-2", [49, 50, 51]), ("o200k_base", [257]), (r"\d\d?", [256, 51])]
)
def test_pattern_is_name_or_regex(rank_file, pattern, expected):
    assert load(rank_file, pattern=pattern).ids_of("123") == expected


@pytest.mark.parametrize(("special_tokens", "expected"), [(["<a>", "<b>"], [260]), ({"<b>": 300}, [300])])
def test_special_tokens_are_list_or_mapping(rank_file, special_tokens, expected):
    assert load(rank_file, pattern="gpt2", special_tokens=special_tokens).ids_of("<b>") == expected


@pytest.mark.parametrize(
    ("args", "last_line", "message"),
    [
        ({}, "", "--arg pattern=NAME, with one of gpt2"),
        ({"pattern": "lama3"}, "", "Did you mean 'llama3'"),
        ({"pattern": "gpt2", "special_tokens": "<a>"}, "", "special_tokens must be a JSON list"),
        ({"pattern": "gpt2"}, "not-base64 259", "line 260 is not a base64 token"),
        ({"pattern": "gpt2"}, "eHk= 3", "line 260 repeats"),
    ],
)
def test_load_error_names_cause(rank_file, args, last_line, message):
    rank_file.write_text(RANKS + last_line)
    with pytest.raises(LoadError, match=message):
        load(rank_file, **args)
