import type { Address } from "../address";
import type { Choices, Ranking } from "../api";
import { Amount, options, Picker, Switch } from "../parts/controls";
import { AsOfPicker, MoreChoices, PercentilePicker, SubjectPickers, TargetField } from "../parts/scope";
import type { Answer } from "../route";
import { byInteractivity, byRate, generates } from "../workload";

const orders = [
  { value: "cost", text: "Cost" },
  { value: "throughput", text: "Throughput per GPU" },
  { value: "throughput-per-mw", text: "Throughput per MW" },
  { value: "energy", text: "Provisioned energy" },
  { value: "measured-energy", text: "Measured energy" },
];
const rate = { value: "rate", text: "Request rate per GPU" };
const texts = { value: "texts", text: "Texts per GPU" };
const tokens = [
  { value: "total", text: "Input + output" },
  { value: "output", text: "Output" },
  { value: "input", text: "Input" },
];

export function Question({ ranking, choices, address }: { ranking: Ranking; choices: Answer<Choices>; address: Address }) {
  const { text, navigate } = address;
  const { question, workload } = ranking;
  const interactive = byInteractivity(workload);
  const offered = [...(byRate(workload) ? [rate] : []), ...(generates(workload) ? [] : [texts]), ...orders];
  const field = (name: string, unit: string, parameter: string) => <Amount name={name} unit={unit} value={text(parameter)} onSet={(value) => navigate({ [parameter]: value })} />;
  return (
    <>
      <div class="pickers">
        <SubjectPickers subject={ranking} address={address} />
        <Picker name="Rank by" value={text("c_by")} answered={question.by} options={offered} onPick={(c_by) => navigate({ c_by })} />
        <Picker name="Tokens counted" value={text("c_tokens") || question.tokens} options={tokens} onPick={(c_tokens) => navigate({ c_tokens })} />
        <Picker name="Price tier" value={text("c_tier") || question.tier} options={options(["rental", "neocloud", "hyperscaler"])} onPick={(c_tier) => navigate({ c_tier })} />
        <AsOfPicker dates={choices.data?.dates} address={address} />
        <MoreChoices choices={choices} prices={ranking.prices} tier={question.tier} address={address} />
      </div>
      <div class="pickers">
        {interactive && <TargetField address={address} />}
        {generates(workload) && field("First token within", "s", "c_ttft")}
        {(!interactive || text("c_latency")) && field("Reply within", "s", "c_latency")}
        <PercentilePicker sequence={ranking.sequence} answered={question.percentile} address={address} />
        {field("Demand", "tok/s", "c_demand")}
        {interactive && field("Users at once", "", "c_users")}
        {interactive && field("Power budget", "MW", "c_mw")}
        {interactive && field("Cost cap", "$/M tok", "c_costcap")}
        {interactive && <Switch name="Measured points only" parameter="c_measured" address={address} />}
      </div>
    </>
  );
}
