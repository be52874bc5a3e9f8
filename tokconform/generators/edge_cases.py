"""Edge case texts on which tokenizers often fail, by topic."""

EDGE_CASES: dict[str, tuple[str, ...]] = {
    "plain": (
        *("", "a", "I", "Hello", "hello world", "Hello, World!", "HELLO", "The cat sat on the mat."),
        *("unbelievably", "McDonald's iPhone", "I do not know , do you ?", "one two three four five six seven"),
        *("the the the", "aaaa", "Mississippi", "null", "None", "NaN", "true", "undefined", "0"),
    ),
    "spaces": (
        *(" ", "  ", "   ", " " * 8, " " * 33, " a", "a ", " a ", "  a", "a  ", "a  b", "a   b", "a    b"),
        *("\t", "\t\t", "\ta", "a\tb", "a\t", " \t ", "a \t b", "\n", "\n\n", "\n\n\n", "a\n", "\na", "a\nb"),
        *("a\n\nb", "a\n\n\n\nb", "a \nb", "a\n b", "a\n    b", " \n ", "\r", "\r\n", "a\r\nb", "a\rb", "\n\r"),
        *("a\r\n\r\nb", "a.\n", "a.\n\nB", "end.  Next"),
    ),
    "other spaces": (
        *("a\xa0b", "\xa0", "a \xa0b", "a\x0bb", "a\x0cb", "a\x85b", "a\u1680b", "a\u2003b", "a\u2009b"),
        *("a\u2028b", "a\u2029b", "a\u202fb", "a\u3000b", "\u3000a", "a\x1cb", "a\x1fb", "a\u180eb"),
    ),
    "invisible": (
        *("a\u200bb", "a\u200cb", "a\u200db", "a\u2060b", "co\xadop", "\ufeffa", "a\ufeffb", "\u200ea\u200f"),
        *("\u202eabc\u202c", "a\ufe0f", "a\U000e0041b", "\u3164"),
    ),
    "controls": (
        *("\x00", "a\x00b", "a\x00", "a\x01b", "a\x07b", "a\x08b", "\x1b[31mred\x1b[0m", "a\x1ab", "a\x7fb"),
        *("a\x80b", "a\x9fb"),
    ),
    "contractions": (
        *("it's", "don't", "we're", "I've", "I'm", "they'll", "he'd", "IT'S", "DON'T", "We'Ll", "it’s"),
        *("'s", " 's", "\t's", "\n't", "it 's", "do n't", "a ' b", "''s", "'tis", "rock'n'roll", "l'été"),
        *("dogs' bowls", "'ſ", "I 'm here , we 've gone"),
    ),
    "numbers": (
        *("1", "12", "123", "1234", "1234567890", "007", " 1", "  1", "   42", "\t1", "\n\n7", "1 2", "1  2"),
        *("3.14159", "-0.5", "1,000,000", "1e-10", "0x1F", "2024-02-29T23:59:59Z", "$5.99", "50%", "a1b22c333"),
        *("x² + ½", "Ⅻ", "①②", "٣٤٥", "१२३", "１２３", "9" * 40),
    ),
    "punctuation": (
        *(".", " .", "a .", "a , b", "a !", "a ?", "...", "a…", "?!", "a--b", "a—b", "well-known", "- item"),
        *('"quoted"', "“quoted”", "«oui»", "¿Qué?", "(a)", "[a]", "{a}", "<a>", "a/b", "a\\b", "a_b", "_a", "a|b"),
        *("a&b", "a*b", "a+b=c", "a^b", "`a`", "~", "a:b;c", "@user #tag", "-" * 30, "©®™", "€£¥", "。、！"),
    ),
    "marks of other tokenizers": (
        *("##", "##ing", "a ##b", "a##b", "C#", "@@", "▁", "▁a", "a▁b", "Ġ", "Ġa", "ĊĠ", "Ā", "<0x41>"),
        *("<s", "s>", "<|", "|>", "<>", "[", "<unknown>", "[sep]", "<S>"),
    ),
    "code": (
        "def f(x):\n    return x ** 2\n",
        "if (a && b) {\n\t\treturn;\n}\r\n",
        '{"key": [1, 2.0, null], "s": "a\\nb"}',
        "<p class='x'>a &amp; b &lt; &#233;</p><br/>",
        "https://example.com/a%20b?q=1&r=é#top",
        "name@example.org",
        "C:\\Users\\new\\table",
        "SELECT * FROM t WHERE a <> 'b';",
        "snake_case camelCase kebab-case",
        "%s %d {0} {{x}} $1 \\1 \\u0041",
        "| a | b |\n|---|---|",
        "aGVsbG8gd29ybGQ+/w==",
    ),
    "accents": (
        *("é", "café", "É", "naïve résumé", "Straße", "ẞ", "İstanbul", "ıi", "ǅ", "Ångström", "señor", "ﬁne"),
        *("Tiếng Việt", "Łódź", "čaj", "Œuvre", "ÿ", "Ã©", "µ", "\u212b\u212a\u2126"),
    ),
    "combining marks": (
        *("e\u0301", "cafe\u0301", "\u0301", "\u0301a", " \u0301", "a\u0323\u0302", "a\u0302\u0323", "1\u20e3"),
        *("Vie\u0323\u0302t", "a" + "\u0301\u0316" * 8, "\u1112\u1161\u11ab\u1100\u116e\u11a8", "か\u3099"),
    ),
    "scripts": (
        *("Привет, мир", "ёлка й", "ΟΔΥΣΣΕΥΣ", "λόγος", "Բարեւ", "გამარჯობა", "שָׁלוֹם", "مرحبا بالعالم", "می\u200cخواهم"),
        *("नमस्ते दुनिया", "বাংলা", "தமிழ்", "สวัสดีครับ", "ལྷ་ས", "ሰላም", "ᏣᎳᎩ", "中", "你好，世界", "a中b", "中 文"),
        *("こんにちは世界", "ガギグ", "ｶﾞｷﾞ", "한국어 문장", "ㅋㅋ", "Ｆｕｌｌ"),
        *("𠮷野家", "\uf900", "㍿", "ﷺ", "a я 中 ع 1"),
    ),
    "emoji": (
        *("😀", " 😀", "a😀b", "😀😀", "😀 a", "ok 🧬", "👍🏽", "👩\u200d👩\u200d👧", "🇯🇵🇧🇷", "❤\ufe0f", "☃", "🫠"),
        *("𝐀𝐛𝟏", "𐍈"),
    ),
    "edges of Unicode": (
        *("\ufffd", "a\ufffdb", "\u07ff\u0800", "\ud7ff\ue000", "\uffff", "\U00010000", "\U0010ffff", "\u0378"),
    ),
    "long": (
        *("a" * 17, "a" * 65, "ab" * 50, "a" * 101, "pneumonoultramicroscopicsilicovolcanoconiosis", "é" * 70),
        *("abcdefghij" * 30, "中文" * 150, "😀" * 70, "word " * 140, "line\n" * 70),
    ),
}

TEXTS = tuple(dict.fromkeys(text for texts in EDGE_CASES.values() for text in texts))
FRAGMENTS = tuple(text for text in TEXTS if 0 < len(text) <= 12)
"""The short edge cases, from which longer texts are built."""

_TOKEN_CONTEXTS = (
    *("{token}", "{token}{word}", "{word}{token}", "{token} {word}", "{word} {token}", "{word} {token} {word}"),
    *("{word}{token}{word}", "{token}{token}", " {token}", "{token} ", "{word}  {token}  {word}"),
    *("{word}\n{token}\n", "é{token}é"),
)


def build_texts_with_token(token: str, word: str) -> list[str]:
    """Return texts that test the boundaries of the added token `token`, followed by near matches of it."""
    texts = [context.format(token=token, word=word) for context in _TOKEN_CONTEXTS]
    return [*texts, token[:-1], token[1:], token.swapcase()]
