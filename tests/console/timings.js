// For scripts/bench: `node timings.js URL RUNS PAGES` prints how many seconds each page took to show its data.
// PAGES is JSON that gives each route the name of a region that holds its data.

import { DESKTOP, launch } from "./browser.js";

const [url, runs, pages] = process.argv.slice(2);
const [browser, seconds] = [await launch(), {}];
try {
  for (let run = 0; run < Number(runs); run++) {
    for (const [route, shown] of Object.entries(JSON.parse(pages))) {
      // Not `browse`, whose watch on every request would be timed too. A new context has an empty cache.
      const page = await browser.newPage({ viewport: DESKTOP });
      await page.goto(`${url}/#/${route}`);
      // A locator looks ever less often, so the page itself looks at each frame.
      const drawn = await page.waitForFunction((name) => document.querySelector(`section[aria-label="${name}"]`) && performance.now(), shown);
      (seconds[route] ??= []).push(await drawn.jsonValue() / 1000);
      await page.close();
    }
  }
} finally {
  await browser.close();
}
console.log(JSON.stringify(seconds));
