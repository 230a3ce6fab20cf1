// Dialogs, on the browser's own element, which keeps the focus inside and gives it back.
import { X } from "lucide";
import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.ts";
import { Store, useStore } from "../state/store.ts";
import { Button, Sentence, Spinner } from "./controls.tsx";

interface OpenDialog {
  title: string;
  body: ComponentChildren;
  cancel: () => void;
}

const dialogs = new Store<OpenDialog[]>([]);

/** Resolves with what the body passes to `close`, or with nothing if the user leaves. */
export function openDialog<T>(title: string, draw: (close: (result?: T) => void) => ComponentChildren) {
  return new Promise<T | undefined>((resolve) => {
    const close = (result?: T) => {
      dialogs.value = dialogs.value.filter((other) => other !== dialog);
      resolve(result);
    };
    const dialog = { title, body: draw(close), cancel: () => close() };
    dialogs.value = [...dialogs.value, dialog];
  });
}

export const Dialogs = () => (
  <>
    {useStore(dialogs).map((dialog) => (
      <Dialog key={dialog} {...dialog} />
    ))}
  </>
);

function Dialog({ title, body, cancel }: OpenDialog) {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current!;
    dialog.showModal();
    dialog.querySelector<HTMLElement>("input:not([type=checkbox], [type=radio]), [type=submit]")?.focus();
    return () => dialog.close();
  }, []);
  return (
    <dialog
      ref={element}
      aria-labelledby={id}
      onClose={cancel}
      onMouseDown={({ target }) => target === element.current && cancel()}
    >
      <div class="dialog-head flex-row">
        <h2 id={id}>{title}</h2>
        <Button icon={X} label="Close" action={cancel} />
      </div>
      {body}
    </dialog>
  );
}

interface FormProps<T = unknown> {
  /** The words on its button. */
  verb: string;
  danger?: boolean;
  /** Is given the fields by their names. A failure is shown in the form, which keeps what was typed. */
  onSubmit: (fields: Record<string, string | undefined>) => T | Promise<T>;
  otherButtons?: ComponentChildren;
  children?: ComponentChildren;
}

export function Form({ verb, danger, onSubmit, otherButtons, children }: FormProps) {
  const [{ isBusy, error }, setState] = useState<{ isBusy?: boolean; error?: string }>({});
  async function submit(form: HTMLFormElement) {
    if (isBusy) return;
    setState({ isBusy: true });
    try {
      await onSubmit(Object.fromEntries(new FormData(form)) as Record<string, string>);
      setState({});
    } catch (failure) {
      setState({ error: messageOf(failure) });
    }
  }
  return (
    <form class="form" onSubmit={(event) => (event.preventDefault(), void submit(event.currentTarget))}>
      {children}
      {error && (
        <p class="note bad" role="alert">
          <Sentence text={error} />
        </p>
      )}
      <div class="buttons">
        {otherButtons}
        <Button submits look={danger ? "danger" : "primary"}>
          {isBusy && <Spinner />}
          {verb}
        </Button>
      </div>
    </form>
  );
}

type FieldProps = { label: string; hint?: string; secret?: boolean } & Pick<
  InputHTMLAttributes,
  "name" | "defaultValue" | "placeholder" | "required"
>;

export function Field({ label, hint, secret, ...input }: FieldProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        {...(secret ? { type: "password" } : { type: "text" })}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        aria-describedby={hint && `${id}-hint`}
        {...input}
      />
      {hint && (
        <small id={`${id}-hint`}>
          <Sentence text={hint} />
        </small>
      )}
    </div>
  );
}

/** Resolves, once the form was submitted and its work has succeeded, with what that gave. */
export function openForm<T>(title: string, form: FormProps<T>): Promise<T | undefined> {
  return openDialog<T>(title, (close) => (
    <Form
      {...form}
      otherButtons={<Button action={() => close()}>Cancel</Button>}
      onSubmit={async (fields) => close(await form.onSubmit(fields))}
    />
  ));
}
