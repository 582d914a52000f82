/**
 * Parses a chart, and turns its titles into texts for the page's own, quicker tooltip.
 * @param {string} source
 */
function chartElement(source) {
  const svg = new DOMParser().parseFromString(source, 'image/svg+xml').documentElement;
  for (const title of svg.querySelectorAll('title')) {
    title.parentElement?.setAttribute('data-tip', title.textContent ?? '');
    title.remove();
  }
  return document.importNode(svg, true);
}

/** @param {Experiment} experiment */
function chartsView(experiment) {
  const charts = experiment.section.charts;
  const figures = charts.map(() => h('figure'));
  /** @param {number} index */
  const draw = (index) => figures[index].firstChild ?? figures[index].append(chartElement(charts[index].svg));
  const tabs = charts.map((chart, i) => button(chart.title, () => {
    address.set({ chart: i ? chart.title : '', at: 'charts' });
    select(i);
  }));
  /** @param {number} index */
  function select(index) {
    draw(index);
    tabs.forEach((tab, i) => tab.setAttribute('aria-pressed', String(i === index)));
    figures.forEach((element, i) => element.classList.toggle('chosen', i === index));
  }
  // On a phone a chart is whole but small. Enlarged, it scrolls, and starts at the featured variant.
  const enlarge = button('Enlarge', () => {
    enlarge.setAttribute('aria-pressed', String(element.classList.toggle('enlarged')));
    const marks = [...element.querySelectorAll('.chosen [data-tip]')];
    const mark = marks.find((m) => m.getAttribute('data-tip')?.startsWith(`${experiment.section.featured}\n`));
    mark?.scrollIntoView({ block: 'nearest', inline: 'center' });
  }, { class: 'enlarge', 'aria-pressed': 'false' });
  const choices = h('div', { class: 'tabs', role: 'group', 'aria-label': 'Chart' }, tabs);
  const element = part('charts', 'Charts', choices, figures, enlarge);
  window.onbeforeprint = () => charts.forEach((_, i) => draw(i));
  if (!charts.length) return null;
  select(Math.max(charts.findIndex((chart) => chart.title === address.get('chart')), 0));
  return element;
}

/** Shows the data-tip of whatever has the pointer or the focus. */
function tooltip() {
  const tip = h('div', { id: 'tip', role: 'tooltip', hidden: '' });
  /** @param {Event} event */
  function follow(event) {
    const source = event.target instanceof Element ? event.target.closest('[data-tip]') : null;
    tip.hidden = !source;
    if (!source) return;
    const [first, ...rest] = (source.getAttribute('data-tip') ?? '').split('\n');
    fill(tip, h('b', {}, first), rest.map((line) => h('div', {}, line)));
    const box = source.getBoundingClientRect();
    const below = box.bottom + 8 + tip.offsetHeight < innerHeight;
    tip.style.left = `${Math.max(8, Math.min((box.left + box.right - tip.offsetWidth) / 2, innerWidth - tip.offsetWidth - 24))}px`;
    tip.style.top = `${scrollY + (below ? box.bottom + 8 : box.top - tip.offsetHeight - 8)}px`;
  }
  document.addEventListener('pointerover', follow);
  document.addEventListener('focusin', follow);
  document.addEventListener('keydown', (event) => { if (event.key === 'Escape') tip.hidden = true; });
  return tip;
}
