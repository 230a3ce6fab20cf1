// A reply with no call normally ends the turn. Some such replies are slips, and the work would be left undone.
import { anyOf } from "../base/text.ts";
import { Stop } from "./failure.ts";
import { callsOf, type Step, textOf } from "./transcript.ts";
import type { Turn } from "./turn.ts";

const MOST_REMINDERS = 2;

interface Slip {
  /** What the model is told. */
  reminder: string;
  /** What the user is told if the model keeps slipping. A reply that may be a true answer has none, and is queried once. */
  failure?: string;
}

const CALL_AS_TEXT = {
  reminder:
    "You wrote a tool call as text, so it did not run. If you meant to make it, make it now as a real tool call. If you only quoted it, give your answer again with the quote in a code block.",
  failure:
    "The model keeps writing its tool calls as text, so they cannot run. Check that its server has tool calling switched on, with the model's own chat template.",
};
const MISSING_CALL = {
  reminder: "No tool call arrived with your reply. If you meant to make one, make it now. Otherwise give your answer.",
  failure: "The provider keeps announcing a tool call and sending none. Check its server, or pick another model.",
};
const NO_ANSWER = {
  reminder: "Your reply was empty. Go on with the task, or if it is finished, say what you did.",
  failure: "The model stopped without an answer: its replies stay empty. The work may be unfinished.",
};

/** The ways in which a call that is written as text begins. */
const CALL_MARKUP = anyOf(
  // The chat templates of open models, and older Claude and GPT prompts. Small models also copy the tag around their tools.
  /<(?:\w+:)?(?:tools|tool_calls?|function_calls?|tool_use|tool_code|invoke)\b|<function[= ]/,
  /<[\s|｜]+(?:DSML|tool[_▁]call|python_tag|channel\|>)|\[TOOL_(?:CALLS|REQUEST)\]|\bto=functions\./,
  // Python, as Llama and Gemini write it.
  /^\[\w+\(\w+=|^(?:print\()?default_api\./,
  // skiff's own form, in a request that has no tools.
  /^\[Called [\w-]+ with \{/,
);
/** Each form above and below has one of these. Plain prose then spares the time that compiling them takes. */
const MARKUP_SIGN = /[<[{=_]/;
/** JSON, or a Python dictionary, which is how some templates show a model its tools. */
const CALL_AS_JSON =
  /^[ [\t]{0,20}\{[^]{0,80}["'](?:name|tool)["']:\s*["'][^"']+["'],\s*["'](?:arguments|parameters|args|input)["']:/m;

/** How a sentence such as "Let me run the tests." begins. After a plain "I'll", only a verb of work counts. */
const INTENTION = anyOf(
  /^(?:\w+,? )?let me(?! know)\b/,
  /^(?:now|next|first),? (?:let's|I'll|I will|I need to|I'm going to)\b|^I(?:'ll| will) now\b/,
  /^(?:let's|I'll|I will|I'm going to) (?:check|read|run|look|open|search|inspect|update|edit|fix|write|create|add|start)\b/,
);
/** A sentence that leaves the next step to the user. */
const OFFER = /\b(?:if|once|when|after|unless) you|\?$/i;

/** Whether `text` ends by saying what comes next, as "Let me read src/a.js." and "Here is the fix:" do. */
function endsInAnnouncement(text: string): boolean {
  const sentences = text.slice(-300).split(/(?<=[.!?])\s+|\n/);
  const last = sentences.at(-1)!.trim().replaceAll("’", "'");
  return /[:：]$/.test(last) || (INTENTION.test(last) && !OFFER.test(last));
}

/** Whether `text` holds a call of one of `tools` and, if so, whether nothing follows that call. */
function writtenCall(text: string, tools: string[]): "at-end" | "within" | undefined {
  if (!MARKUP_SIGN.test(text)) return undefined;
  const start = (CALL_MARKUP.exec(text) ?? CALL_AS_JSON.exec(text))?.index;
  if (start === undefined) return undefined;
  const opening = text.slice(start, start + 400).toLowerCase();
  const words = new Set(opening.match(/[\w-]+/g));
  if (!tools.some((name) => words.has(name.toLowerCase()))) return undefined;
  if (/[>}\]]\s*$/.test(text)) return "at-end";
  const startsLine = !text.slice(text.lastIndexOf("\n", start) + 1, start).trim();
  return startsLine ? "within" : undefined;
}

/** After words, a fenced call is most likely a quote, unless it is JSON, which models do write in place of a call. */
function endsInFencedCall(text: string, tools: string[]): boolean {
  const pieces = text.split("```");
  if (pieces.length < 3 || pieces.at(-1)) return false;
  const fenced = pieces.at(-2)!;
  const standsAlone = pieces.length === 3 && !pieces[0];
  const isMeant = standsAlone || CALL_AS_JSON.test(fenced) || fenced.startsWith("tool_code");
  return isMeant && writtenCall(fenced, tools) !== undefined;
}

const withoutCode = (text: string) => text.replace(/```[^]*?```|`[^`\n]+`|^>.*/gm, "");

function slipIn({ blocks, finish }: Step, tools: string[]): Slip | undefined {
  const text = textOf(blocks).trim();
  const reasoning = blocks.flatMap((block) => (block.type === "reasoning" ? block.text : [])).join("\n");
  const inReasoning = writtenCall(reasoning, tools) === "at-end";
  if (!text) return inReasoning ? CALL_AS_TEXT : NO_ANSWER;
  if (!tools.length) return undefined;
  const inText = writtenCall(withoutCode(text), tools);
  if (inText === "at-end") return CALL_AS_TEXT;
  if (finish === "tool-calls") return MISSING_CALL;
  if (inText || inReasoning || endsInFencedCall(text, tools)) return { reminder: CALL_AS_TEXT.reminder };
  return endsInAnnouncement(text) ? { reminder: MISSING_CALL.reminder } : undefined;
}

/** Asks the model again after a slip, a bounded number of times. A call that is written as text is never run. */
export class Reminders {
  private inARow = 0;

  constructor(private readonly turn: Turn) {}

  /** Returns whether the model has been asked to reply again. It throws if the model keeps slipping. */
  askAgainAfter(step: Step, hasStepsLeft: boolean): boolean {
    const tools = this.turn.model.info.tools ? this.turn.tools.map(({ name }) => name) : [];
    const slip = callsOf(step.blocks).length ? undefined : slipIn(step, tools);
    // A model that is out of steps has been told to say what is left, so such words are its answer.
    const mayQueryAnswer = hasStepsLeft && this.inARow === 0;
    if (!slip || (!slip.failure && !mayQueryAnswer)) {
      this.inARow = 0;
      return false;
    }
    if (this.inARow++ === MOST_REMINDERS) throw new Stop("rejected", slip.failure!);
    this.turn.nudge(slip.reminder);
    return true;
  }
}
