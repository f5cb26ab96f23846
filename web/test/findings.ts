// What experiments and explanations add to a run's page.
import assert from "node:assert/strict";
import { accessible, counted, dark, LAB_SITE, phone, saved, says, scenario } from "./browser";

scenario("each variant is a series of its own, and one that failed says why", `${LAB_SITE}/runs/21`, async (page) => {
  const panel = page.getByRole("region", { name: /^Experiment/ });
  await says(panel, /The winner is env.K=b/, /env.K=bwinnerconc 8330.*env.K=ameasured.*env.K=<b>infeasible.*out of memory/, /3301003\+10.0% \(\+8.0% to \+12.0%\)better/);
  // Every point of b beats one of a, which a shared frontier would drop.
  await counted(page.locator(".marker.frontier:not(.swatch *)"), 4);
  assert.deepEqual(await page.locator(".entry").allInnerTexts(), ["a", "b"].map((name) => `B200 SGLang FP8 · env.K=${name} (simulated)`));
  await accessible(page);
  assert.match((await saved(page, "CSV", panel)).toString(), /\r\nconc 8,env.K=b,330,,100,3,0.1,0.08,0.12,better,true,.*simulated/);
}, phone);

scenario("an explanation names the cause, and gives no figure for what was not measured", `${LAB_SITE}/runs/23`, async (page) => {
  const panel = page.getByRole("region", { name: "What moved the number" });
  await says(panel, /explained--x did it/, /From run 22 to run 23, at conc 16: 1,000 → 800 tok\/s\/GPU, -20.0%/, /--xunset<b>1-20.0% \(-22.0% to -18.0%\)4cause/, /imagee:1e:2––not measured/, /driver570580/);
  await counted(panel.locator(".bar"), 2);
  await says(page.getByRole("region", { name: "Comparison" }), /regression/);
  await accessible(page);
  await page.goto(`${LAB_SITE}/runs/25`);
  await says(page, /infersweep explain 23 25/);
}, dark);

scenario("history tells the runs of one day apart", `${LAB_SITE}/historical?g_target=60`, async (page) => {
  const marks = page.getByRole("group", { name: "B200 SGLang FP8", exact: true }).locator(".point");
  await counted(marks, 3);
  const places = await marks.evaluateAll((all) => all.map((mark) => mark.getAttribute("transform")?.split(" ")[0]));
  assert.equal(new Set(places).size, 3);
  await says(page, /Aug 1, 11:00/, /unofficial/);
});
