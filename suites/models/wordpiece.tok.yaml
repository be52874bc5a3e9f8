# WordPiece. It starts words with a, b, é, ab, abc and continues them with a, b, c, é, cd, bb.
tokenizer: ../../fixtures/models/wordpiece.json
properties: none
cases:
  - name: the longest start wins
    text: "abca"
    expect: {ids: [5, 6], tokens: ["abc", "##a"]}
  - name: the longest continuation wins
    text: "bbbb"
    expect: {ids: [2, 11, 7], tokens: ["b", "##bb", "##b"]}
  - name: a greedy choice is never undone
    text: "abcd"
    expect: {ids: [0], tokens: ["<unk>"]}
  - name: one unknown character makes the whole word unknown
    text: "abx a"
    expect: {ids: [0, 1], tokens: ["<unk>", "a"]}
  - name: a continuation cannot start a word
    text: "c"
    expect: {ids: [0], tokens: ["<unk>"]}
  - name: unknown words are not fused
    text: "x x"
    expect: {ids: [0, 0], tokens: ["<unk>", "<unk>"]}
  - name: pieces end at character boundaries
    text: "éé"
    expect: {ids: [3, 9], tokens: ["é", "##é"]}
  - name: the prefix in the text matches a continuation
    text: "##a"
    expect: {ids: [6], tokens: ["##a"]}
  - name: a word of 101 characters is unknown
    text: "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
    expect: {ids: [0], tokens: ["<unk>"]}
