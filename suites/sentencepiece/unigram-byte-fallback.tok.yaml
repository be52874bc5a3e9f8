# Unigram with byte fallback and no normalization.
tokenizer: ../../fixtures/sentencepiece/unigram-byte-fallback.model
properties: none
cases:
  - name: each unknown character becomes its bytes
    text: "a🧬\n"
    expect:
      ids: [266, 243, 162, 170, 175, 13]
      tokens: ["▁a", "<0xF0>", "<0x9F>", "<0xA7>", "<0xAC>", "<0x0A>"]
      decoded: "a🧬\n"
  - name: a byte piece in the text is only text
    text: "<0x41>"
    expect:
      ids: [259, 466, 290, 289, 328, 445, 467]
      tokens: ["▁", "<", "0", "x", "4", "1", ">"]
      decoded: "<0x41>"
  - name: spaces are kept
    text: " the  world"
    expect: {ids: [259, 261, 259, 395], tokens: ["▁", "▁the", "▁", "▁world"], decoded: " the  world"}
