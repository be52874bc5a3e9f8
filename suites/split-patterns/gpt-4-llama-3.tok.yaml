# The pattern of GPT-4 (cl100k) and Llama 3, as tokenizer.json files spell it. tiktoken's own spelling differs
# in one way: it keeps white space at the end of a text whole.
tokenizer: ../../fixtures/split-patterns/gpt-4-llama-3.json
properties: none
cases:
  - name: contractions in any case split from what follows
    text: "I'Mx'LLy"
    expect: {ids: [40, 256, 87, 258, 88], tokens: ["I", "'M", "x", "'LL", "y"]}
  - name: a long s folds to s in a contraction
    text: "a'ſb"
    expect: {ids: [64, 264, 65], tokens: ["a", "'Å¿", "b"]}
  - name: any other apostrophe leads its word
    text: "o'clock"
    expect: {ids: [78, 271], tokens: ["o", "'clock"]}
  - name: digits go in threes from the left
    text: "1234567"
    expect: {ids: [274, 276, 22], tokens: ["123", "456", "7"]}
  - name: a number does not take its space
    text: "a 12"
    expect: {ids: [64, 220, 273], tokens: ["a", "Ġ", "12"]}
  - name: digits are counted as characters
    text: "\u0661\u0662\u0663\u0664"
    expect: {ids: [285, 286], tokens: ["Ù¡Ù¢Ù£", "Ù¤"]}
  - name: one punctuation character leads a word
    text: "(ab.cd"
    expect: {ids: [289, 291], tokens: ["(ab", ".cd"]}
  - name: two punctuation characters do not lead a word
    text: "((ab"
    expect: {ids: [293, 294], tokens: ["((", "ab"]}
  - name: punctuation after a space does not lead a word
    text: "a (b"
    expect: {ids: [64, 296, 65], tokens: ["a", "Ġ(", "b"]}
  - name: a tab or a no-break space leads a word
    text: "a\tb\xa0c"
    expect: {ids: [64, 299, 301], tokens: ["a", "ĉb", "Âłc"]}
  - name: a line feed does not lead a word
    text: "a\nb"
    expect: {ids: [64, 198, 65], tokens: ["a", "Ċ", "b"]}
  - name: punctuation takes the line ends after it
    text: "a.\r\n\nb"
    expect: {ids: [64, 308, 65], tokens: ["a", ".čĊĊ", "b"]}
  - name: white space runs up to its last line end
    text: "a \n \n  b"
    expect: {ids: [64, 312, 220, 313], tokens: ["a", "ĠĊĠĊ", "Ġ", "Ġb"]}
  - name: a run of spaces leaves its last to the next word
    text: "a   b"
    expect: {ids: [64, 318, 313], tokens: ["a", "ĠĠ", "Ġb"]}
  - name: spaces before a digit part too
    text: "a   1"
    expect: {ids: [64, 318, 220, 16], tokens: ["a", "ĠĠ", "Ġ", "1"]}
  - name: trailing spaces after a line feed
    text: "a\n  "
    expect: {ids: [64, 198, 318], tokens: ["a", "Ċ", "ĠĠ"]}
  - name: a vowel sign leads the next letter
    text: "क\u093fत"
    expect: {ids: [325, 328], tokens: ["à¤ķ", "à¤¿à¤¤"]}
  - name: a change of case does not split
    text: "camelCase"
    expect: {ids: [337], tokens: ["camelCase"]}
