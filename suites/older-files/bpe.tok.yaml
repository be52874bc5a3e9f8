# No model type, merges as strings, and no use_regex, as in GPT-2's published file.
tokenizer: ../../fixtures/older-files/bpe.json
properties: none
cases:
  - name: the model is known by its merges
    text: "in the"
    expect: {ids: [272, 259], tokens: ["in", "Ġthe"], decoded: "in the"}
  - name: the pattern applies though the file does not say so
    text: "a\n\nthe"
    expect: {ids: [64, 198, 198, 83, 257], tokens: ["a", "Ċ", "Ċ", "t", "he"], decoded: "a\n\nthe"}
