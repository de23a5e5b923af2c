// What frameworks/user.py does, with the AI SDK. It takes the same arguments.

const { createOpenAI } = require("@ai-sdk/openai");
const { createOpenAICompatible } = require("@ai-sdk/openai-compatible");
const { Output, generateText, stepCountIs, streamText, tool } = require("ai");
const { z } = require("zod");

const [provider, url, apiKey, streamQuestion, loopQuestion, objectQuestion, toolResult] =
  process.argv.slice(2);

async function main() {
  const create = provider === "ai-sdk" ? createOpenAI : createOpenAICompatible;
  const model = create({ name: "tazuna", baseURL: `${url}/v1`, apiKey })("m");
  const schema = z.object({ q: z.string() });

  let streamed = "";
  for await (const piece of streamText({ model, prompt: streamQuestion }).textStream) {
    streamed += piece;
  }
  const asked = [];
  const lookup = tool({
    description: "Looks a word up in the dictionary.",
    inputSchema: schema,
    execute: ({ q }) => {
      asked.push(q);
      return toolResult;
    },
  });
  const loop = { model, tools: { lookup }, stopWhen: stepCountIs(3), prompt: loopQuestion };
  const { text } = await generateText(loop);
  const object = { model, output: Output.object({ schema }), prompt: objectQuestion };
  const { output } = await generateText(object);
  console.log(JSON.stringify([streamed, text, output, asked]));
}

main();
