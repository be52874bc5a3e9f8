# Unigram. The scores: a, b, c, d and é -3, bc -2, ab -4, dd -6, cd -7, xy -8, abc -9.
tokenizer: ../../fixtures/models/unigram.json
properties: none
cases:
  - name: the best total wins, not the longest piece
    text: "abc"
    expect: {ids: [1, 6], tokens: ["a", "bc"]}
  - name: a piece that beats its letters is used
    text: "ab"
    expect: {ids: [5], tokens: ["ab"]}
  - name: a piece that loses to its letters is not used
    text: "cd"
    expect: {ids: [3, 4], tokens: ["c", "d"]}
  - name: in a tie the longer last piece wins
    text: "ddd"
    expect: {ids: [4, 9], tokens: ["d", "dd"]}
  - name: a piece may hold characters that are unknown alone
    text: "xy"
    expect: {ids: [10], tokens: ["xy"]}
  - name: a run of unknown characters is one token
    text: "añ🙂b"
    expect: {ids: [1, 0, 2]}
  - name: unknown runs do not fuse across words
    text: "ñ ñ"
    expect: {ids: [0, 0]}
  - name: an unknown character may come before a piece that starts alike
    text: "xxy"
    expect: {ids: [0, 10]}
  - name: empty text
    text: ""
    expect: {ids: [], tokens: []}
