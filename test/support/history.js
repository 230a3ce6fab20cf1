import { expect } from "bun:test";

/** What a strict server demands of a request: JSON arguments, and each call answered once, straight after it is made. */
export function expectValidHistory({ messages }) {
  const used = new Set();
  let owed = [];
  for (const message of messages) {
    if (message.role === "tool") {
      expect(message.tool_call_id).toBe(owed.shift());
      continue;
    }
    expect(owed).toEqual([]);
    if (message.role === "assistant") expect(message.content || message.tool_calls).toBeTruthy();
    for (const { id, function: called } of message.tool_calls ?? []) {
      expect(used.has(id)).toBe(false);
      expect(JSON.parse(called.arguments)).toBeObject();
      used.add(id);
      owed.push(id);
    }
  }
  expect(owed).toEqual([]);
}

/** Each request starts with the one before it. */
export function expectOnlyGrowth(bodies) {
  expect(bodies.length).toBeGreaterThan(1);
  for (const [at, { tools, messages }] of bodies.slice(0, -1).entries()) {
    const next = bodies[at + 1];
    expect(JSON.stringify([next.tools, next.messages.slice(0, messages.length)])).toBe(
      JSON.stringify([tools, messages]),
    );
  }
}

/** All that the user, or skiff in the user's place, has said in a request. */
export const userText = ({ messages }) =>
  messages
    .filter(({ role }) => role === "user")
    .flatMap(({ content }) => (typeof content === "string" ? content : content.map(({ text }) => text)))
    .join("\n");
