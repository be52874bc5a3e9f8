# The word model.
tokenizer: ../../fixtures/sentencepiece/word.model
properties: none
cases:
  - name: each word is a piece
    text: "the  tokenizer is"
    expect: {ids: [3, 25, 5], tokens: ["▁the", "▁tokenizer", "▁is"], decoded: "the tokenizer is"}
  - name: punctuation makes a word unknown
    text: "the is?! a"
    expect: {ids: [3, 0, 6], decoded: "the ⁇  a"}
