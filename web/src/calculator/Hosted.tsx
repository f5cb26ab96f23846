import type { Ranking } from "../api";
import { dateText, integer } from "../format";
import { Labels } from "../parts/states";
import { type Column, filled, Table } from "../parts/Table";
import { numberColumn } from "./ranking";

type API = Ranking["apis"][number];

const columns: Column<API>[] = [
  { name: "Hosted API", value: (api) => api.name },
  numberColumn("Cost", "$/M tok", (api) => api.cost),
  numberColumn("Cost of requests", "$/1k", (api) => api.cost_per_1k_requests),
  numberColumn("Interactivity", "tok/s/user", (api) => api.point.interactivity || undefined),
  numberColumn("First token", "s", (api) => api.point.ttft),
  numberColumn("Served", "tok/s", (api) => api.served),
  numberColumn("GPUs win from", "tok/s", (api) => api.flip?.from, integer),
  numberColumn("A month of the demand", "$", (api) => api.usd_per_month, integer),
  { name: "Date", value: (api) => dateText(api.point) },
];

/** The hosted APIs that meet the limits, and the load at which GPUs become cheaper. */
export function Hosted({ ranking: { apis, rent_or_call, question } }: { ranking: Ranking }) {
  if (!rent_or_call) return null;
  return (
    <section class="panel">
      <div class="title">
        <div>
          <h2>Rent GPUs or call the API?</h2>
          <Labels of={[question, ...apis.map((api) => api.point)]} />
        </div>
      </div>
      <p>{rent_or_call}</p>
      {apis.length > 0 && <Table name="Hosted APIs" columns={filled(columns, apis)} rows={apis} />}
    </section>
  );
}
