# Fuse joins the tokens with nothing between.
tokenizer: ../../fixtures/decoders/fuse.json
properties: none
cases:
  - name: no space is added and no marker replaced
    ids: [5, 3, 1]
    expect: {tokens: ["▁a", "b", "<s>"], decoded: "▁ab<s>"}
  - name: no ids
    ids: []
    expect: {tokens: [], decoded: ""}
