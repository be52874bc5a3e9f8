# WordPiece with continuing_subword_prefix "@@".
tokenizer: ../../fixtures/models/wordpiece-prefix.json
properties: none
cases:
  - name: continuations carry the chosen prefix
    text: "abca"
    expect: {ids: [5, 6], tokens: ["abc", "@@a"]}
  - name: the usual prefix is only text
    text: "##a"
    expect: {ids: [0], tokens: ["<unk>"]}
  - name: the usual limit of 100 characters holds
    text: "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
    expect: {ids: [0], tokens: ["<unk>"]}
