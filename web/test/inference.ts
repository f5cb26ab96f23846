// Drives the inference page. TestThePageInChromium, in Go, serves the data and runs this file.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import axe from "axe-core";
import { type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";

const { CHROMIUM, SITE = "", EMPTY_SITE = "" } = process.env;
const browser = chromium.launch({ executablePath: CHROMIUM, args: ["--host-resolver-rules=MAP * ~NOTFOUND,EXCLUDE 127.0.0.1"] });
after(async () => (await browser).close());

const real = "B200 SGLang FP8";
const simulated = 'H200 SGLang FP8 · <img src=x>,"& (simulated)';
const command = `FAST=1 serve --config '{"a": "it'\\''s"}'`;

/** Tests a page, which must also raise no error and ask nothing of another site. */
function scenario(name: string, url: string, steps: (page: Page) => Promise<void>, options: BrowserContextOptions = {}) {
  void test(name, async () => {
    const context = await (await browser).newContext({ permissions: ["clipboard-read", "clipboard-write"], ...options });
    context.setDefaultTimeout(60_000);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
    page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
    await page.goto(url);
    await page.getByRole("heading").waitFor();
    await steps(page);
    assert.deepEqual(faults, []);
    await context.close();
  });
}

async function accessible(page: Page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run()");
  assert.deepEqual(
    violations.map((v) => `${v.id}: ${v.nodes.map((node) => node.html).join(" ")}`),
    [],
  );
}

/** Waits until there are exactly n of these. */
async function counted(these: Locator, n: number) {
  if (n > 0) await these.nth(n - 1).waitFor({ state: "attached" });
  await these.nth(n).waitFor({ state: "detached" });
}

const point = (page: Page, conc: number) => page.getByRole("button", { name: `${real}, TP8, concurrency ${conc}:` });
const parameter = (page: Page, name: string) => new URL(page.url()).searchParams.get(name);

scenario("draws each curve's frontier, and says what is doubtful", SITE, async (page) => {
  await counted(page.locator(".point"), 6);
  const places = await Promise.all([16, 4].map((conc) => point(page, conc).getAttribute("transform")));
  const line = await page.getByRole("group", { name: real, exact: true }).locator("polyline").getAttribute("points");
  assert.equal(line, places.map((place) => place?.replace(/translate\((.*) (.*)\)/, "$1,$2")).join(" "));
  assert.match((await point(page, 8).getAttribute("aria-label")) ?? "", /900 tokens\/s per GPU at 95.0 per user, suspect$/);
  await counted(page.locator(".curve .interval[d^=M]"), 1);
  assert.deepEqual(await page.locator(".entry").allInnerTexts(), [real, simulated]);
  await counted(page.locator("main img"), 0);
  const text = await page.locator("main").innerText();
  for (const want of [/unofficial/, /Simulated\./, /PARTLY SIMULATED/, /1 point failed/, /leaves out 1 point/]) assert.match(text, want);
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
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await details.getByText("Copied").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), command);
  await page.reload();
  assert.equal(await details.locator("code").textContent(), command);
  await accessible(page);
  await page.keyboard.press("Escape");
  await counted(details, 0);
  assert.match((await page.locator(":focus").getAttribute("aria-label")) ?? "", /concurrency 4:/);
}, { colorScheme: "dark" });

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
  await page.getByLabel("Workload").selectOption("8k/1k");
  await counted(page.locator(".point"), 1);
  await page.getByLabel("Model").selectOption("tiny");
  await page.getByRole("heading", { name: "tiny 1k in / 1k out" }).waitFor();
  assert.equal(parameter(page, "g_model"), "tiny");
  await page.goto(`${SITE}/inference?g_model=dsr1&i_active=b200_sglang&i_optimal=1`);
  await counted(page.locator(".point"), 2);
});

scenario("the table has every point, and no zero for a missing figure", SITE, async (page) => {
  await page.getByRole("button", { name: "Table" }).click();
  await counted(page.locator("tr.row"), 7);
  assert.equal(parameter(page, "i_view"), "table");
  assert.match(await page.locator("tr.row", { hasText: "777" }).innerText(), /128\s+777\s+–/);
  assert.match(await page.getByRole("table").innerText(), /\(simulated\)\s+<b>key/);
  await page.getByRole("button", { name: "Details" }).first().click();
  assert.equal(await page.locator("code").textContent(), command);
  await accessible(page);
  await page.getByLabel("Workload").selectOption("8k/1k");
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
}, { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true });

scenario("a view with nothing to draw says why, and leads on", `${SITE}/inference?g_model=dsr1&g_rundate=2020-01-01`, async (page) => {
  assert.match(await page.locator("main").innerText(), /no points of DeepSeek-R1-0528 .* as of 2020-01-01/);
  await page.goto(`${SITE}/inference?g_rundate=soon`);
  assert.match(await page.getByRole("alert").innerText(), /Invalid date/);
  await page.getByRole("button", { name: "Show the latest results" }).click();
  await counted(page.locator(".point"), 6);
});

scenario("an empty store says how to fill it", EMPTY_SITE, async (page) => {
  assert.match(await page.locator("main").innerText(), /No results yet[^]*infersweep demo/);
  await accessible(page);
});
