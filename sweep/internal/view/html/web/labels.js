/**
 * @typedef {object} Labelled
 * @property {number} labels
 * @property {number} true_passes
 * @property {number} false_passes
 * @property {number} true_failures
 * @property {number} false_failures
 * @property {Estimate} pass_rate
 */

/**
 * The cells of one variant's row in the table of labels.
 * @param {Variant} variant
 * @param {Labelled} labelled
 * @param {Comparison | undefined} versus
 */
function labelCells(variant, labelled, versus) {
  /** @type {(wrong: number, right: number) => string[]} */
  const outOf = (wrong, right) => [`${whole(wrong)} of ${whole(wrong + right)}`];
  const people = versus?.labelled;
  return [
    [percent((labelled.true_passes + labelled.true_failures) / labelled.labels),
      h('small', {}, `of ${counted(labelled.labels, 'label')}`)],
    outOf(labelled.false_passes, labelled.true_passes),
    outOf(labelled.false_failures, labelled.true_failures),
    estimateCell(variant.metrics.pass_rate, percent),
    estimateCell(labelled.pass_rate, percent),
    versus && people ? estimateCell(versus.pass_rate.difference, points) : ['–'],
    people
      ? [people.verdict !== 'inconclusive' && badge(people.verdict), ...estimateCell(people.difference, points)]
      : ['–'],
  ];
}

/**
 * The checks against people's labels, if there are any.
 * @param {Experiment} experiment
 */
function labelsView(experiment) {
  const titles = [
    'Variant', 'Agreement', 'False passes', 'False failures', 'Pass rate by checks', 'Pass rate by people',
    'Difference by checks, pts', 'Difference by people, pts',
  ];
  const rows = experiment.variants.flatMap((variant) => {
    if (!variant.labelled) return [];
    const cells = labelCells(variant, variant.labelled, experiment.comparisons.get(variant.name));
    const name = h('th', { scope: 'row' }, h('bdi', {}, breakable(variant.name)));
    return [h('tr', {}, name, cells.map((cell) => h('td', {}, cell)))];
  });
  const head = h('thead', {}, h('tr', {}, titles.map((title) => h('th', { scope: 'col' }, title))));
  return rows.length > 0 && part('labels', 'Labels',
    h('p', { class: 'hint' }, 'A false pass is one that people fail, out of the labelled trials that the checks pass; ',
      'a false failure is the reverse. Figures by people are those that they would give to all the trials. ',
      'Differences are against the baseline.'),
    h('div', { class: 'scroll', tabindex: '0', role: 'group', 'aria-label': 'Labels by variant' },
      h('table', {}, head, h('tbody', {}, rows))));
}
