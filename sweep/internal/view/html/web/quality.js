/**
 * The report's quality first. The pass rate is always shown, and so are part marks.
 * @param {Findings} report
 */
function shownQualities(report) {
  return [...new Set([report.quality, 'pass_rate', ...(report.scored ? ['score'] : [])])];
}

/** @param {string} quality */
function qualityTitle(quality) {
  if (quality === 'pass_rate') return 'Pass rate';
  return quality === 'score' ? 'Score' : `Score of ${quality.slice('check.'.length)}`;
}

/**
 * @param {Comparison} comparison
 * @param {string} quality
 */
function differenceOn(comparison, quality) {
  if (quality === 'score') return comparison.score;
  return (quality !== 'pass_rate' && comparison.check) || comparison.pass_rate;
}

/**
 * The verdict, or failing that the one about exactly these questions.
 * @param {Difference} difference
 */
function claimOf(difference) {
  const here = difference.on_suite.verdict;
  return difference.verdict === 'inconclusive' && here !== 'inconclusive' ? `${here} on these questions` : difference.verdict;
}
