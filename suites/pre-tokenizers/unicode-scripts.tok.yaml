# UnicodeScripts cuts where the script changes.
tokenizer: ../../fixtures/pre-tokenizers/unicode-scripts.json
properties: none
cases:
  - name: Latin, Cyrillic and Greek part
    text: "abжяω"
    expect: {ids: [41, 42, 30], tokens: ["ab", "жя", "ω"]}
  - name: kana, kanji and the long-vowel mark are one script
    text: "日のカーa"
    expect: {ids: [47, 2], tokens: ["日のカー", "a"]}
  - name: Hangul is not Han
    text: "中한"
    expect: {ids: [35, 36], tokens: ["中", "한"]}
  - name: digits and punctuation share the common script
    text: "a1.b"
    expect: {ids: [2, 50, 3], tokens: ["a", "1.", "b"]}
  - name: a space stays with what comes before
    text: "a b ж"
    expect: {ids: [55, 28], tokens: ["a b ", "ж"]}

  # Disputed: these do not count against a port.
  - name: a combining mark is a script of its own
    disputed: "SentencePiece, whose rule this copies, lets a mark inherit the script of its letter."
    text: "e\u0301a"
    expect: {ids: [6, 40, 2], tokens: ["e", "\u0301", "a"]}
  - name: leading spaces are lost
    disputed: "The reference drops them, though it keeps a space anywhere else."
    text: "  a"
    expect: {ids: [2], tokens: ["a"]}
