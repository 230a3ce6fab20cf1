// A list to pick from by typing, with the arrow keys, or by a tap.
import { Check, type IconNode, Search } from "lucide";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useState } from "preact/hooks";
import { classes, Icon, Pending } from "./controls.tsx";
import { openDialog } from "./dialog.tsx";
import { useLoaded } from "./hooks.ts";

const MOST_SHOWN = 200;

export interface Option<T> {
  value: T;
  label: string;
  detail?: string;
  aside?: string;
  icon?: IconNode;
  isCurrent?: boolean;
}

/** The state of a list whose keys are pressed in a text field. Spread `field` on that field and `list` on `OptionList`. */
export function useOptions<T>(options: Option<T>[], onPick: (value: T) => void) {
  const id = useId();
  const [chosen, setChosen] = useState<string>();
  const keyOf = (option: Option<T>) => `${option.label}\n${option.detail}\n${option.aside}`;
  const [place, setPlace] = useState(0);
  // The selection goes back to the top when another option has taken its place.
  const at = options[place] && keyOf(options[place]) === chosen ? place : 0;
  const select = (next: number) => (setPlace(next), setChosen(keyOf(options[next]!)));

  /** Returns whether the key was used. */
  function onKey(event: KeyboardEvent): boolean {
    const step = { ArrowDown: 1, ArrowUp: options.length - 1 }[event.key];
    if (!options.length || event.isComposing || (step === undefined && event.key !== "Enter")) return false;
    event.preventDefault();
    if (step === undefined) onPick(options[at]!.value);
    else select((at + step) % options.length);
    return true;
  }
  const field = options.length ? { "aria-controls": id, "aria-activedescendant": `${id}-${at}` } : {};
  return { onKey, field, selected: options[at], list: { id, at, options, onPick, select } };
}

export function OptionList<T>(props: ReturnType<typeof useOptions<T>>["list"] & { label: string }) {
  const { id, at, options, onPick, select, label } = props;
  useLayoutEffect(() => void document.getElementById(`${id}-${at}`)?.scrollIntoView({ block: "nearest" }), [at]);
  return (
    // The focus stays in the text field.
    <ul
      id={id}
      class="options"
      role="listbox"
      aria-label={label}
      tabIndex={0}
      onMouseDown={(event) => event.preventDefault()}
    >
      {options.map((option, place) => (
        <li
          id={`${id}-${place}`}
          class="flex-row"
          role="option"
          aria-selected={place === at}
          onClick={() => onPick(option.value)}
          onMouseMove={() => select(place)}
        >
          {option.icon && <Icon of={option.icon} />}
          <span class={classes("cut", option.detail && "option-label")}>{option.label}</span>
          <span class="cut muted grow">{option.detail}</span>
          {option.aside && <span class="muted aside">{option.aside}</span>}
          {option.isCurrent && <Icon of={Check} />}
        </li>
      ))}
    </ul>
  );
}

/** The options whose words hold every word of the query. */
function matching<T>(options: Option<T>[], query: string): Option<T>[] {
  const words = query.toLowerCase().split(/\s+/);
  return options.filter(({ label, detail = "" }) =>
    words.every((word) => `${label} ${detail}`.toLowerCase().includes(word)),
  );
}

interface PickerProps<T> {
  label: string;
  query: string;
  onQuery: (query: string) => void;
  /** Missing while they load. */
  options?: Option<T>[];
  error?: string;
  onPick: (value: T) => void;
  children?: ComponentChildren;
}

export function Picker<T>({ label, query, onQuery, options, error, onPick, children }: PickerProps<T>) {
  const { onKey, field, list } = useOptions(options?.slice(0, MOST_SHOWN) ?? [], onPick);
  return (
    <div class="picker">
      <div class="search flex-row">
        <Icon of={Search} />
        <input
          type="text"
          role="combobox"
          aria-label={label}
          aria-expanded={list.options.length > 0}
          placeholder={label}
          autocapitalize="off"
          spellcheck={false}
          value={query}
          onInput={(event) => onQuery(event.currentTarget.value)}
          onKeyDown={onKey}
          {...field}
        />
      </div>
      {!options && <Pending error={error} />}
      {options?.length === 0 && <p class="nothing">Nothing matches.</p>}
      {list.options.length > 0 && <OptionList label="Results" {...list} />}
      {children}
    </div>
  );
}

export function pick<T>(title: string, label: string, options: Option<T>[] | Promise<Option<T>[]>) {
  function Body({ onPick }: { onPick: (value: T) => void }) {
    const [query, setQuery] = useState("");
    const { value, error } = useLoaded(() => Promise.resolve(options), []);
    return <Picker {...{ label, query, error, onPick }} onQuery={setQuery} options={value && matching(value, query)} />;
  }
  return openDialog<T>(title, (close) => <Body onPick={close} />);
}
