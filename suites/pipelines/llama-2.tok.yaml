# Llama 2: the normalizer marks spaces, and there is no pre-tokenizer.
tokenizer: ../../fixtures/pipelines/llama-2.json
properties: none
cases:
  - name: a sentence
    text: "Hello world."
    decode_options: {skip_special_tokens: true}
    expect:
      ids: [1, 530, 484, 339, 449, 544]
      tokens: ["<s>", "▁", "He", "llo", "▁world", "."]
      decoded: "Hello world."
  - name: a leading space is doubled, and comes back single
    text: " the"
    decode_options: {skip_special_tokens: true}
    expect: {ids: [1, 530, 262], tokens: ["<s>", "▁", "▁the"], decoded: " the"}
  - name: line feeds and rare characters fall back to bytes
    text: "a\n🧬"
    expect:
      ids: [1, 261, 13, 243, 162, 170, 175]
      tokens: ["<s>", "▁a", "<0x0A>", "<0xF0>", "<0x9F>", "<0xA7>", "<0xAC>"]
      decoded: "<s> a\n🧬"
  - name: text after a special token gets a marker
    text: "a</s>the"
    expect: {ids: [1, 261, 2, 262], tokens: ["<s>", "▁a", "</s>", "▁the"], decoded: "<s> a</s> the"}
  - name: a marker in the text comes back as a space
    text: "a▁the"
    decode_options: {skip_special_tokens: true}
    expect: {ids: [1, 261, 262], tokens: ["<s>", "▁a", "▁the"], decoded: "a the"}
  - name: empty text
    text: ""
    expect: {ids: [1], tokens: ["<s>"], decoded: "<s>"}
