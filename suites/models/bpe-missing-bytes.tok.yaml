# BPE with byte_fallback, and only the bytes of x and ñ.
tokenizer: ../../fixtures/models/bpe-missing-bytes.json
properties: none
cases:
  - name: a character whose bytes are all there falls back
    text: "xñ"
    expect: {ids: [8, 9, 10], tokens: ["<0x78>", "<0xC3>", "<0xB1>"]}
  - name: one missing byte makes the whole character unknown
    text: "aüüb"
    expect: {ids: [1, 0, 0, 2], tokens: ["a", "<unk>", "<unk>", "b"]}

  # Disputed: these do not count against a port.
  - name: an unknown character and the bytes after it change places
    disputed: "The reference emits the pending unknown token after the bytes that follow it in the text."
    text: "üxa"
    expect: {ids: [8, 0, 1], tokens: ["<0x78>", "<unk>", "a"]}
