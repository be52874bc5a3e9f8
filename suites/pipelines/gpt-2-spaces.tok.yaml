# How GPT-2's pipeline treats white space. All of it survives a round trip.
tokenizer: ../../fixtures/byte-bpe/tokenizer.json
properties: none
cases:
  - name: no space is added at the start
    text: "the"
    expect: {ids: [83, 257], tokens: ["t", "he"], decoded: "the"}
  - name: a leading space joins the word
    text: " the"
    expect: {ids: [259], tokens: ["Ġthe"], decoded: " the"}
  - name: a trailing space is a token
    text: "the "
    expect: {ids: [83, 257, 220], tokens: ["t", "he", "Ġ"], decoded: "the "}
  - name: a run leaves its last space to the word
    text: "a    the"
    expect: {ids: [64, 279, 220, 259], tokens: ["a", "ĠĠ", "Ġ", "Ġthe"], decoded: "a    the"}
  - name: a run at the end stays whole
    text: "a    "
    expect: {ids: [64, 499], tokens: ["a", "ĠĠĠĠ"], decoded: "a    "}
  - name: a tab does not join the word
    text: "a\tthe"
    expect: {ids: [64, 197, 83, 257], tokens: ["a", "ĉ", "t", "he"], decoded: "a\tthe"}
  - name: two line feeds merge at the end, but not before a word
    text: "a\n\nthe\n\n"
    expect:
      ids: [64, 198, 198, 83, 257, 327]
      tokens: ["a", "Ċ", "Ċ", "t", "he", "ĊĊ"]
      decoded: "a\n\nthe\n\n"
  - name: a Windows line end
    text: "a\r\nthe"
    expect: {ids: [64, 201, 198, 83, 257], tokens: ["a", "č", "Ċ", "t", "he"], decoded: "a\r\nthe"}
  - name: a no-break space is not a space
    text: "a\xa0the"
    expect: {ids: [64, 126, 254, 83, 257], tokens: ["a", "Â", "ł", "t", "he"], decoded: "a\xa0the"}
  - name: a space before punctuation is not cleaned up
    text: "a , b ."
    expect: {ids: [64, 220, 11, 271, 220, 13], tokens: ["a", "Ġ", ",", "Ġb", "Ġ", "."], decoded: "a , b ."}
  - name: spaces around a special token
    text: "a <|endoftext|> the"
    expect:
      ids: [64, 220, 656, 259]
      tokens: ["a", "Ġ", "<|endoftext|>", "Ġthe"]
      decoded: "a <|endoftext|> the"
