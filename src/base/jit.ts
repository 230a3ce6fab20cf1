// How soon the engine compiles a hot function. The compilers' own code and data take about 5 MB, which an ordinary
// headless run never repays. scripts/compile.mjs sets the usual threshold.

/** Multiples of the engine's own threshold. */
const THRESHOLD = { usual: 30, late: 1000 };

let isLate = false;

export function compileLate(): void {
  Bun.unsafe.setJITPolicy(THRESHOLD.late);
  isLate = true;
}

/** To be called before work that runs the same code many thousands of times. */
export function compileAsUsual(): void {
  if (isLate) Bun.unsafe.setJITPolicy(THRESHOLD.usual);
  isLate = false;
}
