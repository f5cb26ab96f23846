import { percent } from "../format";

/** Why a score fails, if it does. */
export function gateText({ score, floor, gate_passed, finding }: { score: number; floor?: number; gate_passed?: boolean; finding?: string }): string | false {
  if (floor !== undefined && score < floor) return `below the floor of ${percent(floor)}`;
  // A finding starts with its gist, such as "differs".
  return gate_passed === false && (finding?.split(/[:;]/)[0] ?? "fails its gate");
}
