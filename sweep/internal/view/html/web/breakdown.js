/**
 * @typedef {object} Slice a tag, a check or a stop reason: one column of the breakdown
 * @property {'tag' | 'check' | 'stop'} kind
 * @property {string} name
 * @property {(variant: Variant) => Part | undefined} of
 */

const sliceKinds = /** @type {const} */ ([
  { kind: 'tag', title: 'By tag', field: 'by_tag' },
  { kind: 'check', title: 'By check', field: 'by_check' },
  { kind: 'stop', title: 'By stop reason', field: 'by_stop_reason' },
]);

/**
 * Each kind's slices, from the lowest pass rate over all variants.
 * @param {Experiment} experiment
 */
function sliceGroups({ variants }) {
  return sliceKinds.map(({ kind, title, field }) => {
    /** @type {Map<string, {passed: number, all: number}>} */
    const totals = new Map();
    for (const [name, { passed, failed }] of variants.flatMap((v) => Object.entries(v[field] ?? {}))) {
      const total = totals.get(name) ?? { passed: 0, all: 0 };
      totals.set(name, { passed: total.passed + passed, all: total.all + passed + failed });
    }
    const worstFirst = [...totals].sort(([, a], [, b]) => a.passed / a.all - b.passed / b.all);
    /** @type {Slice[]} */
    const slices = worstFirst.map(([name]) => (
      { kind, name, of: (v) => (Object.hasOwn(v[field] ?? {}, name) ? v[field]?.[name] : undefined) }));
    return { title, slices };
  }).filter(({ slices }) => slices.length);
}

/**
 * @param {Experiment} experiment
 * @param {number} column
 * @param {Slice} slice
 */
function sliceCell(experiment, column, slice) {
  const variant = experiment.variants[column];
  const part = slice.of(variant);
  const graded = part ? part.passed + part.failed : 0;
  const measure = slice.kind === 'check' ? 'Score' : qualityTitle(experiment.report.quality);
  const description = [
    variant.name,
    `${slice.kind === 'stop' ? 'stop reason' : slice.kind} ${slice.name}: ` +
      (part ? `${whole(part.passed)} of ${whole(graded)} passed` : 'no trials'),
    part?.mean != null && `${measure} ${percent(part.mean)}, ${intervalNote(part, percent)}`,
  ].filter(Boolean).join('\n');
  const open = () => part?.failed && openTrail(experiment, column, `${slice.kind}:${slice.name}`);
  return button(part ? `${whole(part.passed)}/${whole(graded)}` : '·', open, {
    class: 'cell',
    'data-heat': heatOf(part?.passed ?? 0, graded),
    'data-tip': description,
    'aria-label': description,
    'aria-disabled': String(!part?.failed),
  });
}

/** @param {Experiment} experiment */
function breakdownView(experiment) {
  const pageSize = 20;
  const groups = sliceGroups(experiment);
  const slices = groups.flatMap((group) => group.slices);
  const body = h('tbody');
  const pager = h('p', { class: 'pager' });
  arrowKeys(body);
  /** @type {(columns: number[], shown?: number) => void} */
  function showVariants(columns, shown = pageSize) {
    fill(body, columns.slice(0, shown).map((column) => h('tr', {},
      h('th', { scope: 'row' }, h('bdi', {}, breakable(experiment.variants[column].name))),
      slices.map((slice) => h('td', {}, sliceCell(experiment, column, slice))))));
    oneTabStop(body);
    fillPager(pager, shown, columns.length, 'variant', () => showVariants(columns, shown + 4 * pageSize));
  }
  const head = h('thead', {},
    h('tr', {}, h('td'), groups.map((group) => (
      h('th', { scope: 'colgroup', colspan: String(group.slices.length) }, group.title)))),
    h('tr', {}, h('th', { scope: 'col' }, 'Variant'), slices.map(({ name }) => h('th', { scope: 'col' }, name))));
  const element = slices.length > 0 && part('breakdown', 'Breakdown',
    h('p', { class: 'hint' }, 'Trials passed, worst first. A cell opens its failures. Variants follow the table above.'),
    scroller(h('table', { class: 'heat' }, head, body)), pager);
  return { element, showVariants };
}
