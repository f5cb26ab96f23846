import type { Address } from "../address";
import type { Choices, Ranking } from "../api";
import { Amount, options, Picker, Switch } from "../parts/controls";
import { AsOfPicker, MoreChoices, PercentilePicker, SubjectPickers, TargetField } from "../parts/scope";
import type { Answer } from "../route";

const orders = [
  { value: "cost", text: "Cost" },
  { value: "throughput", text: "Throughput per GPU" },
  { value: "throughput-per-mw", text: "Throughput per MW" },
  { value: "energy", text: "Provisioned energy" },
  { value: "measured-energy", text: "Measured energy" },
];
const tokens = [
  { value: "total", text: "Input + output" },
  { value: "output", text: "Output" },
  { value: "input", text: "Input" },
];

export function Question({ ranking, choices, address }: { ranking: Ranking; choices: Answer<Choices>; address: Address }) {
  const { text, navigate } = address;
  const { question } = ranking;
  const field = (name: string, unit: string, parameter: string) => <Amount name={name} unit={unit} value={text(parameter)} onSet={(value) => navigate({ [parameter]: value })} />;
  return (
    <>
      <div class="pickers">
        <SubjectPickers subject={ranking} address={address} />
        <Picker name="Rank by" value={text("c_by") || question.by} options={orders} onPick={(c_by) => navigate({ c_by })} />
        <Picker name="Tokens counted" value={text("c_tokens") || question.tokens} options={tokens} onPick={(c_tokens) => navigate({ c_tokens })} />
        <Picker name="Price tier" value={text("c_tier") || question.tier} options={options(["rental", "neocloud", "hyperscaler"])} onPick={(c_tier) => navigate({ c_tier })} />
        <AsOfPicker dates={choices.data?.dates} address={address} />
        <MoreChoices choices={choices} prices={ranking.prices} tier={question.tier} address={address} />
      </div>
      <div class="pickers">
        <TargetField address={address} />
        {field("First token within", "s", "c_ttft")}
        <PercentilePicker sequence={ranking.sequence} answered={question.percentile} address={address} />
        {field("Demand", "tok/s", "c_demand")}
        {field("Users at once", "", "c_users")}
        {field("Power budget", "MW", "c_mw")}
        {field("Cost cap", "$/M tok", "c_costcap")}
        <Switch name="Measured points only" parameter="c_measured" address={address} />
      </div>
    </>
  );
}
