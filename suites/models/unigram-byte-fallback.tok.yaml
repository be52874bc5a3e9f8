# Unigram with byte_fallback. The scores are those of the unigram suite.
tokenizer: ../../fixtures/models/unigram-byte-fallback.json
properties: none
cases:
  - name: an unknown character becomes its bytes
    text: "añb"
    expect: {ids: [1, 207, 189, 2], tokens: ["a", "<0xC3>", "<0xB1>", "b"]}
  - name: each character of an unknown run becomes its bytes
    text: "x🙂"
    expect: {ids: [132, 252, 171, 165, 142], tokens: ["<0x78>", "<0xF0>", "<0x9F>", "<0x99>", "<0x82>"]}
  - name: known pieces do not fall back
    text: "éxy"
    expect: {ids: [11, 10], tokens: ["é", "xy"]}

  # Disputed: these do not count against a port.
  - name: a byte token's name in the text becomes that byte
    disputed: >-
      SentencePiece never matches a byte piece against text. The reference does, which turns six characters
      into one byte.
    text: "<0x41>"
    expect: {ids: [77], tokens: ["<0x41>"]}
