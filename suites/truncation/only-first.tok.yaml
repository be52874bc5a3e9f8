# Truncation to 8 ids, of the first text only.
tokenizer: ../../fixtures/truncation/only-first.json
properties: none
cases:
  - name: the first text is cut though it is the shorter
    text: "a b c"
    pair: "w x y z"
    expect: {ids: [2, 5, 3, 27, 28, 29, 30, 3], tokens: ["[CLS]", "a", "[SEP]", "w", "x", "y", "z", "[SEP]"]}
  - name: a single text is cut
    text: "a b c d e f g"
    expect: {ids: [2, 5, 6, 7, 8, 9, 10, 3], tokens: ["[CLS]", "a", "b", "c", "d", "e", "f", "[SEP]"]}
