// The standard coding task: a read, an edit and a command, in turn, on 120-line files in a git tree.
import { check } from "./world.mjs";

const LINES = 120;
const LOG = "commands.log";
export const sourcePath = (index) => `src/part${Math.floor(index / 50)}/file${index}.js`;
const sourceLine = (index, line) => `export const value${index}_${line} = ${line};`;

export function* sourceTree(count, lines = LINES) {
  for (let index = 0; index < count; index++) {
    yield [sourcePath(index), Array.from({ length: lines }, (_, line) => `${sourceLine(index, line)}\n`).join("")];
  }
}

/** Measures `steps` steps in a world that has a `sourceTree` of at least a third as many files. */
export async function playTask(world, steps) {
  world.sh(`git checkout -q . && rm -f ${LOG}`);
  const { read, edit, shell } = world.agent.tools;
  const indexes = Array.from({ length: steps / 3 }, (_, index) => index);
  const edited = (index) => `export const edited${index} = true;`;
  const counted = (index) => `${LINES} ${sourcePath(index)}`;
  const result = await world.play(
    indexes.flatMap((index) => [
      { calls: [read(sourcePath(index))], expect: sourceLine(index, LINES - 1) },
      { calls: [edit(sourcePath(index), sourceLine(index, 60), edited(index))] },
      { calls: [shell(`wc -l ${sourcePath(index)} | tee -a ${LOG}`)], expect: counted(index) },
    ]),
  );
  for (const index of indexes) {
    check(world.read(sourcePath(index)).includes(edited(index)), `${sourcePath(index)} was not edited`);
  }
  check(world.read(LOG) === indexes.map((index) => `${counted(index)}\n`).join(""), "not every command ran once");
  return { ...result, requestBytes: world.model.bytes };
}
