// What the next prompt will carry: the agent, the model and its variant, and the permission mode.
import { ChevronDown, PencilLine, Shield, ShieldOff, ShieldQuestion } from "lucide";
import { MODE_CHOICES, MODE_NAMES } from "../../present/choices.ts";
import { current, setAgent, setMode, setModel } from "../state/current.ts";
import { Button, classes, Icon, Select } from "../ui/controls.tsx";
import { pickModel } from "./models.ts";

const MODE_ICONS = { config: Shield, default: ShieldQuestion, "accept-edits": PencilLine, full: ShieldOff };
const MODES = MODE_CHOICES.map(([value, detail]) => ({ value, detail, label: MODE_NAMES[value] }));

const capitalized = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

export function Choices() {
  const { overview, agent, chosen: model, mode } = current.value.conversation;
  if (!overview) return <div class="choices" />;

  const variants = ["", ...(model?.info.variants ?? [])].map((value) => ({
    value,
    label: capitalized(value || "default"),
  }));
  return (
    <div class="choices">
      <Select
        label="Agent"
        value={agent}
        options={overview.agents.map(({ name }) => ({ value: name, label: capitalized(name) }))}
        onPick={setAgent}
      />
      <Button look="plain" class="model" label={`Model: ${model?.info.name ?? "No model"}`} action={pickModel}>
        <span class="cut">{model?.info.name ?? "No model"}</span>
        <Icon of={ChevronDown} class="chevron" />
      </Button>
      {model && variants.length > 1 && (
        <Select
          label="Variant"
          value={model.ref.variant ?? ""}
          options={variants}
          onPick={(variant) => setModel({ ...model.ref, variant: variant || undefined })}
        />
      )}
      <Select
        label="Permission mode"
        icon={MODE_ICONS[mode ?? "config"]}
        class={classes("mode", mode === "full" && "warn")}
        value={mode ?? "config"}
        options={MODES}
        onPick={(picked) => setMode(picked === "config" ? undefined : picked)}
      />
    </div>
  );
}
