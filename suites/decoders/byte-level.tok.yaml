# The ByteLevel decoder turns stand-ins back into bytes, and those into text.
tokenizer: ../../fixtures/decoders/byte-level.json
properties: none
cases:
  - name: a leading space is kept
    ids: [220, 64, 198]
    expect: {tokens: ["Ġ", "a", "Ċ"], decoded: " a\n"}
  - name: a character may span tokens
    ids: [127, 102]
    expect: {tokens: ["Ã", "©"], decoded: "é"}
  - name: an unfinished character is replaced once
    ids: [172, 253, 246, 64]
    expect: {tokens: ["ð", "Ł", "ĺ", "a"], decoded: "\ufffda"}
  - name: each stray continuation byte is replaced
    ids: [102, 102]
    expect: {tokens: ["©", "©"], decoded: "\ufffd\ufffd"}
  - name: each byte of an encoded surrogate is replaced
    ids: [169, 254, 222]
    expect: {tokens: ["í", "ł", "Ģ"], decoded: "\ufffd\ufffd\ufffd"}
  - name: an overlong encoding is not accepted
    ids: [124, 107]
    expect: {tokens: ["À", "¯"], decoded: "\ufffd\ufffd"}
  - name: a byte order mark is kept
    ids: [171, 119, 123, 64]
    expect: {tokens: ["ï", "»", "¿", "a"], decoded: "\ufeffa"}
  - name: a null is kept
    ids: [64, 188, 65]
    expect: {tokens: ["a", "Ā", "b"], decoded: "a\x00b"}
  - name: spaces before punctuation are not cleaned up
    ids: [64, 220, 13]
    expect: {tokens: ["a", "Ġ", "."], decoded: "a ."}
  - name: added tokens outside the alphabet pass through
    ids: [297, 298]
    expect: {tokens: ["a b", "日本"], decoded: "a b日本"}
  - name: a character may span a skipped special token
    ids: [127, 296, 102]
    decode_options: {skip_special_tokens: true}
    expect: {tokens: ["Ã", "<s>", "©"], decoded: "é"}

  # Disputed: these do not count against a port.
  - name: an added token within the alphabet is read as bytes
    disputed: "The reference takes each é for the byte E9. tokenizers 1.0.1 gives the token's own text."
    ids: [299]
    expect: {tokens: ["été"], decoded: "\ufffdt\ufffd"}
