// The backend's calls that give a provider its key, sign-in or address, or take them away.
import { findPlace } from "../../config/place.ts";
import type { CustomEndpoint } from "../../model/custom-endpoint.ts";
import { saveKey } from "../../model/logins.ts";
import type { Runtime } from "../runtime.ts";

type OfProvider = { directory: string; providerID: string };
/** Without `signInID`, it is the provider's latest sign-in. */
type OfSignIn = OfProvider & { signInID?: string };

const signIns = () => import("../../model/sign-in.ts");

export function loginCalls({ projects }: Runtime) {
  /** A plugin is told of a provider's login only when the directory is loaded. */
  async function thenReload<T>(directory: string, change: () => T | Promise<T>): Promise<T> {
    const place = findPlace(directory);
    const result = await change();
    projects.reload(place.directory);
    return result;
  }

  return {
    saveKey: ({
      directory,
      providerID,
      key,
      metadata,
    }: OfProvider & { key: string; metadata?: Record<string, string> }) =>
      thenReload(directory, () => saveKey(providerID, key, metadata)),
    /** `method` is the id of one of `signInMethods`. The front end sends the user to the `url` that comes back. */
    startSignIn: async (login: OfProvider & { method?: string }) =>
      (await signIns()).startSignIn(login.providerID, login.method),
    /** Resolves once the browser has come back. A browser on another machine cannot, so its last `address` is given. */
    finishSignIn: ({ directory, providerID, signInID, address }: OfSignIn & { address?: string }) =>
      thenReload(directory, async () => (await signIns()).finishSignIn(providerID, signInID, address)),
    signInStatus: async ({ providerID, signInID }: OfSignIn) => (await signIns()).signInStatus(providerID, signInID),
    cancelSignIn: async ({ providerID, signInID }: OfSignIn) => (await signIns()).cancelSignIn(providerID, signInID),
    /** Forgets a stored key or sign-in. `removed` says whether there was one, and `warning` what is left to do. */
    signOut: ({ directory, providerID }: OfProvider) =>
      thenReload(directory, async () => (await signIns()).signOut(providerID)),
    /** Adds a server that speaks chat completions to the user's own config. */
    saveEndpoint: ({ directory, ...endpoint }: CustomEndpoint & { directory: string }) =>
      thenReload(directory, async () => {
        const { providers } = await projects.get(findPlace(directory).directory, false);
        await (await import("../../model/custom-endpoint.ts")).saveEndpoint(providers, endpoint);
      }),
  };
}
