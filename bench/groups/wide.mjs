// skiff alone on every command, tool and wire, at a usual size and at ten times that.
import commands from "../wide/commands.mjs";
import guards from "../wide/guards.mjs";
import tools from "../wide/tools.mjs";
import wires from "../wide/wires.mjs";

export const name = "wide";
export const alone = true;

export default async function (bench) {
  for (const part of [commands, tools, wires, guards]) await part(bench);
}
