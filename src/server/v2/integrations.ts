// Logins, which 2.x calls integrations and their credentials. Each provider is one, and holds at most one credential.
import * as v from "valibot";
import { PLAN_SOURCE, signInInstructions, signInMethods } from "../../model/sign-in-methods.ts";
import type { ProviderInfo } from "../../model/types.ts";
import type { LocalBackend } from "../../session/backend.ts";
import type { Project } from "../../session/projects.ts";
import { notFound, Refusal } from "../refusal.ts";
import { type Context, route } from "../route.ts";
import { maybe } from "../schemas.ts";
import { asNotFound, locationRoute, placeOf, projectAt, projectRoute } from "./common.ts";
import { eventsOf } from "./events.ts";

type OfAttempt = Context & { params: { integrationID: string; attemptID: string } };

const CREDENTIAL_PREFIX = "cred_";
const ATTEMPT = "/api/integration/{integrationID}/connect/oauth/{attemptID}";

function wireConnection({ id, keySource = "config" }: ProviderInfo) {
  const credential = { type: "credential", id: CREDENTIAL_PREFIX + id };
  if (keySource === PLAN_SOURCE) return { ...credential, method: "oauth", label: "ChatGPT" };
  return keySource === "auth.json"
    ? { ...credential, method: "key", label: "API key" }
    : { type: "env", name: keySource };
}

const wireIntegration = (provider: ProviderInfo) => ({
  id: provider.id,
  name: provider.name,
  methods: [
    ...signInMethods(provider.id).map(({ id, label }) => ({ type: "oauth", id, label })),
    { type: "key", label: "API key" },
    ...(provider.env.length ? [{ type: "env", names: provider.env }] : []),
  ],
  connections: provider.connected ? [wireConnection(provider)] : [],
});

function providerOf({ providers }: Project, integrationID: string): ProviderInfo {
  const provider = providers.list().find(({ id }) => id === integrationID);
  if (!provider) throw notFound("Integration", `There is no provider "${integrationID}".`, { integrationID });
  return provider;
}

function attemptOf(context: OfAttempt) {
  const { integrationID: providerID, attemptID: signInID } = context.params;
  return { directory: placeOf(context).directory, providerID, signInID };
}

function announceLogin(backend: LocalBackend, directory: string): void {
  for (const kind of ["integration", "provider", "model"]) eventsOf(backend).announce(directory, `${kind}.updated`);
}

export const integrationRoutes = [
  projectRoute({
    method: "GET",
    path: "/api/integration",
    summary: "Every provider, the ways to log in to it, and where it has its key",
    handle: ({ providers }) => providers.list().map(wireIntegration),
  }),
  projectRoute({
    method: "GET",
    path: "/api/integration/{integrationID}",
    summary: "The same, for one provider",
    handle: (context) => wireIntegration(providerOf(context, context.params.integrationID)),
  }),
  route({
    method: "POST",
    path: "/api/integration/{integrationID}/connect/key",
    summary: "Store a provider's API key",
    body: v.object({ key: v.string(), answer: maybe(v.record(v.string(), v.string())) }),
    async handle(context) {
      const { directory } = placeOf(context);
      const { key, answer: metadata } = context.body;
      const { id: providerID } = providerOf(await projectAt(context), context.params.integrationID);
      await context.backend.saveKey({ directory, providerID, key, metadata });
      announceLogin(context.backend, directory);
    },
  }),
  locationRoute({
    method: "POST",
    path: "/api/integration/{integrationID}/connect/oauth",
    summary: "Start a sign-in, and get the page to send the user to",
    body: v.object({ methodID: v.string() }),
    async handle({ backend, directory, params: { integrationID: providerID }, body }) {
      const method = signInMethods(providerID).find(({ id }) => id === body.methodID);
      if (!method) throw new Refusal(400, `${providerID} has no sign-in "${body.methodID}".`, { source: "Payload" });
      const { id, url, created, expires } = await backend.startSignIn({ directory, providerID, method: method.id });
      // A client learns of a failure from the attempt's status.
      backend.finishSignIn({ directory, providerID, signInID: id }).then(
        () => announceLogin(backend, directory),
        () => {},
      );
      const mode = method.pasted ? "code" : "auto";
      return { attemptID: id, url, instructions: signInInstructions(method), mode, time: { created, expires } };
    },
  }),
  locationRoute({
    method: "GET",
    path: ATTEMPT,
    summary: "How a sign-in stands",
    async handle(context) {
      const signIn = await context.backend
        .signInStatus(attemptOf(context))
        .catch(asNotFound("IntegrationAttempt", context.params));
      const { status, error, created, expires } = signIn;
      return { status, message: status === "failed" ? error : undefined, time: { created, expires } };
    },
  }),
  route({
    method: "POST",
    path: `${ATTEMPT}/complete`,
    summary: "Wait for a sign-in to end. `code` is the last address of a browser on another machine",
    body: v.object({ code: maybe(v.string()) }),
    async handle(context) {
      const attempt = { ...attemptOf(context), address: context.body.code };
      await context.backend.finishSignIn(attempt).catch(asNotFound("IntegrationAttempt", context.params));
    },
  }),
  route({
    method: "DELETE",
    path: ATTEMPT,
    summary: "Give up a sign-in",
    handle: (context) => context.backend.cancelSignIn(attemptOf(context)),
  }),
  route({
    method: "DELETE",
    path: "/api/credential/{credentialID}",
    summary: "Forget a provider's key, or end its sign-in",
    async handle(context) {
      const { directory } = placeOf(context);
      const providerID = context.params.credentialID.slice(CREDENTIAL_PREFIX.length);
      const { warning } = await context.backend.signOut({ directory, providerID });
      if (warning) context.backend.notify(directory, warning);
      announceLogin(context.backend, directory);
    },
  }),
];
