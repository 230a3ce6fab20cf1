// OpenCode's 1.x API.
import type { Api } from "../route.ts";
import { v1Base } from "./base.ts";

export default { ...v1Base, routes: [] } satisfies Api;
