# BPE with byte fallback and no normalization, as in Llama 2.
tokenizer: ../../fixtures/sentencepiece/bpe.model
properties: none
cases:
  - name: a sentence
    text: "Hello world."
    expect:
      ids: [530, 484, 339, 449, 544]
      tokens: ["▁", "He", "llo", "▁world", "."]
      decoded: "Hello world."
  - name: a leading space is kept beside the dummy prefix
    text: " the"
    expect: {ids: [530, 262], tokens: ["▁", "▁the"], decoded: " the"}
  - name: runs of spaces are kept
    text: "a   the "
    expect: {ids: [261, 530, 530, 262, 530], tokens: ["▁a", "▁", "▁", "▁the", "▁"], decoded: "a   the "}
  - name: line feeds and rare characters fall back to bytes
    text: "a\n🧬"
    expect:
      ids: [261, 13, 243, 162, 170, 175]
      tokens: ["▁a", "<0x0A>", "<0xF0>", "<0x9F>", "<0xA7>", "<0xAC>"]
      decoded: "a\n🧬"
  - name: nothing is normalized
    text: "ﬁ e\u0301"
    expect:
      ids: [530, 242, 175, 132, 285, 207, 132]
      tokens: ["▁", "<0xEF>", "<0xAC>", "<0x81>", "▁e", "<0xCC>", "<0x81>"]
      decoded: "ﬁ e\u0301"
  - name: a control piece in the text is only text
    text: "<s>"
    expect: {ids: [530, 632, 535, 633], tokens: ["▁", "<", "s", ">"], decoded: "<s>"}
  - name: a byte piece in the text is only text
    text: "<0x41>"
    expect:
      ids: [530, 632, 563, 557, 577, 564, 633]
      tokens: ["▁", "<", "0", "x", "4", "1", ">"]
      decoded: "<0x41>"
  - name: a marker in the text comes back as a space
    text: "a▁the"
    expect: {ids: [261, 262], tokens: ["▁a", "▁the"], decoded: "a the"}
  - name: empty text gets no dummy prefix
    text: ""
    expect: {ids: [], tokens: [], decoded: ""}
  - name: each byte of an unfinished character is replaced
    ids: [243, 162, 534]
    expect: {tokens: ["<0xF0>", "<0x9F>", "a"], decoded: "\ufffd\ufffda"}
  - name: a bad byte does not spoil its neighbours
    ids: [68, 258, 69]
    expect: {tokens: ["<0x41>", "<0xFF>", "<0x42>"], decoded: "A\ufffdB"}
