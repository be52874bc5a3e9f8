# CLIP: lower case, no white space, and byte-level BPE with a word suffix.
tokenizer: ../../fixtures/pipelines/clip.json
properties: none
cases:
  - name: each word ends in the suffix
    text: "The  WORLD\n"
    expect:
      ids: [663, 514, 609, 512]
      tokens: ["<|startoftext|>", "the</w>", "world</w>", "<|endoftext|>"]
      decoded: "<|startoftext|>the</w>world</w><|endoftext|>"
  - name: contractions and each digit are words
    text: "it's 12"
    expect:
      ids: [663, 555, 642, 272, 273, 512]
      tokens: ["<|startoftext|>", "it</w>", "'s</w>", "1</w>", "2</w>", "<|endoftext|>"]
      decoded: "<|startoftext|>it</w>'s</w>1</w>2</w><|endoftext|>"
  - name: the suffix goes on the last byte of a character
    text: "🧬"
    expect:
      ids: [663, 172, 253, 100, 361, 512]
      tokens: ["<|startoftext|>", "ð", "Ł", "§", "¬</w>", "<|endoftext|>"]
      decoded: "<|startoftext|>🧬</w><|endoftext|>"
  - name: accents are composed
    text: "cafe\u0301"
    expect:
      ids: [663, 584, 69, 598, 512]
      tokens: ["<|startoftext|>", "ca", "f", "Ã©</w>", "<|endoftext|>"]
      decoded: "<|startoftext|>café</w><|endoftext|>"
