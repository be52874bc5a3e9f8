# BertNormalizer with lowercase off. An unset strip_accents follows it.
tokenizer: ../../fixtures/normalizers/bert-cased.json
properties: none
cases:
  - name: case and accents stay, while the other steps run
    text: "É\x00中\tA"
    expect: {ids: [127, 231, 220, 160, 116, 255, 220, 220, 32], decoded: "É 中  A"}
  - name: a decomposed accent is not composed
    text: "e\u0301"
    expect: {ids: [68, 136, 223], decoded: "e\u0301"}
  - name: Hangul stays composed
    text: "한"
    expect: {ids: [169, 243, 250], decoded: "한"}
