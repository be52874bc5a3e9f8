# TemplateProcessing with the templates "$A:1" and "$B [SEP] $A:1".
tokenizer: ../../fixtures/post-processors/template-swapped.json
properties: none
cases:
  - name: a template may only set the type
    text: "a b"
    expect: {ids: [5, 6], tokens: ["a", "b"], type_ids: [1, 1]}
  - name: the second text comes first
    text: "a"
    pair: "b c"
    expect: {ids: [6, 7, 3, 5], tokens: ["b", "c", "[SEP]", "a"], type_ids: [0, 0, 0, 1]}
  - name: the order holds without special tokens
    text: "a"
    pair: "b c"
    options: {add_special_tokens: false}
    expect: {ids: [6, 7, 5], tokens: ["b", "c", "a"], type_ids: [0, 0, 1]}
