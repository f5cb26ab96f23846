import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { accessible, button, counted, dark, EMPTY_SITE, parameter, phone, saved, says, scenario, SITE, TEAM_SITE } from "./browser";

const real = "B200 SGLang FP8";
const simulated = 'H200 SGLang FP8 · <img src=x>,"& (simulated)';
const command = `FAST=1 serve --config '{"a": "it'\\''s"}'`;

const point = (page: Page, conc: number) => page.getByRole("button", { name: `${real}, TP8, concurrency ${conc}:` });

scenario("draws each curve's frontier, and says what is doubtful", SITE, async (page) => {
  await counted(page.locator(".point"), 6);
  const places = await Promise.all([16, 4].map((conc) => point(page, conc).getAttribute("transform")));
  const line = await page.getByRole("group", { name: real, exact: true }).locator(".line").getAttribute("d");
  assert.equal(line?.replace(/L.*L/, " L"), `M${places.map((place) => place?.replace(/translate\((.*)\)/, "$1")).join(" L")}`);
  assert.match((await point(page, 8).getAttribute("aria-label")) ?? "", /900 tok\/s\/GPU at 95.0 tok\/s\/user, suspect$/);
  await counted(page.locator(".curve .interval[d^=M]"), 1);
  assert.deepEqual(await page.locator(".entry").allInnerTexts(), [real, simulated]);
  const text = await page.locator("main").innerText();
  for (const want of [/unofficial/, /Simulated\./, /PARTLY SIMULATED/, /1 point failed/, /1 of the 5 points of B200/]) assert.match(text, want);
  await accessible(page);
});

scenario("a point's details open by mouse and by keyboard, and its command copies", SITE, async (page) => {
  await point(page, 8).hover();
  assert.match(await page.getByRole("tooltip").innerText(), /Suspect[^]*the client sent late/);
  await page.mouse.move(0, 0);
  await point(page, 32).focus();
  for (const key of ["ArrowRight", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  const details = page.getByRole("dialog");
  assert.match(await details.innerText(), /TP8 on 8 GPUs, concurrency 4[^]*200 tok\/s\/GPU\s+95%: 190–210[^]*Config\s+base/);
  for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await details.getByText("Copied").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), command);
  await page.reload();
  assert.equal(await details.locator("code").textContent(), command);
  await accessible(page);
  await page.keyboard.press("Escape");
  await counted(details, 0);
  assert.match((await page.locator(":focus").getAttribute("aria-label")) ?? "", /concurrency 4:/);
}, dark);

scenario("the address is the whole view", SITE, async (page) => {
  await page.waitForURL("**/inference?g_model=DeepSeek-R1-0528&i_seq=1k/1k");
  await page.getByRole("button", { name: real, exact: true }).click();
  await page.getByLabel("Log scale").check();
  await page.reload();
  await counted(page.locator(".point"), 2);
  assert.ok(await page.getByLabel("Log scale").isChecked());
  await page.goBack();
  await page.goBack();
  await counted(page.locator(".point"), 6);
  await button(page, "8k/1k").click();
  await counted(page.locator(".point"), 1);
  await page.getByLabel("Model").selectOption("tiny");
  await page.getByRole("heading", { name: "tiny 1k in / 1k out" }).waitFor();
  assert.equal(parameter(page, "g_model"), "tiny");
  await page.goto(`${SITE}/inference?g_model=dsr1&i_metric=y_costh&g_price=b200:3.6`);
  assert.match((await point(page, 16).getAttribute("aria-label")) ?? "", /2.00 \$\/M tok/);
  await says(page, /with own b200 \$3.6\/h/);
  await page.goto(`${SITE}/inference?g_model=dsr1&i_active=b200_sglang&i_optimal=1`);
  await counted(page.locator(".point"), 2);
});

scenario("a run's fixed lengths come first, and its agentic curve is one click away", SITE, async (page) => {
  await says(page.getByRole("heading", { level: 1 }), /1k in \/ 1k out/);
  await button(page, "Agentic").click();
  await button(page, /concurrency 2: 300 tok\/s\/GPU at 40.0 tok\/s\/user/).waitFor();
  await says(page, /Agentic traces/, /tok\/s\/user, p90/, /SIMULATED/);
});

scenario("the table has every point, and no zero for a missing figure", SITE, async (page) => {
  await page.getByRole("button", { name: "Table" }).click();
  await counted(page.locator("tr.row"), 7);
  assert.equal(parameter(page, "i_view"), "table");
  assert.match(await page.locator("tr.row", { hasText: "777" }).innerText(), /128\s+777\s+–/);
  assert.match(await page.getByRole("table").innerText(), /\(simulated\)\s+=<b>key/);
  await page.getByRole("button", { name: "Details" }).first().click();
  assert.equal(await page.locator("code").textContent(), command);
  await accessible(page);
  await button(page, "8k/1k").click();
  assert.match(await page.locator("tr.row", { hasText: "prefill" }).innerText(), /36\s+4\s+800\s+60.0\s+88.9/);
});

