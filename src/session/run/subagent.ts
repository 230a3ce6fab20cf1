import { type Prompt, textOf } from "../../agent/transcript.ts";
import { Problem } from "../../base/errors.ts";
import { parseModelRef } from "../../model/ref.ts";
import { Refusal } from "../../policy/types.ts";
import type { Delegate } from "../../tools/task.ts";
import type { Caller } from "./caller.ts";
import { lastStep } from "../state.ts";

/** Runs subagents in child sessions, inside the caller's turn and under its rules. */
export function delegate({ run }: Caller, { model: callerModel, tools, subtask }: Prompt): Delegate {
  const { session: parent, tracker, signal } = run;
  const { runtime } = parent;
  return ({ agent, description, resume }) => {
    const commanded = subtask?.agent === agent.name ? subtask.model : undefined;
    const model = commanded ?? (agent.model ? parseModelRef(agent.model) : callerModel!);
    const { place, rules } = parent.state.info;
    if (resume && runtime.store.info(resume)?.parentID !== parent.id) {
      throw new Problem(`task_id ${resume} is not a subagent of this session. Leave it out to start a new one.`);
    }
    const title = `${description} (@${agent.name} subagent)`;
    const child = resume
      ? runtime.session(resume)
      : runtime.create({ directory: place.directory, parentID: parent.id, title, agent: agent.name, model, rules });
    return {
      sessionID: child.id,
      model,
      async run(text) {
        child.requireIdle();
        child.submit(
          { type: "prompt", parts: [{ type: "text", text }], agent: agent.name, model, tools },
          { start: false },
        );
        child.start({ parent, tracker, signal });
        const { error } = (await child.settled())!;
        if (error?.kind === "declined")
          throw new Refusal("The user turned down a request of the subagent.", "rejected", true);
        if (error) throw new Problem(`The subagent did not finish: ${error.message} Its task_id is ${child.id}.`);
        return textOf(lastStep(child.state)!.blocks).trim() || "(The subagent gave no report.)";
      },
    };
  };
}
