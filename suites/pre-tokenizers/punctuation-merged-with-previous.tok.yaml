# Punctuation with behavior MergedWithPrevious.
tokenizer: ../../fixtures/pre-tokenizers/punctuation-merged-with-previous.json
properties: none
cases:
  - name: only the first mark of a run joins the word before
    text: "a,b?!c"
    expect: {ids: [32, 33, 30, 4], tokens: ["a,", "b?", "!", "c"]}
  - name: a leading mark stands alone
    text: "¿a?"
    expect: {ids: [31, 37], tokens: ["¿", "a?"]}