scenario("a phone needs no sideways scroll, and a tap opens a point", SITE, async (page) => {
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - 360);
  await point(page, 4).tap();
  assert.equal(await page.getByRole("dialog").locator("code").textContent(), command);
  assert.equal(await overflow(), 0);
  await page.getByRole("button", { name: "Close" }).tap();
  await page.getByRole("button", { name: "Table" }).tap();
  await page.getByRole("table").waitFor();
  assert.equal(await overflow(), 0);
}, phone);

scenario("a view with nothing to draw says why, and leads on", `${SITE}/inference?g_model=dsr1&g_rundate=2020-01-01`, async (page) => {
  assert.match(await page.locator("main").innerText(), /no points of DeepSeek-R1-0528 .* as of 2020-01-01/);
  await page.goto(`${SITE}/inference?g_rundate=soon`);
  assert.match(await page.getByRole("alert").innerText(), /YYYY-MM-DD/);
  await page.getByRole("button", { name: "Show the latest results" }).click();
  await counted(page.locator(".point"), 6);
});

scenario("a chart is saved with its labels", SITE, async (page) => {
  const svg = (await saved(page, "SVG")).toString();
  for (const want of ["DeepSeek-R1-0528, 1k in / 1k out (simulated)", "&lt;img src=x&gt;", "PARTLY SIMULATED", "Suspect", 'stroke="rgb(0, 114, 178)"', "From unofficial run 2"]) assert.ok(svg.includes(want), want);
  const png = await saved(page, "PNG");
  assert.equal(png.toString("latin1", 1, 4), "PNG");
  assert.equal(png.readUInt32BE(16), 2 * Number(/width="(\d+)"/.exec(svg)?.[1]));
  const csv = (await saved(page, "CSV")).toString().trimEnd().split("\r\n");
  assert.equal(csv.length, 8);
  assert.match(csv[1] ?? "", /^DeepSeek-R1-0528,1k\/1k,B200 SGLang FP8,base,TP8,8,4,200,190,210,90,.*,frontier,/);
  assert.match(csv[7] ?? "", /,"H200 SGLang FP8 · <img src=x>,""& \(simulated\)",'=<b>key,/);
});

scenario("InferenceX's links draw a run over the official curves", `${TEAM_SITE}/inference?unofficialRun=14`, async (page) => {
  const on = page.locator('.entry[aria-pressed="true"]');
  assert.deepEqual(await on.allInnerTexts(), [real, "H200 SGLang FP8", `${real} · unofficial run 14`]);
  await button(page, "Stop comparing").click();
  await counted(page.locator(".entry", { hasText: "run 14" }), 0);
  await says(page, /Runs and changes of 2026-08-03/);
  await page.goto(`${TEAM_SITE}/inference?i_dates=2026-08-01~r11`);
  await counted(page.getByRole("group", { name: `${real} · 2026-08-01`, exact: true }).locator(".point"), 3);
  await page.goto(`${TEAM_SITE}/inference?UNOFFICIALRUNS=99`);
  await says(page, /Unknown run/, /infersweep ingest/);
});

scenario("many curves start as the best of each accelerator", `${TEAM_SITE}/inference?g_model=dsr1&i_seq=8k/1k`, async (page) => {
  assert.deepEqual(await page.locator('.entry[aria-pressed="true"]').allInnerTexts(), ["B200 e4 FP8", "H200 e4 FP8"]);
  await button(page, "Show all").click();
  await counted(page.locator(".curve"), 10);
  await button(page, "Filters").click();
  await button(page, "H200").click();
  await counted(page.locator(".curve"), 5);
  await button(page, "Prices").click();
  await accessible(page);
  await page.goto(`${TEAM_SITE}/inference?i_vendor=AMD`);
  await says(page, /Nothing measured for this choice/);
});

scenario("an empty store says how to fill it, on every page", EMPTY_SITE, async (page) => {
  await says(page, /No results yet[^]*infersweep demo/);
  await accessible(page);
  for (const name of ["Calculator", "History", "Evaluation", "Reliability", "Runs"]) {
    await page.getByRole("link", { name }).click();
    await page.getByRole("link", { name }).and(page.locator("[aria-current]")).waitFor();
    await says(page, /^No .* yet[^]*infersweep ingest/);
  }
  await counted(page.getByRole("link", { name: "Pull requests" }), 0);
  await page.goto(`${EMPTY_SITE}/pulls`);
  await says(page, /No bot runs on this server/);
});
