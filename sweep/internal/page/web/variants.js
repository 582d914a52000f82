/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(variant: Variant) => string | Figure | undefined} key what it sorts by
 * @property {(variant: Variant) => Child[]} cell
 * @property {boolean} [descending] the order that the first click gives
 */

/**
 * @param {Estimate | undefined} estimate
 * @param {Format} format
 */
function estimateCell(estimate, format) {
  return [figure(estimate?.mean, format), h('small', {}, interval(estimate, format))];
}

/**
 * A pass rate and its interval on a line from 0 to 100%.
 * @param {Estimate | undefined} estimate
 */
function rateBar(estimate) {
  if (estimate?.mean == null) return null;
  const range = h('i'), mean = h('b');
  range.style.left = `${(estimate.low ?? estimate.mean) * 100}%`;
  range.style.right = `${100 - (estimate.high ?? estimate.mean) * 100}%`;
  mean.style.left = `${estimate.mean * 100}%`;
  return h('span', { class: 'bar', 'aria-hidden': 'true' }, range, mean);
}

/**
 * @param {Experiment} experiment
 * @param {Variant} variant
 */
function failuresCell(experiment, variant) {
  const label = [`${whole(variant.failed)} failed`, variant.errors && counted(variant.errors, 'error')].filter(Boolean).join(', ');
  const stops = (variant.stop_reasons ?? []).filter(({ name }) => name && name !== 'answered' && name !== 'stop_when');
  const reasons = [...stops, ...(variant.error_causes ?? [])].map(({ name, trials }) => `${whole(trials)} × ${name}`);
  if (variant.missing) reasons.push(`${whole(variant.missing)} not run`);
  const open = () => {
    const place = experiment.nextFailure(experiment.column(variant.name));
    if (place) openTrials(experiment, place);
  };
  return [
    variant.failed + variant.errors && experiment.questions.length ? button(label, open, { class: 'link' }) : label,
    h('small', {}, `${whole(variant.passed)} passed`),
    ...reasons.map((reason) => h('small', { class: 'reason', 'data-tip': reason }, reason)),
  ];
}

/**
 * @param {Experiment} experiment
 * @returns {Column[]} those that have a figure for some variant
 */
function variantColumns(experiment) {
  /** @type {(title: string, name: string, format: Format) => Column} */
  const mean = (title, name, format) => ({ title, key: (v) => v.metrics[name]?.mean, cell: (v) => [figure(v.metrics[name]?.mean, format)] });
  /** @type {(title: string, read: (c: Comparison) => [Estimate, string], format: Format) => Column} */
  const versus = (title, read, format) => ({
    title,
    key: (v) => { const c = experiment.comparisons.get(v.name); return c && read(c)[0].mean; },
    cell: (v) => {
      const c = experiment.comparisons.get(v.name);
      if (!c) return ['–'];
      const [estimate, verdict] = read(c);
      return [verdict !== 'inconclusive' && verdict && badge(verdict), ...estimateCell(estimate, format),
        c.against !== experiment.report.baseline && h('small', { class: 'reason' }, `against ${c.against}`)];
    },
  });
  /** @type {Column[]} */
  const columns = [
    { title: 'Variant', key: (v) => v.name, cell: (v) => [h('bdi', {}, breakable(v.name)), ...experiment.badges(v),
      !!v.aliases?.length && h('small', {}, `also ${v.aliases.join('; ')}`), v.dropped && h('small', {}, v.dropped.reason)] },
    { title: 'Pass rate', descending: true, key: (v) => v.metrics.pass_rate?.mean,
      cell: (v) => [rateBar(v.metrics.pass_rate), ...estimateCell(v.metrics.pass_rate, percent)] },
    { ...versus('Difference, pts', (c) => [c.pass_rate.difference, c.pass_rate.verdict], points), descending: true },
    { title: 'Cost per trial', key: (v) => v.metrics.cost_usd?.mean, cell: (v) => estimateCell(v.metrics.cost_usd, dollars) },
    versus('Cost ratio', (c) => [c.cost_usd.ratio, c.cost_usd.verdict], times),
    mean('Duration', 'duration_ms', milliseconds),
    mean('Tokens in', 'input_tokens', amount),
    mean('Tokens out', 'output_tokens', amount),
    mean('Tool calls', 'tool_calls', amount),
    { title: 'Trials', descending: true, key: (v) => v.failed + v.errors, cell: (v) => failuresCell(experiment, v) },
  ];
  return columns.filter((column, i) => i < 2 || experiment.variants.some((v) => column.key(v) != null));
}

/**
 * Unknown goes last in either direction.
 * @param {Variant[]} variants
 * @param {Column} column
 * @param {boolean} descending
 */
function sortVariants(variants, column, descending) {
  const collator = new Intl.Collator('en', { numeric: true });
  return variants.sort((first, second) => {
    const a = column.key(first), b = column.key(second);
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    const order = typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(String(a), String(b));
    return descending ? -order : order;
  });
}

/**
 * @param {Experiment} experiment
 * @param {(columns: number[]) => void} onChange is told which variants are listed, in order
 */
function variantsView(experiment, onChange) {
  const pageSize = 50;
  const columns = variantColumns(experiment);
  const indexes = new Map(experiment.variants.map((v, i) => [v, i]));
  const state = { sort: 1, descending: true, frontOnly: false, shown: pageSize, matches: (/** @type {string} */ _) => true };
  const body = h('tbody'), pager = h('p', { class: 'pager' });
  const headings = columns.map((column, i) => h('th', { scope: 'col' }, button(column.title, () => {
    state.descending = state.sort === i ? !state.descending : !!column.descending;
    state.sort = i;
    update();
  })));
  function update() {
    const listed = sortVariants(
      experiment.variants.filter((v) => state.matches([v.name, ...(v.aliases ?? [])].join(' ')) && (v.pareto || !state.frontOnly)),
      columns[state.sort], state.descending);
    headings.forEach((th, i) => th.setAttribute('aria-sort', i !== state.sort ? 'none' : state.descending ? 'descending' : 'ascending'));
    fill(body, listed.slice(0, state.shown).map((v) => h('tr', v.name === experiment.report.winner ? { class: 'winner' } : {},
      columns.map((column, i) => (i ? h('td', {}, column.cell(v)) : h('th', { scope: 'row' }, column.cell(v)))))));
    fillPager(pager, state.shown, listed.length, 'variant', () => { state.shown += 4 * pageSize; update(); });
    onChange(listed.map((v) => indexes.get(v) ?? 0));
  }
  update();
  return part('variants', 'Variants',
    h('div', { class: 'controls' },
      filterBox('Filter variants', (matches) => { state.matches = matches; update(); }),
      chooser('Variants to list', ['All variants', 'On the Pareto front'], 0, (i) => { state.frontOnly = i === 1; update(); }),
      experiment.comparisons.size > 0 && h('span', { class: 'hint' }, 'Differences and ratios are against the baseline, and inconclusive unless marked.')),
    h('div', { class: 'scroll' }, h('table', {}, h('thead', {}, h('tr', {}, headings)), body)), pager);
}
