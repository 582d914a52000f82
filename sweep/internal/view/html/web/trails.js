// A trail is the questions that an open transcript steps through. Its name is in the address:
// '' for a variant's failures, 'tag:NAME', 'check:NAME' or 'stop:NAME' for some of them,
// and 'worse' or 'better' for where the variant beside it differs.

/**
 * @typedef {object} Trail
 * @property {string} title
 * @property {string} onward its button's label
 * @property {number[]} rows
 * @property {(trial: Trial) => boolean} wanted picks the first variant's repetition
 */

/** @param {Trial} trial */
const wentWrong = (trial) => trial.outcome !== 'pass';

/**
 * @param {Experiment} experiment
 * @param {number} column
 * @param {number} beside
 * @param {string} name
 * @returns {Trail}
 */
function trailOf(experiment, column, beside, name) {
  if (beside >= 0 && (name === 'worse' || name === 'better')) {
    return {
      title: `Where ${experiment.variants[beside].name} passes ${name === 'worse' ? 'less' : 'more'} often`,
      onward: name === 'worse' ? 'Next failure' : 'Next improvement',
      rows: experiment.changed(column, beside, name),
      wanted: () => true,
    };
  }
  const [, kind, value] = /^(tag|check|stop):(.*)$/s.exec(name) ?? [];
  let title = 'Failures and errors';
  let wanted = wentWrong;
  if (kind === 'tag') {
    title = `Failures tagged ${value}`;
    wanted = (trial) => trial.outcome === 'fail';
  } else if (kind === 'check') {
    title = `Trials that fail the check ${value}`;
    wanted = (trial) => trial.failed.includes(value);
  } else if (kind === 'stop') {
    title = `Failures that stopped with ${value}`;
    wanted = (trial) => trial.outcome === 'fail' && trial.stop === value;
  }
  /** @type {number[][]} */
  const [readable, absent] = [[], []];
  for (const row of experiment.questions.keys()) {
    if (kind === 'tag' && !experiment.tags(row).includes(value)) continue;
    const trials = experiment.trials({ row, column }).filter(wanted);
    if (trials.some(({ repetition }) => experiment.hasTranscript({ row, column, repetition }))) readable.push(row);
    else if (trials.length) absent.push(row);
  }
  return { title, onward: 'Next failure', rows: readable.concat(absent), wanted };
}

/**
 * Opens the start of a trail, or says that it is not in this page.
 * @param {Experiment} experiment
 * @param {number} column
 */
function openTrail(experiment, column, name = '', beside = -1) {
  const [row] = trailOf(experiment, column, beside, name).rows;
  if (row !== undefined) return openTrials(experiment, { row, column }, beside, name);
  const note = h('dialog', { class: 'brief', 'aria-label': 'Not in this page' },
    h('p', {}, `These trials are not in this page. ${questionsLeftOut(experiment)}`),
    button('Close', () => note.close()));
  note.addEventListener('close', () => note.remove());
  document.body.append(note);
  note.showModal();
}
