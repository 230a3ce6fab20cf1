// The parts of the connect step that are more than a pasted key: a sign-in, signing out, and a custom endpoint.
import { openBrowser } from "../../base/browser.ts";
import { messageOf, Problem } from "../../base/errors.ts";
import { PASTE_ADVICE, signedInNotice, type SignInMethod } from "../../model/sign-in-methods.ts";
import type { App } from "../app.ts";
import { clean } from "../draw/text.ts";
import { askLine } from "../panels/field.ts";

/** Resolves with false if the user gives up. */
export async function signIn(app: App, providerID: string, method: SignInMethod): Promise<boolean> {
  const { backend, conversation } = app;
  const provider = { directory: conversation.existingDirectory, providerID };
  const { id: signInID, url } = await backend.startSignIn({ ...provider, method: method.id });
  const at = { ...provider, signInID };
  // The terminal wraps this line itself, so that it can be clicked or copied whole.
  app.print(["To sign in, open:", clean(url)]);
  // The address comes from the backend, which may be another machine's, so nothing but a web page is opened.
  if (!method.pasted && /^https?:/.test(url)) openBrowser(url);

  let isPending = true;
  const finished = backend.finishSignIn(at).finally(() => (isPending = false));
  while (isPending) {
    const address = await askLine(app, {
      title: "Waiting for the browser",
      note: PASTE_ADVICE,
      optional: true,
      until: finished,
    });
    if (isPending && address === undefined) {
      await backend.cancelSignIn(at);
      return false;
    }
    // A wrong address leaves the sign-in pending. Any other failure also rejects `finished`.
    if (address)
      await backend
        .finishSignIn({ ...at, address })
        .catch((error: unknown) => isPending && app.say("error", messageOf(error)));
  }
  app.say("info", signedInNotice((await finished).account));
  return true;
}

export async function signOut(app: App, providerID: string, name: string): Promise<void> {
  const { removed, warning } = await app.backend.signOut({ directory: app.conversation.existingDirectory, providerID });
  if (!removed)
    throw new Problem(`${name} has no stored login. A key in config or in a variable must be removed there.`);
  app.say(warning ? "warning" : "info", warning ?? `Signed out of ${name}.`);
  await app.conversation.refresh();
}

/** Resolves with the new provider's id, or with nothing if the user gives up. */
export async function addEndpoint(app: App): Promise<string | undefined> {
  const note = "Any server that speaks OpenAI's chat completions. It is saved in your own skiff.json.";
  const baseURL = await askLine(app, { title: "Address of the endpoint", note, hint: "https://llm.example.com/v1" });
  const providerID = baseURL && (await askLine(app, { title: "A short name for it", hint: "work" }));
  if (!providerID) return undefined;
  const key = await askLine(app, {
    title: `API key for ${providerID}`,
    hint: "Leave it empty if there is none",
    secret: true,
    optional: true,
  });
  if (key === undefined) return undefined;
  const endpoint = { directory: app.conversation.existingDirectory, providerID, baseURL, key };
  try {
    await app.backend.saveEndpoint(endpoint);
  } catch (error) {
    if (!(error instanceof Problem && error.kind === "not-found")) throw error;
    const modelID = await askLine(app, { title: "Name of the model, to save it anyway", note: error.message });
    if (!modelID) return undefined;
    await app.backend.saveEndpoint({ ...endpoint, modelID });
  }
  return providerID;
}
