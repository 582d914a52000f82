// Usage: node browse.js JOURNEY URL
// Takes one journey through a page in Chromium. Any console error, or request elsewhere, fails it.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { chromium } = require('playwright-core');
const { journey, url, picture, shows, click, listed, focused, close } = require('./steps.js');

async function readFailure(page) {
  await page.locator('#verdict .primary').press('Enter');
  await shows(page, 'dialog article .facts', 'fail');
  for (const text of ['The rubric asks for the delivery date.', '750 in · 40 out · $0.0006 · 420 ms', 'cost unknown', 'orders/lookup', '9007199254740993']) {
    await shows(page, 'dialog', text);
  }
}

async function sortAndFilter(page) {
  await click(page, 'Cost per trial');
  const cheapestFirst = await listed(page);
  assert.deepEqual([cheapestFirst[0], cheapestFirst[7]], ['model=small,system=v1', 'model=large,system=v4']);
  await click(page, 'Cost per trial');
  assert.deepEqual(await listed(page), cheapestFirst.toReversed());
  await page.getByLabel('Filter variants').fill('V2 model');
  assert.deepEqual(await listed(page), ['model=large,system=v2', 'model=small,system=v2']);
  assert.deepEqual(await page.locator('#questions thead span').allTextContents(), await listed(page));
  await page.getByLabel('Filter variants').fill('');
  await page.getByLabel('Filter questions').fill('order-1');
  await shows(page, '#questions .pager', /^10 questions$/);
  await page.getByLabel('Filter questions').fill('');
}

async function gridByKeyboard(page) {
  await page.getByLabel('Questions to list').focus();
  for (const key of ['Tab', 'ArrowDown', 'ArrowRight']) await page.keyboard.press(key);
  const cell = await focused(page);
  const variant = (await listed(page))[1], question = await page.locator('#questions tbody bdi').nth(1).textContent();
  assert.ok(cell.startsWith(`${variant}\n${question}:`), cell);
  await page.keyboard.press('Enter');
  await shows(page, 'dialog', `Where is ${question}?`);
  await shows(page, 'dialog', `says ${variant}`);
  await page.keyboard.press('Escape');
  await page.locator('dialog').waitFor({ state: 'detached' });
  assert.equal(await focused(page), cell);
}

async function compare(page) {
  await page.getByLabel('Variant B').selectOption('model=large,system=v3');
  assert.deepEqual(await page.locator('#compare mark').allTextContents(), ['small', 'large', 'v1', 'v3']);
  await page.locator('.changes button').first().click();
  await shows(page, 'dialog article:nth-child(1)', 'says model=small,system=v1');
  await shows(page, 'dialog article:nth-child(2)', 'says model=large,system=v3');
  await picture(page, 'side-by-side');
  await close(page);
}

async function themesAndPrint(page) {
  const chartPaper = () => page.locator('.chosen rect').evaluate((rect) => getComputedStyle(rect).fill);
  assert.equal(await chartPaper(), 'rgb(255, 255, 255)');
  await click(page, 'Dark');
  assert.equal(await chartPaper(), 'rgb(23, 30, 39)');
  await picture(page, 'dark', { fullPage: true });
  await page.pdf(process.env.GALLERY ? { path: path.join(process.env.GALLERY, 'print.pdf') } : {});
  await page.emulateMedia({ media: 'print' });
  assert.equal(await chartPaper(), 'rgb(255, 255, 255)');
  assert.equal(await page.locator('figure svg:visible').count(), await page.locator('figure').count());
  await page.emulateMedia({ media: 'screen' });
  await page.setViewportSize({ width: 390, height: 800 });
  await picture(page, 'phone');
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), 'the page is wider than a phone');
}

