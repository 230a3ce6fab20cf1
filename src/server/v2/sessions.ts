// Routes that make, list, change and remove sessions.
import { resolve } from "node:path";
import * as v from "valibot";
import { Problem } from "../../base/errors.ts";
import { findPlace } from "../../config/place.ts";
import type { ModelRef } from "../../model/types.ts";
import type { Project } from "../../session/projects.ts";
import type { SessionInfo } from "../../session/state.ts";
import { asBadBody, tagged } from "../refusal.ts";
import { route } from "../route.ts";
import { Effect, Fields, idOf, maybe } from "../schemas.ts";
import { coreModelRef, projectOf, sessionProject } from "../scope.ts";
import { agentIn, messageIndex, placeOf, sessionOf, sessionRoute } from "./common.ts";
import { eventsOf } from "./events.ts";
import { stagedRevert } from "./history.ts";
import { coreRules } from "./names.ts";
import { SessionPaging, sessionPage } from "./paging.ts";
import { wireSession } from "./shapes.ts";

const INSTRUCTION_BYTES = 256 * 2 ** 10;
const VIEWS_KEPT = 10_000;

const name = v.pipe(v.string(), v.nonEmpty("Expected a name"));
const Model = v.object({ providerID: name, id: name, variant: maybe(v.string()) });
const Rules = v.array(v.object({ action: v.string(), resource: v.string(), effect: Effect }));

/** When each session's last run was looked at. It only drives unread marks, so it is not stored. */
const viewed = new Map<string, number>();

const shown = (info: SessionInfo) => wireSession(info, viewed.get(info.id));

const archivedAt = (archived: boolean) => (archived ? Date.now() : 0);

/** A model that is unknown here may be one that trust will bring, so only its run can refuse it. */
async function checkVariant({ providers }: Project, { providerID, modelID, variant }: ModelRef): Promise<void> {
  if (!variant) return;
  const models = await providers.models(providerID).catch(() => []);
  const known = models.find(({ id }) => id === modelID)?.variants;
  if (!known || Object.hasOwn(known, variant)) return;
  const names = ["default", ...Object.keys(known)].join(", ");
  throw new Problem(`${providerID}/${modelID} has no variant "${variant}". Variants: ${names}.`);
}

