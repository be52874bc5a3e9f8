# NFKD, then StripAccents, then Lowercase.
tokenizer: ../../fixtures/normalizers/sequence.json
properties: none
cases:
  - name: each step sees what the last one made
    text: "Éﬁ"
    expect: {ids: [68, 69, 72], decoded: "efi"}
  - name: capitals made by the first step are lowered by the last
    text: "™"
    expect: {ids: [83, 76], decoded: "tm"}
  - name: a text of marks alone becomes empty
    text: "\u0301\u0308"
    expect: {ids: [], decoded: ""}
