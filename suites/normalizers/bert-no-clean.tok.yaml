# BertNormalizer with clean_text off.
tokenizer: ../../fixtures/normalizers/bert-no-clean.json
properties: none
cases:
  - name: controls and tabs stay, while the other steps run
    text: "É\x00中\tA"
    expect: {ids: [68, 188, 220, 160, 116, 255, 220, 197, 64], decoded: "e\x00 中 \ta"}
  - name: format and replacement characters stay
    text: "a\u200b\ufffdb"
    expect: {ids: [64, 158, 222, 233, 171, 123, 121, 65], decoded: "a\u200b\ufffdb"}
