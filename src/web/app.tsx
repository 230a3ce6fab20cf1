// The frame of the page: the list of sessions, what is in view, and what floats above both.
import { CircleAlert, X } from "lucide";
import { useEffect } from "preact/hooks";
import { openPalette } from "./commands.ts";
import { SessionScreen } from "./conversation/screen.tsx";
import { NewSession } from "./sessions/new-session.tsx";
import { isSidebarDrawer, isSidebarHidden, Sidebar } from "./sessions/sidebar.tsx";
import { isOnline } from "./state/connection.ts";
import { isDrawerOpen, route } from "./state/route.ts";
import { useStore } from "./state/store.ts";
import { attempt, dismiss, toasts } from "./state/toasts.ts";
import { Button, classes, Icon, Sentence, Spinner } from "./ui/controls.tsx";
import { Dialogs } from "./ui/dialog.tsx";

function onKeyDown(event: KeyboardEvent): void {
  if (event.key === "Escape" && isDrawerOpen.value) isDrawerOpen.value = false;
  if (event.key !== "k" || !(event.ctrlKey || event.metaKey) || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  attempt(openPalette);
}

export function App() {
  const { sessionID } = useStore(route);
  const hidesSidebar = [useStore(isSidebarHidden), useStore(isSidebarDrawer)].includes(true);
  const isCovered = useStore(isDrawerOpen);
  useEffect(() => {
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
  return (
    <div class={classes("app", isCovered && "drawer-open", hidesSidebar && "sidebar-hidden")}>
      <Sidebar />
      <main inert={isCovered}>{sessionID ? <SessionScreen key={sessionID} /> : <NewSession />}</main>
      <div class="scrim" onClick={() => (isDrawerOpen.value = false)} />
      <Dialogs />
      <Toasts />
    </div>
  );
}

function Toasts() {
  return (
    <div class="toasts" role="status">
      {!useStore(isOnline) && (
        <div class="toast offline flex-row">
          <Spinner />
          <p>The connection was lost. Reconnecting…</p>
        </div>
      )}
      {useStore(toasts).map((toast) => (
        <div class="toast flex-row" key={toast}>
          {toast.kind === "error" && <Icon of={CircleAlert} class="bad" />}
          <p>
            <Sentence text={toast.message} />
          </p>
          <Button icon={X} label="Dismiss" class="small" action={() => dismiss(toast)} />
        </div>
      ))}
    </div>
  );
}
