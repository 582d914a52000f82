/** The theme is the system's, unless the address has one. */
function themeView() {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const isDark = () => (address.get('theme') ? address.get('theme') === 'dark' : system.matches);
  const element = button('Dark', () => {
    address.set({ theme: isDark() ? 'light' : 'dark' });
    update();
  });
  function update() {
    document.documentElement.dataset.theme = isDark() ? 'dark' : 'light';
    element.setAttribute('aria-pressed', String(isDark()));
  }
  system.addEventListener('change', update);
  return { element, update };
}

/** @param {Experiment} experiment */
function experimentParts(experiment) {
  const breakdown = breakdownView(experiment);
  const questions = questionsView(experiment);
  const variants = variantsView(experiment, (columns) => {
    breakdown.showVariants(columns);
    questions.showVariants(columns);
  });
  return [
    verdictView(experiment),
    changeView(experiment.report),
    chartsView(experiment),
    candidatesView(experiment.report),
    variants,
    causesView(experiment),
    breakdown.element,
    labelsView(experiment),
    questions.element,
    compareView(experiment),
    notesView(experiment.report),
  ];
}

/** @param {Element} section */
function sectionLink(section) {
  const link = h('a', { href: `#${section.id}` }, section.getAttribute('aria-label'));
  link.addEventListener('click', (event) => {
    event.preventDefault(); // which would put the section in place of all else in the address
    address.set({ at: section.id });
    section.scrollIntoView();
    if (section instanceof HTMLElement) {
      section.tabIndex = -1;
      section.focus({ preventScroll: true });
    }
  });
  return link;
}

/** A link that was sent opens at its section. The browser itself restores the place in one that it has seen. */
function arrive() {
  if (history.state) return;
  document.getElementById(address.get('at'))?.scrollIntoView();
  if (location.hash) address.write('replaceState', '');
}

/** Builds the page. page.go adds the call, after all the scripts. */
function start() {
  /** @type {PageData} */
  const data = JSON.parse(document.getElementById('data')?.textContent ?? '');
  const names = data.experiments.map((section) => section.report.name);
  const main = h('main');
  const nav = h('nav', { 'aria-label': 'Sections' });
  const theme = themeView();
  const live = data.live ? liveViews(data) : null;
  const list = chooser('Experiment', names, 0, (i) => {
    address.chosen = new URLSearchParams(address.get('theme') ? { theme: address.get('theme') } : {});
    address.set({ experiment: names[i] });
    show();
  });
  function show() {
    theme.update();
    if (!names.length) {
      const problem = data.problem ?? 'Run sweep apply to get some.';
      return fill(main, h('h1', {}, 'No results yet'), h('p', { class: 'summary' }, problem));
    }
    list.selectedIndex = Math.max(names.indexOf(address.get('experiment')), 0);
    const experiment = new Experiment(data.experiments[list.selectedIndex], data.live);
    document.title = visible(`${experiment.report.name}${experiment.report.simulated ? ' (simulated)' : ''} · sweep`);
    fill(main, experimentParts(experiment));
    fill(nav, [...main.children].filter(({ id }) => id !== 'notes').map(sectionLink));
    showDialog(experiment);
  }
  fill(document.body,
    h('header', { id: 'top' }, h('b', {}, 'sweep'), nav, names.length > 1 && list, live?.runs, theme.element),
    live?.banner, main, tooltip());
  show();
  arrive();
  addEventListener('popstate', () => {
    const outsideDialog = () => address.without([...dialogKeys, 'at']);
    const before = outsideDialog();
    address.read();
    if (names.length && outsideDialog() === before) {
      showDialog(new Experiment(data.experiments[list.selectedIndex], data.live));
    } else {
      show();
    }
    arrive();
  });
}
