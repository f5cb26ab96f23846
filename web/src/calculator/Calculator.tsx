import { type Address, overlayNames, overlayRuns, without } from "../address";
import { EmptyStore, scopeOf, targetOf, useChoices, useTarget } from "../parts/scope";
import { Loaded } from "../parts/Loaded";
import { RunLink, useTitle } from "../parts/states";
import { useRoute } from "../route";
import { Answer } from "./Answer";
import { Hosted } from "./Hosted";
import { Question } from "./Question";

export function Calculator({ address }: { address: Address }) {
  const { text } = address;
  // A run that a link names is ranked alone, whatever its standing.
  const [run] = overlayRuns(address);
  const answer = useRoute("best", {
    ...scopeOf(address),
    date: text("g_rundate"),
    runId: run ?? text("g_runid"),
    exactRun: run ? "true" : "",
    by: text("c_by"),
    tokens: text("c_tokens"),
    tier: text("c_tier"),
    percentile: text("i_pctl"),
    interactivity: targetOf(address),
    max_ttft: text("c_ttft"),
    max_latency: text("c_latency"),
    adapt: "true",
    demand: text("c_demand"),
    users: text("c_users"),
    megawatts: text("c_mw"),
    max_cost: text("c_costcap"),
    measured: address.on("c_measured") ? "true" : "",
  });
  const choices = useChoices(address, answer);
  useTarget(address, answer);
  useTitle(answer.data?.model ? `Calculator for ${answer.data.model}` : "Calculator");
  return (
    <Loaded answer={answer} address={address} form={(ranking) => ranking.models.length > 0 && <Question ranking={ranking} choices={choices} address={address} />}>
      {(ranking, answered) =>
        ranking.models.length ? (
          <>
            <RunNotice address={answered} />
            <Hosted ranking={ranking} />
            <Answer ranking={ranking} address={answered} />
          </>
        ) : (
          <EmptyStore />
        )
      }
    </Loaded>
  );
}

function RunNotice({ address }: { address: Address }) {
  const [run] = overlayRuns(address);
  if (!run) return null;
  return (
    <p class="notice overlay">
      This ranks the curves of run <RunLink id={run} /> alone.{" "}
      <button type="button" class="link" onClick={() => address.navigate(without(overlayNames(address)))}>
        Rank the latest curves
      </button>
    </p>
  );
}
