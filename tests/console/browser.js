// Chromium, and the few moves that every test makes in it.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];

export const DESKTOP = { width: 1280, height: 900 };
export const PHONE = { width: 360, height: 740 };

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM || onPath.find((path) => existsSync(path));
  assert.ok(executablePath, "put chromium on PATH, or set CHROMIUM");
  return chromium.launch({ executablePath, args: QUIET });
}

/**
 * Runs `steps` in a new tab, and fails on any exception, policy violation, console error or request
 * to another origin. Chromium logs each refused request, so a test names those it means to cause.
 */
export async function browse(browser, url, steps, { refusals = [], viewport = DESKTOP } = {}) {
  const context = await browser.newContext({ viewport, locale: "en-GB", timezoneId: "UTC" });
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => {
    const text = message.text();
    const meant = text.startsWith("Failed to load resource") && refusals.some((refusal) => text.includes(refusal));
    if (["error", "warning"].includes(message.type()) && !meant) faults.push(`${text} ${message.location().url}`);
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(`fetched ${request.url()}`);
  });
  await page.addInitScript(() => {
    document.addEventListener("securitypolicyviolation", (event) => console.error(`violated ${event.violatedDirective}`));
  });
  try {
    const response = await page.goto(url);
    assert.match(response.headers()["content-security-policy"], /default-src 'none'.*require-trusted-types-for/);
    await steps(page);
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

/** Fills the open dialog's fields, by label, and sends it. */
export async function submit(page, fields = {}) {
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(value);
  await dialog.locator("button.primary").click();
}

/** Opens an action's dialog, sends it, and waits until it is accepted. */
export async function act(page, name, fields, scope = page) {
  await button(scope, name).click();
  await submit(page, fields);
  await page.getByRole("dialog").waitFor({ state: "detached" });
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
