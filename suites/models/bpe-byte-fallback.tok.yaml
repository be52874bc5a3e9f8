# BPE with byte_fallback and all 256 byte tokens. The merges are those of the bpe suite.
tokenizer: ../../fixtures/models/bpe-byte-fallback.json
properties: none
cases:
  - name: an unknown character becomes its bytes
    text: "añb"
    expect: {ids: [1, 203, 185, 2], tokens: ["a", "<0xC3>", "<0xB1>", "b"]}
  - name: four bytes, in upper-case hex
    text: "🙂"
    expect: {ids: [248, 167, 161, 138], tokens: ["<0xF0>", "<0x9F>", "<0x99>", "<0x82>"]}
  - name: a null byte
    text: "\x00"
    expect: {ids: [8], tokens: ["<0x00>"]}
  - name: a known character does not fall back
    text: "é"
    expect: {ids: [5], tokens: ["é"]}
  - name: merges go on around the bytes
    text: "abxabc"
    expect: {ids: [265, 128, 1, 264], tokens: ["ab", "<0x78>", "a", "bc"]}
  - name: a byte token's name in the text is only text
    text: "<0x61>"
    expect:
      ids: [68, 56, 128, 62, 57, 70]
      tokens: ["<0x3C>", "<0x30>", "<0x78>", "<0x36>", "<0x31>", "<0x3E>"]
