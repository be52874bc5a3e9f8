# CharDelimiterSplit on "|".
tokenizer: ../../fixtures/pre-tokenizers/char-delimiter.json
properties: none
cases:
  - name: the delimiter is dropped
    text: "ab|c"
    expect: {ids: [29, 4], tokens: ["ab", "c"]}
  - name: no empty pieces come of repeats or ends
    text: "|a||b|"
    expect: {ids: [2, 3], tokens: ["a", "b"]}
  - name: white space does not split
    text: "a\tb|c"
    expect: {ids: [32, 4], tokens: ["a\tb", "c"]}
  - name: delimiters alone give nothing
    text: "||"
    expect: {ids: [], tokens: []}
