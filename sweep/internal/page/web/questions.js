/**
 * @param {Experiment} experiment
 * @param {Place} place
 * @param {() => void} action
 */
function cellButton(experiment, { row, column }, action) {
  const { passed, graded, errors, rate } = experiment.tally(row, column);
  const heat = !graded ? 'none' : rate === 0 ? '0' : rate === 1 ? '3' : rate < 0.5 ? '1' : '2';
  const outcome = graded + errors ? `${passed} of ${graded} passed${errors ? `, ${counted(errors, 'error')}` : ''}` : 'not run';
  const description = `${experiment.variants[column].name}\n${experiment.questions[row]}: ${outcome}`;
  const label = (graded ? `${passed}/${graded}` : '') + (errors ? '!' : '') || '·';
  return button(label, action, { class: 'cell', 'data-heat': heat, 'data-tip': description, 'aria-label': description });
}

/**
 * Makes a table's buttons one stop for Tab, with the arrow keys to move among them.
 * @param {HTMLTableSectionElement} body
 */
function arrowKeys(body) {
  body.addEventListener('focusin', (event) => {
    body.querySelector('[tabindex="0"]')?.setAttribute('tabindex', '-1');
    if (event.target instanceof HTMLElement) event.target.tabIndex = 0;
  });
  body.addEventListener('keydown', (event) => {
    const cell = event.target instanceof Element && event.target.closest('td');
    const line = cell && cell.closest('tr');
    if (!cell || !line) return;
    const y = line.sectionRowIndex, x = cell.cellIndex;
    /** @type {Record<string, [number, number] | undefined>} */
    const moves = { ArrowUp: [y - 1, x], ArrowDown: [y + 1, x], ArrowLeft: [y, x - 1], ArrowRight: [y, x + 1], Home: [y, 1], End: [y, line.cells.length - 1] };
    const move = moves[event.key];
    if (!move) return;
    event.preventDefault();
    body.rows[move[0]]?.cells[move[1]]?.querySelector('button')?.focus();
  });
}

/** @param {Experiment} experiment */
function transcriptsNote({ section, live }) {
  if (!section.recorded) return 'These results have no transcripts.';
  const held = section.transcripts.length;
  if (live || held >= section.trials) return 'Every cell opens its transcripts.';
  return `This file holds ${whole(held)} of ${counted(section.trials, 'transcript')}, failures first; sweep view has them all.`;
}

/**
 * @param {Experiment} experiment
 * @param {number[]} columns
 * @returns {[string, (row: number) => boolean][]}
 */
function questionFilters(experiment, columns) {
  /** @type {(pattern: RegExp) => (row: number) => boolean} */
  const some = (pattern) => (row) => columns.some((column) => pattern.test(experiment.cell(row, column)));
  /** @param {number} row */
  const rates = (row) => new Set(columns.map((column) => experiment.tally(row, column).rate).filter((rate) => !Number.isNaN(rate)));
  return [
    ['All questions', () => true],
    ['With a failure', some(/f/)],
    ['Where variants differ', (row) => rates(row).size > 1],
    ['Flaky', some(/p.*f|f.*p/)],
    ['Never passed', (row) => some(/f/)(row) && !some(/p/)(row)],
    ['With an error', some(/e/)],
  ];
}

/** @param {Experiment} experiment */
function questionsView(experiment) {
  const pageSize = 20, mostColumns = 100;
  const state = { columns: /** @type {number[]} */ ([]), filter: 0, shown: pageSize, matches: (/** @type {string} */ _) => true };
  const head = h('tr'), body = h('tbody'), pager = h('p', { class: 'pager' }), crowded = h('p', { class: 'hint' });
  arrowKeys(body);
  function update() {
    const [, keep] = questionFilters(experiment, state.columns)[state.filter];
    const rows = [...experiment.questions.keys()].filter((row) => state.matches(experiment.questions[row]) && keep(row));
    const columns = state.columns.slice(0, mostColumns);
    fill(crowded, columns.length < state.columns.length && `These are the table's first ${mostColumns} variants: sort or filter it for others.`);
    head.classList.toggle('few', columns.length <= 10);
    fill(head, h('th', { scope: 'col' }, 'Question'), columns.map((column) => {
      const name = experiment.variants[column].name;
      return h('th', { scope: 'col', 'data-tip': name }, h('span', {}, breakable(name)));
    }));
    fill(body, rows.slice(0, state.shown).map((row) => h('tr', {},
      h('th', { scope: 'row', 'data-tip': experiment.questions[row] }, experiment.questions[row]),
      columns.map((column) => h('td', {}, cellButton(experiment, { row, column }, () => openTrials(experiment, { row, column })))))));
    body.querySelectorAll('button').forEach((cell, i) => { cell.tabIndex = i ? -1 : 0; });
    fillPager(pager, state.shown, rows.length, 'question', () => { state.shown += 5 * pageSize; update(); });
  }
  const total = experiment.section.grid.total;
  const element = total > 0 && part('questions', 'Questions',
    h('p', { class: 'hint' }, 'Repetitions passed, worst question first; ! marks an error. Variants follow the table above. ', transcriptsNote(experiment),
      experiment.questions.length < total && ` Only the worst ${whole(experiment.questions.length)} of ${counted(total, 'question')} are here.`),
    h('div', { class: 'controls' },
      filterBox('Filter questions', (matches) => { state.matches = matches; update(); }),
      chooser('Questions to list', questionFilters(experiment, []).map(([name]) => name), 0, (i) => { state.filter = i; update(); })),
    crowded, h('div', { class: 'scroll' }, h('table', {}, h('thead', {}, head), body)), pager);
  return { element, showVariants: (/** @type {number[]} */ columns) => { state.columns = columns; update(); } };
}
