# TemplateProcessing in which one name stands for two ids.
tokenizer: ../../fixtures/post-processors/template-several-ids.json
properties: none
cases:
  - name: both ids are added
    text: "a"
    expect: {ids: [2, 4, 5], tokens: ["[CLS]", "[MASK]", "a"], special_tokens_mask: [1, 1, 0]}
  - name: no id is added without special tokens
    text: "a"
    options: {add_special_tokens: false}
    expect: {ids: [5], tokens: ["a"], special_tokens_mask: [0]}
