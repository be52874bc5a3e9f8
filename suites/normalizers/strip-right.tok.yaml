# Strip on the right only.
tokenizer: ../../fixtures/normalizers/strip-right.json
properties: none
cases:
  - name: the left end stays
    text: " \ta\t "
    expect: {ids: [220, 197, 64], decoded: " \ta"}
  - name: the space before a special token goes
    text: "a <s> b"
    expect: {ids: [64, 296, 271], decoded: "a<s> b"}
