/**
 * @param {string} label
 * @param {Child | Child[]} value
 * @param {string} detail
 */
function card(label, value, detail) {
  return h('div', { class: 'card' }, h('dt', {}, label), h('dd', {}, h('strong', {}, value), h('small', {}, detail)));
}

/**
 * @param {Estimate | undefined} estimate
 * @param {Format} format
 */
function intervalNote(estimate, format) {
  const bounds = interval(estimate, format);
  return bounds ? `95% interval ${bounds}` : 'no interval';
}

/** @param {Findings} report */
function volumeTitle(report) {
  return `Cost of ${counted(report.volume ?? 0, 'question')}`;
}

/**
 * @param {Experiment} experiment
 * @param {Variant} variant
 */
function verdictCards(experiment, variant) {
  const cost = variant.metrics.cost_usd;
  const volume = variant.volume_cost_usd;
  const versus = experiment.comparisons.get(variant.name);
  const { goal, winner, quality } = experiment.report;
  const change = versus && differenceOn(versus, quality);
  const picked = winner && goal && experiment.variants.length > 1 ? goal : null;
  return h('dl', { class: 'cards' },
    shownQualities(experiment.report).map((name) =>
      card(qualityTitle(name), figure(variant.metrics[name]?.mean, percent), intervalNote(variant.metrics[name], percent))),
    picked?.expected.mean != null && card('Expect', percent(picked.expected.mean),
      `${intervalNote(picked.expected, percent)}, allowing for the luck of being picked`),
    picked?.max_loss != null && card('Behind the best by up to', `${(picked.max_loss * 100).toFixed(1)} pts`, 'with 95% confidence'),
    card('Cost per trial', figure(cost?.mean, dollars), intervalNote(cost, dollars)),
    volume && card(volumeTitle(experiment.report), figure(volume.mean, dollars),
      intervalNote(volume, dollars) + (variant.rough && volume.low != null ? ', roughly' : '')),
    versus && change && card(versus.against === experiment.report.baseline ? 'Against the baseline' : `Against ${versus.against}`,
      [figure(change.difference.mean, (v) => `${points(v)} pts`), badge(experiment.report.search ? 'not tested' : claimOf(change))],
      intervalNote(change.difference, points)
        + (experiment.comparisons.size > 1 && !experiment.report.search ? '; only the verdict allows for multiple comparisons' : '')));
}

/**
 * The figures of the final test, which choosing has not flattered.
 * @param {Findings} report
 * @param {Holdout} holdout
 */
function holdoutCards({ quality }, holdout) {
  const change = holdout.comparison && differenceOn(holdout.comparison, quality).difference;
  return h('dl', { class: 'cards' },
    card(`${qualityTitle(quality)}, held out`, figure(holdout.quality.mean, percent), intervalNote(holdout.quality, percent)),
    card('Cost per trial, held out', figure(holdout.cost_usd.mean, dollars), intervalNote(holdout.cost_usd, dollars)),
    change && card(`Against ${holdout.comparison?.against}, held out`,
      figure(change.mean, (v) => `${points(v)} pts`), intervalNote(change, points)));
}

const holdoutStandings = {
  better: 'Better: ',
  cheaper: 'As good and cheaper: ',
  worse: 'No gain shown for ',
  no_gain: 'No gain shown for ',
  untested: 'Chosen, not yet tested: ',
};

/** @param {Gate[]} gates */
function gateList(gates) {
  const order = ['fail', 'inconclusive', 'skipped', 'pass'];
  const tally = order.map((verdict) => ({ verdict, n: gates.filter((g) => g.verdict === verdict).length })).filter(({ n }) => n);
  const sorted = [...gates].sort((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict));
  return h('details', gates.length <= 4 ? { class: 'gates', open: '' } : { class: 'gates' },
    h('summary', {}, 'Gates', tally.map(({ verdict, n }) => badge(`${n} ${verdict}`, verdict))),
    h('ul', {}, sorted.map((gate) => h('li', {}, badge(gate.verdict), h('b', {}, gate.name), ` ${gate.variant ?? ''} `, h('small', {}, gate.reason)))));
}

/**
 * What the headline says of the featured variant.
 * @param {Experiment} experiment
 * @param {Variant} variant
 */
