# Unigram with T5's ids: padding 0, end 1, unknown 2, and no opening piece.
tokenizer: ../../fixtures/sentencepiece/no-bos.model
properties: none
cases:
  - name: a sentence
    text: "Hello world."
    expect:
      ids: [3, 227, 180, 97, 139, 6]
      tokens: ["▁", "H", "el", "lo", "▁world", "."]
      decoded: "Hello world."
  - name: the unknown id is 2
    text: "🧬"
    expect: {ids: [3, 2], decoded: " ⁇ "}
  - name: spaces and wide letters are normalized
    text: " ｔhe  world"
    expect: {ids: [5, 139], tokens: ["▁the", "▁world"], decoded: "the world"}
  - name: a control piece in the text is only text
    text: "</s>"
    expect: {ids: [3, 277, 41, 7, 224], tokens: ["▁", "<", "/", "s", ">"], decoded: "</s>"}
