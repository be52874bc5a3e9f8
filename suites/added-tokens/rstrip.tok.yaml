# The token <m> with rstrip.
tokenizer: ../../fixtures/added-tokens/rstrip.json
properties: none
cases:
  - name: the space on the right goes and the one on the left stays
    text: "a <m> b"
    expect: {ids: [64, 220, 296, 65], decoded: "a <m>b", offsets: [[0, 1], [1, 2], [2, 6], [6, 7]]}
  - name: all white space on the right goes
    text: "<m>\n\n\xa0a"
    expect: {ids: [296, 64], decoded: "<m>a", offsets: [[0, 6], [6, 7]]}
  - name: trailing space goes
    text: "<m>  "
    expect: {ids: [296], decoded: "<m>", offsets: [[0, 5]]}
  - name: skipping the token does not bring its space back
    text: "a<m> b"
    decode_options: {skip_special_tokens: true}
    expect: {ids: [64, 296, 65], decoded: "ab"}
