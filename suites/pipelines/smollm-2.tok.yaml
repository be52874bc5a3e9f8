# SmolLM2: single digits, then GPT-2's pattern.
tokenizer: ../../fixtures/pipelines/smollm-2.json
properties: none
cases:
  - name: digits never merge
    text: "in 1999"
    expect: {ids: [272, 220, 16, 24, 24, 24], tokens: ["in", "Ġ", "1", "9", "9", "9"], decoded: "in 1999"}
  - name: spaces before a digit stay together
    text: "x =  1"
    expect: {ids: [87, 220, 28, 279, 16], tokens: ["x", "Ġ", "=", "ĠĠ", "1"], decoded: "x =  1"}
  - name: a chat turn
    text: "<|im_start|>user\nHello<|im_end|>\n"
    expect:
      ids: [657, 84, 82, 261, 198, 501, 658, 198]
      tokens: ["<|im_start|>", "u", "s", "er", "Ċ", "Hello", "<|im_end|>", "Ċ"]
      decoded: "<|im_start|>user\nHello<|im_end|>\n"
