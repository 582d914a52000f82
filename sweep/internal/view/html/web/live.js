/** The run in the page's address, or '' for the latest. */
function shownRun() {
  return new URLSearchParams(location.search).get('run') ?? '';
}

/**
 * Goes to a run, or to the latest, and keeps what was chosen on the page.
 * @param {string} run
 */
function visitRun(run) {
  if (run === shownRun()) return location.reload();
  location.assign(`${location.pathname}${run && `?${new URLSearchParams({ run })}`}#${address.without(dialogKeys)}`);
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

/** @param {HTMLElement} element */
async function listRuns(element) {
  try {
    /** @type {RunInfo[]} */
    const runs = await ask('runs') ?? [];
    const labels = runs.map((run) => [run.id, ...(run.experiments ?? [])].join(' · '));
    if (!runs.length || element.dataset.listed === labels.join()) return;
    element.dataset.listed = labels.join();
    const selected = runs.findIndex((run) => run.id === shownRun()) + 1;
    fill(element, chooser('Run', ['Latest run', ...labels], selected, (i) => visitRun(runs[i - 1]?.id ?? '')));
  } catch (error) {
    element.dataset.listed = '';
    fill(element, h('small', {}, `No list of runs: ${error}`));
  }
}

/** @param {Progress} progress */
function progressText({ done, total, errors, spend_usd: spend }) {
  const counts = `${whole(done)} of ${counted(total, 'trial')} · ${counted(errors, 'error')}`;
  return `Running: ${counts} · spend ${figure(spend, dollars)}`;
}

/**
 * Follows the store. The page reloads by itself only to finish the run that it shows, and never under an
 * open transcript. A newer run is offered.
 * @param {PageData} data
 */
function liveViews({ experiments, version }) {
  const runs = h('span');
  const text = h('span', { role: 'status' });
  const bar = h('progress', { 'aria-label': 'Trials done' });
  const latest = button('Show the latest results', () => visitRun(''));
  const banner = h('div', { id: 'progress', hidden: '' }, bar, text, latest);
  /** @type {string | null | undefined} */
  let listedAt = null;
  /** @param {Progress | null} progress */
  function follow(progress) {
    const now = progress?.running ? progress.run : progress?.version;
    if (listedAt !== now) listRuns(runs);
    listedAt = now;
    bar.hidden = !progress?.running;
    banner.hidden = !progress || (!progress.running && progress.version === version);
    if (!progress || banner.hidden) return;
    if (progress.running) {
      Object.assign(bar, { max: Math.max(progress.total, 1), value: progress.done });
      return fill(text, progressText(progress));
    }
    const own = !!progress.run && experiments.some(({ report }) => report.run === progress.run);
    if ((own || !experiments.length) && !transcriptsDialog()) return location.reload();
    fill(text, own ? 'The run has ended.' : 'There are newer results.');
  }
  async function poll() {
    try {
      follow(await ask('progress'));
    } catch (error) {
      fill(text, `No news from sweep view. ${error}`);
      bar.hidden = true;
      banner.hidden = false;
    }
    setTimeout(poll, 1000);
  }
  poll();
  return { runs, banner };
}
