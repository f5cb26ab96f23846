import { percent } from "../format";

/** Why a score fails, if it does. */
export function gateText({ score, floor, gate_passed }: { score: number; floor?: number; gate_passed?: boolean }): string | false {
  if (floor !== undefined && score < floor) return `below the floor of ${percent(floor)}`;
  return gate_passed === false && "fails its gate";
}
