# GPT-2's pattern, written out as a Split.
tokenizer: ../../fixtures/split-patterns/gpt-2.json
properties: none
cases:
  - name: all seven contractions
    text: "a's't're've'm'll'd"
    expect:
      ids: [64, 256, 257, 259, 261, 262, 264, 265]
      tokens: ["a", "'s", "'t", "'re", "'ve", "'m", "'ll", "'d"]
  - name: contractions are case-sensitive
    text: "I'M"
    expect: {ids: [40, 6, 44], tokens: ["I", "'", "M"]}
  - name: a contraction need not end the word
    text: "o'sea"
    expect: {ids: [78, 256, 275], tokens: ["o", "'s", "ea"]}
  - name: a space captures the apostrophe
    text: "a 's"
    expect: {ids: [64, 278, 82], tokens: ["a", "Ġ'", "s"]}
  - name: a tab does not capture the apostrophe
    text: "\t's"
    expect: {ids: [197, 256], tokens: ["ĉ", "'s"]}
  - name: punctuation captures the apostrophe
    text: "!'s"
    expect: {ids: [282, 82], tokens: ["!'", "s"]}
  - name: a curly apostrophe is plain punctuation
    text: "it’s"
    expect: {ids: [284, 286, 82], tokens: ["it", "âĢĻ", "s"]}
  - name: a number of any length takes its space
    text: "a 12345"
    expect: {ids: [64, 293], tokens: ["a", "Ġ12345"]}
  - name: punctuation does not lead a word
    text: "(ab)"
    expect: {ids: [7, 295, 8], tokens: ["(", "ab", ")"]}
  - name: a line feed does not join punctuation
    text: "a.\nb"
    expect: {ids: [64, 13, 198, 65], tokens: ["a", ".", "Ċ", "b"]}
  - name: two line feeds part before a word
    text: "a\n\nb"
    expect: {ids: [64, 198, 198, 65], tokens: ["a", "Ċ", "Ċ", "b"]}
  - name: trailing white space stays whole
    text: "a \n "
    expect: {ids: [64, 304], tokens: ["a", "ĠĊĠ"]}
  - name: a no-break space does not lead a word
    text: "a\xa0b"
    expect: {ids: [64, 306, 65], tokens: ["a", "Âł", "b"]}
  - name: next-line is white space and a byte order mark is not
    text: "!\x85!\ufeff!"
    expect: {ids: [0, 309, 313], tokens: ["!", "Âħ", "!ï»¿!"]}
  - name: a vowel sign is not a letter
    text: "क\u093fत"
    expect: {ids: [317, 318, 319], tokens: ["à¤ķ", "à¤¿", "à¤¤"]}
  - name: numbers include fractions and numerals
    text: "1½Ⅷa"
    expect: {ids: [326, 64], tokens: ["1Â½âħ§", "a"]}
