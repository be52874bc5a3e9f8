# Split on "-" with behavior MergedWithPrevious.
tokenizer: ../../fixtures/pre-tokenizers/split-merged-with-previous.json
properties: none
cases:
  - name: only the first match of a run joins the text before
    text: "a-b--c"
    expect: {ids: [29, 30, 28, 4], tokens: ["a-", "b-", "-", "c"]}
  - name: leading matches stand alone
    text: "--a-"
    expect: {ids: [28, 28, 29], tokens: ["-", "-", "a-"]}
