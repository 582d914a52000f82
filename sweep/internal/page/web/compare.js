/**
 * Marks the lines of a text that the other lacks.
 * @param {string | undefined} text
 * @param {string | undefined} other
 */
function markedLines(text, other) {
  if (text === undefined) return h('small', {}, 'unset');
  const shared = new Set(other?.split('\n'));
  const lines = text.split('\n');
  return h('pre', lines.length > 12 || text.length > 600 ? { tabindex: '0' } : {},
    lines.flatMap((line) => [shared.has(line) ? line : h('mark', {}, line), '\n']));
}

/**
 * @param {Experiment} experiment
 * @param {number[]} pair
 */
function definitionsView(experiment, pair) {
  const { texts, fields } = experiment.section.definitions;
  if (pair.some((column) => !fields[column])) {
    return h('p', { class: 'hint' }, fields.some(Boolean) ? 'These definitions are not in this page; sweep export --definition gives them.' : 'These results have no definitions.');
  }
  const [a, b] = pair.map((column) => new Map(fields[column]));
  const names = [...new Set([...a.keys(), ...b.keys()])].sort((x, y) => texts[x].localeCompare(texts[y]));
  const different = names.filter((name) => a.get(name) !== b.get(name)), same = names.filter((name) => a.get(name) === b.get(name));
  /** @param {number[]} listed */
  const table = (listed) => h('table', { class: 'fields' },
    h('thead', {}, h('tr', {}, ['Field', ...pair.map((column) => experiment.variants[column].name)].map((title) => h('th', { scope: 'col' }, title)))),
    h('tbody', {}, listed.map((name) => {
      const left = texts[a.get(name) ?? -1], right = texts[b.get(name) ?? -1];
      return h('tr', {}, h('th', { scope: 'row' }, texts[name]), h('td', {}, markedLines(left, right)), h('td', {}, markedLines(right, left)));
    })));
  return h('div', {},
    different.length ? table(different) : h('p', { class: 'hint' }, 'No field differs.'),
    h('details', {}, h('summary', {}, `${counted(same.length, 'field')} in common`), table(same)));
}

/**
 * @param {Experiment} experiment
 * @param {number[]} pair
 */
function changesView(experiment, [a, b]) {
  const changes = experiment.questions.map((_, row) => ({ row, by: experiment.tally(row, b).rate - experiment.tally(row, a).rate }));
  /** @type {(title: string, sign: number) => HTMLElement} */
  const list = (title, sign) => {
    const rows = changes.filter(({ by }) => by * sign > 0).sort((x, y) => (y.by - x.by) * sign);
    const items = h('ul', { class: 'changes' }), pager = h('p', { class: 'pager' });
    /** @param {number} shown */
    function show(shown) {
      fill(items, rows.slice(0, shown).map(({ row }) => {
        const [from, to] = [a, b].map((column) => experiment.tally(row, column));
        return h('li', {}, button(experiment.questions[row], () => openTrials(experiment, { row, column: a }, b), { class: 'link' }),
          h('span', {}, `${from.passed}/${from.graded} → ${to.passed}/${to.graded}`));
      }));
      fillPager(pager, shown, rows.length, 'question', () => show(shown + 50));
    }
    show(8);
    return h('div', {}, h('h3', {}, title), items, pager);
  };
  return h('div', { class: 'pair' }, list('B passes less often', -1), list('B passes more often', 1));
}

/** @param {Experiment} experiment */
function compareView(experiment) {
  const names = experiment.variants.map((v) => v.name);
  if (names.length < 2) return null;
  const baseline = Math.max(experiment.column(experiment.report.baseline), 0), featured = experiment.featured();
  const pair = [baseline, featured === baseline ? (baseline + 1) % names.length : featured];
  const result = h('div');
  function update() {
    const comparison = experiment.comparisons.get(names[pair[1]]);
    fill(result,
      comparison?.against === names[pair[0]] ? h('p', { class: 'summary' }, comparison.summary)
        : h('p', { class: 'hint' }, 'This report has no test of B against A; sweep compare A B makes one.'),
      definitionsView(experiment, pair), experiment.questions.length > 0 && changesView(experiment, pair));
    requestAnimationFrame(() => result.querySelectorAll('pre').forEach((pre) => {
      pre.scrollTop = (pre.querySelector('mark')?.offsetTop ?? 0) - 60; // a long text opens at its first difference
    }));
  }
  update();
  return part('compare', 'Compare', h('div', { class: 'controls' }, ['A', 'B'].map((side, i) => (
    h('label', {}, h('b', {}, side), chooser(`Variant ${side}`, names, pair[i], (column) => { pair[i] = column; update(); }))))), result);
}
