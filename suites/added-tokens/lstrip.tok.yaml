# The token <m> with lstrip.
tokenizer: ../../fixtures/added-tokens/lstrip.json
properties: none
cases:
  - name: the space on the left goes and the one on the right stays
    text: "a <m> b"
    expect: {ids: [64, 296, 271], decoded: "a<m> b", offsets: [[0, 1], [1, 5], [5, 7]]}
  - name: all white space on the left goes
    text: "a \t\n\u3000<m>"
    expect: {ids: [64, 296], decoded: "a<m>", offsets: [[0, 1], [1, 8]]}
  - name: a zero-width space stays
    text: "\u200b<m>"
    expect: {ids: [158, 222, 233, 296], decoded: "\u200b<m>", offsets: [[0, 1], [0, 1], [0, 1], [1, 4]]}
  - name: no space is needed
    text: "a<m>"
    expect: {ids: [64, 296], decoded: "a<m>", offsets: [[0, 1], [1, 4]]}
  - name: the space between two goes to the second
    text: "<m> <m>"
    expect: {ids: [296, 296], decoded: "<m><m>", offsets: [[0, 3], [3, 7]]}
  - name: skipping the token does not bring its space back
    text: "a <m>b"
    decode_options: {skip_special_tokens: true}
    expect: {ids: [64, 296, 65], decoded: "ab"}
