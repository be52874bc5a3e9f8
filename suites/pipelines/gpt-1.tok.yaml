# The first GPT: BERT's text handling, and BPE with a word suffix.
tokenizer: ../../fixtures/pipelines/gpt-1.json
properties: none
cases:
  - name: punctuation comes back spaced
    text: "Hello, World!"
    expect:
      ids: [316, 145, 347, 134]
      tokens: ["hello</w>", ",</w>", "world</w>", "!</w>"]
      decoded: "hello , world !"
  - name: accents go
    text: "Café"
    expect: {ids: [332, 43, 176], tokens: ["ca", "f", "e</w>"], decoded: "cafe"}
  - name: an unknown character does not spoil its word
    text: "a🧬the"
    expect: {ids: [38, 268, 270], tokens: ["a", "<unk>", "the</w>"], decoded: "a<unk>the"}
