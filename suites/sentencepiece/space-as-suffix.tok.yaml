# Unigram with treat_whitespace_as_suffix.
tokenizer: ../../fixtures/sentencepiece/space-as-suffix.model
properties: none
cases:
  - name: the marker ends each word
    text: "the world"
    expect: {ids: [5, 118, 3], tokens: ["the▁", "world", "▁"]}
  - name: other spaces are kept
    text: " the  world"
    expect: {ids: [3, 5, 3, 118, 3], tokens: ["▁", "the▁", "▁", "world", "▁"]}
