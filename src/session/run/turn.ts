// Gives the loop what it needs, from a session and its project.
import type { Prompt } from "../../agent/transcript.ts";
import type { AgentContext, Turn } from "../../agent/turn.ts";
import { messageOf } from "../../base/errors.ts";
import { newID } from "../../base/ids.ts";
import type { Agent } from "../../config/types.ts";
import { formatModelRef, parseModelRef } from "../../model/ref.ts";
import type { ModelRef } from "../../model/types.ts";
import { Caller } from "./caller.ts";
import { agentNamed } from "../choice.ts";
import { awaitedWork, reminderBeforeAnswer, shellAndJobs, takeJobNotices } from "../job-notices.ts";
import type { Project } from "../projects.ts";
import type { Run } from "./run.ts";
import { systemPromptOf } from "./system-prompt.ts";
import { chooseTools } from "./toolbox.ts";

export async function agentContext(
  { session, signal }: Run,
  project: Project,
  agent: Agent,
  ref: ModelRef,
): Promise<AgentContext> {
  const { log } = session;
  const { providers, hooks, config } = project;
  const { fallback = [], compaction = {} } = config.settings;
  const usable = async (role: string, name: string, variant?: string) => {
    try {
      return await providers.resolve({ variant, ...parseModelRef(name) });
    } catch (error) {
      return void log.show({ type: "warning", message: `The ${role} ${name} cannot be used: ${messageOf(error)}` });
    }
  };
  return {
    sessionID: session.id,
    agent,
    model: await providers.resolve(ref),
    fallbacks: fallback.filter((name) => name !== formatModelRef(ref)).map((name) => () => usable("fallback", name)),
    async summarizer() {
      const { model, variant } = config.settings.agent?.compaction ?? {};
      return model ? usable("compaction model", model, variant) : undefined;
    },
    transcript: session.state,
    compaction,
    cache: config.settings.cache ?? {},
    directory: config.place.directory,
    isWaiting: () => session.state.run !== undefined || awaitedWork(session.id).some((job) => job.running),
    budget: session.runtime.budget,
    signal,
    record: (fact) => log.record(fact),
    show: (progress) => log.show(progress),
    shellAndJobs: () => shellAndJobs(session.state),
    adjustSummary: (instructions) => hooks.summary(instructions, session.id),
  };
}

export async function makeTurn(run: Run, project: Project, prompt: Prompt): Promise<Turn> {
  const { session, signal } = run;
  const { log, id: sessionID } = session;
  const { hooks, config } = project;
  const agent = agentNamed(config, prompt.agent);
  const system = systemPromptOf(session, project, agent, prompt);
  const context = await agentContext(run, project, agent, prompt.model!);
  const caller = new Caller(run, project, agent);
  const occasion = { sessionID, promptID: prompt.id, agent: agent.name, model: prompt.model, signal };
  const choose = () => chooseTools(caller, prompt, context.model.info, occasion);
  const tools = await choose();
  let version = await hooks.toolsVersion(signal);
  const turn: Turn = {
    ...context,
    prompt,
    tools,
    async refreshTools() {
      const now = await hooks.toolsVersion(signal);
      if (now === version) return;
      turn.tools = await choose();
      version = now;
    },
    resumes: (overflow) => hooks.resumes(occasion, turn.model, overflow),
    system,
    adjustRequest: (request, model) => hooks.request(request, occasion, model),
    adjustText: (text, stepID, index) => hooks.text(text, { sessionID, stepID, index }),
    runCall: (stepID, call) => caller.call(turn.tools, call, { stepID, callID: call.id }),
    mayRepeat: (stepID, { id: callID, name: tool, input }) =>
      caller
        .guard({ stepID, callID })
        .permit({ permission: "doom_loop", patterns: [tool], always: [tool], metadata: { tool, input } })
        .then(
          () => true,
          () => false,
        ),
    takeChanges: () => (run.ownsTracker ? run.tracker.take() : []),
    takeNotices: () => takeJobNotices(session),
    async objection(hasStepsLeft) {
      const earlier = (hasStepsLeft && reminderBeforeAnswer(run)) || (await hooks.objection(sessionID));
      if ((earlier && hasStepsLeft) || !run.isChecked(agent.name)) return earlier;
      return (await run.checkedTurn(project, prompt)).objection(hasStepsLeft);
    },
    steered: () => run.takeSteering(),
    nudge(text) {
      const id = newID("msg");
      const parts = [{ type: "text", text, synthetic: true } as const];
      log.record({
        type: "input.queued",
        input: { type: "prompt", id, time: Date.now(), delivery: "steer", parts, synthetic: true },
      });
      log.record({ type: "input.delivered", id, prompt: { agent: agent.name, model: prompt.model } });
    },
  };
  return turn;
}
