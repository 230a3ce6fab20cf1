// Shapes that both a route and an event give.
import { wireSession } from "../../opencode/messages.ts";
import type { Ask } from "../../session/events.ts";
import type { SessionState } from "../../session/state.ts";

export function wireAsk(sessionID: string, ask: Ask) {
  const tool = ask.origin && { messageID: ask.origin.stepID, callID: ask.origin.callID };
  if (ask.type === "question") return { id: ask.id, sessionID, questions: ask.questions, tool };
  const { permission, patterns, always, metadata } = ask.access;
  return { id: ask.id, sessionID, permission, patterns, always, metadata, tool };
}

export function wireStatus({ run, retry }: SessionState) {
  if (retry) return { type: "retry", attempt: retry.attempt, message: retry.error.message, next: retry.at };
  return { type: run ? "busy" : "idle" };
}

/** A session along with what its staged revert has undone, which is read from the disk. */
export async function detailedSession(state: SessionState) {
  if (!state.info.revertedFrom) return wireSession(state.info);
  const files = await (await import("../../session/revert.ts")).revertedDiff(state);
  const session = wireSession(state.info);
  const undone = { diff: files.map(({ patch }) => patch).join(""), kept: state.reverts.flatMap(({ kept }) => kept) };
  return { ...session, revert: session.revert && { ...session.revert, ...undone } };
}
