import { NewTerminal, oneTerminalRoutes, terminalsAt, wireTerminal } from "../terminals.ts";
import { locationRoute, placeOf, withLocation } from "./common.ts";

export const terminalRoutes = [
  locationRoute({
    method: "GET",
    path: "/api/pty",
    summary: "The terminals at a location, also those that have exited",
    handle: async ({ backend, directory }) => (await terminalsAt(backend, directory)).map(wireTerminal),
  }),
  locationRoute({
    method: "POST",
    path: "/api/pty",
    summary: "Opens a terminal, to which no rule or sandbox applies",
    body: NewTerminal,
    handle: async ({ backend, body, directory }) => wireTerminal(await backend.openTerminal({ ...body, directory })),
  }),
  ...oneTerminalRoutes("/api/pty", {
    envelopeFor(context) {
      const place = placeOf(context);
      return (data) => withLocation(place, data);
    },
  }),
];
