# Cased BERT.
tokenizer: ../../fixtures/pipelines/bert-cased.json
properties: none
cases:
  - name: case and accents are kept
    text: "Hello café"
    expect:
      ids: [2, 332, 316, 3]
      tokens: ["[CLS]", "Hello", "café", "[SEP]"]
      decoded: "[CLS] Hello café [SEP]"
  - name: a decomposed accent is not the composed one
    text: "cafe\u0301"
    expect: {ids: [2, 1, 3], tokens: ["[CLS]", "[UNK]", "[SEP]"], decoded: "[CLS] [UNK] [SEP]"}
  - name: Hangul stays composed, and ideographs part
    text: "한국 世界"
    expect:
      ids: [2, 330, 155, 164, 3]
      tokens: ["[CLS]", "한국", "世", "界", "[SEP]"]
      decoded: "[CLS] 한국 世 界 [SEP]"
  - name: skipping drops the frame and the unknown token
    text: "a 🧬."
    decode_options: {skip_special_tokens: true}
    expect: {ids: [2, 69, 1, 18, 3], tokens: ["[CLS]", "a", "[UNK]", ".", "[SEP]"], decoded: "a."}
