// Journeys through a run that fails its gate; regression_test.go makes it.
'use strict';
const assert = require('node:assert/strict');
const { picture, shows, click, listed, close } = require('./steps.js');

const texts = (page, selector) => page.locator(selector).allTextContents();
const heading = (page) => page.locator('#question').textContent();

async function passBesideFail(page, order = ['pass', 'fail']) {
  await page.locator('dialog article .facts').nth(1).waitFor();
  assert.deepEqual(await texts(page, 'dialog article .facts .badge'), order);
}

async function walk(page, each = async () => {}) {
  const seen = [];
  const next = page.getByRole('button', { name: /^Next / });
  for (;;) {
    await each();
    seen.push(await heading(page));
    if (await next.getAttribute('aria-disabled') === 'true') break;
    await next.click();
  }
  await close(page);
  return seen;
}

async function verdict(page) {
  assert.deepEqual(await texts(page, 'h1.fails'), ['Fails a gate: max_iterations=10']);
  await shows(page, '.card', /^Pass rate63\.9%/);
  await shows(page, '.card', /^Cost of 100,000 questions\$155\.00/);
  await shows(page, '#variants thead', 'Cost of 100,000 questions');
  await shows(page, '.gates li', '"Can I return lamp 2?"');
  await click(page, 'See what got worse');
  await shows(page, '[data-kind=rubric]', 'Gives the delivery date.');
  await shows(page, 'article + article [data-kind=system]', 'Never look the order up');
  await picture(page, 'dialog');
  const broken = await walk(page, () => passBesideFail(page));
  assert.deepEqual(broken, [2, 3, 1].map((n) => `Can I return lamp ${n}?`));
}

async function compare(page) {
  const marks = async (side) => (await texts(page, `#compare td:nth-of-type(${side}) mark`)).map((m) => m.trim());
  const [a, b] = [await marks(1), await marks(2)];
  assert.deepEqual([a[0], b[0]], ['Always', 'Never']);
  for (const side of [a, b]) assert.match(side.slice(1).join('|'), /^Be (brief|kind)\.$/);
  const test = await texts(page, '#compare .summary');
  assert.match(test[0], /^max_iterations=10 .* max_iterations=10@main/);
  await click(page, 'Swap');
  assert.equal(await page.getByLabel('Variant A').inputValue(), 'max_iterations=10');
  assert.deepEqual(await texts(page, '#compare .summary'), test);
  await page.locator('.changes button').last().click();
  await passBesideFail(page, ['fail', 'pass']);
  await close(page);
}

async function filters(page) {
  for (const [query, names] of Object.entries({
    'max_iterations=1': ['max_iterations=1', 'max_iterations=1@main'],
    'iterations=10 main': ['max_iterations=10@main'],
    '1': ['max_iterations=1', 'max_iterations=1@main'],
    'max_iterations=100': [],
  })) {
    await page.getByLabel('Filter variants').fill(query);
    assert.deepEqual((await listed(page)).sort(), names, query);
  }
  await page.getByLabel('Filter variants').fill('');
  for (const [query, names] of Object.entries({ 'LAMP 2': ['Can I return lamp 2?'], abc00b: ['Where is parcel 11?'] })) {
    await page.getByLabel('Filter questions').fill(query);
    assert.deepEqual(await texts(page, '#questions tbody th'), names, query);
  }
  await page.getByLabel('Filter questions').fill('');
  await page.getByLabel('Tag', { exact: true }).selectOption('returns');
  await page.reload();
  assert.deepEqual((await texts(page, '#questions tbody th')).sort(), [1, 2, 3].map((n) => `Can I return lamp ${n}?`));
}

async function breakdown(page) {
  async function opened(name, label) {
    const cell = page.locator(`#breakdown [aria-label^="max_iterations=10\\a ${name}:"]`);
    assert.equal(await cell.textContent(), label);
    await cell.click();
    return (await walk(page, () => shows(page, 'dialog article .facts', /^fail/))).map((title) => title.match(/\d+/)[0]);
  }
  assert.deepEqual((await opened('tag returns', '0/9')).sort(), ['1', '2', '3']);
  assert.deepEqual((await opened('check judge', '23/33')).sort(), ['0', '1', '2', '4']);
  assert.deepEqual(await opened('stop reason max_iterations', '0/3'), ['3']);
}

const overflow = (page, selector) => page.locator(selector).evaluate((box) => box.scrollWidth - box.clientWidth);

// Whether the focus is wholly in sight, to the right of a name that is too.
const inSight = (page) => page.evaluate(() => {
  const focus = document.activeElement.getBoundingClientRect();
  const name = document.activeElement.closest('tr').cells[0].getBoundingClientRect();
  return name.left >= 0 && name.right <= focus.left && focus.right <= innerWidth;
});

async function widths(page) {
  await shows(page, '#variants .reason', 'the provider refused');
  assert.equal(await overflow(page, '#variants .scroll'), 0, 'the last column is cut at 1280');
  await picture(page, 'page', { fullPage: true });
  await page.setViewportSize({ width: 390, height: 800 });
  assert.equal(await overflow(page, 'html'), 0);
  assert.equal(await overflow(page, 'figure.chosen'), 0, 'the chart is cut');
  await picture(page, 'phone', { fullPage: true });
  await click(page, 'Enlarge');
  const mark = await page.locator('.chosen [data-tip^="max_iterations=10\\a"]').first().boundingBox();
  assert.ok(await overflow(page, 'figure.chosen') > 0 && mark.x > 0 && mark.x < 390, 'the mark is out of sight');
  for (const [first, keys] of [
    ['#variants thead button', [...Array(9).fill('Tab'), ...Array(8).fill('Shift+Tab')]],
    ['#breakdown .cell', ['End', ...Array(4).fill('ArrowLeft')]],
    ['#questions .cell', ['End', ...Array(3).fill('ArrowLeft')]],
  ]) {
    await page.locator(first).first().focus();
    for (const key of keys) {
      await page.keyboard.press(key);
      assert.ok(await inSight(page), `${first}, after ${key}`);
    }
  }
}

async function regression(page) {
  await verdict(page);
  await compare(page);
  await breakdown(page);
  await filters(page);
  await widths(page);
  await page.getByLabel('Experiment').selectOption('cheapest');
  assert.deepEqual(await texts(page, 'h1.fails'), ['Leader, but fails a gate: max_iterations=10']);
  await shows(page, '#variants tbody th', /^max_iterations=10leaderfails a gate/);
  assert.equal(await page.locator('tr.winner, .badge[data-kind=winner]').count(), 0);
}

module.exports = { regression };
