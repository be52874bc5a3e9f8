# Framing, and the spaces beside special tokens.
tokenizer: ../../fixtures/luke
properties: none
cases:
  - name: a text is framed
    text: the mill
    expect: {decoded: <s>the mill</s>}
  - name: a pair has two separators between its texts
    text: the mill
    pair: the river
    expect: {decoded: <s>the mill</s></s>the river</s>}
  - name: no space comes after BOS
    text: x
    expect: {tokens: [<s>, x, </s>]}
  - name: a prefix space is added when asked for
    text: x
    tokenizer_args: {add_prefix_space: true}
    expect: {decoded: <s> x</s>}
  - name: no space comes after a BOS in the text
    text: <s>x
    options: {add_special_tokens: false}
    expect: {tokens: [<s>, x]}
  - name: the mask takes the space on its left, and leaves the one on its right
    text: x <mask> x
    expect: {decoded: <s>x<mask> x</s>}
  - name: the mask adds no space on its right
    text: x <mask>x
    expect: {decoded: <s>x<mask>x</s>}
