// skiff's own protocol, under /skiff/, for `skiff attach`.
import { VERSION } from "../base/version.ts";
import { type Api, route } from "./route.ts";

export default {
  directoryParameter: "directory",
  errorBody: ({ message }) => ({ message }),
  routes: [
    route({
      method: "GET",
      path: "/skiff/hello",
      summary: "skiff's own version, and the directory that the request names",
      handle: (context) => ({ version: VERSION, directory: context.located() }),
    }),
  ],
} satisfies Api;
