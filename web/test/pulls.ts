import assert from "node:assert/strict";
import { accessible, button, counted, phone, says, scenario, TEAM_SITE } from "./browser";

scenario("pull requests say what blocks each, and whose move it is", `${TEAM_SITE}/runs`, async (page) => {
  await page.getByRole("link", { name: "Pull requests" }).click();
  const pull = (number: number) => page.getByRole("article", { name: `Pull request ${number}` });
  await says(pull(7), /Bump <b>engine/, /Code owner's move \(owner-1\). Comment \/accept 3 <b>\./, /needs a person Check 3, Recipe: Is <img src=x> published\?/);
  assert.deepEqual(await pull(7).getByRole("link").evaluateAll((all) => all.map((a) => a.getAttribute("href"))), ["https://forge.example/pull/7", "/runs/14", "/inference?unofficialRun=14"]);
  await says(pull(8), /Bot's move/, /measuring simulated/, /2 of 9 points/);
  await says(pull(7), /worse H100: regression, median -32\.0%/);
  await says(page, /The forge is down/);
  assert.deepEqual(await pull(8).getByRole("link").evaluateAll((all) => all.map((a) => a.getAttribute("href"))), ["/runs/16"]);
  await accessible(page);
  await button(page, "Bot 1").click();
  await page.reload();
  await says(page, /1 of 2 open/);
  await counted(pull(7), 0);
  await page.getByLabel("Waiting for").selectOption("owner-1");
  await says(page, /None waits for them/);
}, phone);
