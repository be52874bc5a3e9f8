# Qwen 2: NFC, then its own split pattern.
tokenizer: ../../fixtures/pipelines/qwen-2.json
properties: none
cases:
  - name: a chat turn
    text: "<|im_start|>user\nHello<|im_end|>\n"
    expect:
      ids: [657, 84, 82, 261, 198, 501, 658, 198]
      tokens: ["<|im_start|>", "u", "s", "er", "Ċ", "Hello", "<|im_end|>", "Ċ"]
      decoded: "<|im_start|>user\nHello<|im_end|>\n"
  - name: digits never merge
    text: "in 1999"
    expect: {ids: [272, 220, 16, 24, 24, 24], tokens: ["in", "Ġ", "1", "9", "9", "9"], decoded: "in 1999"}
  - name: accents are composed
    text: " cafe\u0301"
    expect: {ids: [454], tokens: ["ĠcafÃ©"], decoded: " café"}
  - name: line feeds stay together before a word
    text: "a\n\nthe"
    expect: {ids: [64, 327, 83, 257], tokens: ["a", "ĊĊ", "t", "he"], decoded: "a\n\nthe"}
  - name: Chinese text
    text: "你好，世界。"
    expect: {ids: [479, 481, 363, 326], tokens: ["ä½łå¥½", "ï¼Į", "ä¸ĸçķĮ", "ãĢĤ"], decoded: "你好，世界。"}
