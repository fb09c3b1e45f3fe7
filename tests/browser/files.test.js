import assert from "node:assert/strict";
import { truncateSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { LOG, PLANS, becomes, eventually, file, lines, pageTest, policy, requestsAt, tokenweir } from "./playground.js";

const second = (n) => String(Math.floor(n / 3)).padStart(2, "0");
const user = (n) => ["acme", "acme", "globex", "acme", "stranger"][n % 5];

/** A log in each format, each of another length so that its totals are its own. */
const LOGS = {
  "access.log": lines(20, (n) => `192.0.2.1 - ${user(n)} [02/Mar/2026:10:00:${second(n)} +0000] "POST /a HTTP/1.1" 200 1`),
  "sheet.csv": `User;Time;Method\r\n${lines(21, (n) => `${user(n)};2026-03-02 10:00:${second(n)};PUT\r`)}`,
  "proxy.jsonl": lines(22, (n) => JSON.stringify({ timestampMs: n * 300, client: user(n), method: "POST" })),
  "iis.log": `#Fields: date time cs-username cs-method cs-uri-stem\n${lines(23, (n) => `2026-03-02 10:00:${second(n)} ${user(n)} POST /a`)}`,
  "elb.log": lines(24, (n) => `2026-03-02T10:00:${second(n)}.000000Z lb 192.0.2.1:80 10.0.0.1:80 0.001 0.001 0.001 200 200 0 1 "GET http://a.example:80/ HTTP/1.1" "curl" - -`),
  "requests.csv.gz": gzipSync(lines(25, (n) => `${n * 200},${user(n)},POST,/a`)),
  "utf16.csv": Buffer.from(`\uFEFF${lines(26, (n) => `${n * 200},${user(n)},POST,/a`)}`, "utf16le"),
};

/** Gigabytes of comments, which unpack from little and would take minutes. */
const ENDLESS = Buffer.concat([gzipSync("0,first,GET,/\n"), ...Array(500).fill(gzipSync(`# ${"-".repeat(60)}\n`.repeat(500_000)))]);

async function agreesWithCommandLine(app, ...args) {
  const config = file("config", await app.config.inputValue());
  const report = JSON.parse(tokenweir("replay", config, ...args, "--format", "json"));
  await app.hasTotals(report.allowed, report.rateLimited, report.unknownClient);
  const notices = () => app.page.locator(".notice").allTextContents();
  await eventually(async () => {
    // What follows a colon may name a flag, where the page names its own control.
    for (const { message } of report.notices) assert.ok((await notices()).some((it) => it.startsWith(message.split(/[:`]/)[0])), message);
  });
}

pageTest("each format gives the command line's totals and notices", async (app) => {
  await app.config.fill(PLANS);
  for (const [name, content] of Object.entries(LOGS)) {
    const path = file(name, content);
    await app.openLog(path);
    await agreesWithCommandLine(app, path);
  }
  await becomes(() => app.log.inputValue(), /^0,acme,POST,\/a\n200,acme/);
});

pageTest("files of many blocks give the command line's totals, in any encoding", async (app) => {
  const log = (count, first) => lines(count, (n) => `${first + n * 70},${user(n)},POST,/é/${n}`);
  const paths = [
    file("plain.csv", log(200_000, 0)),
    file("wide.csv", Buffer.from(`\uFEFF${log(100_000, 1)}`, "utf16le")),
    file("packed.gz", gzipSync(log(150_000, 2))),
    file("last.csv", log(50_000, 3)),
  ];
  await app.config.fill(PLANS);
  await app.openLog(paths);
  await agreesWithCommandLine(app, ...paths);
});

pageTest("a time zone is understood in a log's options, though the first worker has none", async (app) => {
  // In Berlin these are an hour less apart than in UTC.
  const log = "time,client\n2026-03-29 01:50:00,acme\n2026-03-29 03:10:00,acme\n";
  await app.enter(policy({ r: { kind: "slidingWindow", limit: 1, window: "30m" } }), log, 2, 0, 0);
  await app.setOption("Reading options", "Zone of the log", "Europe/Berlin");
  await app.hasTotals(1, 1, 0);
  await app.setOption("Reading options", "Zone of the log", "Europe/Berln");
  await app.shows("did you mean");
});

pageTest("a time zone is understood in a config, though the first worker has none", async (app) => {
  const daily = (zone) => policy({ r: { kind: "calendarWindow", period: "day", limit: 1, zone } });
  const hours = (...all) => requestsAt(...all.map((hour) => hour * 3_600_000));
  await app.enter(daily("UTC"), hours(14, 16), 1, 1, 0);
  await app.config.fill(daily("Asia/Tokyo").replace("zone", String.raw`\u007aone`));
  await app.hasTotals(2, 0, 0);

  await app.tab("What if");
  await app.button("Pin as baseline").click();
  await app.config.fill(daily("UTC"));
  await app.hasTotals(1, 1, 0);
  // After a reload, only the pin names a zone.
  await app.page.reload();
  await app.tab("What if");
  await becomes(() => app.page.getByRole("row", { name: "In all" }).getByRole("button").allTextContents(), ["1", "0"]);
});

pageTest("several files, and the reading options, do what the flags do", async (app) => {
  const header = "at,key,method\n";
  const paths = [
    file("late.csv", `${header}5,acme,POST\nsoon,acme,POST\n6,acme,POST\n`),
    file("early.csv", `${header}1,acme,POST\n3,acme,POST\n3,other,GET\n`),
  ];
  await app.config.fill(PLANS);
  await app.openLog(paths);
  await app.chooseColumns({ time: "at", client: "key" });
  await app.setOption("Reading options", "Unit of times", "s");
  await app.setOption("Reading options", "Sort by time", true);
  await app.shows("late.csv:3");
  await app.button("Skip such rows").click();
  await app.page.getByLabel("Default plan").selectOption("pro");

  const flags = "--column time=at --column client=key --time-unit s --sort --skip-bad-rows --default-plan pro";
  await agreesWithCommandLine(app, ...paths, ...flags.split(" "));
  await app.hasTotals(5, 0, 0);
  await app.shows("skipped 1 bad row");
});

pageTest("a file is read again when the config begins to use another attribute", async (app) => {
  const keyedBy = (key) => `{ "rules": { "r": { "kind": "fixedWindow", "limit": 1, "window": "1h", "key": ["${key}"] } }, "resources": { "all": { "rules": ["r"] } } }`;
  await app.config.fill(keyedBy("client"));
  await app.openLog(file("teams.jsonl.gz", gzipSync(lines(6, (n) => JSON.stringify({ timestampMs: n, client: "a", team: `t${n % 4}` })))));
  await app.hasTotals(1, 5, 0);
  await app.config.fill(keyedBy("team"));
  await app.hasTotals(4, 2, 0);
});

pageTest("a log is dropped on the page, and a config on its editor", async (app) => {
  await app.drop({ requests: LOG });
  await app.shows("Put them on starter");
  await app.drop({ plans: PLANS }, app.config);
  await app.hasTotals(3, 1, 1);
  assert.deepEqual([await app.config.inputValue(), await app.log.inputValue()], [PLANS, LOG]);
});

pageTest("an opened log is shown from its first line", async (app) => {
  const scrolled = () => app.log.evaluate((area) => area.scrollTop);
  await app.log.evaluate((area) => area.scrollTo(0, 2000));
  assert.ok((await scrolled()) > 0);
  await app.openLog(file("long.csv", lines(300, (n) => `${n},acme,GET,/`)));
  await becomes(() => app.log.inputValue(), /^0,acme/);
  assert.equal(await scrolled(), 0);
});

pageTest("a huge paste is previewed like a file", async (app) => {
  await app.config.fill(PLANS);
  await app.paste("0,globex,GET,/v1/items\n".repeat(100_000));
  await app.hasTotals(10, 99_990, 0);
  await app.shows("Preview of the first lines");
});

pageTest("a long read shows a preview and its progress, and can be cancelled", async (app) => {
  await app.enterExample();
  await app.openLog(file("endless.gz", ENDLESS));

  await becomes(() => app.log.inputValue(), /^0,first,GET,\/\n# -/);
  await eventually(async () => assert.ok((await app.page.getByRole("progressbar").evaluate((bar) => bar.value)) > 0));
  await app.button("Cancel").click();
  await becomes(() => app.log.inputValue(), LOG);
  await app.config.fill(`${PLANS}client=stranger plan=pro`);
  await app.hasTotals(4, 1, 0);
});

pageTest("cancelling the read of a saved file keeps it", async (app) => {
  await app.config.fill(PLANS);
  await app.openLog(file("saved.gz", LOGS["requests.csv.gz"]));
  await app.hasKeptFiles(1);
  let startWorker;
  const cancelled = new Promise((resolve) => (startWorker = resolve));
  await app.page.context().route("**/worker_bg.wasm", (route) => cancelled.then(() => route.continue()));
  await app.page.reload();
  await app.button("Cancel").click();
  startWorker();
  await app.button("Read again").click();
  await becomes(() => app.log.inputValue(), /^0,acme,POST/);
});

pageTest("a damaged or oversized file gets a message, and the way back", async (app) => {
  await app.enterExample();
  await app.openLog(file("cut.gz", LOGS["requests.csv.gz"].subarray(0, 60)));
  await app.shows("cannot read cut.gz");
  await app.shows("Stale");
  await app.button("Undo").click();
  await becomes(() => app.log.inputValue(), LOG);

  const huge = file("huge.csv", LOG);
  truncateSync(huge, 5 * 2 ** 30);
  await app.openLog(huge);
  await app.shows(/too large for the page.*tokenweir replay/);
  await app.hasTotals(3, 1, 1);
});

pageTest("one denial in a million rows is visible, and the newest edit wins", async (app) => {
  const calm = (n) => `${1_772_409_600_000 + n * 600},globex,GET,/`;
  await app.config.fill(PLANS);
  await app.openLog(file("million.csv", lines(1_000_000, (n) => (n === 750_000 || n === 750_001 ? calm(n).replace("globex,GET", "acme,PUT") : calm(n)))));
  await app.hasTotals(999_999, 1, 0);

  for (const chart of ["All decisions in the whole log", "All decisions in view", "Decisions of each client", "Token level"]) {
    await eventually(async () => {
      const places = await app.paintedAt(chart, "rate-limited");
      assert.ok(places.length > 0 && places.every((place) => Math.abs(place - 0.743) < 0.015), `${chart}: ${places}`);
    });
  }
  await app.table.press("End");
  await becomes(() => app.table.locator("[aria-selected=true]").getAttribute("aria-rowindex"), "1000001");
  assert.ok((await app.rows()).length < 30, "only the rows on screen exist");

  for (const capacity of [1, 2, 1, 2, 1, 4]) await app.config.fill(PLANS.replace("capacity=3", `capacity=${capacity}`));
  await app.isAtRest();
  assert.equal(await app.status.textContent(), "1000000 allowed, 0 rate-limited, 0 unknown");
});

pageTest("a file is taken for what it is, wherever it is dropped", async (app) => {
  await app.drop({ "access.csv": LOG, "limits.conf": PLANS });
  await app.hasTotals(3, 1, 1);
  await app.drop({ "other.csv": "0,acme,GET,/\n1,acme,GET,/\n" }, app.config);
  await app.shows("That is a log, so the config stays");
  await app.hasTotals(2, 0, 0);
  assert.equal(await app.config.inputValue(), PLANS);

  await app.openLog(file("book.xlsx", Buffer.from("PK\x03\x04\x14\x00\x06\x00[Content_Types].xml\x00\x00xl/workbook.xml", "latin1")));
  await app.shows(/save .*CSV/i);
  assert.equal(await app.log.inputValue(), "");
});

pageTest("a mended line of a preview is read with the rest of its file", async (app) => {
  const rows = lines(30_000, (n) => `${n === 4 ? "soon" : 1_772_409_600_000 + n * 1000},globex,GET,/v1/items`);
  await app.config.fill(PLANS);
  await app.openLog(file("long.csv", `timestampMs,clientId,method,path\n${rows}`));
  await app.button("error at line 6").click();
  await app.page.keyboard.insertText("1772409604000");
  await app.hasTotals(30_000, 0, 0);
  await becomes(() => app.subject.textContent(), /long\.csv, edited/);
  await app.log.press("Control+z");
  await app.shows("error at line 6");
  await app.shows("Stale");
});

pageTest("an error past the preview gives its line, and offers to skip such rows", async (app) => {
  await app.config.fill(PLANS);
  await app.openLog(file("deep.csv", lines(30_000, (n) => `${n * 1000},globex,${n === 20_000 ? "FETCH" : "GET"},/v1/items`)));
  await app.shows(/line 20001, past the preview.*FETCH/);
  await app.button("Skip such rows").click();
  await app.hasTotals(29_999, 0, 0);
});

pageTest("a column that is not found is chosen from a preview, whatever its name", async (app) => {
  await app.enterExample();
  await app.log.fill(`time,client,"Action, raw"\n${lines(5, (n) => `2026-03-02T10:00:00.00${n}Z,acme,POST`)}`);
  await app.button("Choose the columns").click();
  await app.shows("Stale");
  assert.doesNotMatch(await app.page.locator(".problems").last().textContent(), /--|`|\|/);
  await becomes(() => app.page.getByRole("group", { name: "The first rows" }).locator("th").allInnerTexts(), ["time", "client", "Action, raw"]);
  await app.chooseColumns({ method: "Action, raw" });
  await app.hasTotals(1, 4, 0);
});

pageTest("the options of one file are not those of the next", async (app) => {
  await app.config.fill(PLANS);
  await app.openLog(file("german.csv", "time,client,method\n03/02/2026 10:00:00,acme,GET\n"));
  await app.setOption("Reading options", "Date order", "dmy");
  await app.shows("2026-02-03");
  await becomes(() => app.subject.textContent(), /german\.csv.*dmy/);
  await app.openLog(file("american.csv", "time,client,method\n03/02/2026 10:00:00,acme,GET\n03/13/2026 10:00:00,acme,GET\n"));
  await app.shows("It is read afresh");
  await app.hasTotals(2, 0, 0);
  await app.shows("2026-03-02");
});

pageTest("dates in a column of their own are read, and a typo in a first row is an error", async (app) => {
  await app.enter(PLANS, "Date,Time,User,Method\n2026-03-02,10:00:00,acme,POST\n2026-03-02,10:00:00,acme,POST\n", 1, 1, 0);
  await app.log.fill("0,acme,GTE,/a\n1,acme,GET,/a\n2,acme,GET,/a\n");
  await app.shows(/error at line 1:8.*GTE/);
});

pageTest("cancelling gives typed text back, and can itself be undone", async (app) => {
  const typed = "0,acme,GET,/\n1,acme,GTE,/\n";
  await app.config.fill(PLANS);
  await app.log.fill(typed);
  await app.openLog(file("endless.gz", ENDLESS));
  await app.shows("Stale");
  await app.button("Cancel").click();
  await becomes(() => app.log.inputValue(), typed);

  await app.button("Undo").click();
  await app.page.getByRole("progressbar").waitFor();
  await app.shows("endless.gz");
});

pageTest("a large log with whole seconds gets the command line's second total after its first", async (app) => {
  const path = file("seconds.csv", lines(60_000, (n) => `${Math.floor(n / 20) * 10_000},globex,GET,/a`));
  const report = JSON.parse(tokenweir("replay", file("config", PLANS), path, "--format", "json"));
  assert.notEqual(report.rateLimitedIfSpread, report.rateLimited);
  await app.config.fill(PLANS);
  await app.openLog(path);
  await app.shows(`spread evenly over them, ${report.rateLimitedIfSpread.toLocaleString("en")} would be rate-limited`);
});
