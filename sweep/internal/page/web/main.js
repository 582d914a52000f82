function themeButton() {
  const root = document.documentElement, system = matchMedia('(prefers-color-scheme: dark)');
  const element = button('Dark', () => set(root.dataset.theme !== 'dark'));
  /** @param {boolean} dark */
  function set(dark) {
    root.dataset.theme = dark ? 'dark' : 'light';
    element.setAttribute('aria-pressed', String(dark));
  }
  system.addEventListener('change', () => set(system.matches));
  set(system.matches);
  return element;
}

/** @param {Experiment} experiment */
function experimentParts(experiment) {
  const questions = questionsView(experiment);
  return [
    verdictView(experiment), chartsView(experiment), variantsView(experiment, questions.showVariants),
    questions.element, compareView(experiment), notesView(experiment.report),
  ];
}

/** Builds the page. page.go adds the call, after all the scripts. */
function start() {
  /** @type {PageData} */
  const data = JSON.parse(document.getElementById('data')?.textContent ?? '');
  const main = h('main'), nav = h('nav', { 'aria-label': 'Sections' });
  /** @param {number} index */
  function show(index) {
    const experiment = new Experiment(data.experiments[index], data.live);
    document.title = visible(`${experiment.report.name}${experiment.report.simulated ? ' (simulated)' : ''} · sweep`);
    fill(main, experimentParts(experiment));
    fill(nav, [...main.children].filter(({ id }) => id !== 'notes').map((section) => h('a', { href: `#${section.id}` }, section.getAttribute('aria-label'))));
  }
  const names = data.experiments.map((section) => section.report.name);
  if (names.length) show(0);
  else fill(main, h('h1', {}, 'No results yet'), h('p', { class: 'summary' }, data.problem ?? 'Run sweep apply to get some.'));
  fill(document.body,
    h('header', { id: 'top' }, h('b', {}, 'sweep'), nav, names.length > 1 && chooser('Experiment', names, 0, show), data.live && runsView(), themeButton()),
    data.live && progressView(!names.length), main, tooltip());
}
