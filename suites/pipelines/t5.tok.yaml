# T5: a compiled character map, Unigram, and a closing token.
tokenizer: ../../fixtures/pipelines/t5.json
properties: none
cases:
  - name: a sentence
    text: "Hello world."
    expect:
      ids: [3, 227, 180, 97, 139, 6, 1]
      tokens: ["▁", "H", "el", "lo", "▁world", ".", "</s>"]
      decoded: "Hello world.</s>"
  - name: white space of any kind is squeezed and trimmed
    text: "  the \n\tworld "
    expect: {ids: [5, 139, 1], tokens: ["▁the", "▁world", "</s>"], decoded: "the world</s>"}
  - name: compatibility forms fold
    text: "ｔｈｅ ﬁrst"
    expect: {ids: [5, 102, 14, 32, 1], tokens: ["▁the", "▁fi", "r", "st", "</s>"], decoded: "the first</s>"}
  - name: a run of unknown characters is one token
    text: "a 🧬🧬 the"
    expect: {ids: [10, 3, 2, 5, 1], decoded: "a <unk> the</s>"}
  - name: text after a sentinel gets a marker
    text: "the<extra_id_1>world<extra_id_10>"
    expect:
      ids: [5, 301, 139, 300, 1]
      tokens: ["▁the", "<extra_id_1>", "▁world", "<extra_id_10>", "</s>"]
      decoded: "the<extra_id_1> world<extra_id_10></s>"
  - name: a pair has one type
    text: "a"
    pair: "the"
    expect: {ids: [10, 1, 5, 1], tokens: ["▁a", "</s>", "▁the", "</s>"], type_ids: [0, 0, 0, 0]}
  - name: empty text
    text: ""
    expect: {ids: [1], tokens: ["</s>"], decoded: "</s>"}
