# Under Lowercase, the tokens Cat and dog are not normalized.
tokenizer: ../../fixtures/added-tokens/not-normalized.json
properties: none
cases:
  - name: it matches as written, and keeps its capital
    text: "Cat"
    expect: {ids: [296], decoded: "Cat"}
  - name: another case is plain text
    text: "CAT"
    expect: {ids: [66, 64, 83], decoded: "cat"}
  - name: text that only becomes the token by normalizing is plain text
    text: "DOG dog"
    expect: {ids: [67, 78, 70, 220, 297], decoded: "dog dog"}
