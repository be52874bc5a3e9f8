# The pattern of Qwen 3.5: Qwen 2's, with marks counted as letters.
tokenizer: ../../fixtures/split-patterns/qwen-3.5.json
properties: none
cases:
  - name: a vowel sign is part of its word
    text: "क\u093fत"
    expect: {ids: [261], tokens: ["à¤ķà¤¿à¤¤"]}
  - name: a variation selector parts from a run of symbols
    text: "!❤\ufe0f"
    expect: {ids: [264, 266], tokens: ["!âĿ¤", "ï¸ı"]}
  - name: each digit stands alone
    text: "a 123"
    expect: {ids: [64, 220, 16, 17, 18], tokens: ["a", "Ġ", "1", "2", "3"]}
  - name: contractions split off
    text: "it's"
    expect: {ids: [272, 273], tokens: ["it", "'s"]}
  - name: a change of case does not split
    text: "camelCase"
    expect: {ids: [282], tokens: ["camelCase"]}
