# BPE with a dropout of 1, the only dropout above 0 that is not random.
tokenizer: ../../fixtures/models/bpe-full-dropout.json
properties: none
cases:
  - name: no merge applies
    text: "abcd aax"
    expect: {ids: [1, 2, 3, 4, 1, 1, 0], tokens: ["a", "b", "c", "d", "a", "a", "<unk>"]}
