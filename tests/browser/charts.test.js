import assert from "node:assert/strict";
import { PLANS, becomes, eventually, pageTest } from "./playground.js";

/** Returns the point at a fraction of a chart's width, some pixels below its top. */
async function pointOn(chart, fraction, y = 12) {
  const box = await chart.boundingBox();
  return [box.x + box.width * fraction, box.y + y];
}

async function drag(app, chart, from, to) {
  await app.page.mouse.move(...(await pointOn(chart, from)));
  await app.page.mouse.down();
  await app.page.mouse.move(...(await pointOn(chart, to)), { steps: 3 });
  await app.page.mouse.up();
}

pageTest("lanes come most throttled first, and can be searched and scrolled", async (app) => {
  const clients = Array.from({ length: 30 }, (_, n) => `c${n}`);
  await app.config.fill(`plan=p capacity=1 refill=1\n${clients.map((id) => `client=${id} plan=p`).join("\n")}`);
  await app.log.fill(clients.map((id, n) => `0,${id},GET,/\n`.repeat(n + 1)).join(""));
  await becomes(() => app.laneNames(), clients.slice(-8).toReversed());

  await app.page.locator(".lanes .scroller").evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await becomes(() => app.laneNames(), clients.slice(0, 8).toReversed());
  await app.page.getByLabel("Find a client").fill("C17");
  await becomes(() => app.laneNames(), ["c17"]);
  await app.button("c17 17 rate-limited").click();
  await app.shows("1 allowed, 17 rate-limited");
  await app.shows("18 decisions");
});

pageTest("the keyboard zooms from a week down to a millisecond", async (app) => {
  await app.config.fill(PLANS);
  await app.log.fill([0, 3.5, 7].map((days) => `${1_772_409_600_000 + days * 86_400_000},acme,GET,/`).join("\n"));
  await becomes(() => app.inView(), "7 d 6 h");

  const timeline = app.page.getByRole("group", { name: "Timeline" });
  await timeline.pressSequentially("+".repeat(32));
  await becomes(() => app.inView(), "1 ms");
  await becomes(() => app.column("Time"), ["Mar 5 12:00:00.000"]);
  await app.shows("2026-03-05 UTC");
  await timeline.pressSequentially("d".repeat(8));
  await app.shows("No decision passes these filters");
  await timeline.press("0");
  await app.shows("3 decisions");
});

pageTest("the mouse brushes, pans and zooms, and the table follows", async (app) => {
  await app.enterExample();
  await drag(app, app.lanes, 0.35, 0.6);
  await becomes(() => app.column("Client"), ["globex"]);
  await drag(app, app.lanes, 0.95, 0.05);
  await becomes(() => app.column("Client"), ["stranger"]);
  await drag(app, app.page.getByRole("img", { name: "All decisions in the whole log" }), 0.002, 0.2);
  await becomes(() => app.column("Time"), ["0.000 s", "0.100 s"]);
  await app.page.getByLabel("Visible range").uncheck();
  await app.shows("5 decisions");

  await app.button("Fit").click();
  await becomes(() => app.inView(), "1.133 s");
  await app.lanes.hover();
  await app.page.mouse.wheel(0, -300);
  await becomes(() => app.inView(), /^\d+ ms$/);
});

pageTest("the level chart has the true ramp, under a cursor that all charts share", async (app) => {
  await app.enterExample();
  // The bucket holds 1 after the POST at 0, and gains 1 a second. The axis runs from -16.5 to 1116.5.
  await app.page.mouse.move(...(await pointOn(app.lanes, 616.5 / 1133)));
  await becomes(() => app.page.locator(".reading").textContent(), /^1\.(59|6)\d* of 3$/);
  await becomes(() => app.page.locator(".cursor").textContent(), /^0\.(59|60)\d s/);
});

pageTest("a chosen decision is explained, and marked in both charts", async (app) => {
  await app.enterExample();
  await app.table.getByRole("row", { name: "rate-limited" }).click();
  await app.shows("POST costs 2, the bucket held 1.1, retry in 900 ms");
  for (const chart of ["Decisions of each client", "Token level of starter"]) {
    await eventually(async () => {
      const places = await app.paintedAt(chart, "text");
      assert.ok(places.length > 0 && places.every((place) => Math.abs(place - 116.5 / 1133) < 0.012), chart);
    });
  }

  await app.table.press("ArrowDown");
  await app.shows("GET costs 1, the bucket held 10, which leaves 9");
  await app.page.getByRole("img", { name: "Token level of pro" }).waitFor();
  await app.page.mouse.click(...(await pointOn(app.lanes, 816.5 / 1133, 36)));
  await becomes(() => app.explanation.textContent(), /stranger.*does not list this client/);
});

pageTest("the table has what is left and the retry time, and filters by client, reason and rule", async (app) => {
  await app.enterExample();
  const denial = ["0.100 s", "acme", "POST /v1/orders", "rate-limited", "starter", "1", "900 ms"];
  assert.deepEqual((await app.rows())[1], denial);

  await app.page.getByLabel("Filter by client").fill("glob");
  await becomes(() => app.column("Remaining"), ["9"]);
  await app.page.getByLabel("Filter by client").fill("");
  await app.page.getByLabel("Filter by reason").selectOption("Unknown client");
  await becomes(() => app.column("Client"), ["stranger"]);
  await app.page.getByLabel("Filter by reason").selectOption("Any reason");
  await app.page.getByLabel("Filter by rule").selectOption("starter");
  await becomes(() => app.rows(), [denial]);
});

pageTest("each sample shows its lesson, with a level for each rule", async (app) => {
  const lessons = {
    "double burst": /sliding window.*the window had 0 of 20 left/,
    "organisation quota": /org=acme.*nothing was taken/,
    Leases: /0 of 4 were free/,
    "Peak hours": /override 1/,
    "shadow rollout": /would be denied if this rule were enforced/,
  };
  for (const [title, lesson] of Object.entries(lessons)) {
    await app.sample(title);
    await eventually(async () => {
      await app.button("Explain first denial").click();
      assert.match(await app.explanation.textContent(), lesson);
    });
    const sorted = async (names) => (await names.allTextContents()).toSorted();
    await becomes(() => sorted(app.page.locator(".track strong")), await sorted(app.explanation.locator("li strong")));
  }
});
