# Uncased BERT.
tokenizer: ../../fixtures/wordpiece/tokenizer.json
properties: none
cases:
  - name: a sentence
    text: "Hello, World!"
    expect:
      ids: [2, 183, 16, 213, 5, 3]
      tokens: ["[CLS]", "hello", ",", "world", "!", "[SEP]"]
      decoded: "[CLS] hello, world! [SEP]"
  - name: accents go, and offsets point at the original
    text: "Naïve CAFE\u0301 a"
    expect:
      ids: [2, 211, 541, 282, 43, 3]
      tokens: ["[CLS]", "na", "##ive", "cafe", "a", "[SEP]"]
      offsets: [[0, 0], [0, 2], [2, 5], [6, 10], [12, 13], [0, 0]]
  - name: ideographs are words, known or not
    text: "你好龍a"
    expect:
      ids: [2, 127, 129, 1, 43, 3]
      tokens: ["[CLS]", "你", "好", "[UNK]", "a", "[SEP]"]
      decoded: "[CLS] 你 好 [UNK] a [SEP]"
  - name: a control character joins its neighbours
    text: "wor\x00ld"
    expect: {ids: [2, 213, 3], tokens: ["[CLS]", "world", "[SEP]"], decoded: "[CLS] world [SEP]"}
  - name: an emoji makes its word unknown
    text: "hello🧬 world"
    expect:
      ids: [2, 1, 213, 3]
      tokens: ["[CLS]", "[UNK]", "world", "[SEP]"]
      decoded: "[CLS] [UNK] world [SEP]"
  - name: a special token is matched before lower-casing
    text: "[MASK] [mask]"
    expect:
      ids: [2, 4, 37, 202, 417, 409, 39, 3]
      tokens: ["[CLS]", "[MASK]", "[", "ma", "##s", "##k", "]", "[SEP]"]
      decoded: "[CLS] [MASK] [ mask ] [SEP]"
  - name: a contraction does not come back whole
    text: "don't"
    expect:
      ids: [2, 252, 11, 62, 3]
      tokens: ["[CLS]", "don", "'", "t", "[SEP]"]
      decoded: "[CLS] don ' t [SEP]"
  - name: a pair
    text: "Who?"
    pair: "me"
    expect:
      ids: [2, 171, 413, 35, 3, 164, 3]
      tokens: ["[CLS]", "wh", "##o", "?", "[SEP]", "me", "[SEP]"]
      type_ids: [0, 0, 0, 0, 0, 1, 1]
  - name: words given apart
    words: ["Hello", "unhappily"]
    expect:
      ids: [2, 183, 63, 412, 406, 399, 414, 539, 410, 423, 3]
      tokens: ["[CLS]", "hello", "u", "##n", "##h", "##a", "##p", "##pi", "##l", "##y", "[SEP]"]
      word_ids: [null, 0, 1, 1, 1, 1, 1, 1, 1, 1, null]
