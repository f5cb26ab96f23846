import assert from "node:assert/strict";
import { accessible, button, counted, saved, says, scenario, TRAFFIC_SITE } from "./browser";

scenario("draws goodput and latency against rate, and marks what was not sustained", `${TRAFFIC_SITE}/inference?i_seq=1k/1k@rate`, async (page) => {
  await says(page, /1k in \/ 1k out by rate \(90% within TTFT 500 ms\)/, /Not sustained: its queue still grew/, /Over the limits/);
  await counted(page.locator(".point"), 6);
  await counted(page.locator(".point .struck"), 1);
  await button(page, /TP8, 16 req\/s: 0.00 req\/s at 16.0 req\/s, not sustained$/).hover();
  await says(page.getByRole("tooltip"), /Not sustained, so never ranked/);
  await page.mouse.move(0, 0);
  await accessible(page);

  await page.getByLabel("Metric").selectOption("ttft");
  await button(page, /TP8, 8 req\/s: 0.400 s at 8.00 req\/s, within limits$/).waitFor();
  await counted(page.locator(".plot .rule"), 1);
  assert.match(String(await saved(page, "CSV")), /TP8,8,0.5,,/);

  await page.getByRole("link", { name: "Calculator" }).click();
  await says(page, /B200 SGLang FP8 ranks first, at 1.00 req\/s\/GPU/, /Missed at12.0 req\/s/, /Cost of requests/);
  await counted(page.getByLabel("Users at once"), 0);
  await page.getByRole("link", { name: "History" }).click();
  await says(page, /at the highest rate within the limits/);
});

scenario("lists named workloads, and gives embeddings their own figures", `${TRAFFIC_SITE}/inference?i_seq=1k/1k&i_xmode=ttft&i_view=table`, async (page) => {
  await page.getByLabel("Workload").selectOption({ label: "<b>chats" });
  await says(page.getByRole("heading", { level: 1 }), /<b>chats$/);
  await page.getByLabel("Workload").selectOption({ label: "embeddings-512" });
  await says(page, /texts\/s\/GPU/);
  assert.doesNotMatch(await page.getByRole("region", { name: "Points" }).innerText(), /TTFT|Interactivity|Output/);
  assert.equal(await page.getByLabel("Against").inputValue(), "e2e");
  await page.getByRole("link", { name: "Calculator" }).click();
  await says(page, /ranks first, at 100 texts\/s\/GPU/);
  assert.doesNotMatch(await page.locator("main").innerText(), /tok\/s\/user/);
  await accessible(page);
});
