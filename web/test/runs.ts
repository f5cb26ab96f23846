import assert from "node:assert/strict";
import { appendFileSync, readFileSync } from "node:fs";
import type { Locator } from "playwright-core";
import { accessible, button, counted, dark, LIVE_RUN, phone, saved, says, scenario, TEAM_SITE } from "./browser";

scenario("a run's page follows it, and shows its logs and why a job failed", `${TEAM_SITE}/runs`, async (page) => {
  await says(page.locator("tr.row").first(), /^15.*unofficial.*measuring/);
  await accessible(page);
  await page.getByRole("link", { name: "15", exact: true }).click();
  await says(page, /This page follows the run/, /out of <b>memory \(fix: use more GPUs\)CUDA error/, /the client sent late/, /Note: the cache was not reset/, /Note on B200 SGLang FP8 at concurrency 4: the cache was not reset/);
  assert.match((await saved(page, "CSV", page.locator(".panel", { has: page.getByRole("region", { name: "Points", exact: true }) }))).toString(), /the cache was not reset/);
  await button(page, "engine.log").click();
  await page.reload();
  const log = page.getByRole("region", { name: "engine.log of base" });
  await says(log, /^<img src=x> ready$/m);
  await accessible(page);
  appendFileSync(`${LIVE_RUN}/jobs/base/engine.log`, "goodbye\n");
  appendFileSync(`${LIVE_RUN}/events.jsonl`, '{"time":"2026-08-05T10:09:00Z","job":"base","state":"done"}\n{"time":"2026-08-05T10:09:00Z","state":"done"}\n');
  await says(page.getByRole("status").first(), /done/);
  await says(log, /goodbye/);
  await counted(page.locator(".point"), 2);
});

scenario("a point shows its latencies, requests, cache hits and power", `${TEAM_SITE}/runs/15`, async (page) => {
  await page.getByRole("link", { name: "Details" }).first().click();
  await says(page, /Median 110 ms, p99 120 ms, of 3 requests. Without 1 failed/, /By the engine's count, 50.0% in all/, /Mean of 2 GPUs/);
  await page.getByRole("group", { name: /^Timeline/ }).focus();
  for (const key of ["ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
  await page.reload();
  await says(page.locator(".told"), /^<b>chat, turn 1 · sent at 1.00 s · first token after 110 ms .* 100 tokens in, 50 cached/);
  await accessible(page);
  const power = page.locator(".panel", { hasText: "Mean of 2 GPUs" });
  assert.match((await saved(page, "CSV", power)).toString(), /Mean of 2 GPUs,0,400,.*run 15 of 2026-08-05.*the cache was not reset\r\nMean of 2 GPUs,1,600,/);
  await page.getByRole("link", { name: "← Run 15" }).click();
  await page.getByRole("link", { name: "Details" }).nth(1).click();
  await says(page, /The store has no requests of this point/);
}, { ...dark, ...phone });

scenario("a point says what limits it, has one time axis, and lies beside another", `${TEAM_SITE}/runs/15`, async (page) => {
  await page.getByRole("link", { name: "Details" }).first().click();
  await says(page, /What limits it: the <b>batch limit is reached/, /--vary arg.max-batch=2,8/, /KV cache, peak75%/);
  const waiting = page.getByRole("img", { name: "Waiting over time: <b>w0; w1" });
  const ticks = (chart: Locator) => chart.locator(".axes g[transform$=' 0)']").evaluateAll((all) => all.map((tick) => `${tick.textContent} ${tick.getBoundingClientRect().left}`));
  await waiting.waitFor();
  await accessible(page);
  const ofRequests = await ticks(page.getByRole("img", { name: /^4 requests/ }));
  assert.ok(ofRequests.length > 2);
  assert.deepEqual(await ticks(waiting), ofRequests);
  assert.deepEqual(await ticks(page.getByRole("img", { name: /^GPU power over time/ })), ofRequests);
  assert.match((await saved(page, "CSV", page.locator(".panel", { has: waiting }))).toString(), /KV cache in use \(%\), <b>w0",2,75,/);
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "w0-0.json.gz" }).click()]);
  assert.deepEqual([download.suggestedFilename(), readFileSync(await download.path(), "utf8")], ["conc4-w0-0.json.gz", "a trace"]);

  await page.getByLabel("Beside a point of run").selectOption("12");
  await page.getByLabel("Beside", { exact: true }).selectOption({ index: 1 });
  await page.reload();
  const headings = page.getByRole("heading", { level: 1 });
  await counted(headings, 2);
  const [left, right] = await Promise.all([headings.nth(0).boundingBox(), headings.nth(1).boundingBox()]);
  assert.ok(left && right);
  assert.ok(left.y === right.y && left.x < right.x, "the points are not side by side");
  await accessible(page);
});

scenario("a run's page says that it regressed, and what changed", `${TEAM_SITE}/runs/12`, async (page) => {
  await says(page.getByRole("region", { name: "Comparison" }), /regressiondsr1 1k\/1k B200 SGLang FP8.*-40.0%3image: engine:1 → engine:2/);
  await says(page, /Try <b>2/);
  await accessible(page);
  await page.goto(`${TEAM_SITE}/runs/99`);
  await says(page, /Unknown run/);
  await counted(page.getByRole("link", { name: "List the runs" }), 1);
}, phone);
