# Llama 3: GPT-4's pattern, ignore_merges, and several merges for one token.
tokenizer: ../../fixtures/pipelines/llama-3.json
properties: none
cases:
  - name: a sentence
    text: "Hello world, it's me."
    expect:
      ids: [657, 501, 365, 11, 400, 398, 300, 68, 13]
      tokens: ["<|begin_of_text|>", "Hello", "Ġworld", ",", "Ġit", "'s", "Ġm", "e", "."]
      decoded: "<|begin_of_text|>Hello world, it's me."
  - name: a word that no merge makes is taken whole
    text: "a zebra"
    expect:
      ids: [657, 64, 656]
      tokens: ["<|begin_of_text|>", "a", "Ġzebra"]
      decoded: "<|begin_of_text|>a zebra"
  - name: a longer word is built by merges alone
    text: "a zebras"
    expect:
      ids: [657, 64, 220, 89, 68, 65, 81, 64, 82]
      tokens: ["<|begin_of_text|>", "a", "Ġ", "z", "e", "b", "r", "a", "s"]
      decoded: "<|begin_of_text|>a zebras"
  - name: no merge crosses a group of three digits
    text: "1199 99"
    expect:
      ids: [657, 16, 16, 24, 24, 220, 441]
      tokens: ["<|begin_of_text|>", "1", "1", "9", "9", "Ġ", "99"]
      decoded: "<|begin_of_text|>1199 99"
  - name: a chat turn
    text: "<|start_header_id|>user<|end_header_id|>\n\nHello<|eot_id|>"
    expect:
      ids: [657, 659, 84, 82, 261, 660, 327, 501, 661]
      tokens: ["<|begin_of_text|>", "<|start_header_id|>", "u", "s", "er", "<|end_header_id|>", "ĊĊ", "Hello", "<|eot_id|>"]
      decoded: "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\nHello<|eot_id|>"
  - name: an opening token in the text is doubled
    text: "<|begin_of_text|>a"
    expect:
      ids: [657, 657, 64]
      tokens: ["<|begin_of_text|>", "<|begin_of_text|>", "a"]
      decoded: "<|begin_of_text|><|begin_of_text|>a"
  - name: a pair
    text: "a"
    pair: "b"
    expect:
      ids: [657, 64, 657, 65]
      tokens: ["<|begin_of_text|>", "a", "<|begin_of_text|>", "b"]
      type_ids: [0, 0, 1, 1]
