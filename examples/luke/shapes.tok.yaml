# The shape of every field under padding="max_length", as NumPy arrays and as torch tensors.
tokenizer: ../../fixtures/luke
properties: none
cases:
  - name: a text, in NumPy
    text: &rain Ada Lovelace left London in the rain.
    options: {entity_spans: [[18, 24]], return_tensors: np,
      padding: max_length, max_length: 48, max_entity_length: 16, return_token_type_ids: true}
    expect: &text
      shapes:
        ids: [1, 48]
        attention_mask: [1, 48]
        type_ids: [1, 48]
        entity_ids: [1, 16]
        entity_attention_mask: [1, 16]
        entity_token_type_ids: [1, 16]
        entity_position_ids: [1, 16, 30]
  - name: a text, in torch
    when: torch
    text: *rain
    options: {entity_spans: [[18, 24]], return_tensors: pt,
      padding: max_length, max_length: 48, max_entity_length: 16, return_token_type_ids: true}
    expect: *text
  - name: a pair, in NumPy
    text: *rain
    pair: She went to Paris.
    options: {entity_spans: [[18, 24]], entity_spans_pair: [[12, 17]], return_tensors: np,
      padding: max_length, max_length: 48, max_entity_length: 16, return_token_type_ids: true}
    expect: &pair
      shapes:
        ids: [1, 48]
        attention_mask: [1, 48]
        type_ids: [1, 48]
        entity_ids: [1, 16]
        entity_attention_mask: [1, 16]
        entity_token_type_ids: [1, 16]
        entity_position_ids: [1, 16, 30]
  - name: a pair, in torch
    when: torch
    text: *rain
    pair: She went to Paris.
    options: {entity_spans: [[18, 24]], entity_spans_pair: [[12, 17]], return_tensors: pt,
      padding: max_length, max_length: 48, max_entity_length: 16, return_token_type_ids: true}
    expect: *pair
  - name: entity classification, in NumPy
    text: *rain
    tokenizer_args: {task: entity_classification}
    options: {entity_spans: [[18, 24]], return_tensors: np,
      padding: max_length, max_length: 48, return_token_type_ids: true}
    expect: &entity_task
      shapes:
        ids: [1, 48]
        attention_mask: [1, 48]
        type_ids: [1, 48]
        entity_ids: [1, 1]
        entity_attention_mask: [1, 1]
        entity_token_type_ids: [1, 1]
        entity_position_ids: [1, 1, 30]
  - name: entity classification, in torch
    when: torch
    text: *rain
    tokenizer_args: {task: entity_classification}
    options: {entity_spans: [[18, 24]], return_tensors: pt,
      padding: max_length, max_length: 48, return_token_type_ids: true}
    expect: *entity_task
  - name: pair classification, in NumPy
    text: *rain
    tokenizer_args: {task: entity_pair_classification}
    options: {entity_spans: [[0, 12], [18, 24]], return_tensors: np,
      padding: max_length, max_length: 48, return_token_type_ids: true}
    expect: &pair_task
      shapes:
        ids: [1, 48]
        attention_mask: [1, 48]
        type_ids: [1, 48]
        entity_ids: [1, 2]
        entity_attention_mask: [1, 2]
        entity_token_type_ids: [1, 2]
        entity_position_ids: [1, 2, 30]
  - name: pair classification, in torch
    when: torch
    text: *rain
    tokenizer_args: {task: entity_pair_classification}
    options: {entity_spans: [[0, 12], [18, 24]], return_tensors: pt,
      padding: max_length, max_length: 48, return_token_type_ids: true}
    expect: *pair_task
  - name: span classification, in NumPy
    text: *rain
    tokenizer_args: {task: entity_span_classification}
    options: {entity_spans: [[0, 12], [18, 24]], return_tensors: np,
      padding: max_length, max_length: 48, max_entity_length: 16, return_token_type_ids: true}
    expect: &span_task
      shapes:
        ids: [1, 48]
        attention_mask: [1, 48]
        type_ids: [1, 48]
        entity_ids: [1, 16]
        entity_attention_mask: [1, 16]
        entity_token_type_ids: [1, 16]
        entity_position_ids: [1, 16, 30]
        entity_start_positions: [1, 16]
        entity_end_positions: [1, 16]
  - name: span classification, in torch
    when: torch
    text: *rain
    tokenizer_args: {task: entity_span_classification}
    options: {entity_spans: [[0, 12], [18, 24]], return_tensors: pt,
      padding: max_length, max_length: 48, max_entity_length: 16, return_token_type_ids: true}
    expect: *span_task
