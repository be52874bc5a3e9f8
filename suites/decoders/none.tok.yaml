# With no decoder, tokens are joined by spaces.
tokenizer: ../../fixtures/decoders/none.json
properties: none
cases:
  - name: markers stay as they are
    ids: [5, 3]
    expect: {tokens: ["▁a", "b"], decoded: "▁a b"}
  - name: a skipped special token leaves no gap
    ids: [2, 1, 3]
    decode_options: {skip_special_tokens: true}
    expect: {tokens: ["a", "<s>", "b"], decoded: "a b"}
  - name: no ids
    ids: []
    expect: {tokens: [], decoded: ""}
