# Replace, ByteFallback, Fuse and Strip, as Llama 2 decodes.
tokenizer: ../../fixtures/decoders/sequence.json
properties: none
cases:
  - name: only the first space of the whole text is stripped
    ids: [7, 5, 6]
    expect: {tokens: ["▁▁", "▁a", "▁b"], decoded: "  a b"}
  - name: a space made from a byte is stripped too
    ids: [42, 2]
    expect: {tokens: ["<0x20>", "a"], decoded: "a"}
  - name: a marker made from bytes comes too late to be replaced
    ids: [2, 236, 160, 139]
    expect: {tokens: ["a", "<0xE2>", "<0x96>", "<0x81>"], decoded: "a▁"}
  - name: a special token at the start shields the space
    ids: [1, 5]
    expect: {tokens: ["<s>", "▁a"], decoded: "<s> a"}
  - name: no ids
    ids: []
    expect: {tokens: [], decoded: ""}
