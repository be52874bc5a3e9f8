# ALBERT, without the character map that follows its other normalizers.
tokenizer: ../../fixtures/pipelines/albert.json
properties: none
cases:
  - name: case and accents go
    text: "The CAFÉ"
    expect:
      ids: [2, 6, 56, 14, 31, 12, 3]
      tokens: ["[CLS]", "▁the", "▁c", "a", "f", "e", "[SEP]"]
      decoded: "[CLS] the cafe[SEP]"
  - name: runs of white space are squeezed
    text: "a  \nthe"
    expect: {ids: [2, 11, 6, 3], tokens: ["[CLS]", "▁a", "▁the", "[SEP]"], decoded: "[CLS] a the[SEP]"}
  - name: TeX quotes become plain ones
    text: "``a''"
    expect:
      ids: [2, 4, 115, 14, 115, 3]
      tokens: ["[CLS]", "▁", "\"", "a", "\"", "[SEP]"]
      decoded: "[CLS] \"a\"[SEP]"
  - name: the mask
    text: "the [MASK]."
    expect: {ids: [2, 6, 301, 4, 7, 3], decoded: "[CLS] the[MASK] .[SEP]"}
  - name: a pair
    text: "a"
    pair: "the"
    expect:
      ids: [2, 11, 3, 6, 3]
      tokens: ["[CLS]", "▁a", "[SEP]", "▁the", "[SEP]"]
      type_ids: [0, 0, 0, 1, 1]
