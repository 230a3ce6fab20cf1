// Names for MCP tools that every provider takes.
import { withNameCharacters } from "../../model/wire.ts";
import { BUILT_IN_ASKS } from "../foreign-tools.ts";

const MAX_LENGTH = 64;

export const SEARCH = "mcp_search";
export const CALL = "mcp_call";

const RESERVED = [...BUILT_IN_ASKS, "plan_enter", "plan_exit", "apply_patch", SEARCH, CALL];

/** `permission` is `server_tool`, as rules have it. So is `name`, unless that is too long or in `taken`, which it joins. */
export function nameTool(server: string, tool: string, taken: Set<string>): { name: string; permission: string } {
  const whole = withNameCharacters(`${server}_${tool}`);
  const start = /^[a-z_]/i.test(whole) ? whole : `_${whole}`;
  let name = start;
  for (let n = 0; name.length > MAX_LENGTH || taken.has(name) || RESERVED.includes(name); n++) {
    const mark = Bun.hash.crc32(`${server}\0${tool}\0${n}`).toString(16).padStart(8, "0");
    name = `${start.slice(0, MAX_LENGTH - mark.length - 1)}_${mark}`;
  }
  taken.add(name);
  return { name, permission: RESERVED.includes(whole) ? name : whole };
}
