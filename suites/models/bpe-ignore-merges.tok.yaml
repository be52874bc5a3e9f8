# BPE with ignore_merges. The token cab is in the vocabulary, and no merge makes it.
tokenizer: ../../fixtures/models/bpe-ignore-merges.json
properties: none
cases:
  - name: a word in the vocabulary is taken whole
    text: "cab"
    expect: {ids: [7], tokens: ["cab"]}
  - name: part of a word is not taken whole
    text: "caba"
    expect: {ids: [3, 12, 1], tokens: ["c", "ab", "a"]}
  - name: each word is looked up on its own
    text: "cab cabx cab"
    expect: {ids: [7, 3, 12, 0, 7], tokens: ["cab", "c", "ab", "<unk>", "cab"]}
