// The official SDK's client, playing an editor that has started `skiff acp`.
import { client, methods, ndJsonStream } from "@agentclientprotocol/sdk";

export const { session: SESSION } = methods.agent;

/** `permit` gets a permission request and gives an option's id; `elicit` gets a form and gives the reply. */
export async function editor(w, { capabilities = {}, permit = () => "once", elicit, args = [] } = {}) {
  const skiff = w.start(["acp", ...args], { stdin: "open" });
  const [updates, asked] = [[], []];
  const output = new WritableStream({ write: (bytes) => void skiff.child.stdin.write(bytes) });
  const input = new ReadableStream({
    start: (stream) => void skiff.child.stdout.on("data", (text) => stream.enqueue(Buffer.from(text))),
  });
  const { agent } = client({ name: "test" })
    .onNotification(methods.client.session.update, ({ params }) => void updates.push(params.update))
    .onRequest(methods.client.session.requestPermission, async ({ params, signal }) => {
      asked.push(params);
      const optionId = await permit(params, signal);
      return { outcome: optionId ? { outcome: "selected", optionId } : { outcome: "cancelled" } };
    })
    .onRequest(methods.client.elicitation.create, ({ params }) => elicit(params))
    .connect(ndJsonStream(output, input));
  const hello = await agent.request(methods.agent.initialize, { protocolVersion: 1, clientCapabilities: capabilities });

  const e = {
    ...skiff,
    agent,
    hello,
    updates,
    asked,
    async open(mcpServers = []) {
      const opened = await agent.request(SESSION.new, { cwd: w.work, mcpServers });
      e.sessionId = opened.sessionId;
      return opened;
    },
    request: (method, params) => agent.request(method, { sessionId: e.sessionId, ...params }),
    async prompt(...blocks) {
      if (!e.sessionId) await e.open();
      const prompt = blocks.map((block) => (typeof block === "string" ? { type: "text", text: block } : block));
      return (await e.request(SESSION.prompt, { prompt })).stopReason;
    },
    cancel: () => agent.notify(SESSION.cancel, { sessionId: e.sessionId }),
    of: (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind),
    text: (kind = "agent_message_chunk") =>
      e
        .of(kind)
        .map(({ content }) => content.text)
        .join(""),
    /** Each tool call as it stands after its updates. An update to a call that was never announced throws. */
    calls() {
      const calls = new Map();
      for (const update of updates) {
        if (update.sessionUpdate === "tool_call") calls.set(update.toolCallId, { ...update });
        if (update.sessionUpdate === "tool_call_update") Object.assign(calls.get(update.toolCallId), update);
      }
      return [...calls.values()];
    },
    quit: () => (skiff.child.stdin.end(), skiff.done),
  };
  return e;
}
