// Gets the model's whole reply for one step. Text that was cut by `length` is continued, and joined into one block.
import { StreamMasker } from "../base/secret-stream.ts";
import type { Block, Call, Delta, Message, Model, ModelRequest } from "../model/types.ts";
import { findTool, repairCall } from "../tools/run.ts";
import { recordDiscarded, send } from "./attempts.ts";
import { cacheReport, expectedMiss, prefixOf } from "./cache.ts";
import { effectsOf } from "./effects.ts";
import { CONTINUE, history } from "./history.ts";
import { keepWarm } from "./keep-warm.ts";
import {
  addCharges,
  type CacheReport,
  callsOf,
  type MissCause,
  NO_CHARGE,
  type Step,
  textOf,
  type TimedBlock,
} from "./transcript.ts";
import type { Turn } from "./turn.ts";
import { outputRoom } from "./window.ts";

const CONTINUATIONS = 3;

const callIDsByTurn = new WeakMap<Turn, Set<string>>();

export interface ReplyOptions {
  /** Whether the reply follows a prompt, so that an empty one is a failure. */
  first: boolean;
  toolChoice: ModelRequest["toolChoice"];
}

/** Returns the calls as the model wrote them. In the log, a secret among their arguments is masked. */
export async function getReply(turn: Turn, step: Step, { first, toolChoice }: ReplyOptions): Promise<Call[]> {
  const { id } = step;
  const system = await turn.system();
  const messages = history(turn.transcript);
  const pieces: Block[][] = [];
  const callIDs = usedCallIDs(turn);
  let joined: Block[] = [];
  let charge = NO_CHARGE;

  const uniqueID = (callID: string) => (callIDs.has(callID) ? `${callID.slice(0, 24)}_${id.slice(-8)}` : callID);
  const { show, flush, forget } = maskedDeltas((delta) => turn.show({ type: "step.delta", id, delta }));
  const prefix = prefixOf({ system, tools: turn.tools });
  let sent: { request: ModelRequest; time: number; miss?: MissCause };
  let cache: CacheReport | undefined;
  const request = async (model: Model) => {
    const adjusted = await requestFor(turn, model, system, messages, toolChoice);
    sent = { request: adjusted, time: Date.now(), miss: expectedMiss(turn, prefix) };
    return adjusted;
  };

  for (;;) {
    let place = placesAfter(joined);
    const reply = await send(turn, {
      id,
      request,
      needsContent: first && !pieces.length,
      onDelta(delta) {
        const index = place(delta.index, delta.type);
        if (index === undefined) return;
        if (delta.type !== "call") return show({ ...delta, index });
        show({
          type: "call",
          index,
          id: uniqueID(delta.id),
          name: findTool(turn.tools, delta.name)?.name ?? delta.name,
        });
      },
      onRetry() {
        forget();
        place = placesAfter(joined);
        for (const [index, block] of joined.entries())
          if (block.type !== "call") show({ index, type: block.type, text: block.text });
      },
    })
      .finally(flush)
      .catch((error: unknown) => {
        if (pieces.length) recordDiscarded(turn, id, charge);
        throw error;
      });
    const blocks = reply.blocks.map((block) =>
      block.type === "call" ? { ...repairCall(turn.tools, block), id: uniqueID(block.id) } : block,
    );
    cache ??= cacheReport(turn, prefix, reply.usage, sent!.miss);
    pieces.push(blocks);
    joined = join(joined, blocks);
    charge = addCharges(charge, reply);

    const continuable = reply.finish === "length" && !callsOf(blocks).length && textOf(blocks).trim();
    if (continuable && pieces.length <= CONTINUATIONS) {
      messages.push(...continuation(turn.model, blocks));
      continue;
    }
    for (const call of callsOf(joined)) callIDs.add(call.id);
    const whole = { blocks: await finished(turn, step, joined), pieces: pieces.length > 1 ? pieces : undefined };
    turn.record({
      type: "step.replied",
      id,
      model: turn.model.ref,
      finish: reply.finish,
      ...charge,
      cache,
      ...whole,
    });
    keepWarm(turn, sent!.request, reply.usage, sent!.time);
    return callsOf(joined);
  }
}

export function requestFor(
  turn: Turn,
  model: Model,
  system: string,
  messages: Message[],
  toolChoice?: ModelRequest["toolChoice"],
): Promise<ModelRequest> {
  const { temperature, topP, options } = turn.agent;
  const { sessionID, tools, signal } = turn;
  const maxOutputTokens = outputRoom(turn, system);
  return turn.adjustRequest(
    { sessionID, system, messages, tools, toolChoice, temperature, topP, maxOutputTokens, options, signal },
    model,
  );
}

/** Shows streamed text with its secrets masked, though one may be split between deltas. */
function maskedDeltas(pass: (delta: Delta) => void) {
  let open: { delta: Exclude<Delta, { type: "call" }>; masker: StreamMasker } | undefined;
  const flush = () => {
    const text = open?.masker.end();
    if (open && text) pass({ ...open.delta, text });
    open = undefined;
  };
  const show = (delta: Delta) => {
    if (delta.index !== open?.delta.index) flush();
    if (delta.type === "call") return pass(delta);
    open ??= { delta, masker: new StreamMasker("model") };
    const text = open.masker.write(delta.text);
    if (text || !delta.text) pass({ ...delta, text });
  };
  return { show, flush, forget: () => void (open = undefined) };
}

/** Some servers number calls from 0 in every reply, so the ids in a transcript are gathered once a turn. */
function usedCallIDs(turn: Turn): Set<string> {
  return callIDsByTurn.getOrInsertComputed(turn, ({ transcript }) => {
    const steps = transcript.entries.filter((entry) => entry.type === "step");
    return new Set(steps.flatMap(effectsOf).map(({ callID }) => callID));
  });
}

const continuation = (model: Model, blocks: Block[]): Message[] => [
  { role: "assistant", model: model.ref, blocks },
  { role: "user", parts: [{ type: "text", text: CONTINUE }] },
];

/**
 * Gives each block of a continuation its place after `earlier`: text goes on in the last text block,
 * calls come after it, and reasoning has no place.
 */
function placesAfter(earlier: Block[]) {
  const calls = new Map<number, number>();
  const lastText = earlier.findLastIndex(({ type }) => type === "text");
  return (index: number, type: Block["type"]): number | undefined => {
    if (!earlier.length) return index;
    if (type !== "call") return type === "text" ? lastText : undefined;
    if (!calls.has(index)) calls.set(index, earlier.length + calls.size);
    return calls.get(index);
  };
}

function join(earlier: Block[], blocks: Block[]): Block[] {
  const place = placesAfter(earlier);
  const joined = [...earlier];
  blocks.forEach((block, index) => {
    const at = place(index, block.type);
    if (at === undefined) return;
    const before = joined[at];
    joined[at] =
      before?.type === "text" && block.type === "text" ? { ...before, text: before.text + block.text } : block;
  });
  return joined;
}

async function finished(turn: Turn, step: Step, blocks: Block[]): Promise<TimedBlock[]> {
  const now = Date.now();
  const timed = blocks.map((block, at): TimedBlock => ({
    ...block,
    start: step.blocks[at]?.start ?? now,
    end: step.blocks[at]?.end ?? now,
  }));
  for (const [at, block] of timed.entries()) {
    if (block.type === "text") block.text = await turn.adjustText(block.text, step.id, at);
  }
  return timed;
}
