# Whitespace keeps the matches of \w+|[^\w\s]+.
tokenizer: ../../fixtures/pre-tokenizers/whitespace.json
properties: none
cases:
  - name: a run of punctuation is one piece
    text: "hi, you?!"
    expect: {ids: [41, 28, 43, 44], tokens: ["hi", ",", "you", "?!"]}
  - name: digits and underscores are word characters
    text: "a_1-b"
    expect: {ids: [49, 33, 3], tokens: ["a_1", "-", "b"]}
  - name: letters of any script are word characters
    text: "né中ж!"
    expect: {ids: [54, 30], tokens: ["né中ж", "!"]}
  - name: a combining mark is a word character
    text: "e\u0301a"
    expect: {ids: [57], tokens: ["e\u0301a"]}
  - name: a zero-width joiner is a word character
    text: "a\u200db"
    expect: {ids: [59], tokens: ["a\u200db"]}
  - name: a superscript is not a word character
    text: "x²y"
    expect: {ids: [25, 39, 26], tokens: ["x", "²", "y"]}
  - name: an emoji joins the punctuation
    text: "a😀!b"
    expect: {ids: [2, 62, 3], tokens: ["a", "😀!", "b"]}
  - name: white space is Unicode's
    text: " a\x85b\u3000c\n"
    expect: {ids: [2, 3, 4], tokens: ["a", "b", "c"]}