const journeys = {
  ...require('./address.js'),
  ...require('./regression.js'),
  async labels(page) {
    await shows(page, '.warning', 'The checks and people disagree about model=small,system=v1');
    const rows = page.locator('#labels tbody tr');
    assert.equal(await rows.count(), 2);
    assert.match(await rows.nth(0).locator('td').nth(4).textContent(), /^100\.0%/);
    assert.match(await rows.nth(1).locator('td').nth(6).textContent(), /^worse−100\.0/);
    await page.locator('#labels').scrollIntoViewIfNeeded();
    await picture(page, 'wide');
    await page.setViewportSize({ width: 390, height: 800 });
    await page.locator('#labels').scrollIntoViewIfNeeded();
    await picture(page, 'narrow');
    assert.ok((await rows.first().locator('th').boundingBox()).width >= 140);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  },

  async causes(page) {
    const name = 'model=small,system=v2';
    await click(page, `Why ${name} fails`);
    await page.reload();
    assert.equal(await page.getByLabel('Failures of').inputValue(), name);
    await shows(page, '#causes li', /\d+ trials of \d+ questions/);
    await picture(page, 'groups');
    await click(page, 'Open the example');
    await shows(page, 'dialog .steps', `It has shipped, says ${name}`);
    await shows(page, 'dialog article .facts .badge', 'fail');
  },

  async tour(page) {
    await shows(page, 'main > :first-child h1', /^Leader.*: model=/);
    await shows(page, '#verdict .badge', 'simulated');
    await picture(page, 'page', { fullPage: true });
    await readFailure(page);
    const first = await page.locator('#question').textContent();
    await click(page, 'Next failure');
    assert.notEqual(await page.locator('#question').textContent(), first);
    await close(page);
    await page.locator('svg [data-tip^="model=small,system=v1"]').hover();
    await shows(page, '#tip', /Pass rate: \d.*Cost per trial/);
    await sortAndFilter(page);
    await gridByKeyboard(page);
    await compare(page);
    await themesAndPrint(page);
  },

  async hostile(page) {
    const text = process.env.HOSTILE.replace('\x1b', '‹001B›').replace('\u202e', '‹202E›');
    for (const tab of await page.locator('#charts .tabs button').all()) await tab.click();
    await page.locator('#questions .cell').first().hover();
    for (const place of ['h1', '.warning', '.gates', 'svg', '#variants tbody', '#questions tbody', '.fields', '#tip']) {
      assert.ok((await page.locator(place).first().textContent()).includes(text), place);
    }
    await picture(page, 'page', { fullPage: true });
    await readFailure(page);
    for (const place of ['#question', '.checks', '[data-step=user]', '[data-step=model]', '[data-step=tool]']) {
      assert.ok((await page.locator(place).first().textContent()).includes(text), place);
    }
    assert.equal(await page.locator('img, body style, body script, parsererror').count(), 0);
    assert.notEqual(await page.title(), 'owned');
    await close(page);
    await page.getByLabel('Experiment').selectOption('empty');
    await shows(page, 'h1', 'No results');
  },

  async large(page) {
    await shows(page, '#questions', /holds [\d,]+ of 100,000 transcripts, failures first/);
    await readFailure(page);
    await shows(page, 'dialog', 'bytes are not in this file');
    await close(page);
    await page.locator('.changes button').first().click();
    for (const outcome of [/^pass/, /^fail/]) await shows(page, 'dialog article .facts', outcome);
    await close(page);
    await page.getByLabel('Filter questions').fill('order-999');
    await page.locator('#questions .cell[data-heat="3"]').first().click();
    await shows(page, 'dialog', 'This transcript is not in this file');
  },

  async published(page) {
    await shows(page, 'h1', 'warming/gpt-4-turbo');
    await shows(page, '.card', '93.2%');
    const charts = await page.locator('#charts').boundingBox();
    const clip = { x: 0, y: 0, width: 1280, height: charts.y + charts.height + 24 };
    await picture(page, 'top', { fullPage: true, clip });
    await picture(page, 'page', { fullPage: true });
    await click(page, 'See a failing question');
    await shows(page, 'dialog', 'These results have no transcripts.');
  },
};

async function main() {
  const executablePath = process.env.PATH.split(path.delimiter).map((dir) => path.join(dir, 'chromium')).find((file) => fs.existsSync(file));
  assert.ok(executablePath, 'chromium is not on PATH: run .ci/install/browser.sh');
  const browser = await chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
    page.setDefaultTimeout(90_000);
    const faults = [];
    page.on('console', (message) => { if (['error', 'warning'].includes(message.type())) faults.push(message.text()); });
    page.on('pageerror', (error) => faults.push(error.stack));
    page.on('request', (request) => { if (!request.url().startsWith(url)) faults.push(`a request for ${request.url()}`); });
    const devtools = await page.context().newCDPSession(page);
    await devtools.send('Performance.enable');
    await page.goto(url);
    assert.deepEqual(faults, []);
    const { metrics } = await devtools.send('Performance.getMetrics');
    const cpu = metrics.find(({ name }) => name === 'ProcessTime').value;
    console.log(`ready after ${await page.evaluate(() => Math.round(performance.now()))} ms, and ${Math.round(cpu * 1000)} ms of the tab's CPU`);
    await journeys[journey](page);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
