# BPEDecoder with the suffix "@@".
tokenizer: ../../fixtures/decoders/bpe-suffix.json
properties: none
cases:
  - name: only the chosen suffix ends a word
    ids: [6, 5, 6]
    expect: {tokens: ["a@@", "b</w>", "a@@"], decoded: "a b</w>a"}
