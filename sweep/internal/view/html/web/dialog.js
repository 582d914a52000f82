// The open transcripts are drawn from the address alone, so a click, a reload and Back all take one path.

const dialogKeys = ['open', 'question', 'repetition', 'beside', 'beside_repetition', 'trail'];

/**
 * Opens a cell's trials, with those of another variant beside them if one is given.
 * @param {Experiment} experiment
 * @param {Place} place
 */
function openTrials(experiment, { row, column, repetition }, beside = -1, trail = '') {
  address.set({
    open: experiment.variants[column].name,
    question: experiment.questions[row],
    repetition: String(repetition ?? ''),
    beside: experiment.variants[beside]?.name ?? '',
    beside_repetition: '',
    trail,
  }, 'transcript');
  showDialog(experiment);
}

/**
 * The trial of a cell to show first. Beside a variant that does worse it is a pass, and otherwise what went wrong.
 * @param {Experiment} experiment
 * @param {Place} place
 * @param {number} other the column beside it, or -1
 * @param {(trial: Trial) => boolean} wanted
 */
function tellingTrial(experiment, place, other, wanted) {
  const rate = (/** @type {number} */ column) => experiment.tally(place.row, column).rate;
  const outcome = other >= 0 && rate(place.column) > rate(other) ? 'pass' : 'fail';
  /** @type {((trial: Trial) => boolean)[]} */
  const preferences = [
    wanted,
    (trial) => trial.outcome === outcome,
    wentWrong,
    ({ repetition }) => experiment.hasTranscript({ ...place, repetition }),
  ];
  let trials = experiment.trials(place);
  for (const preferred of preferences) {
    if (trials.some(preferred)) trials = trials.filter(preferred);
  }
  return trials.at(0);
}

/**
 * One variant's trials on one question.
 * @param {Experiment} experiment
 * @param {Place} place
 * @param {string} key of its repetition in the address
 * @param {Trial | undefined} telling the one to show unless the address has another
 */
function trialsPane(experiment, place, key, telling) {
  const variant = experiment.variants[place.column];
  const trials = experiment.trials(place);
  const content = h('div');
  const tabs = trials.map((trial) => button([`${trial.repetition} `, badge(trial.outcome)], () => {
    address.set({ [key]: String(trial.repetition) }, 'transcript');
    show(trial);
  }));
  let latest = 0;
  /** @param {Trial} trial */
  async function show(trial) {
    const request = ++latest;
    tabs.forEach((tab, i) => tab.setAttribute('aria-pressed', String(trials[i].repetition === trial.repetition)));
    const children = await loadTranscript(experiment, place, trial);
    if (request === latest) fill(content, children);
  }
  const first = trials.find((trial) => String(trial.repetition) === address.get(key)) ?? telling;
  if (first) show(first);
  else fill(content, h('p', { class: 'hint' }, 'This variant has not been run on this question.'));
  return h('article', {}, h('h3', {}, h('bdi', {}, breakable(variant.name)), experiment.badges(variant)),
    h('div', { class: 'tabs', role: 'group', 'aria-label': 'Repetition' }, tabs), content);
}

/**
 * @param {Experiment} experiment
 * @param {Place} place
 * @param {number} beside
 * @param {Trail} trail
 */
function dialogHeader(experiment, { row, column }, beside, trail) {
  const at = trail.rows.indexOf(row);
  const next = trail.rows.at(at + 1);
  const name = address.get('trail');
  const onward = () => next !== undefined && openTrials(experiment, { row: next, column }, beside, name);
  const others = ['Side by side with…', ...experiment.variants.map((v) => v.name)];
  const facts = [
    experiment.isUnnamed(row) && `id ${experiment.questions[row]}`,
    at >= 0 && `${trail.title}: question ${whole(at + 1)} of ${whole(trail.rows.length)}`,
  ];
  return h('header', {},
    h('h2', { id: 'question' }, experiment.title(row)),
    button(trail.onward, onward, { 'aria-disabled': String(next === undefined) }),
    others.length > 2 && chooser('Side by side with', others, beside + 1,
      (i) => openTrials(experiment, { row, column }, i - 1, name)),
    button('Close', () => transcriptsDialog()?.close()),
    h('p', { class: 'facts' }, experiment.report.simulated && badge('simulated'),
      experiment.tags(row).map((tag) => badge(tag, 'tag')), facts.filter(Boolean).join(' · ')));
}

/** @returns {HTMLDialogElement | null} */
function transcriptsDialog() {
  return document.querySelector('dialog#transcripts[open]');
}

function newDialog() {
  const dialog = h('dialog', { id: 'transcripts', 'aria-labelledby': 'question' });
  const forget = () => address.set(Object.fromEntries(dialogKeys.map((key) => [key, ''])));
  dialog.addEventListener('close', () => {
    if (dialog.returnValue !== 'moved' && !transcriptsDialog()) forget();
    dialog.remove();
  });
  dialog.addEventListener('mousedown', (event) => { if (event.target === dialog) dialog.close(); });
  document.body.append(dialog);
  return dialog;
}

/**
 * Opens, changes or closes the dialog, as the address says.
 * @param {Experiment} experiment
 */
function showDialog(experiment) {
  const place = { row: experiment.row(address.get('question')), column: experiment.column(address.get('open')) };
  if (place.row < 0 || place.column < 0) return transcriptsDialog()?.close('moved');
  const beside = experiment.column(address.get('beside'));
  const trail = trailOf(experiment, place.column, beside, address.get('trail'));
  const wanted = address.get('trail') ? trail.wanted : () => true;
  const panes = [trialsPane(experiment, place, 'repetition', tellingTrial(experiment, place, beside, wanted))];
  if (beside >= 0) {
    const other = { row: place.row, column: beside };
    const telling = tellingTrial(experiment, other, place.column, () => true);
    panes.push(trialsPane(experiment, other, 'beside_repetition', telling));
  }
  const dialog = transcriptsDialog() ?? newDialog();
  /** @type {() => HTMLElement[]} */
  const controls = () => [...dialog.querySelectorAll('header > *')].filter((e) => e instanceof HTMLElement);
  const focused = controls().findIndex((control) => control === document.activeElement);
  fill(dialog, h('div', {}, dialogHeader(experiment, place, beside, trail), h('div', { class: 'pair' }, panes)));
  dialog.classList.toggle('wide', beside >= 0);
  dialog.scrollTop = 0;
  if (!dialog.open) dialog.showModal();
  else controls()[Math.max(focused, 1)].focus();
}
