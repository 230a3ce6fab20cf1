// What an error from the client library means for a connection, in words for people and for the model.
import {
  type Client,
  InsufficientScopeError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Transport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { messageOf } from "../../base/errors.ts";
import { clip, printable } from "../../base/text.ts";
import { seconds } from "../../base/waiting.ts";
import { redact } from "../../config/redact.ts";
import type { McpServer } from "../../config/schema.ts";
import { usesOAuth } from "./logins.ts";
import { StdioTransport } from "./stdio.ts";

export interface ServerTarget {
  name: string;
  settings: McpServer;
  /** The working directory, if the server has to do with one. */
  directory?: string;
  /** The time limit for the handshake, and for each request since its last sign of progress. */
  timeout: number;
}

export interface ConnectionFault {
  /** `refused` leaves the connection open. `lost` ends it. `expired` ends it too, and the request was not acted on. */
  kind: "refused" | "lost" | "expired" | "unauthorized";
  message: string;
}

export const httpStatus = (error: unknown): number | undefined =>
  error instanceof SdkHttpError ? error.data.status : undefined;

/** With no `error`, it says why the connection closed. */
export function faultOf(error: unknown, target: ServerTarget, client?: Client, transport?: Transport): ConnectionFault {
  if (transport instanceof StdioTransport && transport.cause) return fault("lost", transport.cause);
  if (error === undefined) return fault("lost", "the connection closed");
  if (usesOAuth(target.settings) && (error instanceof UnauthorizedError || httpStatus(error) === 401))
    return fault("unauthorized", "it needs a login");
  if (error instanceof InsufficientScopeError)
    return fault("refused", `the login lacks a scope (${error.requiredScope}); set oauth.scope and log in again`);
  if (error instanceof SdkHttpError) return httpFault(error, transport?.sessionId);
  if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) {
    const { timeout = target.timeout } = (error.data ?? {}) as { timeout?: number };
    return fault("refused", `it did not answer within ${seconds(timeout)}`);
  }
  const answered = error instanceof ProtocolError || (error instanceof SdkError && client?.transport);
  return fault(answered ? "refused" : "lost", withoutReport(messageOf(error)));
}

function fault(kind: ConnectionFault["kind"], text: string): ConnectionFault {
  const line = printable(redact(text)).replace(/\s+/g, " ").trim();
  return { kind, message: clip(line.replace(/\.$/, ""), 1000) };
}

function httpFault({ data: { status, text } }: SdkHttpError, sessionId?: string): ConnectionFault {
  const isPlainText = typeof text === "string" && !text.trimStart().startsWith("<");
  const said = isPlainText ? clip(redact(text), 300) : "";
  // The specification says 404 for a session that has ended. Many servers say 400.
  const ended = sessionId && (status === 404 || (status === 400 && /session/i.test(said)));
  return fault(ended ? "expired" : "refused", `it answered HTTP ${status} ${said}`);
}

/** The path and the message of the first issue in a validator's report. */
const FIRST_ISSUE = /"path": \[([^\]]*)\],\s*"message": "(.*)"/;

/** The library describes a malformed reply with its validator's whole report, as JSON. */
function withoutReport(message: string): string {
  const [, path = "", complaint] = FIRST_ISSUE.exec(message) ?? [];
  if (!complaint) return message;
  const place = path.match(/[^\s",]+/g)?.join(".") ?? "the top";
  return `its reply breaks the protocol at ${place} (${complaint.replaceAll("\\", "")})`;
}
