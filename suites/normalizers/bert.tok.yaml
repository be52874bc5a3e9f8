# BertNormalizer with its defaults: clean, space out Chinese, strip accents, lower the case.
tokenizer: ../../fixtures/normalizers/bert.json
properties: none
cases:
  - name: all four steps together
    text: "É\x00中\tA"
    expect: {ids: [68, 220, 160, 116, 255, 220, 258], decoded: "e 中  a"}
  - name: control characters vanish and leave no space
    text: "a\x00b\x07c\x7fd"
    expect: {ids: [64, 65, 66, 67], decoded: "abcd"}
  - name: format characters vanish
    text: "a\u200bb\xadc\ufeffd\u200de"
    expect: {ids: [64, 65, 66, 67, 68], decoded: "abcde"}
  - name: the replacement character vanishes
    text: "a\ufffdb"
    expect: {ids: [64, 65], decoded: "ab"}
  - name: a private-use character vanishes
    text: "a\ue000b"
    expect: {ids: [64, 65], decoded: "ab"}
  - name: tab, line feed and return each become a space
    text: "a\tb\r\nc"
    expect: {ids: [64, 271, 220, 282], decoded: "a b  c"}
  - name: vertical tab, form feed and next-line count as controls
    text: "a\x0bb\x0cc\x85d"
    expect: {ids: [64, 65, 66, 67], decoded: "abcd"}
  - name: other white space becomes a plain space
    text: "a\xa0b\u3000c\u2028d"
    expect: {ids: [64, 271, 282, 290], decoded: "a b c d"}
  - name: each ideograph gets a space on both sides
    text: "a中文b"
    expect: {ids: [64, 220, 160, 116, 255, 220, 220, 162, 244, 229, 271], decoded: "a 中  文 b"}
  - name: an ideograph beyond the basic plane is spaced too
    text: "a\U00020000b"
    expect: {ids: [64, 220, 172, 254, 222, 222, 271], decoded: "a \U00020000 b"}
  - name: kana are not spaced, and lose their voicing marks
    text: "がカ"
    expect: {ids: [285, 233, 159, 224, 104], decoded: "かカ"}
  - name: Hangul is left decomposed
    text: "한"
    expect: {ids: [157, 226, 240, 157, 227, 94, 157, 228, 104], decoded: "\u1112\u1161\u11ab"}
  - name: letters with a stroke have no accent to strip
    text: "ØŁß"
    expect: {ids: [127, 116, 129, 224, 127, 253], decoded: "øłß"}
  - name: spacing marks stay and non-spacing ones go
    text: "क\u093e\u0941"
    expect: {ids: [156, 97, 243, 156, 97, 122], decoded: "क\u093e"}
  - name: compatibility forms are not folded
    text: "ﬁ²Ａ"
    expect: {ids: [171, 105, 223, 126, 110, 171, 121, 223], decoded: "ﬁ²ａ"}
  - name: a dotted capital I loses its dot
    text: "İ"
    expect: {ids: [72], decoded: "i"}

  # Disputed: these do not count against a port.
  - name: extension E is spaced only from U+2B920
    disputed: "The Unicode block starts at U+2B820, as does the range in BERT's own code."
    text: "a\U0002b820b\U0002b920c"
    expect:
      ids: [64, 172, 104, 254, 254, 65, 220, 172, 104, 97, 254, 282]
      decoded: "a\U0002b820b \U0002b920 c"
