# WordLevel with the words a, b, ab, é and constructor.
tokenizer: ../../fixtures/models/word-level.json
properties: none
cases:
  - name: each word is one id
    text: "ab a b"
    expect: {ids: [2, 0, 1], tokens: ["ab", "a", "b"]}
  - name: an unknown word is not split
    text: "aba"
    expect: {ids: [3], tokens: ["<unk>"]}
  - name: unknown words are not fused
    text: "x y"
    expect: {ids: [3, 3], tokens: ["<unk>", "<unk>"]}
  - name: look-up is exact in case and form
    text: "A e\u0301 é"
    expect: {ids: [3, 3, 4], tokens: ["<unk>", "<unk>", "é"]}
  - name: names that JavaScript objects inherit are ordinary words
    text: "constructor toString __proto__"
    expect: {ids: [5, 3, 3], tokens: ["constructor", "<unk>", "<unk>"]}
