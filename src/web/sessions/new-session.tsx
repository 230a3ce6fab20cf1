// The first screen: a prompt box, where its work will happen, and the sessions that need the user.
import { Copy, Folder, GitBranch, Plug, ShieldCheck } from "lucide";
import { Composer } from "../composer/composer.tsx";
import { connectProvider } from "../composer/models.ts";
import { current, startIn } from "../state/current.ts";
import { baseName, sessions } from "../state/sessions.ts";
import { useStore } from "../state/store.ts";
import { Button, Icon, Select, Sentence } from "../ui/controls.tsx";
import { MOST_TRIES, setup } from "./setup.ts";
import { SidebarOpener } from "./sidebar.tsx";
import { SessionLink } from "./status.tsx";

const MOST_LISTED = 4;

const TRIES = Array.from({ length: MOST_TRIES }, (_, at) => ({
  value: `${at + 1}`,
  label: at ? `${at + 1} tries` : "1 try",
}));

export function NewSession() {
  const { conversation, error } = useStore(current);
  const { directory, overview, choice, noModel } = conversation;
  const listed = useStore(sessions).all?.slice(0, MOST_LISTED) ?? [];
  const needsProvider = noModel !== undefined || choice?.guessed;
  async function chooseFolder() {
    const picked = await (await import("./folders.tsx")).pickFolder(directory);
    if (picked) startIn(picked);
  }
  return (
    <div class="card home">
      <header class="bar">
        <SidebarOpener name="skiff" />
      </header>
      <div class="home-body">
        <h1>What shall we work on?</h1>
        {[error ?? [], overview?.warnings ?? []].flat().map((text) => (
          <p class={error ? "note bad" : "note warn"} role="alert">
            <Sentence text={text} />
          </p>
        ))}
        {needsProvider && (
          <div class="note offer flex-row">
            <p class="grow">
              <strong>No model is set up yet</strong>
              <Sentence text={(conversation.modelNamed && noModel) || "Sign in, paste a key or use a local server."} />
            </p>
            <Button icon={Plug} look="primary" action={connectProvider}>
              Connect a provider
            </Button>
          </div>
        )}
        <Composer />
        <div class="setup" role="group" aria-label="Where and how it runs">
          <Button icon={Folder} look="plain" label={`Folder: ${directory}`} action={chooseFolder}>
            <span class="cut">{baseName(directory)}</span>
          </Button>
          <SetupControls isInGit={overview?.place.git ?? true} />
        </div>
        {listed.length > 0 && (
          <section class="home-sessions" aria-label="Latest sessions">
            {listed.map((session) => (
              <SessionLink key={session.id} session={session} />
            ))}
          </section>
        )}
      </div>
    </div>
  );
}

function SetupControls({ isInGit }: { isInGit: boolean }) {
  const { worktree, check, tries } = useStore(setup);
  const change = (changed: Partial<typeof setup.value>) => (setup.value = { ...setup.value, ...changed });
  return (
    <>
      {isInGit && (
        <Button
          icon={GitBranch}
          look="plain"
          title="Work in a copy, and land the result when you like it"
          aria-pressed={worktree || tries > 1}
          action={() => change({ worktree: !(worktree || tries > 1), tries: 1 })}
        >
          Worktree
        </Button>
      )}
      {isInGit && (
        <Select
          label="Tries"
          icon={Copy}
          value={`${tries}`}
          options={TRIES}
          onPick={(count) => change({ tries: Number(count) })}
        />
      )}
      <label class="check-field flex-row" title="skiff runs this after each answer, and sends a failure back">
        <Icon of={ShieldCheck} />
        <input
          type="text"
          aria-label="Check"
          placeholder="Check, such as npm test"
          autocapitalize="off"
          spellcheck={false}
          value={check}
          onInput={(event) => change({ check: event.currentTarget.value })}
        />
      </label>
    </>
  );
}
