# Strip on the left only.
tokenizer: ../../fixtures/normalizers/strip-left.json
properties: none
cases:
  - name: the right end stays
    text: " \ta\t "
    expect: {ids: [64, 197, 220], decoded: "a\t "}
  - name: the space after a special token goes
    text: "a <s> b"
    expect: {ids: [64, 220, 296, 65], decoded: "a <s>b"}
