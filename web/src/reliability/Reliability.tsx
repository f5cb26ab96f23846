import { type Address, useDefaults } from "../address";
import type { Rate, Rates } from "../api";
import { Bars } from "../chart/Bars";
import { between } from "../chart/frame";
import { integer, percent } from "../format";
import { Command } from "../parts/Command";
import { ChartOrTable, Day, Picker } from "../parts/controls";
import { Export } from "../parts/Export";
import { Loaded } from "../parts/Loaded";
import { Empty, GuessedDates, Labels, useTitle } from "../parts/states";
import { type Column, csvOf, Table } from "../parts/Table";
import { useRoute } from "../route";

const ranges = [
  { value: "last-3-days", text: "Last 3 days" },
  { value: "last-7-days", text: "Last 7 days" },
  { value: "last-month", text: "Last month" },
  { value: "last-3-months", text: "Last 3 months" },
  { value: "all-time", text: "All time" },
];

const betweenDates = { value: "dates", text: "These dates" };

const columns: Column<Rate>[] = [
  { name: "Accelerator", value: (r) => r.name },
  { name: "Success rate", number: true, value: (r) => r.rate, show: (r) => percent(r.rate) },
  { name: "95% from", number: true, value: (r) => r.interval[0], show: (r) => percent(r.interval[0]) },
  { name: "95% to", number: true, value: (r) => r.interval[1], show: (r) => percent(r.interval[1]) },
  { name: "Succeeded", number: true, value: (r) => r.n_success, show: (r) => integer(r.n_success) },
  { name: "Jobs", number: true, value: (r) => r.total, show: (r) => integer(r.total) },
];

const noDates = { r_from: null, r_to: null };

export function Reliability({ address }: { address: Address }) {
  const { text, navigate } = address;
  const dated = text("r_from") !== "" || text("r_to") !== "";
  const answer = useRoute("success-rates", { range: dated ? "" : text("r_range"), from: text("r_from"), to: text("r_to") });
  useTitle("Reliability");
  useDefaults(address, answer.data?.newest && !answer.stale && !dated ? { r_range: answer.data.range } : undefined);
  const day = (name: string, parameter: string) => <Day name={name} value={text(parameter)} onSet={(value) => navigate({ r_range: null, [parameter]: value })} />;
  const form = ({ newest, range }: Rates) =>
    newest && (
      <div class="pickers">
        <Picker name="Period" value={dated ? betweenDates.value : text("r_range") || range} options={dated || range === betweenDates.value ? [...ranges, betweenDates] : ranges} onPick={(r_range) => navigate({ ...noDates, r_range })} />
        {day("From", "r_from")}
        {day("To", "r_to")}
      </div>
    );
  return (
    <Loaded answer={answer} address={address} form={form}>
      {(data, answered) =>
        data.rates.length ? (
          <Results data={data} address={answered} />
        ) : data.newest ? (
          <NoJobs newest={data.newest} address={answered} />
        ) : (
          <Empty title="No jobs counted yet">
            <p>This page shows the share of jobs that succeeded on each accelerator.</p>
            <Command title="Run this project's configs" text="infersweep run" />
            <Command title="Or read runs from elsewhere" text="infersweep ingest path/to/runs" />
          </Empty>
        )
      }
    </Loaded>
  );
}

function NoJobs({ newest, address }: { newest: string; address: Address }) {
  return (
    <Empty title="No jobs in this period">
      <p>The last job ran on {newest}.</p>
      <button type="button" onClick={() => address.navigate({ ...noDates, r_range: "all-time" })}>
        Show all time
      </button>
    </Empty>
  );
}

function periodText({ text }: Address): string {
  const days = [text("r_from") && `from ${text("r_from")}`, text("r_to") && `to ${text("r_to")}`].filter(Boolean).join(" ");
  const range = ranges.find(({ value }) => value === text("r_range"));
  return `Period: ${days || (range?.text.toLowerCase() ?? "the usual one")}.`;
}

function Results({ data: { rates, from, to, date_assumed }, address }: { data: Rates; address: Address }) {
  const table = address.text("r_view") === "table";
  const bars = rates.map((r) => ({
    id: r.name,
    name: r.name,
    note: `${integer(r.n_success)} of ${integer(r.total)} jobs`,
    colour: "c0",
    value: r.rate,
    text: percent(r.rate),
    interval: r.interval,
  }));
  return (
    <section class="panel">
      <div class="title">
        <div>
          <h1>
            Reliability <span class="detail">{from === to ? from : `${from} to ${to}`}</span>
          </h1>
          <Labels of={rates} />
        </div>
        <div class="options">
          <ChartOrTable parameter="r_view" address={address} />
        </div>
      </div>
      {table ? <Table name="Success rates" columns={columns} rows={rates} /> : <Bars bars={bars} title={{ name: "Jobs that succeeded", unit: "of all that ended" }} ruler={between(0, 1, (t) => percent(t, 0))} />}
      <GuessedDates of={[{ date_assumed }]} />
      <div class="footnotes">
        <p class="caption asked">{periodText(address)}</p>
        <p class="caption">Jobs that were refused, cancelled or abandoned do not count. A job can fail for its config, its engine or its machine, so this is no failure rate of the hardware. Intervals are 95%, and take jobs as independent.</p>
        <Export title={`Jobs that succeeded, ${from} to ${to}`} chart={!table} csv={() => csvOf(columns, rates)} />
      </div>
    </section>
  );
}
