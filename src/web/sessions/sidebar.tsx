// The list of every project's sessions, those that wait first.
import { Bell, BellOff, Command, Monitor, Moon, PanelLeft, Plug, Search, SquarePen, Sun } from "lucide";
import { useState } from "preact/hooks";
import type { SessionSurvey } from "../../session/backend.ts";
import { openPalette } from "../commands.ts";
import { connectProvider } from "../composer/models.ts";
import { notificationsAreOn, toggleNotifications, wantsNotifications } from "../state/attention.ts";
import { backend } from "../state/connection.ts";
import { goTo, isDrawerOpen, route } from "../state/route.ts";
import { baseName, listLimit, PAGE_SIZE, projectOf, refreshSessions, sessions } from "../state/sessions.ts";
import { savedStore, Store, useStore } from "../state/store.ts";
import { nextTheme, theme } from "../state/theme.ts";
import { Button, Icon, Pending } from "../ui/controls.tsx";
import { useClock, useLoaded } from "../ui/hooks.ts";
import { SessionLink } from "./status.tsx";

export const isSidebarHidden = savedStore("sidebar-hidden", false);

const THEME_ICONS = { system: Monitor, light: Sun, dark: Moon };

/** Where there is no room beside the page, the list is hidden, and opens over it. */
export const isSidebarDrawer = new Store(false);

const [narrow, narrowForPanel] = [matchMedia("(width < 900px)"), matchMedia("(width < 1400px)")];
const measure = () => (isSidebarDrawer.value = (route.value.panel ? narrowForPanel : narrow).matches);
narrow.onchange = narrowForPanel.onchange = measure;
route.subscribe(measure);
measure();

function toggleSidebar(): void {
  if (isSidebarDrawer.value) isDrawerOpen.value = !isDrawerOpen.value;
  else isSidebarHidden.value = !isSidebarHidden.value;
  requestAnimationFrame(() => {
    const buttons = [...document.querySelectorAll<HTMLElement>(".sidebar-toggle")];
    buttons.find((button) => button.offsetParent)?.focus();
  });
}

/** Stands at the start of each screen's header, and shows only while the list does not. */
export function SidebarOpener({ name }: { name?: string }) {
  const openID = useStore(route).sessionID;
  const waiting = useStore(sessions).all?.filter(({ id, status }) => status === "waiting" && id !== openID).length;
  return (
    <span class="sidebar-opener">
      <Button
        icon={PanelLeft}
        label={`Show the sessions${waiting ? `, ${waiting} waiting` : ""}`}
        class="sidebar-toggle"
        action={toggleSidebar}
      />
      {waiting ? <b aria-hidden="true">{waiting}</b> : null}
      {name && <strong>{name}</strong>}
    </span>
  );
}

export function Sidebar() {
  const [query, setQuery] = useState("");
  const chosenTheme = useStore(theme);
  useStore(wantsNotifications);
  return (
    <nav class="sidebar" aria-label="Sessions">
      <div class="sidebar-head flex-row">
        <img src="page/icon.svg" alt="" width="22" height="22" />
        <strong class="grow">skiff</strong>
        <Button icon={PanelLeft} label="Hide the sessions" class="sidebar-toggle" action={toggleSidebar} />
      </div>
      <Button icon={SquarePen} class="new-session" action={() => goTo({})}>
        New session
      </Button>
      <div class="search flex-row">
        <Icon of={Search} />
        <input
          type="search"
          aria-label="Search sessions"
          placeholder="Search"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      </div>
      <SessionList search={query.trim()} />
      <div class="sidebar-foot">
        <Button icon={Plug} look="plain" action={connectProvider}>
          Providers
        </Button>
        <span class="grow" />
        <Button icon={Command} label="Go to or do (Ctrl+K)" action={openPalette} />
        <Button
          icon={notificationsAreOn() ? Bell : BellOff}
          label="Notifications"
          aria-pressed={notificationsAreOn()}
          action={toggleNotifications}
        />
        <Button icon={THEME_ICONS[chosenTheme]} label={`Theme: ${chosenTheme}`} action={nextTheme} />
      </div>
    </nav>
  );
}

function groupOf({ status, updated }: SessionSurvey): string {
  if (status === "waiting") return "Needs you";
  if (status === "working") return "Working";
  return updated >= new Date().setHours(0, 0, 0, 0) ? "Today" : "Earlier";
}

function SessionList({ search }: { search: string }) {
  const { all, error } = useStore(sessions);
  const openID = useStore(route).sessionID;
  useClock(30_000);
  // Those that are loaded are matched at once, and the server adds older ones.
  const older = useLoaded(
    () => (search ? backend.survey({ parentID: null, search, limit: PAGE_SIZE }) : undefined),
    [search, all],
  );
  if (!all)
    return (
      <div class="session-list">
        <Pending error={error} retry={refreshSessions} />
      </div>
    );
  const unlisted = (search && older.value?.filter(({ id }) => !all.some((other) => other.id === id))) || [];
  const shown = [...all, ...unlisted].filter((session) =>
    `${session.title}\n${baseName(projectOf(session))}`.toLowerCase().includes(search.toLowerCase()),
  );
  return (
    <div class="session-list">
      {!shown.length && <p class="nothing">{search ? "No session matches." : "Your sessions will be listed here."}</p>}
      {[...Map.groupBy(shown, groupOf)].flatMap(([group, members]) => [
        <h2 key={group}>{group}</h2>,
        ...members.map((session) => <SessionLink key={session.id} session={session} isOpen={session.id === openID} />),
      ])}
      {!search && all.length >= listLimit.value && (
        <Button look="plain" action={() => (listLimit.value += PAGE_SIZE)}>
          Show more
        </Button>
      )}
    </div>
  );
}
