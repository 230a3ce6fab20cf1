// The events of the 1.x API, as far as a turn reads them.
import type { PermissionRequest, Question } from "./asks.ts";
import type { Part } from "./parts.ts";

export interface Events {
  "session.created": { info: { id: string; parentID?: string } };
  "session.updated": Events["session.created"];
  "session.status": { status: { type: string; message: string; next: number } };
  "session.error": { error: { data: { kind?: string; message: string; statusCode?: number; retryAfterMs?: number } } };
  "session.idle": object;
  "message.updated": { info: { id: string; role: string; summary?: unknown; structured?: unknown } };
  "message.part.updated": { part: Part };
  "message.part.removed": { partID: string };
  "message.part.delta": { partID: string; delta: string };
  "permission.asked": PermissionRequest & { id: string };
  "question.asked": { id: string; questions: Question[] };
  "permission.replied": { requestID: string };
  "question.replied": { requestID: string };
  "question.rejected": { requestID: string };
}

export type ServerEvent = {
  [T in keyof Events]: { type: T; properties: Events[T] & { sessionID?: string } };
}[keyof Events];
