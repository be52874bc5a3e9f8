# BPE with no unk_token. The merges are those of the bpe suite.
tokenizer: ../../fixtures/models/bpe-no-unknown.json
properties: none
cases:
  - name: an unknown character is dropped
    text: "cab x"
    expect: {ids: [3, 12], tokens: ["c", "ab"]}
  - name: the neighbours of a dropped character merge
    text: "axb"
    expect: {ids: [12], tokens: ["ab"]}
  - name: unknown characters alone give nothing
    text: "xñ"
    expect: {ids: [], tokens: []}
