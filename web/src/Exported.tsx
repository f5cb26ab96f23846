import type { Address } from "./address";
import type { Chart, Ranking } from "./api";
import { Answer } from "./calculator/Answer";
import { Curves } from "./inference/Inference";
import { byInteractivity } from "./workload";

/** What "results export --format html" writes into its file. */
export interface Report {
  ranking: Ranking;
  chart: Chart;
}

export function Exported({ report: { ranking, chart }, address }: { report: Report; address: Address }) {
  const notes = [...chart.notes, ...(ranking.question.max_ttft ? ["The chart also has the points whose first token is later than the ranking allows."] : [])];
  return (
    <div class="stack">
      <Answer ranking={ranking} address={address} />
      {chart.curves.length > 0 && <Curves chart={{ ...chart, notes }} address={address} embedded={{ target: byInteractivity(chart.workload) ? ranking.question.interactivity : undefined, winner: ranking.ranked[0]?.id }} />}
    </div>
  );
}
