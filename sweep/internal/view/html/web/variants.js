/** A search's variants are sorted by this, since a rate over three trials says nothing. */
const searchedColumn = 'Trials picked';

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
  const open = () => openTrail(experiment, experiment.column(variant.name));
  return [
    variant.failed + variant.errors && experiment.questions.length ? button(label, open, { class: 'link' }) : label,
    causesLink(experiment, variant),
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
  /** @type {(name: string) => Column} */
  const rate = (name) => ({
    title: qualityTitle(name),
    descending: true,
    key: (v) => v.metrics[name]?.mean,
    cell: (v) => [name === quality && rateBar(v.metrics[name]), ...estimateCell(v.metrics[name], percent)],
  });
  const [quality, ...others] = shownQualities(experiment.report);
  /** @type {Column[]} */
  const columns = [
    { title: 'Variant', key: (v) => v.name, cell: (v) => [h('bdi', {}, breakable(v.name)), ...experiment.badges(v),
      !!v.aliases?.length && h('small', {}, `also ${v.aliases.join('; ')}`), v.dropped && h('small', {}, v.dropped.reason)] },
    rate(quality),
    { ...versus('Difference, pts', (c) => [differenceOn(c, quality).difference, claimOf(differenceOn(c, quality))], points), descending: true },
    ...others.map(rate),
    {
      title: searchedColumn,
      descending: true,
      key: (v) => (experiment.report.search ? v.passed + v.failed : null),
      cell: (v) => [whole(v.passed + v.failed)],
    },
    { title: 'Cost per trial', key: (v) => v.metrics.cost_usd?.mean, cell: (v) => estimateCell(v.metrics.cost_usd, dollars) },
    {
      title: volumeTitle(experiment.report),
      key: (v) => v.volume_cost_usd?.mean,
      cell: (v) => estimateCell(v.volume_cost_usd, dollars),
    },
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
  const { variants, report } = experiment;
  const pageSize = 50;
  const columns = variantColumns(experiment);
  const indexes = new Map(variants.map((v, i) => [v, i]));
  const texts = variants.map((v) => [v.name, ...(v.aliases ?? [])].join(' '));
  const body = h('tbody');
  const pager = h('p', { class: 'pager' });
  let shown = pageSize;
  function sorting() {
    const column = columns.find(({ title }) => title === address.get('sort'));
    if (!column) return { column: columns.find(({ title }) => title === searchedColumn) ?? columns[1], descending: true };
    return { column, descending: address.get('order') === 'descending' };
  }
  const headings = columns.map((column) => h('th', { scope: 'col' }, button(column.title, () => {
    const now = sorting();
    const descending = now.column === column ? !now.descending : column.descending;
    address.set({ sort: column.title, order: descending ? 'descending' : '', at: 'variants' });
    update();
  })));
  const only = keptChooser('Variants to list', { key: 'only', at: 'variants' },
    ['All variants', 'On the Pareto front'], update);
  /** @param {Variant} v */
  function row(v) {
    const leads = v.name === report.winner && !experiment.gatesOf(v, 'fail').length;
    return h('tr', leads ? { class: 'winner' } : {},
      columns.map((column, i) => (i ? h('td', {}, column.cell(v)) : h('th', { scope: 'row' }, column.cell(v)))));
  }
  function update() {
    const { column, descending } = sorting();
    const found = matching(address.get('variants'), texts).map((i) => variants[i]);
    const listed = sortVariants(found.filter((v) => v.pareto || !only.selectedIndex), column, descending);
    const order = descending ? 'descending' : 'ascending';
    headings.forEach((th, i) => th.setAttribute('aria-sort', columns[i] === column ? order : 'none'));
    fill(body, listed.slice(0, shown).map(row));
    fillPager(pager, shown, listed.length, 'variant', () => {
      shown += 4 * pageSize;
      update();
    });
    onChange(listed.map((v) => indexes.get(v) ?? 0));
  }
  update();
  const hint = report.search
    ? 'Differences and ratios are against the baseline, on the questions that both have run. None is tested.'
    : 'Differences and ratios are against the baseline, and inconclusive unless marked.';
  return part('variants', 'Variants',
    h('div', { class: 'controls' }, filterBox('Filter variants', { key: 'variants', at: 'variants' }, update), only,
      experiment.comparisons.size > 0 && h('span', { class: 'hint' }, hint)),
    scroller(h('table', {}, h('thead', {}, h('tr', {}, headings)), body)), pager);
}
