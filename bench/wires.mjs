// One reply, `{ pieces, calls: [{ id, name, args }], tokens }`, as the events of each wire.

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

function* anthropic({ pieces, calls, tokens }) {
  const usage = { input_tokens: tokens, output_tokens: 9 };
  yield event("message_start", { message: { id: "msg_1", role: "assistant", model: "m", content: [], usage } });
  const blocks = calls.map(({ id, name, args }) => [
    { type: "tool_use", id, name, input: {} },
    [{ type: "input_json_delta", partial_json: JSON.stringify(args) }],
  ]);
  if (pieces.length) blocks.unshift([{ type: "text", text: "" }, pieces.map((text) => ({ type: "text_delta", text }))]);
  for (const [index, [content_block, deltas]] of blocks.entries()) {
    yield event("content_block_start", { index, content_block });
    for (const delta of deltas) yield event("content_block_delta", { index, delta });
    yield event("content_block_stop", { index });
  }
  yield event("message_delta", { delta: { stop_reason: calls.length ? "tool_use" : "end_turn" }, usage });
  yield event("message_stop");
}

function* google({ pieces, calls, tokens }) {
  for (const text of pieces) yield data({ candidates: [{ content: { role: "model", parts: [{ text }] } }] });
  const parts = calls.map((functionCall) => ({ functionCall }));
  yield data({
    candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }],
    usageMetadata: { promptTokenCount: tokens, candidatesTokenCount: 9, totalTokenCount: tokens + 9 },
  });
}

/** AWS's binary framing: two lengths and their checksum, string headers, the payload, and a checksum of it all. */
function awsEvent(type, value) {
  const header = (name, text) =>
    String.fromCharCode(name.length) + name + String.fromCharCode(7, 0, text.length) + text;
  const headers = header(":message-type", "event") + header(":event-type", type);
  const frame = Buffer.from(`${"\0".repeat(12)}${headers}${JSON.stringify(value)}${"\0".repeat(4)}`);
  frame.writeUInt32BE(frame.length, 0);
  frame.writeUInt32BE(headers.length, 4);
  for (const end of [8, frame.length - 4]) frame.writeUInt32BE(Bun.hash.crc32(frame.subarray(0, end)), end);
  return frame;
}

function* bedrock({ pieces, calls, tokens }) {
  yield awsEvent("messageStart", { role: "assistant" });
  for (const text of pieces) yield awsEvent("contentBlockDelta", { contentBlockIndex: 0, delta: { text } });
  if (pieces.length) yield awsEvent("contentBlockStop", { contentBlockIndex: 0 });
  for (const [index, { id, name, args }] of calls.entries()) {
    const block = { contentBlockIndex: index + 1 };
    yield awsEvent("contentBlockStart", { ...block, start: { toolUse: { toolUseId: id, name } } });
    yield awsEvent("contentBlockDelta", { ...block, delta: { toolUse: { input: JSON.stringify(args) } } });
    yield awsEvent("contentBlockStop", block);
  }
  yield awsEvent("messageStop", { stopReason: calls.length ? "tool_use" : "end_turn" });
  yield awsEvent("metadata", { usage: { inputTokens: tokens, outputTokens: 9, totalTokens: tokens + 9 } });
}

export const WIRES = { chat, responses, anthropic, google, bedrock };
