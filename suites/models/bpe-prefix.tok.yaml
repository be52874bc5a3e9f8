# BPE with continuing_subword_prefix "##". The merges: a ##b, ##b ##c.
tokenizer: ../../fixtures/models/bpe-prefix.json
properties: none
cases:
  - name: all but the first symbol carry the prefix
    text: "cca"
    expect: {ids: [5, 6, 2], tokens: ["c", "##c", "##a"]}
  - name: a merge drops the prefix of its right half
    text: "ab"
    expect: {ids: [7], tokens: ["ab"]}
  - name: a merge keeps the prefix of its left half
    text: "cbc"
    expect: {ids: [5, 8], tokens: ["c", "##bc"]}
  - name: a merge for the start does not apply inside
    text: "cab"
    expect: {ids: [5, 2, 4], tokens: ["c", "##a", "##b"]}
  - name: the symbol after an unknown one is still a continuation
    text: "xa"
    expect: {ids: [0, 2], tokens: ["<unk>", "##a"]}
