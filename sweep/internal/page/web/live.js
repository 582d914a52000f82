/** The run in the page's address, or '' for the latest. */
function shownRun() {
  return new URLSearchParams(location.search).get('run') ?? '';
}

/**
 * Asks sweep view.
 * @template T
 * @param {string} path
 * @param {Record<string, string>} query
 * @returns {Promise<T | null>}
 */
async function ask(path, query = {}) {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function runsView() {
  const element = h('span');
  ask('runs').then((/** @type {RunInfo[] | null} */ found) => {
    const runs = [...(found ?? [])].sort((a, b) => Date.parse(b.started ?? '') - Date.parse(a.started ?? '') || b.id.localeCompare(a.id));
    if (!runs.length) return;
    const labels = runs.map((run) => [run.id, ...(run.experiments ?? [])].join(' · '));
    fill(element, chooser('Run', ['Latest run', ...labels], runs.findIndex((run) => run.id === shownRun()) + 1, (i) => {
      location.search = i ? String(new URLSearchParams({ run: runs[i - 1].id })) : '';
    }));
  }, (error) => fill(element, h('small', {}, `No list of runs: ${error}`)));
  return element;
}

/**
 * Follows an apply. The report under it changes only on request, unless there is none to lose one's place in.
 * @param {boolean} empty
 */
function progressView(empty) {
  const text = h('span'), bar = h('progress', { 'aria-label': 'Trials done' });
  const latest = () => location.assign(location.pathname);
  const element = h('div', { id: 'progress', hidden: '' }, bar, text, button('Show the latest results', latest));
  let wasRunning = false;
  async function poll() {
    try {
      /** @type {Progress | null} */
      const progress = await ask('progress');
      if (progress?.running) {
        wasRunning = true;
        Object.assign(bar, { max: Math.max(progress.total, 1), value: progress.done });
        fill(text, `Running: ${whole(progress.done)} of ${counted(progress.total, 'trial')} · ${counted(progress.errors, 'error')} · spend ${figure(progress.spend_usd, dollars)}`);
      } else if (wasRunning) {
        if (empty) return latest();
        fill(text, 'The run has ended.');
      }
      bar.hidden = !progress?.running;
      element.hidden = !wasRunning;
    } catch (error) {
      fill(text, `No news from sweep view. ${error}`);
      bar.hidden = true;
      element.hidden = false;
    }
    setTimeout(poll, 1000);
  }
  poll();
  return element;
}
