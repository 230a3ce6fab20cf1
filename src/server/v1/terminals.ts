import { NewTerminal, oneTerminalRoutes, shellsRoute, terminalsAt, wireTerminal } from "../terminals.ts";
import { placeRoute } from "./base.ts";

export const terminalRoutes = [
  shellsRoute("/pty/shells"),
  placeRoute({
    method: "GET",
    path: "/pty",
    summary: "The running terminals of a directory",
    handle: async ({ backend, directory }) =>
      (await terminalsAt(backend, directory)).filter(({ status }) => status === "running").map(wireTerminal),
  }),
  placeRoute({
    method: "POST",
    path: "/pty",
    summary: "Open a terminal, to which no rule or sandbox applies",
    body: NewTerminal,
    handle: async ({ backend, body, directory }) => wireTerminal(await backend.openTerminal({ ...body, directory })),
  }),
  ...oneTerminalRoutes("/pty"),
];
