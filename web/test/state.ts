// What all pages do with slow and failing answers, and with runs that come and go.
import assert from "node:assert/strict";
import { appendFileSync, renameSync, writeFileSync } from "node:fs";
import type { Page, Route } from "playwright-core";
import { accessible, button, counted, FOLLOWED_DIR, FOLLOWED_SITE, parameter, saved, says, scenario, TEAM_SITE, TWO_MODELS_SITE } from "./browser";

const routeOf = (name: string) => (url: URL) => url.pathname === `/api/v1/${name}`;

/** Holds back a route's answers until the function that it returns is called. */
async function slow(page: Page, name: string) {
  let release: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  // The page may have dropped a request by then.
  await page.route(routeOf(name), (route) => released.then(() => route.fallback()).catch(() => undefined));
  return () => release();
}

/** Has a route fail until the function that it returns is called. */
async function failing(page: Page, name: string) {
  let broken = true;
  await page.route(routeOf(name), (route: Route) => (broken ? route.fulfill({ status: 502, contentType: "text/html", body: "<b>Bad gateway" }) : route.continue()));
  return () => (broken = false);
}

async function enter(page: Page, label: string, text: string) {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

const heading = (page: Page) => page.getByRole("heading", { level: 1 });
const answered = (page: Page) => counted(page.locator(".stale"), 0);

const subject = "g_model=dsr1&i_seq=1k/1k";
for (const { path, route, picker, value } of [
  { path: `inference?${subject}`, route: "curves", picker: "As of", value: "2026-08-02" },
  { path: `calculator?${subject}&g_target=50`, route: "best", picker: "Rank by", value: "throughput" },
  { path: `historical?${subject}&g_target=50`, route: "trend", picker: "Percentile", value: "p99" },
  { path: "evaluation?unofficialRun=14&g_model=dsr1&e_bench=gsm8k", route: "scores", picker: "As of", value: "2026-08-03" },
  { path: "reliability?r_range=all-time", route: "success-rates", picker: "Period", value: "last-3-days" },
]) {
  scenario(`/${path} keeps the choice and the last view while an answer is slow, and when it fails`, `${TEAM_SITE}/${path}`, async (page) => {
    const view = () => page.locator("main .panel").first().evaluate((panel) => [...panel.querySelectorAll("h1, .caption, .answer")].map((part) => part.textContent));
    const before = await view();
    const mend = await failing(page, route);
    const release = await slow(page, route);
    await page.getByLabel(picker, { exact: true }).selectOption(value);
    for (const step of [() => counted(page.locator(".stale"), 1), () => (release(), says(page.getByRole("alert"), /status 502.*previous choice/))]) {
      await step();
      assert.equal(await page.getByLabel(picker, { exact: true }).inputValue(), value);
      assert.deepEqual(await view(), before);
    }
    mend();
    await button(page, "Try again").click();
    await answered(page);
    await counted(page.getByRole("alert"), 0);
    assert.notDeepEqual(await view(), before);
  });
}

scenario("prices that are typed during a slow answer all count", `${TEAM_SITE}/calculator?${subject}&g_target=50&open=prices`, async (page) => {
  const release = await slow(page, "best");
  await enter(page, "B200 price", "3.6");
  await enter(page, "H200 price", "0.9");
  assert.equal(parameter(page, "g_price"), "b200:3.6,h200:0.9");
  release();
  await says(page, /H200 SGLang FP8 is cheapest, at \$1.00 per million/);
});

scenario("filters and limits survive a change of workload and of page", `${TEAM_SITE}/calculator?${subject}&i_hw=h200&c_ttft=2&g_target=50`, async (page) => {
  await button(page, "8k/1k").click();
  for (const name of ["Runs", "Inference", "Calculator"]) {
    await page.getByRole("link", { name, exact: true }).click();
    await page.locator('[aria-current="page"]', { hasText: name }).waitFor();
  }
  assert.equal(await page.getByLabel("First token within").inputValue(), "2");
  assert.deepEqual(["i_seq", "i_hw", "g_target"].map((name) => parameter(page, name)), ["8k/1k", "h200", "50"]);
});

scenario("a bad field keeps the form, also in a link", `${TEAM_SITE}/calculator?${subject}&g_target=50`, async (page) => {
  const demand = page.getByLabel("Demand", { exact: true });
  await enter(page, "Demand", "lots");
  await says(page.locator(".picker", { has: demand }), /Enter a number above 0/);
  await enter(page, "Demand", "1e12");
  await says(page.getByRole("alert"), /demand is 1e\+12/);
  await counted(page.locator('[aria-invalid="true"]').and(demand), 1);
  await says(page, /is cheapest/);
  await button(page, "Undo").click();
  await answered(page);
  assert.equal(await demand.inputValue(), "");
  await page.goto(`${page.url()}&c_demand=lots`);
  await says(page.getByRole("alert").last(), /demand is "lots"/);
  await counted(page.locator(".panel"), 0);
  await enter(page, "Demand", "10,000");
  await says(page, /is cheapest/);
  assert.equal(parameter(page, "c_demand"), "10000");
});

scenario("a part that fails says so, and leaves the rest of its page", `${TEAM_SITE}/runs/12`, async (page) => {
  const menders = [await failing(page, "compare"), await failing(page, "curves")];
  await page.reload();
  await says(page, /The comparison could not be loaded/, /The chart could not be loaded/, /Run 12/);
  await accessible(page);
  for (const mend of menders) mend();
  await button(page, "Try again").first().click();
  await counted(page.getByRole("alert"), 0);
  await says(page.getByRole("region", { name: "Comparison" }), /regression/);
});

scenario("an unknown path has the navigation", `${TEAM_SITE}/runs/12/nothing`, async (page) => {
  await says(heading(page), /No such page/);
  await counted(page.locator('[aria-current="page"]'), 0);
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await says(heading(page), /^Runs$/);
});

scenario("History's link to a run opens the workload at hand", `${TEAM_SITE}/historical?g_model=dsr1&i_seq=8k/1k&h_view=table`, async (page) => {
  await page.getByRole("link", { name: "11", exact: true }).first().click();
  assert.match(await page.getByLabel("Model and workload").inputValue(), /8k/i);
});

scenario("Evaluation shows every model of a linked run", `${TWO_MODELS_SITE}/evaluation?unofficialRun=41`, async (page) => {
  await counted(page.locator(".panel"), 2);
  await says(page, /DeepSeek-R1-0528 gsm8k/, /tiny gsm8k/);
  await accessible(page);
});

scenario("reliability takes a range of days", `${TEAM_SITE}/reliability?r_range=all-time`, async (page) => {
  await page.getByLabel("From").fill("2026-08-02");
  await says(heading(page), /No jobs in this period/);
  await page.getByLabel("To", { exact: true }).fill("2026-08-01");
  await says(page.getByRole("alert"), /starts on 2026-08-02, which is after its end/);
  await page.getByLabel("From").fill("2026-08-01");
  await says(page, /8 of 10 jobs/);
  assert.match((await saved(page, "CSV")).toString(), /from 2026-08-01 to 2026-08-01/);
});

scenario("open pages follow a run that starts, dies, resumes and pools its boots", `${FOLLOWED_SITE}/runs/31`, async (page) => {
  const list = await page.context().newPage();
  await list.goto(`${FOLLOWED_SITE}/runs`);
  await says(list, /No results yet/);
  await says(page, /Unknown run/);
  const run = `${FOLLOWED_DIR}/runs/31`;
  renameSync(`${FOLLOWED_DIR}/31`, run);
  await says(page, /measuring/, /0 of 2 succeeded/, /largebig-configrefused.*it takes 16 GPUs/);
  await says(list, /measuring.*0 of 2/);
  await counted(button(page, /concurrency 4.* 100 tok\/s\/GPU/), 1);

  // The test's server holds the lock. A new file in its place is one that nobody holds.
  renameSync(`${run}/lock`, `${FOLLOWED_DIR}/lock`);
  writeFileSync(`${run}/lock`, "");
  await says(page, /abandoned.*1 job may still be running/, /was measuring as 4711 when last seen/);
  await says(list, /abandoned/);
  renameSync(`${FOLLOWED_DIR}/lock`, `${run}/lock`);
  await says(page, /This page follows the run/);

  renameSync(`${FOLLOWED_DIR}/boot2`, `${run}/jobs/boot2`);
  appendFileSync(`${run}/events.jsonl`, '{"time":"2027-08-06T10:09:00Z","state":"done"}\n');
  await counted(button(page, /concurrency 4.* 200 tok\/s\/GPU/), 1);
  await page.getByRole("link", { name: "Details" }).click();
  await says(page.locator(".charts"), /Of the boot of job base alone.*pool 2 boots/);
});
