import { type SchemaDraft, Validator } from "@cfworker/json-schema";
import { messageOf, Problem } from "../base/errors.ts";
import type { Tool } from "./tool.ts";

export const STRUCTURED_OUTPUT = "StructuredOutput";

const FAULTS_SHOWN = 8;

function draftOf({ $schema }: Record<string, unknown>): SchemaDraft {
  const url = typeof $schema === "string" ? $schema : "";
  if (url.includes("draft-04")) return "4";
  if (/draft-0[67]/.test(url)) return "7";
  return url.includes("2019-09") ? "2019-09" : "2020-12";
}

/** Gives a function that says how a value misfits the schema, or undefined if it fits. */
export function answerChecker(schema: Record<string, unknown>): (value: unknown) => string | undefined {
  const validator = new Validator(structuredClone(schema), draftOf(schema), false);
  return (value) => {
    try {
      const { errors } = validator.validate(value);
      // The validator also counts a declared property that misfits as an additional one, which would mislead the model.
      const declared = new Set(
        errors.flatMap(({ keyword }, at) => (keyword === "properties" ? [errors[at + 1]?.instanceLocation] : [])),
      );
      const isSpurious = (at: number) =>
        errors[at]?.keyword === "additionalProperties" &&
        [...declared].some((place) => `${place}/`.startsWith(`${errors[at + 1]?.instanceLocation}/`));
      const faults = errors
        .filter(({ keyword }, at) => !isSpurious(at) && !(keyword === "false" && isSpurious(at - 1)))
        .map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
      return faults.length
        ? `The answer does not fit the schema.\n${faults.slice(0, FAULTS_SHOWN).join("\n")}`
        : undefined;
    } catch (error) {
      throw new Problem(`The schema cannot be used: ${messageOf(error).split("\n")[0]}`);
    }
  };
}

/** It changes nothing, so no rule is asked. A tool's arguments are an object, so any other answer goes under `value`. */
export function structuredOutputTool(schema: Record<string, unknown>): Tool {
  const misfit = answerChecker(schema);
  const { $schema: _, $defs, definitions, ...shape } = schema;
  const wrapped = schema.type !== "object";
  const parameters = wrapped ? { type: "object", properties: { value: shape }, required: ["value"] } : shape;
  return {
    name: STRUCTURED_OUTPUT,
    permission: STRUCTURED_OUTPUT,
    verbatim: true,
    description: "Give your final answer. Call this once, when all other work is done.",
    parameters: { ...parameters, $defs, definitions },
    run(input) {
      const value = wrapped && "value" in input ? input.value : input;
      const fault = misfit(value);
      if (fault) throw new Problem(`${fault}\nCorrect it and call again.`);
      return Promise.resolve({ title: "Structured output", output: "Recorded.", metadata: { value } });
    },
  };
}
