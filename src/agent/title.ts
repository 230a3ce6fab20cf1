import { clip, printable } from "../base/text.ts";
import type { Model } from "../model/types.ts";
import { textOf } from "./transcript.ts";

const LONGEST = 80;
const SYSTEM =
  "Give a title of at most eight words for a coding session that opens with this message, in its language. Reply with the title alone, and do not answer the message.";

/** The first line that says anything. */
export function firstLine(text: string): string {
  return clip(printable(/\S[^\r\n]{0,400}/.exec(text)?.[0] ?? "").trim(), LONGEST);
}

export async function writeTitle(
  model: Model,
  sessionID: string,
  prompt: string,
  signal: AbortSignal,
): Promise<string> {
  const parts = [{ type: "text", text: clip(prompt, 2000) } as const];
  const { blocks } = await model.send(
    { sessionID, system: SYSTEM, messages: [{ role: "user", parts }], tools: [], signal },
    () => {},
  );
  const answer = textOf(blocks).split("</think>").at(-1)!;
  return firstLine(answer).replace(/^["'#*\s]+|["'*.\s]+$/g, "");
}
