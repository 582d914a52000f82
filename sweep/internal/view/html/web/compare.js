/** @param {Piece[]} pieces */
function markedText(pieces) {
  const text = pieces.map((piece) => piece.text).join('');
  const long = text.split('\n').length > 12 || text.length > 600;
  /** @param {string} marked */
  const mark = (marked) => h('mark', {}, marked.trim() ? marked : marked.replaceAll('\n', '↵\n'));
  return h('pre', long ? { tabindex: '0' } : {}, pieces.map((piece) => (piece.marked ? mark(piece.text) : piece.text)));
}

/**
 * @param {Experiment} experiment
 * @param {number[]} columns one variant, or two to mark the differences of
 * @param {string[]} names of fields
 */
function fieldsTable(experiment, columns, names) {
  const definitions = columns.map((column) => experiment.definition(column));
  const titles = ['Field', ...columns.map((column) => experiment.variants[column].name)];
  /** @param {string} name */
  function row(name) {
    const values = definitions.map((fields) => fields?.get(name));
    const sides = differences(values[0] ?? '', values.at(-1) ?? '');
    const cells = values.map((value, i) => (value === undefined ? h('small', {}, 'unset') : markedText(sides[i])));
    return h('tr', {}, h('th', { scope: 'row' }, name), cells.map((cell) => h('td', {}, cell)));
  }
  return h('table', { class: 'fields' },
    h('thead', {}, h('tr', {}, titles.map((title) => h('th', { scope: 'col' }, breakable(title))))),
    h('tbody', {}, names.map(row)));
}

/**
 * @param {Experiment} experiment
 * @param {number[]} pair
 */
function definitionsView(experiment, pair) {
  const [a, b] = pair.map((column) => experiment.definition(column));
  if (!a || !b) {
    return h('p', { class: 'hint' }, experiment.section.definitions.fields.some(Boolean)
      ? 'These definitions are not in this page; sweep export --definition gives them.'
      : 'These results have no definitions.');
  }
  const names = [...new Set([...a.keys(), ...b.keys()])].sort((x, y) => x.localeCompare(y));
  const different = names.filter((name) => !experiment.sameField(pair, name));
  const same = names.filter((name) => experiment.sameField(pair, name));
  return h('div', {},
    different.length ? fieldsTable(experiment, pair, different) : h('p', { class: 'hint' }, 'No field differs.'),
    h('details', {},
      h('summary', {}, `${counted(same.length, 'field')} in common`), fieldsTable(experiment, pair, same)));
}

/**
 * @param {Experiment} experiment
 * @param {number[]} pair
 * @param {'worse' | 'better'} trail
 */
function changeList(experiment, [a, b], trail) {
  const rows = experiment.changed(a, b, trail);
  const items = h('ul', { class: 'changes' });
  const pager = h('p', { class: 'pager' });
  /** @param {number} row */
  function item(row) {
    const [from, to] = [a, b].map((column) => experiment.tally(row, column));
    const open = () => openTrials(experiment, { row, column: a }, b, trail);
    return h('li', {}, button(questionLabel(experiment, row), open, { class: 'link' }),
      h('span', {}, `${from.passed}/${from.graded} → ${to.passed}/${to.graded}`));
  }
  /** @param {number} shown */
  function show(shown) {
    fill(items, rows.slice(0, shown).map(item));
    fillPager(pager, shown, rows.length, 'question', () => show(shown + 50));
  }
  show(8);
  return h('div', {}, h('h3', {}, `B passes ${trail === 'worse' ? 'less' : 'more'} often`), items, pager);
}

/**
 * A test's sentence names both variants, so it holds whichever is on the left.
 * @param {Experiment} experiment
 * @param {string[]} names
 */
function testView({ comparisons }, [a, b]) {
  if (a === b) return h('p', { class: 'hint' }, 'A and B are the same variant.');
  const test = [[a, b], [b, a]].find(([against, variant]) => comparisons.get(variant)?.against === against);
  if (test) return h('p', { class: 'summary' }, comparisons.get(test[1])?.summary);
  /** @param {string} name */
  const word = (name) => (/^[\w=,./@:+-]+$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`);
  return h('p', { class: 'hint' }, 'This report has no test of these two. To make one, run ',
    h('code', {}, `sweep compare ${word(a)} ${word(b)}`));
}

/**
 * The featured variant and what it is tested against, unless the address has others.
 * @param {Experiment} experiment
 */
function comparedPair(experiment) {
  const { comparisons, variants } = experiment;
  const featured = experiment.featured();
  const test = comparisons.get(variants[featured].name) ?? experiment.report.comparisons[0];
  let pair = [experiment.column(test?.against ?? null), experiment.column(test?.variant ?? null)];
  if (pair.includes(-1)) pair = [featured ? 0 : 1, featured];
  return ['a', 'b'].map((key, i) => {
    const chosen = experiment.column(address.get(key));
    return chosen < 0 ? pair[i] : chosen;
  });
}

/** @param {Experiment} experiment */
function compareView(experiment) {
  const names = experiment.variants.map((v) => v.name);
  if (names.length < 2) {
    const fields = experiment.definition(0);
    return fields && part('definition', 'Definition', fieldsTable(experiment, [0], [...fields.keys()]));
  }
  const result = h('div');
  const lists = comparedPair(experiment).map((column, i) => chooser(`Variant ${'AB'[i]}`, names, column, choose));
  const pair = () => lists.map((list) => list.selectedIndex);
  function choose() {
    const [a, b] = pair();
    address.set({ a: names[a], b: names[b], at: 'compare' });
    update();
  }
  function swap() {
    pair().reverse().forEach((column, i) => { lists[i].selectedIndex = column; });
    choose();
  }
  function update() {
    fill(result, testView(experiment, pair().map((column) => names[column])), definitionsView(experiment, pair()),
      experiment.questions.length > 0 && h('div', { class: 'pair' },
        changeList(experiment, pair(), 'worse'), changeList(experiment, pair(), 'better')),
      h('p', { class: 'hint' }, questionsLeftOut(experiment)));
    requestAnimationFrame(() => result.querySelectorAll('pre').forEach((pre) => {
      pre.scrollTop = (pre.querySelector('mark')?.offsetTop ?? 0) - 60; // a long text opens at its first difference
    }));
  }
  update();
  const sides = lists.map((list, i) => h('label', {}, h('b', {}, 'AB'[i]), list));
  return part('compare', 'Compare', h('div', { class: 'controls' }, sides, button('Swap', swap)), result);
}
