// Implements tokconform's line protocol for @huggingface/tokenizers and @huggingface/jinja:
// node port.mjs tokenizer.json [chat_template.jinja tokenizer_config.json]
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Template } from "@huggingface/jinja";
import { Tokenizer } from "@huggingface/tokenizers";

const [tokenizerJson, templateSource, configJson = "{}"] = process.argv.slice(2).map((path) => readFileSync(path, "utf8"));
const tokenizer = new Tokenizer(JSON.parse(tokenizerJson), {});
const template = templateSource && new Template(templateSource);
// A template reads bos_token and the like, each of which a config stores as a string or as an added token.
const specialTokens = Object.fromEntries(
  Object.entries(JSON.parse(configJson))
    .filter(([key, token]) => key.endsWith("_token") && token)
    .map(([key, token]) => [key, token.content ?? token]),
);

const ops = {
  hello: () => ({
    protocol: 1,
    ops: ["decode", "vocabulary", "describe", ...(template ? ["chat"] : [])],
    inputs: ["pairs"],
    options: ["add_special_tokens"],
    decode_options: ["skip_special_tokens"],
    chat_options: ["add_generation_prompt", "tools", "documents"],
    chat_variables: true,
  }),
  encode: ({ texts, pairs, options }) => ({
    ids: texts.map((text, row) => tokenizer.encode(text, { ...options, text_pair: pairs?.[row] }).ids),
  }),
  // Its decode rejects an empty list, and by default cleans up spaces, which a tokenizer.json does not ask for.
  decode: ({ ids, options }) => ({
    texts: ids.map((row) => (row.length ? tokenizer.decode(row, { ...options, clean_up_tokenization_spaces: false }) : "")),
  }),
  chat: ({ messages, options }) => {
    if (options.chat_template) return { unsupported: "the program has one chat template" };
    let rendered;
    try {
      rendered = template.render({ ...specialTokens, tools: null, documents: null, ...options, messages });
    } catch (error) {
      // raise_exception throws a plain Error, so every error of the template counts as a rejection.
      return { error: error.message, types: ["TemplateError"] };
    }
    return { rendered, ids: tokenizer.encode(rendered, { add_special_tokens: false }).ids };
  },
  vocabulary: () => ({ vocabulary: Object.fromEntries(tokenizer.get_vocab(true)) }),
  describe: () => ({ added_tokens: [...tokenizer.get_added_tokens_decoder().values()] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  try {
    console.log(JSON.stringify({ seq: request.seq, ...ops[request.op](request) }));
  } catch (error) {
    console.log(JSON.stringify({ seq: request.seq, error: error.message, types: [error.name] }));
  }
}
