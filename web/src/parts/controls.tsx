// The controls of a view. Each is drawn from the address, and changes only that.
import { createContext } from "preact";
import { useContext, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Address } from "../address";

export interface Option {
  value: string;
  text: string;
  group?: string;
}

export function options(values: string[], text = (value: string) => value): Option[] {
  return values.map((value) => ({ value, text: text(value) }));
}

/** What has become of the question that a form asks. */
export const FormState = createContext<"answered" | "waiting" | "refused">("answered");

/** Whether the server has refused the question since a control took this value. */
function useRefused(value: string): boolean {
  const state = useContext(FormState);
  const accepted = useRef(value);
  if (state === "answered") accepted.current = value;
  return state === "refused" && value !== accepted.current;
}

interface PickerProps {
  name: string;
  value: string;
  /** What the server took. It is shown where the value came along from another workload, and is not on offer. */
  answered?: string;
  options: Option[];
  onPick: (value: string) => void;
}

export function Picker({ name, value: asked, answered, options, onPick }: PickerProps) {
  const id = useId();
  const refused = useRefused(asked);
  const replaced = useContext(FormState) === "answered" && !options.some((o) => o.value === asked);
  const value = answered && (replaced || !asked) ? answered : asked;
  const all = options.some((o) => o.value === value) ? options : [{ value, text: value }, ...options];
  const items = (group?: string) =>
    all
      .filter((o) => o.group === group)
      .map((o) => (
        <option key={o.value} value={o.value}>
          {o.text}
        </option>
      ));
  return (
    <div class="picker">
      <label for={id}>{name}</label>
      <select id={id} value={value} aria-invalid={refused} onChange={(event) => onPick(event.currentTarget.value)}>
        {items()}
        {[...new Set(all.flatMap((o) => o.group ?? []))].map((group) => (
          <optgroup key={group} label={group}>
            {items(group)}
          </optgroup>
        ))}
      </select>
    </div>
  );
}

interface SegmentsProps {
  name: string;
  pressed: string[];
  options: Option[];
  onPick: (value: string) => void;
}

/** A row of buttons, of which any may be pressed. */
export function Segments({ name, pressed, options, onPick }: SegmentsProps) {
  return (
    <div class="segments" role="group" aria-label={name}>
      {options.map(({ value, text }) => (
        <button key={value} type="button" aria-pressed={pressed.includes(value)} onClick={() => onPick(value)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function LabelledSegments(props: SegmentsProps) {
  return (
    <div class="picker wide">
      <span aria-hidden="true">{props.name}</span>
      <Segments {...props} />
    </div>
  );
}

export function Check({ name, on, onToggle }: { name: string; on: boolean; onToggle: () => void }) {
  return (
    <label class="check">
      <input type="checkbox" checked={on} onChange={onToggle} />
      {name}
    </label>
  );
}

/** A switch whose parameter is 1 or absent or, if it is usually on, 0 or absent. */
export function Switch({ name, parameter, address, usual = false }: { name: string; parameter: string; address: Address; usual?: boolean }) {
  const on = address.on(parameter, usual);
  return <Check name={name} on={on} onToggle={() => address.navigate({ [parameter]: on === usual ? (on ? "0" : "1") : null })} />;
}

export function ChartOrTable({ parameter, address }: { parameter: string; address: Address }) {
  return (
    <Segments
      name="View"
      pressed={[address.text(parameter) === "table" ? "table" : "chart"]}
      options={[
        { value: "chart", text: "Chart" },
        { value: "table", text: "Table" },
      ]}
      onPick={(view) => address.navigate({ [parameter]: view === "table" ? view : null })}
    />
  );
}

/** A field for a day, or for none. */
export function Day({ name, value, onSet }: { name: string; value: string; onSet: (value: string | null) => void }) {
  const id = useId();
  const refused = useRefused(value);
  // A day that is half typed has no value, and one whose year is half typed begins with 0. Neither may be overwritten.
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (field.current && field.current.value !== value) field.current.value = value;
  }, [value]);
  const enter = (input: HTMLInputElement) => {
    if (!input.validity.badInput && !input.value.startsWith("0")) onSet(input.value || null);
  };
  return (
    <div class="picker">
      <label for={id}>{name}</label>
      <input ref={field} id={id} type="date" max="9999-12-31" aria-invalid={refused} onChange={(event) => enter(event.currentTarget)} />
    </div>
  );
}

interface AmountProps {
  name: string;
  unit: string;
  value: string;
  placeholder?: string;
  /** Gets a positive number, or null for an empty field. */
  onSet: (value: string | null) => void;
}

/** The number above 0 that a text such as 2,000 or 0.5 gives, or undefined. */
function amountOf(text: string): number | undefined {
  const amount = Number(/^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(text) ? text.replaceAll(",", "") : text);
  return amount > 0 && Number.isFinite(amount) ? amount : undefined;
}

export function Amount({ name, unit, value, placeholder, onSet }: AmountProps) {
  const id = useId();
  // What is typed stands in for the address until it is entered. If it is no amount, it stays to be mended.
  const [typed, setTyped] = useState<{ text: string; wrong?: boolean }>();
  useLayoutEffect(() => setTyped(undefined), [value]);
  const refused = useRefused(value);
  const state = useContext(FormState);
  const wrong = typed ? typed.wrong : state === "refused" && value !== "" && !amountOf(value);
  const enter = (text: string) => {
    const amount = amountOf(text);
    setTyped(text && !amount ? { text, wrong: true } : undefined);
    if (!text || amount) onSet(amount ? String(amount) : null);
  };
  return (
    <div class="picker">
      <label for={id}>{name}</label>
      <span class="amount">
        <input
          id={id}
          inputmode="decimal"
          autocomplete="off"
          value={typed?.text ?? value}
          placeholder={placeholder}
          aria-invalid={refused || wrong}
          aria-describedby={`${id}-unit`}
          onInput={(event) => setTyped({ text: event.currentTarget.value })}
          onChange={(event) => enter(event.currentTarget.value.trim())}
        />
        <small id={`${id}-unit`}>{unit}</small>
        {wrong && (
          <small class="fault" role="alert">
            Enter a number above 0, or nothing.
          </small>
        )}
      </span>
    </div>
  );
}
