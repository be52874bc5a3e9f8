# WordPiece with max_input_chars_per_word of 4.
tokenizer: ../../fixtures/models/wordpiece-word-limit.json
properties: none
cases:
  - name: a word at the limit is split
    text: "aaaa"
    expect: {ids: [1, 6, 6, 6], tokens: ["a", "##a", "##a", "##a"]}
  - name: a word over the limit is unknown
    text: "aaaaa b"
    expect: {ids: [0, 2], tokens: ["<unk>", "b"]}
  - name: the limit counts characters, not bytes
    text: "éééé"
    expect: {ids: [3, 9, 9, 9], tokens: ["é", "##é", "##é", "##é"]}
