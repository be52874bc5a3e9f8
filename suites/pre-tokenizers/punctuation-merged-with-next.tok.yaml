# Punctuation with behavior MergedWithNext.
tokenizer: ../../fixtures/pre-tokenizers/punctuation-merged-with-next.json
properties: none
cases:
  - name: only the last mark of a run joins the word after
    text: "a,b?!c"
    expect: {ids: [2, 32, 29, 33], tokens: ["a", ",b", "?", "!c"]}
  - name: a trailing mark stands alone
    text: "¿a?"
    expect: {ids: [37, 29], tokens: ["¿a", "?"]}
