// What all journeys share.
'use strict';
const path = require('node:path');

const [journey, url] = process.argv.slice(2);

async function picture(page, name, options = {}) {
  if (!process.env.GALLERY) return;
  await page.screenshot({ path: path.join(process.env.GALLERY, `${journey}-${name}.png`), ...options });
}

const shows = (page, selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
const click = (page, name) => page.getByRole('button', { name, exact: true }).first().click();
const listed = (page) => page.locator('#variants tbody bdi').allTextContents();
const focused = (page) => page.evaluate(() => document.activeElement.getAttribute('aria-label'));

async function close(page) {
  await click(page, 'Close');
  await page.locator('dialog').waitFor({ state: 'detached' });
}

module.exports = { journey, url, picture, shows, click, listed, focused, close };
