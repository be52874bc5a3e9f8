# BertNormalizer with handle_chinese_chars off.
tokenizer: ../../fixtures/normalizers/bert-no-chinese.json
properties: none
cases:
  - name: ideographs are not spaced, while the other steps run
    text: "É\x00中\tA"
    expect: {ids: [68, 160, 116, 255, 258], decoded: "e中 a"}
  - name: a compatibility ideograph is still decomposed
    text: "\uf900"
    expect: {ids: [164, 109, 230], decoded: "豈"}
