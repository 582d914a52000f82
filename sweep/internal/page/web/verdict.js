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

/**
 * @param {Experiment} experiment
 * @param {Variant} variant
 */
function verdictCards(experiment, variant) {
  const { pass_rate: rate, cost_usd: cost } = variant.metrics;
  const versus = experiment.comparisons.get(variant.name);
  const { goal, winner } = experiment.report;
  return h('dl', { class: 'cards' },
    card('Pass rate', figure(rate?.mean, percent), intervalNote(rate, percent)),
    card('Cost per trial', figure(cost?.mean, dollars), intervalNote(cost, dollars)),
    versus && card(versus.against === experiment.report.baseline ? 'Against the baseline' : `Against ${versus.against}`,
      [figure(versus.pass_rate.difference.mean, (v) => `${points(v)} pts`), badge(versus.pass_rate.verdict)],
      intervalNote(versus.pass_rate.difference, points) + (experiment.comparisons.size > 1 ? '; only the verdict allows for multiple comparisons' : '')),
    winner && goal?.frequency != null && card('Wins again', percent(goal.frequency), 'when the questions are resampled'));
}

/** @param {Gate[]} gates */
function gateList(gates) {
  const order = ['fail', 'inconclusive', 'skipped', 'pass'];
  const tally = order.map((verdict) => ({ verdict, n: gates.filter((g) => g.verdict === verdict).length })).filter(({ n }) => n);
  const sorted = [...gates].sort((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict));
  return h('details', gates.length <= 4 ? { class: 'gates', open: '' } : { class: 'gates' },
    h('summary', {}, 'Gates', tally.map(({ verdict, n }) => badge(`${n} ${verdict}`, verdict))),
    h('ul', {}, sorted.map((gate) => h('li', {}, badge(gate.verdict), h('b', {}, gate.name), ` ${gate.variant ?? ''} `, h('small', {}, gate.reason)))));
}

/** @param {Experiment} experiment */
function verdictView(experiment) {
  const { report, section } = experiment;
  const column = experiment.featured();
  const variant = experiment.variants[column];
  const graded = variant?.metrics.pass_rate?.mean != null;
  const failing = [column, ...experiment.variants.keys()].find((i) => experiment.variants[i]?.failed || experiment.variants[i]?.errors);
  const failure = failing !== undefined && experiment.nextFailure(failing);
  const facts = [
    report.run && `run ${report.run}`, counted(section.variants, 'variant'), counted(report.questions, 'question'), counted(section.trials, 'trial'),
    report.spend.agent_usd != null && `${dollars(report.spend.agent_usd)} on the agent`,
    !!report.spend.judge_usd && `${dollars(report.spend.judge_usd)} on the judge`,
  ];
  let headline = [h('span', {}, 'No results')];
  if (report.winner) headline = [h('span', {}, 'Winner '), h('bdi', {}, report.winner)];
  else if (graded) {
    const lead = section.variants > 1 ? 'Highest pass rate ' : '';
    headline = [h('span', {}, report.goal ? `No winner. ${lead}` : lead), h('bdi', {}, variant.name)];
  }
  return h('section', { id: 'verdict', 'aria-label': 'Verdict' },
    h('p', { class: 'facts' }, h('b', {}, report.name), report.simulated && badge('simulated'), !report.complete && badge('incomplete'),
      facts.filter(Boolean).join(' · ')),
    h('h1', {}, headline),
    h('p', { class: 'summary' }, report.summary),
    graded && verdictCards(experiment, variant),
    report.gates.length > 0 && gateList(report.gates),
    (report.warnings ?? []).map((warning) => h('p', { class: 'warning' }, warning)),
    section.omissions.map((omission) => h('p', { class: 'hint' }, omission)),
    failure && button(section.recorded ? 'Read a failing transcript' : 'See a failing question', () => openTrials(experiment, failure), { class: 'primary' }));
}

/** @param {Findings} report */
function notesView(report) {
  return part('notes', 'How to read this', h('ul', {},
    h('li', {}, 'Trials in error count as neither passes nor failures.'),
    (report.notes ?? []).map((note) => h('li', {}, note))));
}
