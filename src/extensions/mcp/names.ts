// Names for MCP tools that every provider takes.

const MAX_LENGTH = 64;

export const SEARCH = "mcp_search";
export const CALL = "mcp_call";

/** An "always" for a tool of such a name would answer skiff's own asks. */
const RESERVED = ["external_directory", "doom_loop", "plan_enter", "plan_exit", "apply_patch", SEARCH, CALL];

export const plainName = (name: string): string => name.replace(/[^\w-]/g, "_");

/** `permission` is `server_tool`, as rules have it. So is `name`, unless that is too long or in `taken`, which it joins. */
export function nameTool(server: string, tool: string, taken: Set<string>): { name: string; permission: string } {
  const whole = plainName(`${server}_${tool}`);
  const start = /^[a-z_]/i.test(whole) ? whole : `_${whole}`;
  let name = start;
  for (let n = 0; name.length > MAX_LENGTH || taken.has(name) || RESERVED.includes(name); n++) {
    const mark = Bun.hash.crc32(`${server}\0${tool}\0${n}`).toString(16).padStart(8, "0");
    name = `${start.slice(0, MAX_LENGTH - mark.length - 1)}_${mark}`;
  }
  taken.add(name);
  return { name, permission: RESERVED.includes(whole) ? name : whole };
}
