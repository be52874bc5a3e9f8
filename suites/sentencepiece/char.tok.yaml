# The character model.
tokenizer: ../../fixtures/sentencepiece/char.model
properties: none
cases:
  - name: each character and each space is a piece
    text: "the  a"
    expect: {ids: [3, 5, 11, 4, 3, 3, 7], tokens: ["▁", "t", "h", "e", "▁", "▁", "a"], decoded: "the  a"}
  - name: a run of unknown characters is one token
    text: "a🧬🧬"
    expect: {ids: [3, 7, 0], decoded: "a ⁇ "}
