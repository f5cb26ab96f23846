// The envelopes, zoom, and what saved files say.
import assert from "node:assert/strict";
import { accessible, button, counted, parameter, phone, saved, says, scenario, SITE, TEAM_SITE } from "./browser";

/** The words of a saved picture, with its lines joined. */
const words = (svg: Buffer) => svg.toString().replace(/<[^>]*>/g, " ").replace(/\s+/g, " ");

scenario("an envelope names its holders, and the legend stays in place", `${TEAM_SITE}/inference?g_model=dsr1&i_seq=8k/1k`, async (page) => {
  await says(page.getByRole("list", { name: "Best of each accelerator" }), /B200, from 25.0 tok\/s\/user: e4 FP8 to 100/, /H200, from/);
  assert.match(words(await saved(page, "SVG")), /as of 2026-08-01, with no filter\. 2 of 10 curves are shown.*H200, from 25.0/);
  const names = await page.locator(".entry").allInnerTexts();
  await button(page, "H200 e1 FP8").click();
  await counted(page.locator(".curve"), 3);
  assert.deepEqual(await page.locator(".entry").allInnerTexts(), names);
});

scenario("a zoom lives in the address, and is saved with the picture", `${TEAM_SITE}/inference?g_model=dsr1&i_seq=1k/1k`, async (page) => {
  await counted(page.locator(".point"), 6);
  const box = await page.locator(".point").first().boundingBox();
  assert.ok(box);
  await page.mouse.move(box.x - 20, box.y - 5);
  await page.mouse.down();
  await page.mouse.move(box.x + 50, box.y + 50);
  await page.mouse.up();
  await counted(page.locator(".point"), 1);
  assert.equal(parameter(page, "i_point"), null);
  await page.reload();
  await counted(page.locator(".point"), 1);
  assert.match(words(await saved(page, "SVG")), /Zoomed to .* which leaves out 5 points/);
  await button(page, "8k/1k").click();
  await says(page, /8k in/, /Zoomed to/);
  await button(page, "Reset zoom").click();
  await counted(page.locator(".point"), 6);
  await button(page, "Zoom in").click();
  await says(page, /Zoomed to/);
  await accessible(page);
});

scenario("saved files hold the filters and the warnings, and name what is not drawn", `${SITE}/inference?g_model=dsr1&i_seq=1k/1k&i_prec=fp8`, async (page) => {
  const csv = (await saved(page, "CSV")).toString();
  for (const text of [csv, words(await saved(page, "SVG"))]) {
    for (const want of [/as of 2026-08-04, of only: precision fp8/, /1 point failed/, /say nothing about real hardware/, /Not drawn, with no figure for “Interactivity, median”: 1 of the 5 points of B200/]) assert.match(text, want);
  }
  assert.match(csv, /,128,777,.*,no figure,/);
});

scenario("crosses are spoken of only where they are drawn", `${TEAM_SITE}/inference?unofficialRun=14`, async (page) => {
  await says(page, /drawn with crosses/);
  await button(page, "B200 SGLang FP8 · unofficial run 14").click();
  await says(page, /drawn nowhere in this view/);
});

scenario("a narrow calculator cuts no label, and its picture has the whole question", `${TEAM_SITE}/calculator?g_model=dsr1&i_seq=1k/1k&g_target=50&c_demand=20000&c_mw=5&i_prec=fp8`, async (page) => {
  const picture = words(await saved(page, "SVG"));
  for (const want of [/20,?000 (total )?tok/, /precision fp8/, /2026-08-03/, /tok\/s\/user · 40 GPUs · [\d,]+ GPUs in 5 MW/]) assert.match(picture, want);
  assert.doesNotMatch(picture, /…/);
}, phone);
