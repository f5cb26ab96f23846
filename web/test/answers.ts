// The calculator, the exported file and the history.
import assert from "node:assert/strict";
import { accessible, button, counted, dark, EXPORTED, parameter, phone, saved, says, scenario, SITE, TEAM_SITE } from "./browser";

scenario("the calculator names the cheapest, and what a demand takes", `${TEAM_SITE}/calculator?g_price=b200:3.6,h200:3.6&g_target=50`, async (page) => {
  // At 50 tok/s/user the B200 gives 500 tokens a second, and the H200 250.
  await says(page, /B200 SGLang FP8 is cheapest, at \$2.00 per million tokens/, /beyond the noise/, /gsm8k 95.0%/);
  await page.getByLabel("Demand").fill("10000");
  await page.keyboard.press("Enter");
  await says(page, /is cheapest, at 24 GPUs, \$63,072 a month/, /a demand of 10000 tok\/s/);
  await button(page, "Own prices").click();
  await page.getByLabel("H200 price").fill("0.9");
  await page.keyboard.press("Enter");
  await says(page, /H200 SGLang FP8 is cheapest, at 40 GPUs, \$26,280 a month/);
  await button(page, /^B200 SGLang FP8/).press("Enter");
  await page.reload();
  await says(page, /2\. B200 SGLang FP8/, /at 40 GPUs/);
  await accessible(page);
  assert.match((await saved(page, "CSV")).toString(), /\r\n1,H200 SGLang FP8,1,250,/);
  await page.getByLabel("Interactivity").fill("35");
  await page.keyboard.press("Enter");
  await says(page, /That is interpolated: at the faster measured point it takes 40 GPUs/);
  await page.getByLabel("Interactivity").fill("500");
  await page.keyboard.press("Enter");
  await says(page, /No curve can be ranked/, /its frontier ends at 100.0 tok\/s\/user/);
}, dark);

scenario("the calculator opens with an answer where its usual question has none", `${SITE}/calculator?g_model=tiny`, async (page) => {
  await says(page, /at 20 tok\/s\/user/, /ranks first, at 50.0 tok\/s\/GPU/);
  assert.equal(parameter(page, "g_target"), "20");
  await accessible(page);
}, phone);

scenario("an exported file opens with its answer, and needs no server", EXPORTED, async (page) => {
  await says(page, /B200 SGLang FP8 ranks first, at 500 tok\/s\/GPU/);
  await counted(page.locator(".point"), 6);
  await counted(page.locator("main a"), 0);
  await accessible(page);
  await button(page, "H200 SGLang FP8").click();
  await page.reload();
  await counted(page.locator(".point"), 3);
  assert.equal((await saved(page, "PNG", page.locator(".panel").first())).toString("latin1", 1, 4), "PNG");
});

scenario("history marks a regression and its changelog entry", `${TEAM_SITE}/historical?g_model=dsr1&i_seq=1k/1k&g_target=50`, async (page) => {
  const fall = button(page, /^B200 SGLang FP8, 2026-08-02: 300 tok\/s\/GPU.*regression, throughput -40.0%/);
  await counted(page.locator(".point"), 4);
  await counted(page.locator(".point .c-bad"), 1);
  await counted(fall.locator(".c-bad, circle.thin"), 2);
  await button(page.getByRole("region", { name: "Regressions" }), "B200 SGLang FP8").click();
  await page.reload();
  await says(page.getByRole("dialog"), /image: engine:1 → engine:2/, /Try <b>2/, /Pull request 1/);
  await counted(page.locator(".point"), 3);
  await accessible(page);
  assert.match((await saved(page, "CSV")).toString(), /B200 SGLang FP8,2026-08-03,500,measured,"improvement, throughput \+66.7%",13/);
}, phone);

scenario("history starts with one line of each accelerator", `${TEAM_SITE}/historical?g_model=dsr1&i_seq=8k/1k`, async (page) => {
  await counted(page.locator(".curve"), 2);
  await accessible(page);
}, dark);
