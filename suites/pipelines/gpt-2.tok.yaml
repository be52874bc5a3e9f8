# GPT-2: byte-level BPE with no normalizer and no frame.
tokenizer: ../../fixtures/byte-bpe/tokenizer.json
properties: none
cases:
  - name: a sentence
    text: "Hello world, it's 2024!"
    expect:
      ids: [501, 365, 11, 400, 398, 220, 17, 15, 17, 19, 0]
      tokens: ["Hello", "Ġworld", ",", "Ġit", "'s", "Ġ", "2", "0", "2", "4", "!"]
      decoded: "Hello world, it's 2024!"
  - name: a character outside the merges is spelled in bytes
    text: "ok 🧬"
    expect: {ids: [78, 74, 496, 100, 105], tokens: ["o", "k", "ĠðŁ", "§", "¬"], decoded: "ok 🧬"}
  - name: nothing is normalized
    text: "É e\u0301 ﬁ"
    expect:
      ids: [127, 231, 283, 136, 223, 220, 171, 105, 223]
      tokens: ["Ã", "ī", "Ġe", "Ì", "ģ", "Ġ", "ï", "¬", "ģ"]
      decoded: "É e\u0301 ﬁ"
  - name: control characters survive
    text: "\x00\x04\x7f"
    expect: {ids: [188, 192, 221], tokens: ["Ā", "Ą", "ġ"], decoded: "\x00\x04\x7f"}
  - name: the end token is found in the text
    text: "one<|endoftext|>two"
    expect:
      ids: [345, 68, 656, 83, 86, 78]
      tokens: ["on", "e", "<|endoftext|>", "t", "w", "o"]
      decoded: "one<|endoftext|>two"
  - name: empty text
    text: ""
    expect: {ids: [], tokens: [], decoded: ""}
