// What the tests of all pages share. TestThePagesInChromium, in Go, serves the data and runs all.ts.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import axe from "axe-core";
import { type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";

export const { SITE = "", TEAM_SITE = "", LAB_SITE = "", TRAFFIC_SITE = "", EMPTY_SITE = "", LIVE_RUN = "", FINDINGS_SITE = "", TWO_MODELS_SITE = "", FOLLOWED_SITE = "", FOLLOWED_DIR = "", EXPORTED = "" } = process.env;
const browser = chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--host-resolver-rules=MAP * ~NOTFOUND,EXCLUDE 127.0.0.1"] });
after(async () => (await browser).close());

export const dark = { colorScheme: "dark" } as const;
export const phone = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

/** Tests a page, which must also raise no error and ask nothing of another site. */
export function scenario(name: string, url: string, steps: (page: Page) => Promise<void>, options: BrowserContextOptions = {}) {
  void test(name, async (t) => {
    const context = await (await browser).newContext({ permissions: ["clipboard-read", "clipboard-write"], ...options });
    t.after(() => context.close());
    context.setDefaultTimeout(60_000);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
    page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
    await page.goto(url);
    await page.getByRole("heading", { level: 1 }).waitFor();
    await steps(page);
    assert.deepEqual(faults, []);
    // The data's names hold these tags, and the pages use neither.
    assert.equal(await page.locator("main img, main b").count(), 0);
  });
}

/** Checks the page with axe, and that it fits the screen's width. */
export async function accessible(page: Page) {
  await page.locator('[aria-busy="true"]').waitFor({ state: "detached" });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), page.viewportSize()?.width, "the page scrolls sideways");
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
  assert.deepEqual(
    violations.map((v) => `${v.id}: ${v.nodes.map((node) => node.html).join(" ")}`),
    [],
  );
}

/** Waits until there are exactly n of these. */
export async function counted(these: Locator, n: number) {
  if (n > 0) await these.nth(n - 1).waitFor({ state: "attached" });
  await these.nth(n).waitFor({ state: "detached" });
}

export const parameter = (page: Page, name: string) => new URL(page.url()).searchParams.get(name);
export const button = (within: Page | Locator, name: string | RegExp) => within.getByRole("button", { name, exact: true });

/** Waits until the page, or a part of it, says all these. */
export async function says(within: Page | Locator, ...texts: RegExp[]) {
  const part = "goto" in within ? within.locator("main") : within;
  for (const hasText of texts) {
    await part.filter({ hasText }).waitFor().catch(async () => assert.match(String(await part.textContent()), hasText));
  }
}

/** Presses one of the Save buttons, and returns the file. */
export async function saved(page: Page, kind: string, within: Page | Locator = page): Promise<Buffer> {
  const [download] = await Promise.all([page.waitForEvent("download"), button(within, kind).click()]);
  return readFileSync(await download.path());
}
