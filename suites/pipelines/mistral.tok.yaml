# Mistral, and Llama 2 converted with legacy off: Metaspace marks only the start.
tokenizer: ../../fixtures/pipelines/mistral.json
properties: none
cases:
  - name: a sentence
    text: "Hello world."
    decode_options: {skip_special_tokens: true}
    expect:
      ids: [1, 530, 484, 339, 449, 544]
      tokens: ["<s>", "▁", "He", "llo", "▁world", "."]
      decoded: "Hello world."
  - name: a leading space is not doubled, and is lost
    text: " the"
    decode_options: {skip_special_tokens: true}
    expect: {ids: [1, 262], tokens: ["<s>", "▁the"], decoded: "the"}
  - name: text after a special token gets no marker
    text: "a</s>the"
    expect: {ids: [1, 261, 2, 532, 260], tokens: ["<s>", "▁a", "</s>", "t", "he"], decoded: "<s> a</s>the"}
  - name: runs of spaces are kept
    text: "a   the"
    expect: {ids: [1, 261, 530, 530, 262], tokens: ["<s>", "▁a", "▁", "▁", "▁the"], decoded: "<s> a   the"}
  - name: line feeds and rare characters fall back to bytes
    text: "a\n🧬"
    expect:
      ids: [1, 261, 13, 243, 162, 170, 175]
      tokens: ["<s>", "▁a", "<0x0A>", "<0xF0>", "<0x9F>", "<0xA7>", "<0xAC>"]
      decoded: "<s> a\n🧬"
