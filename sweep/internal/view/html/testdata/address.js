// Journeys that leave the page and come back: reload, Back, a sent link, and a store that changes.
'use strict';
const assert = require('node:assert/strict');
const { url, shows, click, listed, close } = require('./steps.js');

const chosen = (page) => page.evaluate(() => {
  const texts = (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent);
  return {
    theme: document.documentElement.dataset.theme,
    controls: [...document.querySelectorAll('select, input')].map((control) => control.value),
    pressed: texts('[aria-pressed="true"]'),
    sort: document.querySelector('[aria-sort$="ending"]').outerHTML,
    rows: texts('tbody bdi'),
    dialog: texts('dialog h2, dialog h3, dialog header .facts'),
  };
});

async function address(page) {
  const steps = [
    () => click(page, 'Dark'),
    () => page.getByLabel('Experiment').selectOption('support'),
    () => click(page, 'Cost split'),
    () => click(page, 'Cost per trial'),
    () => page.getByLabel('Filter variants').pressSequentially('small'),
    () => page.getByLabel('Filter questions').fill('order-1'),
    () => page.getByLabel('Questions to list').selectOption('With a failure'),
    () => page.getByLabel('Variant B').selectOption('model=large,system=v2'),
    () => page.getByLabel('Variants to list').selectOption('On the Pareto front'),
    async () => {
      await page.locator('.changes button').first().click();
      await page.locator('dialog article + article .tabs button').last().click();
    },
  ];
  const states = [await chosen(page)];
  for (const step of steps) {
    await step();
    assert.notDeepEqual(await chosen(page), states.at(-1), String(step));
    states.push(await chosen(page));
  }
  const link = page.url();
  await page.reload();
  assert.deepEqual(await chosen(page), states.at(-1), 'after a reload');
  for (const state of states.slice(0, -1).reverse()) {
    await page.goBack();
    await page.waitForFunction(() => !document.querySelector('dialog'));
    assert.deepEqual(await chosen(page), state, `back at ${page.url()}`);
  }

  await page.goto('about:blank');
  await page.goto(link);
  assert.deepEqual(await chosen(page), states.at(-1), 'from a link');
  assert.ok(await page.evaluate(() => scrollY > 0), 'a link opens at its section');
  await close(page);
  await page.getByRole('link', { name: 'Charts' }).click();
  await page.reload();
  assert.deepEqual(await chosen(page), states.at(-2), 'after closing the transcript and following a link');

  await page.goto(`${url}#experiment=gone&chart=gone&sort=gone&tag=gone&a=gone&open=gone&question=gone&variants=(`);
  await shows(page, '#verdict', 'regression');
  assert.deepEqual(await listed(page), []);
}

// The test's server moves on to the next state of its store when it is asked to.
async function live(page) {
  const advance = () => page.request.post(`${url}advance`);
  const runs = () => page.getByLabel('Run', { exact: true }).locator('option').allTextContents();
  await shows(page, '#progress', '30 of 80 trials · 1 error · spend $0.25');
  await shows(page, '#verdict .badge', 'incomplete');
  await page.getByLabel('Filter variants').fill('small');
  await advance();
  await page.locator('#verdict .badge', { hasText: 'incomplete' }).waitFor({ state: 'detached' });
  await shows(page, '#top', 'first · support');
  assert.deepEqual(await listed(page), ['model=small,system=v1']);
  assert.ok(await page.locator('#progress').isHidden());

  await advance(); // an apply that starts and ends between two polls
  await page.request.get(url); // and another tab that shows it
  await shows(page, '#progress', 'There are newer results.');
  await shows(page, '#top', 'second · support');
  assert.deepEqual(await runs(), ['Latest run', 'second · support', 'first · support']);
  await click(page, 'Read a failing transcript');
  await shows(page, '[data-step=tool]', '"shipped"');
  const length = (await page.locator('[data-step=tool]').textContent()).length;
  assert.ok(length > 50000, "the transcript is cut, or is the newer run's");
  await close(page);

  await click(page, 'Show the latest results');
  await shows(page, '#verdict', 'run second');
  await page.getByLabel('Run', { exact: true }).selectOption('first · support');
  await shows(page, '#verdict', 'run first');
  assert.deepEqual(await listed(page), ['model=small,system=v1']);
}

module.exports = { address, live };
