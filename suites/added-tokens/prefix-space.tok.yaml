# The special token <s>, before a pre-tokenizer with add_prefix_space.
tokenizer: ../../fixtures/added-tokens/prefix-space.json
properties: none
cases:
  - name: each stretch of text gets its own space
    text: "a<s>a"
    expect: {ids: [258, 296, 258], tokens: ["Ġa", "<s>", "Ġa"]}
  - name: a special token gets no space
    text: "<s><s>"
    expect: {ids: [296, 296], tokens: ["<s>", "<s>"]}
  - name: a real space is not doubled
    text: "<s> a"
    expect: {ids: [296, 258], tokens: ["<s>", "Ġa"]}
  - name: skipping the token leaves the added spaces
    text: "a<s>a"
    decode_options: {skip_special_tokens: true}
    expect: {ids: [258, 296, 258], decoded: " a a"}
