// From no provider to a working one: a sign-in, a key, a local server or a custom endpoint. None is contacted until it is picked.
import { ExternalLink } from "lucide";
import { useEffect, useState } from "preact/hooks";
import { messageOf, Problem } from "../../base/errors.ts";
import { PASTE_ADVICE, signedInNotice, type SignInMethod, signInMethods } from "../../model/sign-in-methods.ts";
import { byLikelihood, providerStanding } from "../../present/choices.ts";
import type { Calls } from "../../session/backend.ts";
import { backend } from "../state/connection.ts";
import { current, refreshChoices } from "../state/current.ts";
import { showToast } from "../state/toasts.ts";
import { WebLink } from "../text/markdown.tsx";
import { Button, Icon } from "../ui/controls.tsx";
import { Field, Form, openDialog, openForm } from "../ui/dialog.tsx";
import { type Option, pick } from "../ui/picker.tsx";

type Provider = Awaited<ReturnType<Calls["providers"]>>[number];

/** Among the likeliest providers, so that it shows without scrolling. */
const CUSTOM_PLACE = 5;
const CUSTOM: Option<"custom"> = {
  label: "Custom endpoint",
  detail: "any OpenAI-compatible server",
  value: "custom",
};

/** Resolves with the provider that is ready for use, or with nothing if the user gives up. */
export async function chooseProvider(): Promise<{ id: string; name: string } | undefined> {
  const { scope, existingDirectory: directory } = current.value.conversation;
  const options = backend.providers(scope).then((providers) =>
    providers
      .sort(byLikelihood)
      .map((value): Option<Provider | "custom"> => ({
        value,
        label: value.name,
        detail: providerStanding(value),
        isCurrent: value.connected,
      }))
      .toSpliced(CUSTOM_PLACE, 0, CUSTOM),
  );
  const picked = await pick("Connect a provider", "Search providers", options);
  if (!picked) return undefined;
  if (picked === "custom") return addEndpoint(directory);
  const needsNoKey = picked.local || (picked.connected && !picked.keySource);
  const isReady =
    needsNoKey ||
    (await openDialog<boolean>(picked.name, (close) => (
      <LogIn provider={picked} directory={directory} close={close} />
    )));
  await refreshChoices();
  return isReady ? picked : undefined;
}

type LogInProps = { provider: Provider; directory: string; close: (isReady: boolean) => void };

function LogIn({ provider, directory, close }: LogInProps) {
  const { id: providerID, env, configured, connected } = provider;
  async function save({ key = "", resourceName }: Record<string, string | undefined>) {
    if (key.trim())
      await backend.saveKey({
        directory,
        providerID,
        key: key.trim(),
        metadata: resourceName ? { resourceName } : undefined,
      });
    close(true);
  }
  async function signOut() {
    const { removed, warning } = await backend.signOut({ directory, providerID });
    close(false);
    if (!removed)
      throw new Problem(
        `${provider.name} has no stored login. A key in config or in a variable must be removed there.`,
      );
    showToast(warning ?? `Signed out of ${provider.name}.`);
  }
  return (
    <Form
      verb={connected ? "Continue" : "Save the key"}
      onSubmit={save}
      otherButtons={connected && <Button action={signOut}>Sign out</Button>}
    >
      {connected && <p class="note">Connected: {providerStanding(provider)}.</p>}
      {signInMethods(providerID).map((method) => (
        <Button class="wrapping" action={async () => (await signIn(directory, providerID, method)) && close(true)}>
          {method.label}
        </Button>
      ))}
      {providerID === "azure" && !configured && (
        <Field label="Resource name" name="resourceName" required={!connected} />
      )}
      <Field
        label={connected ? "New API key, if you want one" : "API key"}
        name="key"
        secret
        required={!connected}
        hint={`It is stored on skiff’s machine, in a file that only you can read.${env[0] ? ` \`${env[0]}\` works too.` : ""}`}
      />
    </Form>
  );
}

async function signIn(directory: string, providerID: string, method: SignInMethod): Promise<boolean> {
  const { id: signInID, url } = await backend.startSignIn({ directory, providerID, method: method.id });
  const at = { directory, providerID, signInID };
  const finished = backend.finishSignIn(at);

  function Waiting({ close }: { close: (account: string) => void }) {
    const [error, setError] = useState<string>();
    useEffect(
      () =>
        void finished.then(
          ({ account }) => close(account),
          (failure: unknown) => setError(messageOf(failure)),
        ),
      [],
    );
    return (
      <Form verb="Use this address" onSubmit={({ address }) => backend.finishSignIn({ ...at, address })}>
        <p class="sign-in">
          <WebLink href={url}>
            Open the sign-in page <Icon of={ExternalLink} />
          </WebLink>
        </p>
        <Field label="Address that the browser ended on" name="address" hint={PASTE_ADVICE} required />
        {error && (
          <p class="note bad" role="alert">
            {error}
          </p>
        )}
      </Form>
    );
  }
  const account = await openDialog<string>("Waiting for the sign-in", (close) => <Waiting close={close} />);
  if (account === undefined) await backend.cancelSignIn(at);
  else showToast(signedInNotice(account));
  return account !== undefined;
}

function addEndpoint(directory: string): Promise<{ id: string; name: string } | undefined> {
  async function onSubmit({ baseURL = "", providerID = "", key, modelID }: Record<string, string | undefined>) {
    await backend.saveEndpoint({ directory, baseURL, providerID, key, modelID: modelID || undefined });
    return { id: providerID, name: providerID };
  }
  const children = (
    <>
      <Field
        label="Address"
        name="baseURL"
        placeholder="https://llm.example.com/v1"
        hint="Any server that speaks OpenAI’s chat completions."
        required
      />
      <Field label="Short name" name="providerID" placeholder="work" required />
      <Field label="API key" name="key" secret hint="Leave it empty if there is none." />
      <Field label="Model" name="modelID" hint="Needed only if the server does not list its models." />
    </>
  );
  return openForm("Custom endpoint", { verb: "Save", onSubmit, children });
}
