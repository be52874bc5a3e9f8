# XLM-RoBERTa: T5's steps in RoBERTa's frame.
tokenizer: ../../fixtures/pipelines/xlm-roberta.json
properties: none
cases:
  - name: several scripts
    text: "мир 世界 한국"
    expect:
      ids: [0, 127, 4, 61, 130, 2]
      tokens: ["<s>", "▁мир", "▁", "世界", "▁한국", "</s>"]
      decoded: "<s> мир 世界 한국</s>"
  - name: a decomposed accent is composed
    text: "cafe\u0301"
    expect: {ids: [0, 139, 2], tokens: ["<s>", "▁café", "</s>"], decoded: "<s> café</s>"}
  - name: a zero-width space parts words
    text: "the\u200bworld"
    expect: {ids: [0, 6, 140, 2], tokens: ["<s>", "▁the", "▁world", "</s>"], decoded: "<s> the world</s>"}
  - name: the mask
    text: "the <mask>."
    expect:
      ids: [0, 6, 301, 4, 7, 2]
      tokens: ["<s>", "▁the", "<mask>", "▁", ".", "</s>"]
      decoded: "<s> the<mask> .</s>"
  - name: a pair
    text: "a"
    pair: "the"
    expect:
      ids: [0, 11, 2, 2, 6, 2]
      tokens: ["<s>", "▁a", "</s>", "</s>", "▁the", "</s>"]
      type_ids: [0, 0, 0, 0, 0, 0]

  # Disputed: these do not count against a port.
  - name: decomposed Hangul is unknown
    disputed: "SentencePiece composes it into a known syllable with the same character map."
    text: "\u1112\u1161\u11ab"
    expect: {ids: [0, 4, 3, 2], decoded: "<s> <unk></s>"}
