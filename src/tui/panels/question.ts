// The model's questions, one at a time.
import type { Answer } from "../../session/events.ts";
import type { Question } from "../../tools/question.ts";
import { clean, hang, oneLine, wrap } from "../draw/text.ts";
import { bold, muted, theme } from "../draw/theme.ts";
import { cancels, stepOf } from "../terminal/keys.ts";
import { Field } from "./field.ts";
import { moved, pointer } from "./list.ts";
import { framed, hintLine, type Panel } from "./panel.ts";

/** The row after the options is the user's own answer. */
const blank = () => ({ selected: 0, ticked: new Set<number>(), own: new Field("Or type your own answer") });

export function questionPanel(questions: Question[], answer: (answer: Answer) => void): Panel {
  const forms = questions.map(blank);
  let at = 0;

  function answerTo({ options, multiple }: Question, index: number): string[] {
    const { selected, ticked, own } = forms[index]!;
    const labels = [...options.map(({ label }) => label), own.getValue().trim()];
    const chosen = (row: number) => (multiple && ticked.size ? ticked.has(row) : row === selected);
    return labels.filter((label, row) => label && (chosen(row) || (multiple && row === options.length)));
  }
  const ownField = () => {
    forms[at]!.selected = questions[at]!.options.length;
    return forms[at]!.own;
  };

  return {
    render(fullWidth, height) {
      const width = fullWidth - 2;
      const { question, header, options, multiple } = questions[at]!;
      const { selected, ticked, own } = forms[at]!;
      const rows = options.map(({ label, description }, row) => {
        const text = row === selected ? theme.primary(bold(oneLine(label))) : oneLine(label);
        const lead = pointer(row === selected) + (multiple ? (ticked.has(row) ? "☑ " : "☐ ") : "");
        return hang(wrap(`${text}  ${muted(oneLine(description))}`.trimEnd(), width - 4), lead);
      });
      const typing = selected === options.length;
      rows.push([
        pointer(typing) + (typing ? own.line(width - 2) : own.getValue() || muted("Or type your own answer")),
      ]);
      const asked = wrap(clean(question), width).slice(0, Math.max(height - 5, 1));
      const room = Math.max(height - 2 - asked.length, 1);
      const from = Math.max(rows.slice(0, selected + 1).flat().length - room, 0);
      const place = questions.length > 1 ? muted(`  ${at + 1} of ${questions.length}`) : "";
      const hints = [multiple && "space ticks", "enter answers", at > 0 && "shift+tab goes back", "esc dismisses"];
      return framed(theme.secondary, oneLine(header) + place, [
        ...asked,
        ...rows.flat().slice(from, from + room),
        hintLine(hints, width),
      ]);
    },
    key(key) {
      const [question, form, step] = [questions[at]!, forms[at]!, stepOf(key)];
      const typing = form.selected === question.options.length;
      if (cancels(key)) answer({ type: "reject" });
      else if (step) form.selected = moved(form.selected, step, question.options.length + 1);
      else if (key.name === "shift+tab") at = Math.max(at - 1, 0);
      else if (key.name === "enter") {
        if (!answerTo(question, at).length) return;
        if (at < questions.length - 1) at++;
        else answer({ type: "answers", answers: questions.map(answerTo) });
      } else if (key.text === " " && !typing) {
        if (!form.ticked.delete(form.selected)) form.ticked.add(form.selected);
      } else if (key.text || typing) ownField().handleInput(key.sequence);
    },
    paste: (text) => ownField().paste(text),
  };
}
