/**
 * @typedef {object} FailureGroup
 * @property {string} kind
 * @property {string} summary
 * @property {number} trials
 * @property {number} share
 * @property {number} questions
 * @property {string} [detail]
 * @property {{question: string, repetition: number, prompt?: string, answer?: string, reason?: string}} example
 *
 * @typedef {object} Failures
 * @property {string} variant
 * @property {number} passed
 * @property {number} failed
 * @property {number} examined
 * @property {FailureGroup[]} groups
 * @property {FailureGroup | null} unexplained
 */

/**
 * @param {Experiment} experiment
 * @param {number} column
 * @param {FailureGroup} group
 */
function causeView(experiment, column, { summary, trials, share, questions, detail, example }) {
  const row = experiment.row(example.question);
  const open = () => openTrials(experiment, { row, column, repetition: example.repetition });
  const parts = [['Asked', example.prompt], ['Answer', example.answer], ['Failed', example.reason]];
  return h('li', {},
    h('b', {}, percent(share)),
    h('div', {},
      h('b', {}, summary),
      h('p', {}, `${counted(trials, 'trial')} of ${counted(questions, 'question')}. ${detail ?? ''}`),
      parts.map(([label, text]) => text && h('small', {}, `${label}: ${text}`)),
      row >= 0
        ? button('Open the example', open, { class: 'link' })
        : h('small', {}, `The example is question ${example.question}, which is not on this page.`)));
}

/**
 * The groups of the variant in the address, or else of the first, which matters most.
 * @param {Experiment} experiment
 */
function causesOfChosen(experiment) {
  const causes = experiment.section.causes.variants;
  const failures = causes.find(({ variant }) => variant === address.get('why')) ?? causes[0];
  const { variant, passed, failed, examined, groups, unexplained } = failures;
  const column = experiment.column(variant);
  const sample = examined < failed ? ` These shares are of a sample of ${whole(examined)}.` : '';
  const choose = (/** @type {number} */ i) => {
    showCauses(experiment, causes[i].variant);
    /** @type {HTMLElement | null} */ (document.querySelector('#causes select'))?.focus();
  };
  const left = experiment.variants.filter((v) => v.failed).length - causes.length;
  return [
    h('div', { class: 'controls' },
      chooser('Failures of', causes.map((c) => c.variant), causes.indexOf(failures), choose),
      h('span', { class: 'hint' }, `Fails ${whole(failed)} of ${counted(passed + failed, 'trial')}.${sample}`)),
    h('ol', {}, [...groups, unexplained].map((group) => group && causeView(experiment, column, group))),
    left > 0 && h('p', { class: 'hint' }, `Not listed: ${counted(left, 'variant')}. sweep explain has them all.`),
  ];
}

/**
 * @param {Experiment} experiment
 * @param {string} name
 */
function showCauses(experiment, name) {
  address.set({ why: name, at: 'causes' });
  const body = document.querySelector('#causes > div');
  if (body) fill(body, causesOfChosen(experiment));
}

/**
 * The link in a variant's row.
 * @param {Experiment} experiment
 * @param {Variant} variant
 */
function causesLink(experiment, { name }) {
  const open = () => {
    showCauses(experiment, name);
    const section = document.getElementById('causes');
    section?.scrollIntoView();
    section?.querySelector('select')?.focus({ preventScroll: true });
  };
  return experiment.section.causes.variants.some(({ variant }) => variant === name) &&
    h('small', {}, button('Why?', open, { class: 'link', 'aria-label': `Why ${name} fails` }));
}

/** @param {Experiment} experiment */
function causesView(experiment) {
  return experiment.section.causes.variants.length > 0 &&
    part('causes', 'Causes', h('div', {}, causesOfChosen(experiment)));
}
