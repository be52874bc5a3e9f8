# The WordPiece decoder with the prefix "@@".
tokenizer: ../../fixtures/decoders/wordpiece-prefix.json
properties: none
cases:
  - name: only the chosen prefix joins
    ids: [5, 15, 14, 7]
    expect: {tokens: ["a", "@@b", "##b", "."], decoded: "ab ##b."}
