// Three models review the uncommitted changes in this directory, each alone, and the majority decides.
//   node review-panel.mjs anthropic/claude-sonnet-4-5 openai/gpt-5.4 google/gemini-3.5-flash
import { attempt, SkiffError } from "skiff";

const models = process.argv.slice(2);
if (!models.length) throw new Error("Name the reviewers, each as provider/model.");

/** @param {string} model */
async function review(model) {
  try {
    const { value, family, cost } = await attempt({
      prompt: "Review the uncommitted changes. Approve them unless you find a real defect.",
      directory: ".",
      model,
      tools: ["read", "grep", "glob", "bash(git status *)", "bash(git diff)", "bash(git diff HEAD)"],
      limits: { steps: 30, seconds: 600 },
      schema: {
        type: "object",
        properties: {
          verdict: { enum: ["approve", "reject"] },
          findings: { type: "array", items: { type: "string" } },
        },
        required: ["verdict", "findings"],
      },
    });
    console.log(`${model} (${family}, $${cost.toFixed(2)}): ${value.verdict}`);
    for (const finding of value.findings) console.log(`  - ${finding}`);
    return value.verdict === "approve";
  } catch (error) {
    if (!(error instanceof SkiffError)) throw error;
    console.log(`${model} abstains (${error.kind}${error.resetAt ? ` until ${error.resetAt.toISOString()}` : ""})`);
    return false;
  }
}

const approvals = (await Promise.all(models.map(review))).filter(Boolean).length;
console.log(`${approvals} of ${models.length} approve.`);
process.exitCode = approvals > models.length / 2 ? 0 : 1;
