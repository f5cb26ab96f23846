// The controls of a view. Each is drawn from the address, and changes only that.
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Address } from "../address";

export interface Option {
  value: string;
  text: string;
  group?: string;
}

export function options(values: string[], text = (value: string) => value): Option[] {
  return values.map((value) => ({ value, text: text(value) }));
}

interface PickerProps {
  name: string;
  value: string;
  options: Option[];
  onPick: (value: string) => void;
}

export function Picker({ name, value, options, onPick }: PickerProps) {
  const id = useId();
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
      <select id={id} value={value} onChange={(event) => onPick(event.currentTarget.value)}>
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

interface AmountProps {
  name: string;
  unit: string;
  value: string;
  placeholder?: string;
  /** Gets a positive number, or null for an empty field. */
  onSet: (value: string | null) => void;
}

export function Amount({ name, unit, value, placeholder, onSet }: AmountProps) {
  const id = useId();
  // The field follows the address when that changes, and is otherwise left as it was typed.
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (field.current) field.current.value = value;
  }, [value]);
  const set = (input: HTMLInputElement) => {
    input.setCustomValidity(input.validity.badInput || input.valueAsNumber <= 0 ? "Enter a number above 0, or nothing." : "");
    if (input.reportValidity()) onSet(input.value ? String(input.valueAsNumber) : null);
  };
  return (
    <div class="picker">
      <label for={id}>{name}</label>
      <span class="amount">
        <input ref={field} id={id} type="number" step="any" inputmode="decimal" placeholder={placeholder} aria-describedby={`${id}-unit`} onChange={(event) => set(event.currentTarget)} />
        <small id={`${id}-unit`}>{unit}</small>
      </span>
    </div>
  );
}
