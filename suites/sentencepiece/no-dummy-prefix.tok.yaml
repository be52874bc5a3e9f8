# Unigram with add_dummy_prefix off.
tokenizer: ../../fixtures/sentencepiece/no-dummy-prefix.model
properties: none
cases:
  - name: the first word has no marker
    text: "the world"
    expect: {ids: [9, 15, 137], tokens: ["t", "he", "▁world"], decoded: "the world"}
  - name: a leading space survives
    text: " the  world"
    expect: {ids: [5, 3, 137], tokens: ["▁the", "▁", "▁world"], decoded: " the  world"}
