// The evaluation and reliability pages.
import assert from "node:assert/strict";
import { accessible, button, counted, dark, FINDINGS_SITE, parameter, phone, saved, says, scenario, TEAM_SITE } from "./browser";

scenario("a score opens its samples, and a run's are drawn beside the official", `${TEAM_SITE}/evaluation?unofficialRun=14`, async (page) => {
  await counted(page.locator(".bar"), 3);
  await says(page.locator(".bar").first(), /unofficial run 14/);
  await says(page.locator(".bar").nth(1), /suspect, below the floor of 85.0%70.0%/);
  await says(page.locator(".bar").last(), /95.0% ± 0.6/);
  await button(page, /unofficial run 14.*66.7%/).press("Enter");
  await counted(page.locator(".sample"), 3);
  await button(page, "Failed 1").click();
  await page.reload();
  await counted(page.locator(".sample"), 1);
  await says(page.locator(".sample"), /Question 1failed<b>2 \+ 2.*It is 4/);
  await accessible(page);
  await page.keyboard.press("Escape");
  await counted(page.locator(".sample"), 0);
  await button(page, /95.0%/).click();
  await says(page, /came without its samples/);
}, dark);

scenario("scores fit a phone, as a chart and as a table", `${TEAM_SITE}/evaluation`, async (page) => {
  await counted(page.locator(".bar"), 2);
  await says(page.locator(".bar").first(), /suspect, below the floor of 85.0%, below the scale70.0%/);
  await accessible(page);
  await button(page, "Table").tap();
  await counted(page.locator("tr.row"), 2);
  await accessible(page);
}, phone);

scenario("fidelity shows its verdict, and tools the faults of the server", `${FINDINGS_SITE}/evaluation?e_bench=fidelity`, async (page) => {
  await counted(page.locator(".bar"), 2);
  await says(page.locator(".bar").first(), /FP4.*differs.*80.0%/);
  await says(page, /Same first choice/);
  await says(page, /prompts of this task are model-written/);
  await accessible(page);
  await page.getByLabel("Task").selectOption("tools");
  await says(page.locator(".bar").first(), /faults of the server in 2 of 24 cases92.0%/);
  await button(page, "Table").tap();
  await says(page.locator("tr.row"), /the arguments are not JSON: "<b>"/);
  await accessible(page);
  await page.goto(`${FINDINGS_SITE}/runs/51`);
  await says(page, /80.0%.*differs/);
}, phone);

scenario("reliability gives each accelerator's rate, and leads out of an empty period", `${TEAM_SITE}/reliability?r_range=all-time`, async (page) => {
  await page.getByRole("img", { name: "H200, 8 of 10 jobs, 80.0%" }).waitFor();
  await accessible(page);
  assert.match((await saved(page, "CSV")).toString(), /H200,0.8,0.490\d+,0.943\d+,8,10/);
  await page.getByLabel("Period").selectOption("last-3-days");
  await button(page, "Show all time").click();
  assert.equal(parameter(page, "r_range"), "all-time");
}, phone);
