/**
 * @typedef {object} Rewrite
 * @property {string | null} variant
 * @property {string} [refused]
 * @property {string} parent
 * @property {string} field
 * @property {string} reason
 * @property {string} text
 * @property {number} trials
 * @property {Figure} quality
 * @property {boolean} kept
 *
 * @typedef {object} Optimization
 * @property {string} summary
 * @property {Record<string, string> | null} proposal
 * @property {string} [diff]
 * @property {string | null} from
 * @property {Rewrite[]} rewrites
 */

/** @param {string} diff */
function patchView(diff) {
  const lines = diff.trimEnd().split(/\r?\n/);
  return h('pre', { class: 'patch' }, lines.map((line) => (
    h(line.startsWith('+') ? 'ins' : line.startsWith('-') ? 'del' : 'span', {}, line || ' '))));
}

/** @param {Findings} report */
function changeView({ optimization, baseline }) {
  if (!optimization?.proposal) return null;
  return part('change', 'The change',
    optimization.from !== baseline && h('p', {}, `Take the settings of ${optimization.from}.`),
    optimization.diff && [
      h('p', { class: 'hint' }, 'Your files are as they were. The folder of results has this as proposal.diff, for patch -p1.'),
      patchView(optimization.diff),
    ]);
}

/** @param {Rewrite} rewrite */
function rewriteView(rewrite) {
  const figures = rewrite.quality == null ? '' : `, estimated at ${percent(rewrite.quality)}`;
  const tried = rewrite.refused ? `since ${rewrite.refused}` : counted(rewrite.trials, 'trial') + figures;
  return h('li', {},
    h('b', {}, rewrite.variant ?? 'Refused'), rewrite.kept && badge('led to the choice', 'better'),
    h('small', {}, ` from ${rewrite.parent} · ${rewrite.field} · ${tried}`),
    rewrite.reason && h('p', {}, rewrite.reason),
    !rewrite.refused && h('details', {}, h('summary', {}, 'Its text'), h('pre', {}, rewrite.text)));
}

/** @param {Findings} report */
function candidatesView({ optimization }) {
  if (!optimization) return null;
  const refused = optimization.rewrites.filter((rewrite) => rewrite.refused);
  return part('candidates', 'Candidates',
    h('p', { class: 'hint' }, `${optimization.summary} Estimates are its own, and only the held-out test is evidence.`),
    h('ol', {}, optimization.rewrites.filter((rewrite) => !rewrite.refused).map(rewriteView)),
    refused.length > 0 && h('details', {}, h('summary', {}, `Replies that made no candidate: ${whole(refused.length)}`),
      h('ol', {}, refused.map(rewriteView))));
}
