# The pattern of Qwen 2: GPT-4's, with single digits.
tokenizer: ../../fixtures/split-patterns/qwen-2.json
properties: none
cases:
  - name: each digit stands alone
    text: "a 123"
    expect: {ids: [64, 220, 16, 17, 18], tokens: ["a", "Ġ", "1", "2", "3"]}
  - name: each wide digit and fraction stands alone
    text: "１２½"
    expect: {ids: [261, 262, 263], tokens: ["ï¼ĳ", "ï¼Ĵ", "Â½"]}
  - name: contractions in any case split from what follows
    text: "I'Mx"
    expect: {ids: [40, 266, 87], tokens: ["I", "'M", "x"]}
  - name: one punctuation character leads a word
    text: "你，好"
    expect: {ids: [270, 274], tokens: ["ä½ł", "ï¼Įå¥½"]}
  - name: punctuation takes the line ends after it
    text: "a。\n\nb"
    expect: {ids: [64, 279, 65], tokens: ["a", "ãĢĤĊĊ", "b"]}
  - name: white space runs up to its last line end
    text: "a \n \n  b"
    expect: {ids: [64, 283, 220, 284], tokens: ["a", "ĠĊĠĊ", "Ġ", "Ġb"]}
  - name: a vowel sign leads the next letter
    text: "क\u093fत"
    expect: {ids: [290, 293], tokens: ["à¤ķ", "à¤¿à¤¤"]}
  - name: a change of case does not split
    text: "camelCase"
    expect: {ids: [302], tokens: ["camelCase"]}
