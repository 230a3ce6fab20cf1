// Finds the permission rules of a project's that would loosen the user's own or the defaults, and so need trust.
import type { Layer } from "./layer.ts";
import type { Risk } from "./risks.ts";
import { loosened, rulesFor } from "./rules.ts";
import type { Rule } from "./types.ts";

/** The `explore` agent's own limit. It is no `deny` of the user's, so trust for one run lifts it. */
const NO_EDITS: Rule = { permission: "edit", pattern: "*", action: "ask" };

/** How many later rules are compared with each rule. The bound keeps the work linear, and errs towards asking for trust. */
const LOOK_AHEAD = 200;

/** All of a file's rules are approved together, since each one's effect depends on those after it. */
export const rulesContent = ({ rules }: Layer): unknown =>
  rules.map(({ agent, rule }) => [agent, rule.permission, rule.pattern, rule.action]);

/** An `allow` that can only tighten lifts none of the user's limits, so it must not seem to hide one. */
const withoutIdleAllows = (rules: Rule[]) =>
  rules.filter(({ action, untrusted }) => !(untrusted && action === "allow"));

/** `layers` are all of them, in order. */
export function looserRules(layer: Layer, layers: Layer[]): Risk[] {
  const at = layers.indexOf(layer);
  const usersOwn = (some: Layer[]) => some.filter(({ boundary }) => !boundary);
  const earlier = usersOwn(layers.slice(0, at));
  const following = usersOwn(layers.slice(at));
  const all = usersOwn(layers);
  const content = rulesContent(layer);
  // An agent's rules come after every top-level rule, whichever source they are from.
  const around = (agent?: string): [Rule[], Rule[]] =>
    agent === undefined
      ? [rulesFor(earlier), rulesFor(following)]
      : [
          [...rulesFor(all), ...(agent === "explore" ? [NO_EDITS] : []), ...rulesFor(earlier, agent)],
          rulesFor(following, agent),
        ];

  return [...Map.groupBy(layer.rules, ({ agent }) => agent)].flatMap(([agent, group]) => {
    const [before, after] = around(agent).map(withoutIdleAllows) as [Rule[], Rule[]];
    const rules = group.map(({ rule }) => rule);
    return rules.flatMap((rule, index): Risk[] => {
      const lifted = loosened(rule, before, after, rules.slice(index + 1, index + 1 + LOOK_AHEAD));
      if (!lifted.length || rule.untrusted) return [];
      const what = `${rule.action} ${rule.permission} ${rule.pattern}${agent === undefined ? "" : ` for the agent ${agent}`}`;
      const over = lifted.map(({ permission, pattern, action }) => `${action} ${permission} ${pattern}`).join(", ");
      const liftsDeny = lifted.some(({ action }) => action === "deny");
      const leaveOut = () => void (rule.untrusted = true);
      return [
        {
          source: layer.source,
          key: `rules.${agent}.${index}`,
          effect: `${what}, over: ${over}`,
          content,
          leaveOut,
          liftsDeny,
        },
      ];
    });
  });
}
