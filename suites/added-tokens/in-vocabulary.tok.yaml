# The added tokens he, which the model also has, and <t>, which it has not.
tokenizer: ../../fixtures/added-tokens/in-vocabulary.json
properties: none
cases:
  - name: a token that the model has keeps its id and stops merges
    text: " the"
    expect: {ids: [256, 257], tokens: ["Ġt", "he"]}
  - name: a new token takes the first id after the model's
    text: "<t>"
    expect: {ids: [296], tokens: ["<t>"]}
