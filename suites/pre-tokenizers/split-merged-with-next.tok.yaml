# Split on "-" with behavior MergedWithNext.
tokenizer: ../../fixtures/pre-tokenizers/split-merged-with-next.json
properties: none
cases:
  - name: only the last match of a run joins the text after
    text: "a-b--c"
    expect: {ids: [2, 29, 28, 30], tokens: ["a", "-b", "-", "-c"]}
  - name: trailing matches stand alone
    text: "-a--"
    expect: {ids: [34, 28, 28], tokens: ["-a", "-", "-"]}
