# Punctuation with behavior Contiguous.
tokenizer: ../../fixtures/pre-tokenizers/punctuation-contiguous.json
properties: none
cases:
  - name: different marks form one run
    text: "a,b?!c"
    expect: {ids: [2, 28, 3, 34, 4], tokens: ["a", ",", "b", "?!", "c"]}
  - name: runs at both ends
    text: "((a))."
    expect: {ids: [39, 2, 41], tokens: ["((", "a", "))."]}
