# ByteLevel with use_regex off maps bytes and never splits.
tokenizer: ../../fixtures/pre-tokenizers/byte-level-no-regex.json
properties: none
cases:
  - name: words and punctuation stay together
    text: "a b, c1"
    expect: {ids: [261], tokens: ["aĠb,Ġc1"]}
  - name: lines stay together
    text: "é\nb"
    expect: {ids: [264], tokens: ["Ã©Ċb"]}
