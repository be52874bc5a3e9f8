# No model type, and Metaspace with add_prefix_space and str_rep, as in T5's published file.
tokenizer: ../../fixtures/older-files/unigram.json
properties: none
cases:
  - name: "add_prefix_space marks the first word"
    text: "ｔhe world"
    expect: {ids: [3, 137], tokens: ["▁the", "▁world"], decoded: "the world"}
  - name: "add_prefix_space marks text after a special token"
    text: "a<unk>the"
    expect: {ids: [8, 0, 3], tokens: ["▁a", "<unk>", "▁the"], decoded: "a<unk> the"}
