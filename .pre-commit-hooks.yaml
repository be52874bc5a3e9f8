# A changed tokenizer file can break any suite, so the hooks run them all and take no file names.
- id: tokconform
  name: tokconform
  description: Run the tokenizer suites, in an environment that pre-commit makes.
  entry: tokconform check
  language: python
  language_version: python3.15
  additional_dependencies: [transformers, jinja2, protobuf, sentencepiece, tiktoken]
  pass_filenames: false
  files: &tokenizer-files |
    (?xi)
      \.(tok\.ya?ml|model(\.v\d\w*)?|gguf|tiktoken|jinja)$
      | ^pyproject\.toml$
      | (^|/)(generation_)?config\.json$
      | (^|/)[^/]*(tokeniz|vocab|merges|tekken|special_tokens|added_tokens|chat_template)[^/]*$

- id: tokconform-system
  name: tokconform
  description: Run the tokenizer suites, with the tokconform and the libraries of the active environment.
  entry: tokconform check
  language: system
  pass_filenames: false
  files: *tokenizer-files
