# Gemma: spaces are marked, and none is added or stripped.
tokenizer: ../../fixtures/pipelines/gemma.json
properties: none
cases:
  - name: the first word has no marker
    text: "the world"
    expect: {ids: [1, 532, 260, 449], tokens: ["<bos>", "t", "he", "▁world"], decoded: "<bos>the world"}
  - name: a leading space survives
    text: " the"
    decode_options: {skip_special_tokens: true}
    expect: {ids: [1, 262], tokens: ["<bos>", "▁the"], decoded: " the"}
  - name: rare characters fall back to bytes
    text: "a🧬"
    expect:
      ids: [1, 534, 243, 162, 170, 175]
      tokens: ["<bos>", "a", "<0xF0>", "<0x9F>", "<0xA7>", "<0xAC>"]
      decoded: "<bos>a🧬"
  - name: a pair
    text: "a"
    pair: "b"
    expect: {ids: [1, 534, 1, 553], tokens: ["<bos>", "a", "<bos>", "b"], type_ids: [0, 0, 1, 1]}
