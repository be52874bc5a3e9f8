# BertNormalizer with lowercase off and strip_accents on.
tokenizer: ../../fixtures/normalizers/bert-cased-strip-accents.json
properties: none
cases:
  - name: accents go and case stays
    text: "É\x00中\tA"
    expect: {ids: [36, 220, 160, 116, 255, 220, 220, 32], decoded: "E 中  A"}
  - name: a dotted capital I becomes a plain capital
    text: "İ"
    expect: {ids: [40], decoded: "I"}
