# Recorded by the first release. Every later one must pass it as it stands, so never record it again.
tokenizer:
  load: byte-bpe
  args:
    cls_token: "<|im_start|>"
    sep_token: "<|im_end|>"
    mask_token: "<|pad|>"
    chat_template: "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}"
properties: none
fingerprint:
  version: 1
  library: transformers
  versions: {transformers: "5.27.1", tokenizers: "0.23.3"}
  parts:
    vocabulary: "00f3ceb4e1f1b6b3"
    merges: "dd4ab9d9565ec0c4"
    normalizer: "4f53cda18c2baa0c"
    pre-tokenizer: "8d4e760500eb0759"
    model-options: "83e7ea252ca94e25"
    decoder: "a0f2058dd0c85c04"
    added-token-flags: "24fb46bc57be5e63"
    bos-id: "656"
    eos-id: "656"
    pad-id: "657"
    unk-id: "656"
    cls-id: "658"
    sep-id: "659"
    mask-id: "657"
    added-tokens: "a70adaecda77a81d"
    chat: "8a841f213e4aa9d2"
    chat-template: "420616bd314fd38a"
    texts: "dca40c11b67645b8"
    characters: "75c501d1104a42ae"
    words: "4b9fdeaa4701ef03"
    unframed: "083fc2c5a5be3575"
    pairs: "e7cee48b95fbc120"
    type-ids: "ce74f6ebcf36f062"
    offsets: "cf1b6b749cc3dafa"
    word-ids: "50ab03fc1523ec85"
    added-token-offsets: "1e80015193527423"
    padding: "3a1b9c24155fdec9"
    truncation: "2896c2c2f5c71d40"
    max-length: "1024"
    defaults: "046ab3c78f9ea6d1"
    decoding: "3d146e87089e554a"
    default-decoding: "927a26f7c5935ac9"
    vocabulary-decoding: "9d18138cb2cf307c"
    special-decoding: "f6b4b8e0d6350f3d"
cases:
  - text: "the  caf\xe9\n"
    expect:
      ids: [83, 257, 220, 454, 198]
      tokens: ["t", "he", "Ġ", "ĠcafÃ©", "Ċ"]
      decoded: "the  café\n"
  - messages: [{role: user, content: Hi}]
    expect:
      rendered: "<|im_start|>user\nHi<|im_end|>"
      ids: [658, 84, 82, 261, 198, 39, 72, 659]
