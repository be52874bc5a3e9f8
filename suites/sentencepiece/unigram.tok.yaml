# Unigram with the trainer's defaults: nmt_nfkc, a dummy prefix, and squeezed spaces.
tokenizer: ../../fixtures/sentencepiece/unigram.model
properties: none
cases:
  - name: a sentence
    text: "Hello world."
    expect:
      ids: [3, 227, 180, 97, 139, 6]
      tokens: ["▁", "H", "el", "lo", "▁world", "."]
      decoded: "Hello world."
  - name: white space of any kind is squeezed and trimmed
    text: "  the \n\tworld\u3000"
    expect: {ids: [5, 139], tokens: ["▁the", "▁world"], decoded: "the world"}
  - name: white space alone gives nothing
    text: " \n "
    expect: {ids: [], tokens: [], decoded: ""}
  - name: compatibility forms fold
    text: "ｔｈｅ ﬁrst"
    expect: {ids: [5, 102, 14, 32], tokens: ["▁the", "▁fi", "r", "st"], decoded: "the first"}
  - name: a decomposed accent is composed
    text: "cafe\u0301"
    expect: {ids: [138], tokens: ["▁café"], decoded: "café"}
  - name: decomposed Hangul is composed
    text: "\u1112\u1161\u11ab"
    expect: {ids: [3, 280], tokens: ["▁", "한"], decoded: "한"}
  - name: a control character joins its neighbours
    text: "wor\x01ld"
    expect: {ids: [139], tokens: ["▁world"], decoded: "world"}
  - name: a run of unknown characters is one token
    text: "a🧬🧬the"
    expect: {ids: [10, 0, 9, 15], decoded: "a ⁇ the"}
  - name: only the first marker is dropped in decoding
    ids: [5, 3, 139]
    expect: {tokens: ["▁the", "▁", "▁world"], decoded: "the  world"}
