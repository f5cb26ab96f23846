import { type Address, type Changes, toggled } from "../address";
import { LabelledSegments, type Option } from "./controls";

interface Props {
  name: string;
  parameter: string;
  options: Option[] | undefined;
  address: Address;
  /** What else changes with the filter. */
  also?: Changes;
}

/** A quick filter. With nothing pressed it lets everything through, and with nothing to choose it is not drawn. */
export function Filter({ name, parameter, options = [], address, also }: Props) {
  const pressed = address.list(parameter) ?? [];
  if (options.length < 2 && !pressed.length) return null;
  const strays = pressed.filter((value) => !options.some((o) => o.value === value)).map((value) => ({ value, text: value }));
  return <LabelledSegments name={name} pressed={pressed} options={[...options, ...strays]} onPick={(value) => address.navigate({ ...also, [parameter]: toggled(pressed, value).join(",") || null })} />;
}
