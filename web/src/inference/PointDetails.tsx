import { Fragment } from "preact";
import type { Point } from "../api";
import { count, dateText, loadText } from "../format";
import { LaunchCommands } from "../parts/Command";
import { Notes } from "../parts/notes";
import { Doubt, RunLink } from "../parts/states";
import { byRate, sustained } from "../workload";
import { describe, type Figure } from "./figures";

function verdictText(point: Point): string {
  if (point.verdict === "failed") return "Failed, so on no curve.";
  if (!sustained(point)) return "Not sustained, so never ranked.";
  return byRate(point) ? "Suspect, so not ranked." : "Suspect, so left off the frontier.";
}

/** All that is known of one point. A hint stands in for the button that copies its command. */
export function PointDetails({ point, figures, hint }: { point: Point; figures: Figure[]; hint?: string }) {
  const facts = Object.entries({
    Config: point.config_key,
    Model: point.model_path,
    Image: point.image,
    Engine: point.engine_version,
    Node: [point.node, point.packed && "shared with other jobs"].filter(Boolean).join(", "),
    Run: (
      <>
        <RunLink id={point.run_id} point={point.id} /> · {dateText(point)} · {point.standing}
      </>
    ),
  });
  return (
    <div class="details">
      <p>
        {point.hosted ? "Hosted API" : `${point.parallelism} on ${count(point.num_gpus, "GPU")}`}, {loadText(point)}
      </p>
      {point.verdict !== "valid" && (
        <div class="doubts">
          <strong>{verdictText(point)}</strong>
          {point.reasons?.map((reason) => <Doubt key={reason.message} reason={reason} />)}
        </div>
      )}
      <Notes notes={point.notes} />
      <dl class="figures">
        {figures
          .filter((f) => describe(point, f).known)
          .map((f) => {
            const { value, interval } = describe(point, f);
            return (
              <Fragment key={f.name + f.unit}>
                <dt>{f.name}</dt>
                <dd>
                  <span>
                    <strong>{value}</strong> {f.unit}
                  </span>
                  {interval && <small>95%: {interval}</small>}
                </dd>
              </Fragment>
            );
          })}
      </dl>
      <dl>
        {facts
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ))}
      </dl>
      <LaunchCommands commands={point.commands} hint={hint} />
    </div>
  );
}
