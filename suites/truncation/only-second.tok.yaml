# Truncation to 8 ids, of the second text only.
tokenizer: ../../fixtures/truncation/only-second.json
properties: none
cases:
  - name: the second text is cut though it is the shorter
    text: "a b c d"
    pair: "x y z"
    expect: {ids: [2, 5, 6, 7, 8, 3, 28, 3], tokens: ["[CLS]", "a", "b", "c", "d", "[SEP]", "x", "[SEP]"]}
  - name: a single text that fits is no error
    text: "a b"
    expect: {ids: [2, 5, 6, 3], tokens: ["[CLS]", "a", "b", "[SEP]"]}
