# ByteFallback turns runs of byte tokens into text.
tokenizer: ../../fixtures/decoders/byte-fallback.json
properties: none
cases:
  - name: bytes join into a character
    ids: [258, 197, 171]
    expect: {tokens: ["a", "<0xC3>", "<0xA9>"], decoded: "aé"}
  - name: a character of four bytes
    ids: [242, 161, 154, 130]
    expect: {tokens: ["<0xF0>", "<0x9F>", "<0x98>", "<0x80>"], decoded: "😀"}
  - name: each byte of an unfinished character is replaced
    ids: [242, 161, 154, 258]
    expect: {tokens: ["<0xF0>", "<0x9F>", "<0x98>", "a"], decoded: "\ufffd\ufffd\ufffda"}
  - name: an ordinary token ends the run
    ids: [197, 258, 171]
    expect: {tokens: ["<0xC3>", "a", "<0xA9>"], decoded: "\ufffda\ufffd"}
  - name: a skipped special token does not end the run
    ids: [197, 1, 171]
    decode_options: {skip_special_tokens: true}
    expect: {tokens: ["<0xC3>", "<s>", "<0xA9>"], decoded: "é"}
  - name: a byte order mark is kept
    ids: [241, 189, 193, 258]
    expect: {tokens: ["<0xEF>", "<0xBB>", "<0xBF>", "a"], decoded: "\ufeffa"}
  - name: a token that only looks like a byte stays
    ids: [259]
    expect: {tokens: ["<0xZZ>"], decoded: "<0xZZ>"}

  # Disputed: these do not count against a port.
  - name: one bad byte spoils the good ones in its run
    disputed: "SentencePiece replaces only the bad byte, and keeps the A."
    ids: [67, 257]
    expect: {tokens: ["<0x41>", "<0xFF>"], decoded: "\ufffd\ufffd"}
