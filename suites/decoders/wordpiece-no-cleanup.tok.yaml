# The WordPiece decoder with cleanup off.
tokenizer: ../../fixtures/decoders/wordpiece-no-cleanup.json
properties: none
cases:
  - name: punctuation and contractions keep their space
    ids: [5, 14, 17, 7]
    expect: {tokens: ["a", "##b", "n't", "."], decoded: "ab n't ."}
