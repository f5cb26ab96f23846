import { Fragment } from "preact";
import type { Point } from "./api";
import { Command } from "./Command";
import { describe, figures } from "./figures";
import { count } from "./format";

/** All that is known of one point. A hint stands in for the button that copies its command. */
export function PointDetails({ point, hint }: { point: Point; hint?: string }) {
  const facts = Object.entries({
    Config: point.config_key,
    Model: point.model_path,
    Image: point.image,
    Engine: point.engine_version,
    Node: [point.node, point.packed && "shared with other jobs"].filter(Boolean).join(", "),
    Run: `${point.run_id} · ${point.date} · ${point.standing}`,
  });
  return (
    <div class="details">
      <p>
        {point.parallelism} on {count(point.num_gpus, "GPU")}, concurrency {point.conc}
      </p>
      {point.verdict === "suspect" && (
        <div class="doubts">
          <strong>Suspect, so left off the frontier.</strong>
          {point.reasons?.map(({ message, fix }) => (
            <p key={message}>
              {message}
              {fix && ` (fix: ${fix})`}
            </p>
          ))}
        </div>
      )}
      <dl class="figures">
        {figures
          .filter((f) => describe(point, f).known)
          .map((f) => {
            const { value, interval } = describe(point, f);
            return (
              <Fragment key={f.metric}>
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
      {point.commands.map(({ role, line }) => (
        <Command key={role} title={role ? `Launch command, ${role}` : "Launch command"} text={line} hint={hint} />
      ))}
    </div>
  );
}
