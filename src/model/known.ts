// The providers that need no config, under OpenCode's ids, and the packages that name a wire.
import type { Quirks } from "./wire.ts";

export const CHAT = "@ai-sdk/openai-compatible";

export interface Known {
  name: string;
  /** The variables that may hold its key. */
  env: string[];
  npm?: string;
  api?: string;
  quirks?: Quirks;
  /** Variables that show credentials other than a key, which the provider's package reads for itself. */
  ambient?: string[];
  /** A server on the user's machine: its kind, and the variables that may give its address. */
  local?: { kind: "ollama" | "lmstudio" | "llamacpp"; hosts: string[] };
}

const hosted = (name: string, variable: string, api: string, more?: Partial<Known>): Known => ({
  name,
  env: [variable],
  api,
  ...more,
});

export const KNOWN: Record<string, Known> = {
  anthropic: hosted("Anthropic", "ANTHROPIC_API_KEY", "https://api.anthropic.com/v1", { npm: "@ai-sdk/anthropic" }),
  openai: hosted("OpenAI", "OPENAI_API_KEY", "https://api.openai.com/v1", { npm: "@ai-sdk/openai" }),
  google: {
    name: "Google",
    env: ["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"],
    npm: "@ai-sdk/google",
    api: "https://generativelanguage.googleapis.com/v1beta",
  },
  opencode: hosted("OpenCode Zen", "OPENCODE_API_KEY", "https://opencode.ai/zen/v1"),
  "opencode-go": hosted("OpenCode Go", "OPENCODE_API_KEY", "https://opencode.ai/zen/go/v1"),
  openrouter: hosted("OpenRouter", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1", {
    npm: "@openrouter/ai-sdk-provider",
  }),
  vercel: hosted("Vercel AI Gateway", "AI_GATEWAY_API_KEY", "https://ai-gateway.vercel.sh/v1", {
    npm: "@ai-sdk/gateway",
  }),
  deepseek: hosted("DeepSeek", "DEEPSEEK_API_KEY", "https://api.deepseek.com"),
  xai: hosted("xAI", "XAI_API_KEY", "https://api.x.ai/v1", { npm: "@ai-sdk/xai" }),
  mistral: hosted("Mistral", "MISTRAL_API_KEY", "https://api.mistral.ai/v1", {
    npm: "@ai-sdk/mistral",
    quirks: { shortCallIDs: true, noUserAfterTool: true, refusesReasoning: true, refusedFields: ["stream_options"] },
  }),
  moonshotai: hosted("Moonshot AI", "MOONSHOT_API_KEY", "https://api.moonshot.ai/v1"),
  "moonshotai-cn": hosted("Moonshot AI (China)", "MOONSHOT_API_KEY", "https://api.moonshot.cn/v1"),
  zai: hosted("Z.AI", "ZHIPU_API_KEY", "https://api.z.ai/api/paas/v4"),
  "zai-coding-plan": hosted("Z.AI Coding Plan", "ZHIPU_API_KEY", "https://api.z.ai/api/coding/paas/v4"),
  minimax: hosted("MiniMax", "MINIMAX_API_KEY", "https://api.minimax.io/anthropic/v1", { npm: "@ai-sdk/anthropic" }),
  groq: hosted("Groq", "GROQ_API_KEY", "https://api.groq.com/openai/v1", {
    npm: "@ai-sdk/groq",
    quirks: { maxTokens: "max_completion_tokens" },
  }),
  cerebras: hosted("Cerebras", "CEREBRAS_API_KEY", "https://api.cerebras.ai/v1", {
    npm: "@ai-sdk/cerebras",
    quirks: { maxTokens: "max_completion_tokens" },
  }),
  togetherai: hosted("Together AI", "TOGETHER_API_KEY", "https://api.together.xyz/v1", { npm: "@ai-sdk/togetherai" }),
  "fireworks-ai": hosted("Fireworks AI", "FIREWORKS_API_KEY", "https://api.fireworks.ai/inference/v1"),
  baseten: hosted("Baseten", "BASETEN_API_KEY", "https://inference.baseten.co/v1"),
  nvidia: hosted("Nvidia", "NVIDIA_API_KEY", "https://integrate.api.nvidia.com/v1"),
  huggingface: hosted("Hugging Face", "HF_TOKEN", "https://router.huggingface.co/v1"),
  azure: { name: "Azure", env: ["AZURE_API_KEY"], npm: "@ai-sdk/azure" },
  "amazon-bedrock": {
    name: "Amazon Bedrock",
    env: ["AWS_BEARER_TOKEN_BEDROCK"],
    npm: "@ai-sdk/amazon-bedrock",
    ambient: ["AWS_ACCESS_KEY_ID", "AWS_PROFILE"],
  },
  "google-vertex": {
    name: "Vertex",
    env: ["GOOGLE_VERTEX_API_KEY"],
    npm: "@ai-sdk/google-vertex",
    ambient: ["GOOGLE_VERTEX_PROJECT", "GOOGLE_CLOUD_PROJECT", "GOOGLE_APPLICATION_CREDENTIALS"],
  },
  "google-vertex-anthropic": {
    name: "Vertex (Anthropic)",
    env: [],
    npm: "@ai-sdk/google-vertex/anthropic",
    ambient: ["GOOGLE_VERTEX_PROJECT", "GOOGLE_CLOUD_PROJECT", "GOOGLE_APPLICATION_CREDENTIALS"],
  },
  ollama: {
    name: "Ollama",
    env: [],
    api: "http://127.0.0.1:11434/v1",
    local: { kind: "ollama", hosts: ["OLLAMA_HOST"] },
  },
  lmstudio: {
    name: "LM Studio",
    env: ["LMSTUDIO_API_KEY"],
    api: "http://127.0.0.1:1234/v1",
    local: { kind: "lmstudio", hosts: ["LMSTUDIO_HOST", "LMSTUDIO_BASE_URL"] },
  },
  llamacpp: {
    name: "llama.cpp",
    env: ["LLAMA_API_KEY"],
    api: "http://127.0.0.1:8080/v1",
    local: { kind: "llamacpp", hosts: ["LLAMACPP_HOST", "LLAMACPP_BASE_URL"] },
  },
};

/** Packages for APIs that are chat completions, with the address and quirks that each implies. */
export const CHAT_PACKAGES: Record<string, Pick<Known, "api" | "quirks">> = {
  [CHAT]: {},
  "@openrouter/ai-sdk-provider": KNOWN.openrouter!,
  "@ai-sdk/gateway": KNOWN.vercel!,
  "@ai-sdk/deepseek": KNOWN.deepseek!,
  "@ai-sdk/xai": KNOWN.xai!,
  "@ai-sdk/mistral": KNOWN.mistral!,
  "@ai-sdk/moonshotai": KNOWN.moonshotai!,
  "@ai-sdk/groq": KNOWN.groq!,
  "@ai-sdk/cerebras": KNOWN.cerebras!,
  "@ai-sdk/togetherai": KNOWN.togetherai!,
  "@ai-sdk/fireworks": KNOWN["fireworks-ai"]!,
  "@ai-sdk/baseten": KNOWN.baseten!,
  "@ai-sdk/deepinfra": { api: "https://api.deepinfra.com/v1/openai" },
  "@ai-sdk/perplexity": { api: "https://api.perplexity.ai" },
};

/** Secrets that the cloud providers' packages read for themselves. */
export const CLOUD_SECRETS = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
