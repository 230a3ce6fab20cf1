import { mask } from "../../base/secrets.ts";
import { clip } from "../../base/text.ts";
import type { Server } from "./server.ts";

const MAX_LENGTH = 4000;

/** What a server says about the use of its tools, for the model. Empty if it says nothing. */
export const instructionsOf = ({ name, catalogue: { instructions } }: Server): string =>
  instructions ? `The MCP server ${name} says of its tools:\n${clip(mask(instructions), MAX_LENGTH)}` : "";
