// The browser that $BROWSER names, and the few moves that every test makes in it.

import assert from "node:assert/strict";
import { existsSync, mkdtempSync } from "node:fs";
import { readFile, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { chromium, firefox } from "playwright-core";
import { eventually } from "./shop.js";

const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
/** The console asks for things that may not exist, and previews commands that may be refused. */
const USUAL_REFUSALS = [404, 409, 410, 422];

export const IS_FIREFOX = process.env.BROWSER === "firefox";
export const DESKTOP = { width: 1280, height: 900 };
export const PHONE = { width: 360, height: 740 };

export async function launch({ dark = false } = {}) {
  const [program, variable] = IS_FIREFOX ? ["firefox-esr", "FIREFOX"] : ["chromium", "CHROMIUM"];
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, program));
  const executablePath = process.env[variable] || onPath.find((path) => existsSync(path));
  assert.ok(executablePath, `put ${program} on PATH, or set ${variable}`);
  const downloads = mkdtempSync(join(tmpdir(), "ciranda-downloads-"));
  // An unpatched Firefox is driven over WebDriver BiDi, which sets neither of these for one tab.
  const firefoxUserPrefs = {
    "layout.css.prefers-color-scheme.content-override": dark ? 0 : 1,
    "browser.download.folderList": 2,
    "browser.download.dir": downloads,
    "browser.download.alwaysOpenPanel": false,
  };
  const browser = await (IS_FIREFOX
    ? firefox.launch({ channel: "moz-firefox", executablePath, firefoxUserPrefs, downloadsPath: downloads })
    : chromium.launch({ executablePath, args: QUIET, downloadsPath: downloads }));
  browser.on("disconnected", () => rm(downloads, { recursive: true, force: true }));
  return Object.assign(browser, { dark, downloads });
}

/**
 * Runs `steps` in a new tab, and fails on any exception, policy violation, console error or request to
 * another origin. It also fails on any unusual refusal that `refusals` does not name, such as a 403.
 */
export async function browse(browser, url, steps, { refusals = [], viewport = DESKTOP, key, locale = "en-GB", timezoneId = "UTC" } = {}) {
  const context = await browser.newContext({ viewport, locale, timezoneId, ...(!IS_FIREFOX && { colorScheme: browser.dark ? "dark" : "light" }) });
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(`${error.message} ${error.stack}`));
  page.on("console", (message) => {
    const text = message.text();
    if (["error", "warning"].includes(message.type()) && !text.startsWith("Failed to load resource")) faults.push(`${text} ${message.location().url}`);
  });
  page.on("response", (response) => {
    const isRefused = response.status() >= 400 && ![...USUAL_REFUSALS, ...refusals].includes(response.status());
    if (isRefused || (response.status() === 404 && response.url().includes("/console/"))) faults.push(`${response.status()} ${response.url()}`);
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(`fetched ${request.url()}`);
  });
  await page.addInitScript((secret) => {
    document.addEventListener("securitypolicyviolation", (event) => console.error(`violated ${event.violatedDirective}`));
    if (secret && window.location.protocol === "http:") window.sessionStorage.setItem("ciranda.key", secret);
  }, key);
  try {
    const response = await page.goto(url);
    assert.match(response.headers()["content-security-policy"], /default-src 'none'.*require-trusted-types-for/);
    await steps(page);
  } catch (error) {
    error.message += `\nThe page says: ${await page.locator("body").innerText().then((text) => text.replace(/\s+/g, " ").slice(-600), () => "nothing")}`;
    throw error;
  } finally {
    await context.close();
    // A fault is the likelier cause of a step that timed out, so it is the one reported.
    assert.deepEqual(faults, []);
  }
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const sees = (scope, text) => scope.getByText(text).first().waitFor();
export const hasStatus = (page, status) => page.locator(".heading").getByText(status, { exact: true }).waitFor();
export const hasFact = (page, term, value) =>
  region(page, "Summary").locator(`[data-key="${term}"]`).getByText(value, { exact: true }).waitFor();

export const dialogOf = (page) => page.getByRole("dialog");
export const follow = (scope, name) => scope.getByRole("link", { name, exact: typeof name === "string" }).first().click();
export const focused = (locator) => locator.and(locator.page().locator(":focus")).waitFor();

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Fills the open dialog's fields, by the start of each label. A boolean ticks a box, and an array chooses an option. */
export async function fill(page, fields = {}) {
  for (const [label, value] of Object.entries(fields)) {
    const control = dialogOf(page).getByLabel(new RegExp(`^${label.replace(/[^\w ]/g, "\\$&")}`)).last();
    if (typeof value === "boolean") await control.setChecked(value);
    else await (Array.isArray(value) ? control.selectOption(value) : control.fill(value));
  }
}

/** Waits until the open dialog has shown its effect, and can be sent. */
export const ready = (page) => dialogOf(page).locator("button.primary:not([aria-disabled])").waitFor();

/** Opens an action's dialog, from under "More" if that is where it is. */
export async function open(page, name, scope = page) {
  const wanted = scope.getByRole("button", { name, exact: true, includeHidden: true }).first();
  await wanted.waitFor({ state: "attached" });
  if (!(await wanted.isVisible())) await page.getByText("More", { exact: true }).click();
  await wanted.click();
  await dialogOf(page).waitFor();
}

/** Fills the open dialog and sends it. `shows` are texts that it must have by then. */
export async function submit(page, fields, ...shows) {
  await fill(page, fields);
  await ready(page);
  const text = (await dialogOf(page).innerText()).replace(/\s+/g, " ");
  for (const words of shows) assert.ok(text.includes(words), `“${words}” is not in “${text}”`);
  await dialogOf(page).locator("button.primary").click();
}

/** Opens an action's dialog, sends it, and waits until it is accepted. */
export async function act(page, name, fields, ...shows) {
  await open(page, name);
  await submit(page, fields, ...shows);
  await dialogOf(page).waitFor({ state: "detached" });
}

/** Presses a button, and gives the text of the file that it saves. */
export async function downloaded(browser, page, name) {
  const files = async () => (await readdir(browser.downloads)).filter((file) => !/\.(part|crdownload)$/.test(file));
  const before = await files();
  await button(page, name).click();
  return eventually("a file is saved", async () => {
    const file = (await files()).find((one) => !before.includes(one));
    return file && readFile(join(browser.downloads, file), "utf8").catch(() => "");
  });
}

/** Each arrow as `Cause > Effect`, by the steps that its two ends touch on the screen. */
export function arrowsSeen(page) {
  return page.locator(".lanes").evaluate((lanes) => {
    const origin = lanes.querySelector(".arrows").getBoundingClientRect();
    const touched = ({ x, y }) => [...lanes.querySelectorAll("li")].find((row) => {
      const shape = [...row.querySelectorAll(".dot, .box")].find((part) => part.checkVisibility());
      const { left, right, top, bottom } = shape.getBoundingClientRect();
      return x + origin.x > left - 1 && x + origin.x < right + 1 && y + origin.y > top - 1 && y + origin.y < bottom + 1;
    })?.querySelector("b").textContent;
    return [...lanes.querySelectorAll(".arrow")].map((arrow) =>
      `${touched(arrow.querySelector("path").getPointAtLength(0))} > ${touched(arrow.querySelector("polygon").points[0])}`);
  });
}
