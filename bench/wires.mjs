// One reply, `{ pieces, calls: [{ id, name, args }], tokens }`, as the server-sent events of each wire.

const data = (value) => `data: ${JSON.stringify(value)}\n\n`;
const event = (type, value) => `event: ${type}\n${data({ type, ...value })}`;

function* chat({ pieces, calls, tokens }) {
  const head = { id: "chatcmpl-1", object: "chat.completion.chunk", created: 1, model: "m" };
  const chunk = (delta, finish_reason = null) => data({ ...head, choices: [{ index: 0, delta, finish_reason }] });
  yield chunk({ role: "assistant" });
  for (const content of pieces) yield chunk({ content });
  for (const [index, { id, name, args }] of calls.entries()) {
    yield chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: JSON.stringify(args) } }] });
  }
  yield chunk({}, calls.length ? "tool_calls" : "stop");
  yield data({
    ...head,
    choices: [],
    usage: { prompt_tokens: tokens, completion_tokens: 9, total_tokens: tokens + 9 },
  });
  yield "data: [DONE]\n\n";
}

function* responses({ pieces, calls, tokens }) {
  const response = { id: `resp_${tokens}`, created_at: 1, model: "m" };
  yield event("response.created", { response });
  if (pieces.length) {
    const item = { type: "message", role: "assistant", id: `msg_${tokens}`, content: [] };
    yield event("response.output_item.added", { output_index: 0, item });
    for (const delta of pieces) yield event("response.output_text.delta", { item_id: item.id, output_index: 0, delta });
    const content = [{ type: "output_text", text: pieces.join(""), annotations: [] }];
    yield event("response.output_item.done", { output_index: 0, item: { ...item, content } });
  }
  for (const [index, { id, name, args }] of calls.entries()) {
    const output_index = index + Math.sign(pieces.length);
    const item = { type: "function_call", id: `fc_${id}`, call_id: id, name, arguments: JSON.stringify(args) };
    yield event("response.output_item.added", { output_index, item: { ...item, arguments: "" } });
    yield event("response.output_item.done", { output_index, item: { ...item, status: "completed" } });
  }
  const usage = { input_tokens: tokens, output_tokens: 9, total_tokens: tokens + 9 };
  yield event("response.completed", { response: { ...response, usage } });
}

export const WIRES = { chat, responses };
