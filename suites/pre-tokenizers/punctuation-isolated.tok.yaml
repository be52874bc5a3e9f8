# Punctuation with its default behavior.
tokenizer: ../../fixtures/pre-tokenizers/punctuation-isolated.json
properties: none
cases:
  - name: each mark stands alone
    text: "a,b?!c"
    expect: {ids: [2, 28, 3, 29, 30, 4], tokens: ["a", ",", "b", "?", "!", "c"]}
  - name: ASCII symbols count and others do not
    text: "a+b€c"
    expect: {ids: [2, 31, 44], tokens: ["a", "+", "b€c"]}
  - name: Unicode punctuation counts
    text: "«a»。"
    expect: {ids: [33, 2, 34, 35], tokens: ["«", "a", "»", "。"]}
  - name: white space does not split
    text: "a\tb."
    expect: {ids: [51, 37], tokens: ["a\tb", "."]}
