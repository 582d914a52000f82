/**
 * @param {number} passed
 * @param {number} graded
 */
function heatOf(passed, graded) {
  if (!graded) return 'none';
  if (!passed) return '0';
  if (passed === graded) return '3';
  return passed < graded / 2 ? '1' : '2';
}

/**
 * A question's id, if it was given one, and the start of its prompt.
 * @param {Experiment} experiment
 * @param {number} row
 */
function questionLabel(experiment, row) {
  const prompt = !experiment.isUnnamed(row) && experiment.prompt(row);
  return [h('bdi', {}, experiment.title(row)), prompt && h('small', {}, ` ${prompt}`)];
}

/** @param {Experiment} experiment */
function questionsLeftOut({ questions, section: { grid: { total } } }) {
  if (questions.length === total) return '';
  return `Only the worst ${whole(questions.length)} of ${counted(total, 'question')} are here.`;
}

/**
 * @param {Experiment} experiment
 * @param {Place} place
 * @param {() => void} action
 */
function cellButton(experiment, { row, column }, action) {
  const { passed, graded, errors } = experiment.tally(row, column);
  const heat = heatOf(passed, graded);
  const outcome = graded + errors ? `${passed} of ${graded} passed${errors ? `, ${counted(errors, 'error')}` : ''}` : 'not run';
  const description = `${experiment.variants[column].name}\n${experiment.title(row)}: ${outcome}`;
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

/** @param {HTMLTableSectionElement} body */
function oneTabStop(body) {
  body.querySelectorAll('button').forEach((cell, i) => { cell.tabIndex = i ? -1 : 0; });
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
  const pageSize = 20;
  const mostColumns = 100;
  const at = 'questions';
  const texts = experiment.questions.map((id, row) => [id, experiment.prompt(row), ...experiment.tags(row)].join('\n'));
  const tags = [...new Set(experiment.section.grid.tags?.flatMap((own) => own ?? []))].sort();
  const kinds = questionFilters(experiment, []).map(([name]) => name);
  const kind = keptChooser('Questions to list', { key: 'list', at }, kinds, update);
  const tag = keptChooser('Tag', { key: 'tag', at }, ['All tags', ...tags], update);
  const head = h('tr');
  const body = h('tbody');
  const pager = h('p', { class: 'pager' });
  const crowded = h('p', { class: 'hint' });
  /** @type {number[]} */
  let listed = [];
  let shown = pageSize;
  arrowKeys(body);
  function update() {
    const [, keep] = questionFilters(experiment, listed)[kind.selectedIndex];
    /** @param {number} row */
    const tagged = (row) => !tag.selectedIndex || experiment.tags(row).includes(tags[tag.selectedIndex - 1]);
    const rows = matching(address.get('questions'), texts).filter((row) => tagged(row) && keep(row));
    const columns = listed.slice(0, mostColumns);
    fill(crowded, columns.length < listed.length &&
      `These are the table's first ${mostColumns} variants: sort or filter it for others.`);
    head.classList.toggle('few', columns.length <= 10);
    fill(head, h('th', { scope: 'col' }, 'Question'), columns.map((column) => {
      const name = experiment.variants[column].name;
      return h('th', { scope: 'col', 'data-tip': name }, h('span', {}, breakable(name)));
    }));
    /** @param {Place} place */
    const cell = (place) => h('td', {}, cellButton(experiment, place, () => openTrials(experiment, place)));
    fill(body, rows.slice(0, shown).map((row) => h('tr', {},
      h('th', { scope: 'row', 'data-tip': texts[row] }, h('div', {}, questionLabel(experiment, row))),
      columns.map((column) => cell({ row, column })))));
    oneTabStop(body);
    fillPager(pager, shown, rows.length, 'question', () => {
      shown += 5 * pageSize;
      update();
    });
  }
  const hint = 'Repetitions passed, worst question first; ! marks an error. Variants follow the table above.';
  const element = experiment.section.grid.total > 0 && part('questions', 'Questions',
    h('p', { class: 'hint' }, [hint, transcriptsNote(experiment), questionsLeftOut(experiment)].join(' ')),
    h('div', { class: 'controls' },
      filterBox('Filter questions', { key: 'questions', at }, update), tags.length > 0 && tag, kind),
    crowded, scroller(h('table', { class: 'heat' }, h('thead', {}, head), body)), pager);
  /** @param {number[]} columns */
  function showVariants(columns) {
    listed = columns;
    update();
  }
  return { element, showVariants };
}
