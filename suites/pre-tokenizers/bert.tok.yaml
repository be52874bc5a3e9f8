# BertPreTokenizer drops white space and isolates each punctuation character.
tokenizer: ../../fixtures/pre-tokenizers/bert.json
properties: none
cases:
  - name: each punctuation character stands alone
    text: "hi, you?!"
    expect: {ids: [45, 28, 47, 29, 30], tokens: ["hi", ",", "you", "?", "!"]}
  - name: an apostrophe splits a word
    text: "don't"
    expect: {ids: [53, 31, 21], tokens: ["don", "'", "t"]}
  - name: ASCII symbols count as punctuation
    text: "a$b^c_d"
    expect: {ids: [2, 32, 3, 33, 4, 34, 5], tokens: ["a", "$", "b", "^", "c", "_", "d"]}
  - name: symbols outside ASCII are not punctuation
    text: "a€b©c😀"
    expect: {ids: [66], tokens: ["a€b©c😀"]}
  - name: Unicode punctuation splits
    text: "a—b。c¿"
    expect: {ids: [2, 38, 3, 39, 4, 40], tokens: ["a", "—", "b", "。", "c", "¿"]}
  - name: white space is Unicode's
    text: " a\tb\xa0c\u3000d "
    expect: {ids: [2, 3, 4, 5], tokens: ["a", "b", "c", "d"]}
  - name: ideographs and digits are not split off
    text: "a中文1"
    expect: {ids: [77], tokens: ["a中文1"]}
  - name: white space alone gives nothing
    text: " \n"
    expect: {ids: [], tokens: []}

  # Disputed: these do not count against a port.
  - name: punctuation from Unicode 14 does not split
    disputed: "The reference's tables are older than this character. tokenizers 1.0.1 splits at it."
    text: "a⹕b"
    expect: {ids: [79], tokens: ["a⹕b"]}