function standing(experiment, variant) {
  const { winner, goal, gates, quality, holdout } = experiment.report;
  if (holdout?.chosen === variant.name && (experiment.variants.length > 1 || experiment.report.optimization)) {
    if (experiment.gatesOf(variant, 'fail').length) return 'Fails a gate: ';
    return holdout.verdict === 'no_gain' && !holdout.comparison ? 'No gain shown over ' : holdoutStandings[holdout.verdict];
  }
  if (experiment.report.optimization) return 'Still searching. So far: ';
  if (winner && goal) return `${goal.title}: `;
  const lead = goal ? 'No winner. ' : '';
  if (experiment.gatesOf(variant, 'fail').length) return `${lead}Fails a gate: `;
  if (experiment.gatesOf(variant, 'inconclusive').length) return `${lead}Not shown to pass a gate: `;
  if (gates.length && experiment.gatesOf(variant, 'pass').length === gates.length) return `${lead}Passes every gate: `;
  const rivals = experiment.variants.filter((v) => !v.reference).length > 1;
  if (!rivals) return lead;
  const among = experiment.variants.some((v) => v.reference) ? ', counterparts aside' : '';
  return `${lead}Highest ${qualityTitle(quality).toLowerCase()}${among}: `;
}

/**
 * The main button: what a failed gate is about, or else the featured variant's failures, or else another's.
 * @param {Experiment} experiment
 */
function failureButton(experiment) {
  const { variants, section } = experiment;
  const featured = experiment.featured();
  if (featured < 0) return null;
  const against = experiment.column(experiment.comparisons.get(section.featured)?.against ?? null);
  const unsafe = ['fail', 'inconclusive'].some((verdict) => experiment.gatesOf(variants[featured], verdict).length);
  if (unsafe && against >= 0 && experiment.changed(against, featured, 'worse').length) {
    return button('See what got worse', () => openTrail(experiment, against, 'worse', featured), { class: 'primary' });
  }
  const column = [featured, ...variants.keys()].find((i) => (
    !variants[i].reference && variants[i].failed + variants[i].errors > 0));
  if (column === undefined || !experiment.questions.length) return null;
  const label = section.recorded ? 'Read a failing transcript' : 'See a failing question';
  const whose = column === featured ? '' : ` of ${variants[column].name}`;
  return button(label + whose, () => openTrail(experiment, column), { class: 'primary' });
}

/** @param {Experiment} experiment */
function weakSpotView(experiment) {
  const spot = experiment.report.weak_spot;
  if (!spot) return null;
  const column = experiment.column(spot.variant);
  const open = () => openTrail(experiment, column, `tag:${spot.tag}`);
  return h('p', { class: 'summary weak' }, `${spot.summary} `,
    column >= 0 && button('See those failures', open, { class: 'link' }));
}

/** @param {Experiment} experiment */
function verdictView(experiment) {
  const { report, section } = experiment;
  const variant = experiment.variants[experiment.featured()];
  const graded = variant?.metrics.pass_rate?.mean != null;
  const facts = [
    report.run && `run ${report.run}`,
    counted(section.variants, 'variant'),
    counted(report.questions, 'question') + (report.holdout ? `, and ${whole(report.holdout.questions)} held out` : ''),
    counted(section.trials, 'trial'),
    report.spend.agent_usd != null && `${dollars(report.spend.agent_usd)} on the agent`,
    !!report.spend.user_usd && `${dollars(report.spend.user_usd)} on the simulated user`,
    !!report.spend.judge_usd && `${dollars(report.spend.judge_usd)} on the judge`,
    !!report.spend.proposer_usd && `${dollars(report.spend.proposer_usd)} on the proposer`,
  ];
  const fails = !!variant && experiment.gatesOf(variant, 'fail').length > 0;
  const headline = graded || fails
    ? [h('span', {}, standing(experiment, variant)), h('bdi', {}, breakable(variant.name))]
    : h('span', {}, 'No results');
  return h('section', { id: 'verdict', 'aria-label': 'Verdict' },
    h('p', { class: 'facts' }, h('b', {}, report.name), report.simulated && badge('simulated'),
      !report.complete && badge('incomplete'), report.part && badge('part of the experiment', 'incomplete'),
      facts.filter(Boolean).join(' · ')),
    h('h1', fails ? { class: 'fails' } : {}, headline),
    h('p', { class: 'summary' }, report.summary),
    report.holdout?.quality.mean != null
      ? [holdoutCards(report, report.holdout), h('p', { class: 'hint' }, 'The variants’ figures below are from the other questions.')]
      : graded && verdictCards(experiment, variant),
    report.gates.length > 0 && gateList(report.gates.map((g) => ({ ...g, reason: experiment.withTitles(g.reason) }))),
    weakSpotView(experiment),
    (report.warnings ?? []).map((warning) => h('p', { class: 'warning' }, warning)),
    section.omissions.map((omission) => h('p', { class: 'hint' }, omission)),
    failureButton(experiment));
}

/** @param {Findings} report */
function notesView(report) {
  return part('notes', 'How to read this', h('ul', {},
    h('li', {}, 'Trials in error count as neither passes nor failures.'),
    (report.notes ?? []).map((note) => h('li', {}, note))));
}