export const sessionRoutes = [
  route({
    method: "GET",
    path: "/api/session",
    summary: "A page of sessions, the newest first",
    query: SessionPaging,
    async handle({ backend, query }) {
      const { items, cursor } = await sessionPage(backend, query);
      return { data: items.map(shown), cursor };
    },
  }),
  route({
    method: "POST",
    path: "/api/session",
    summary: "Creates a session. An id that is in use gives the session that has it",
    body: v.object({
      id: maybe(idOf("ses")),
      parentID: maybe(v.string()),
      title: maybe(v.string()),
      agent: maybe(name),
      model: maybe(Model),
      location: maybe(v.object({ directory: name })),
      metadata: maybe(Fields),
      permissions: maybe(Rules),
    }),
    async handle(context) {
      const { backend, body } = context;
      const { id, parentID, title, agent, metadata, permissions } = body;
      const parent = parentID === undefined ? undefined : sessionOf(backend, parentID);
      const { directory } = parent?.info.place ?? placeOf(context, body.location?.directory);
      const model = body.model && coreModelRef(body.model);
      if (agent) agentIn((await projectOf(context, directory)).config, agent);
      if (model?.variant) await checkVariant(await projectOf(context, directory), model);
      const setup = {
        directory,
        id,
        parentID,
        title,
        agent,
        model,
        metadata: metadata ?? parent?.info.metadata,
        rules: permissions ? coreRules(permissions) : parent?.info.rules,
      };
      return { data: shown((id && backend.info(id)) || (await backend.create(setup))) };
    },
  }),
  route({
    method: "GET",
    path: "/api/session/active",
    summary: "The sessions that this server is running",
    handle: ({ backend }) => ({
      data: Object.fromEntries(backend.running().map(({ info }) => [info.id, { type: "running" }])),
    }),
  }),
  sessionRoute({
    method: "GET",
    path: "/api/session/{sessionID}",
    summary: "One session",
    handle: async ({ state }) => ({ data: { ...shown(state.info), revert: await stagedRevert(state) } }),
  }),
  sessionRoute({
    method: "PATCH",
    path: "/api/session/{sessionID}",
    summary: "Changes a session. `permissions` replaces its rules",
    body: v.object({
      title: maybe(v.string()),
      metadata: maybe(Fields),
      permissions: maybe(Rules),
      archived: maybe(v.boolean()),
    }),
    handle({ backend, sessionID, body: { title, metadata, permissions, archived } }) {
      const when = archived === undefined ? undefined : archivedAt(archived);
      return backend.update({
        sessionID,
        title,
        metadata,
        rules: permissions && coreRules(permissions),
        archived: when,
      });
    },
  }),
  sessionRoute({
    method: "DELETE",
    path: "/api/session/{sessionID}",
    summary: "Deletes a session and its children",
    handle: ({ backend, sessionID }) => backend.remove({ sessionID }),
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/agent",
    summary: "Switches the agent, from the next prompt on",
    body: v.object({ agent: name }),
    async handle({ backend, state, sessionID, body }) {
      const agent = agentIn((await sessionProject(backend, state)).config, body.agent).name;
      await backend.update({ sessionID, agent });
    },
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/model",
    summary: "Switches the model, from the next prompt on",
    body: v.object({ model: Model }),
    async handle({ backend, state, sessionID, body }) {
      const model = coreModelRef(body.model);
      if (model.variant) await checkVariant(await sessionProject(backend, state), model);
      // Clients name the model before every prompt, and only a change is to show in the history.
      if (!Bun.deepEquals(model, state.info.model)) await backend.update({ sessionID, model });
    },
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/move",
    summary: "Moves a session to another directory, once the model has answered",
    body: v.object({ directory: name }),
    async handle({ backend, directory, state, sessionID, body }) {
      const place = await Promise.try(findPlace, resolve(directory, body.directory)).catch(asBadBody);
      const idle = !state.run;
      const delivery = idle ? "steer" : "queue";
      await backend.submit({ sessionID, work: { type: "move", place }, delivery });
      if (idle && !state.inbox.length) await backend.settled(sessionID);
    },
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/fork",
    summary: "Copies a session, up to the message `before` if one is given",
    body: v.object({ before: maybe(v.string()) }),
    async handle({ backend, state: source, sessionID, body: { before } }) {
      if (before !== undefined) messageIndex(source, before);
      if (!source.entries.length)
        throw tagged(400, "InvalidRequestError", "The session has no messages to copy. Create a new one.", {
          kind: "empty_session",
        });
      return { data: shown(await backend.fork({ sessionID, before })) };
    },
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/view",
    summary: "Notes that the run which ended at `idle` has been seen",
    body: v.object({ idle: v.number() }),
    handle({ backend, state, sessionID: id, body: { idle } }) {
      if (idle <= (viewed.get(id) ?? 0)) return;
      viewed.delete(id);
      viewed.set(id, idle);
      if (viewed.size > VIEWS_KEPT) viewed.delete(viewed.keys().next().value!);
      eventsOf(backend).announceIn(state, "session.viewed", { idle });
    },
  }),
  sessionRoute({
    method: "PUT",
    path: "/api/experimental/session/{sessionID}/instructions/entries/{key}",
    summary: "Adds to the system prompt under a name, or replaces what has that name",
    params: v.object({
      sessionID: v.string(),
      key: v.pipe(v.string(), v.regex(/^[a-z0-9][a-z0-9._-]*$/, "Expected lower-case letters, digits and . _ -")),
    }),
    body: v.object({ value: v.unknown() }),
    handle({ backend, state, sessionID, params, body: { value } }) {
      const text = typeof value === "string" ? value : JSON.stringify(value);
      const sizes = { actualBytes: Buffer.byteLength(text), maxBytes: INSTRUCTION_BYTES };
      if (sizes.actualBytes > sizes.maxBytes)
        throw tagged(
          413,
          "InstructionEntryValueTooLargeError",
          "The value is over the limit of 256 KB. Shorten it.",
          sizes,
        );
      return backend.update({ sessionID, instructions: { ...state.info.instructions, [params.key]: text } });
    },
  }),
  sessionRoute({
    method: "DELETE",
    path: "/api/experimental/session/{sessionID}/instructions/entries/{key}",
    summary: "Takes an addition to the system prompt away",
    handle({ backend, state, sessionID, params }) {
      const { [params.key]: removed, ...instructions } = state.info.instructions ?? {};
      return removed === undefined ? undefined : backend.update({ sessionID, instructions });
    },
  }),
];
