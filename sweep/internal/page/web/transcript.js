/** @param {string | undefined} text */
function prose(text) {
  return text ? h('pre', { tabindex: text.length > 800 ? '0' : '-1' }, text) : null;
}

/** @param {Step} step */
function stepFigures({ kind, usage, cost_usd: cost, duration_ns: duration, wait_ns: wait, call }) {
  const request = kind === 'model' || kind === 'summary';
  return [
    usage && `${whole(usage.input_tokens)} in${usage.cache_read_tokens ? ` (${whole(usage.cache_read_tokens)} cached)` : ''}`,
    usage && `${whole(usage.output_tokens)} out${usage.reasoning_tokens ? ` (${whole(usage.reasoning_tokens)} reasoning)` : ''}`,
    request && !usage && 'tokens unknown',
    cost == null ? request && 'cost unknown' : (request || cost > 0) && dollars(cost),
    duration && milliseconds(duration / 1e6),
    wait && `waited ${milliseconds(wait / 1e6)}`,
    call && call.attempts !== 1 && (call.attempts ? `${call.attempts} attempts` : 'not run'),
    call?.cut_from && `cut from ${whole(call.cut_from)} bytes`,
  ].filter(Boolean).join(' · ');
}

/** @param {Step} step */
function stepView(step) {
  const { call } = step;
  /** @type {Record<string, string | undefined>} */
  const titles = { user: 'User', model: 'Model', summary: 'Context compacted', failed: 'Failed request' };
  const title = call ? [call.server, call.tool].filter(Boolean).join('/') : titles[step.kind] ?? step.kind;
  return h('li', { 'data-step': step.kind },
    h('header', {}, h('b', {}, title), call?.is_error && badge('tool error', 'error'), h('small', {}, stepFigures(step))),
    step.reasoning && h('details', {}, h('summary', {}, 'Reasoning'), prose(step.reasoning)),
    prose(step.text),
    call && [h('small', {}, 'Arguments'), prose(call.arguments), h('small', {}, 'Result'), prose(call.result)]);
}

/** @param {Transcript} t */
function transcriptView(t) {
  const steps = t.steps?.length ? [...t.steps] : [{ kind: 'user', text: t.prompt }];
  if (t.answer && !steps.some((step) => step.kind === 'model' && step.text === t.answer)) steps.push({ kind: 'Answer', text: t.answer });
  const totals = [
    t.stop_reason, `cost ${figure(t.cost_usd, dollars)}`, t.judge_cost_usd && `judge ${dollars(t.judge_cost_usd)}`,
    t.duration_ms != null && milliseconds(t.duration_ms), `tokens ${figure(t.input_tokens, whole)} in, ${figure(t.output_tokens, whole)} out`,
  ];
  return [
    h('p', { class: 'facts' }, badge(t.outcome), totals.filter(Boolean).join(' · ')),
    ...[t.error, t.detail, ...(t.warnings ?? [])].map((text) => text && h('p', { class: 'warning' }, text)),
    h('ul', { class: 'checks' }, (t.checks ?? []).map((check) => h('li', {}, badge(check.outcome), h('b', {}, check.check), prose(check.reason)))),
    h('ol', { class: 'steps' }, steps.map(stepView)),
  ];
}

/**
 * @param {Experiment} experiment
 * @param {Place} place
 * @returns {Promise<Child[]>}
 */
async function loadTranscript(experiment, place) {
  let absent = 'These results have no transcripts.';
  if (experiment.section.recorded) {
    absent = experiment.live ? 'This trial has no stored transcript.' : 'This transcript is not in this file; sweep view has them all.';
  }
  try {
    const transcript = await experiment.transcript(place);
    return transcript ? transcriptView(transcript) : [h('p', { class: 'hint' }, absent)];
  } catch (error) {
    return [h('p', { class: 'warning' }, `The transcript could not be loaded. Is sweep view still running? ${error}`)];
  }
}

/**
 * One variant's trials on one question.
 * @param {Experiment} experiment
 * @param {Place} place
 */
function trialsPane(experiment, place) {
  const variant = experiment.variants[place.column], trials = experiment.trials(place), content = h('div');
  const tabs = trials.map((trial) => button([`${trial.repetition} `, badge(trial.outcome)], () => show(trial)));
  let latest = 0;
  /** @param {Trial} trial */
  async function show(trial) {
    const request = ++latest;
    tabs.forEach((tab, i) => tab.setAttribute('aria-pressed', String(trials[i].repetition === trial.repetition)));
    const children = await loadTranscript(experiment, { ...place, repetition: trial.repetition });
    if (request === latest) fill(content, children);
  }
  const first = experiment.telling(place);
  if (first) show(first);
  else fill(content, h('p', { class: 'hint' }, 'This variant has not been run on this question.'));
  return h('article', {}, h('h3', {}, h('bdi', {}, variant.name), experiment.badges(variant)),
    h('div', { class: 'tabs', role: 'group', 'aria-label': 'Repetition' }, tabs), content);
}

/**
 * Opens a cell's trials, with those of another variant beside them if one is given.
 * @param {Experiment} experiment
 * @param {Place} place
 */
function openTrials(experiment, place, beside = -1) {
  const title = h('h2', { id: 'question' }), panes = h('div', { class: 'pair' });
  let next = experiment.nextFailure(place.column, place.row);
  const onward = button('Next failure', () => { place = next ?? place; update(); });
  function update() {
    next = experiment.nextFailure(place.column, place.row);
    onward.setAttribute('aria-disabled', String(!next));
    fill(title, experiment.questions[place.row], experiment.report.simulated && badge('simulated'));
    fill(panes, trialsPane(experiment, place), beside >= 0 && trialsPane(experiment, { row: place.row, column: beside }));
    dialog.classList.toggle('wide', beside >= 0);
  }
  const others = ['Side by side with…', ...experiment.variants.map((v) => v.name)];
  const dialog = h('dialog', { 'aria-labelledby': 'question' }, h('div', {},
    h('header', {}, title, onward, others.length > 2 && chooser('Side by side with', others, beside + 1, (i) => { beside = i - 1; update(); }),
      button('Close', () => dialog.close())),
    panes));
  dialog.addEventListener('close', () => dialog.remove());
  dialog.addEventListener('mousedown', (event) => { if (event.target === dialog) dialog.close(); });
  update();
  document.body.append(dialog);
  dialog.showModal();
}
