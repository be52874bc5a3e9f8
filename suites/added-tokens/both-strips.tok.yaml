# The token <m> with lstrip and rstrip.
tokenizer: ../../fixtures/added-tokens/both-strips.json
properties: none
cases:
  - name: the spaces on both sides go
    text: "a <m> b"
    expect: {ids: [64, 296, 65], decoded: "a<m>b", offsets: [[0, 1], [1, 6], [6, 7]]}
  - name: the space between two goes to the first
    text: "<m>  <m>"
    expect: {ids: [296, 296], decoded: "<m><m>", offsets: [[0, 5], [5, 8]]}
  - name: skipping the token joins its neighbours
    text: "a <m> b"
    decode_options: {skip_special_tokens: true}
    expect: {ids: [64, 296, 65], decoded: "ab"}
